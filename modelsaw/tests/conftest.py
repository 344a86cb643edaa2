"""The library's tests share the course's fixtures, and use its stand-in as a model."""

from tests.conftest import closed_port, env_file, in_english, server  # noqa: F401
