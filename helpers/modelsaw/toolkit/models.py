"""What an offline model is made from."""

from ..experiments.scripted import ModelError, OfflineModel, Reply
from ..upstream import conventions
