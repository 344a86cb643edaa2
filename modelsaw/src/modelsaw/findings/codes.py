"""The kinds of note. A note is a code with its details, and `views/words.py` puts it in words."""

from enum import Enum, auto
from typing import Any


class Code(Enum):
    NOTHING_RECORDED = auto()
    CALL_IN_OTHER_THREAD = auto()
    TOO_DEEP = auto()
    CONTEXT_TOO_LARGE = auto()
    NOTES_FAILED = auto()
    CONTEXT_IS_LIST = auto()
    LOST_IN_CHILD = auto()
    LOST_IN_NAMED_CHILD = auto()
    LOST_IN_NODE = auto()
    LOST_IN_THREAD = auto()
    MISSING = auto()
    MISSING_ON_RESUME = auto()
    PASSED_IN_CONFIGURABLE = auto()
    READ_FROM_CONFIGURABLE = auto()
    THREAD_ID_READ_FROM_CONTEXT = auto()
    THREAD_ID_PASSED_IN_CONTEXT = auto()
    OBJECT_READ_AS_DICT = auto()
    DICT_READ_AS_OBJECT = auto()
    NO_SUCH_FIELD = auto()
    UNKNOWN_KEY = auto()
    MISSING_KEY = auto()
    RUNTIME_TYPE = auto()
    RESERVED_NAME = auto()
    NEVER_INJECTED = auto()
    ARGS_SCHEMA = auto()
    CHANGED_IN_TOOL = auto()
    CHANGED_LATER = auto()
    SECRET_SEEN = auto()
    NO_SUCH_SECRET = auto()
    CROSSED = auto()
    SHARED_THREAD = auto()
    NOT_OFFERED = auto()
    FIELD_AS_ARGUMENT = auto()


Note = tuple[Code, dict[str, Any]]
