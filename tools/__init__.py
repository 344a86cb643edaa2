"""The maintainers' commands. They need a clone, and are not in a wheel."""
