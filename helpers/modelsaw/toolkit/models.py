"""The base class and helpers for an offline model, such as the course's stand-in."""

from ..experiments.scripted import ModelError, OfflineModel, Reply
from ..upstream import conventions
