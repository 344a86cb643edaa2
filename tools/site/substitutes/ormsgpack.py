"""A substitute for ormsgpack, which LangGraph writes its checkpoints with.

ormsgpack is compiled, and has no build for a browser. This writes the same format with the
msgpack package, in pure Python. It always acts as if it had been given LangGraph's options.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

from msgpack import ExtType as Ext
from msgpack.fallback import Packer
from msgpack.fallback import unpackb as read

__all__ = ["Ext", "MsgpackEncodeError", "packb", "unpackb"]

PLAIN_TYPES: list[Any] = [dict, list, int]  # A subclass of one is written as that type.
MsgpackEncodeError = TypeError
OPT_NON_STR_KEYS = OPT_REPLACE_SURROGATES = 0
OPT_PASSTHROUGH_DATACLASS = OPT_PASSTHROUGH_DATETIME = 0
OPT_PASSTHROUGH_ENUM = OPT_PASSTHROUGH_UUID = 0


def packb(value: Any, default: Callable[[Any], Any], option: int = 0) -> bytes:
    def simplify(unknown: Any) -> Any:
        if type(unknown) is tuple:
            return list(unknown)
        if isinstance(unknown, Enum):
            return default(unknown)
        if isinstance(unknown, str):
            return str.__str__(unknown)
        for base in PLAIN_TYPES:
            if isinstance(unknown, base):
                return base(unknown)
        return default(unknown)

    try:
        return Packer(default=simplify, strict_types=True, unicode_errors="replace").pack(value)
    except (OverflowError, RecursionError, ValueError) as error:  # Too large, or too deep.
        raise MsgpackEncodeError(str(error)) from error


def unpackb(data: bytes, ext_hook: Callable[[int, bytes], Any] = Ext, option: int = 0) -> Any:
    return read(data, ext_hook=ext_hook, strict_map_key=False, object_pairs_hook=_as_dict)


def _as_dict(pairs: Any) -> dict[Any, Any]:
    return {_as_key(key): value for key, value in pairs}


def _as_key(key: Any) -> Any:
    """The format has no tuples, but a list that is a key must have been one."""
    return tuple(map(_as_key, key)) if isinstance(key, list) else key
