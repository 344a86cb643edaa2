"""Where a model comes from: the settings, the real providers and the offline models."""
