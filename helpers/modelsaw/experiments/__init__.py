"""Running an agent on a model that does what it is told."""
