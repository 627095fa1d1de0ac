"""Has the Linux kernel refuse what Python cannot see: the TCP connections and file writes of compiled libraries."""

import ctypes
import os
import struct
import sys
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES = 38
_FIRST_VERSION_WITH_TCP = 4
_CHANGE_FILES = 0b111_1111_1111_0010  # all but executing and reading
_CONNECT_TCP = 0b10


def is_available() -> bool:
    """Return whether this kernel can do it, as Linux 6.7 and later can if Landlock is enabled."""
    return sys.platform == "linux" and _call(_CREATE_RULESET, None, 0, 1) >= _FIRST_VERSION_WITH_TCP


def confine(folder: Path) -> None:
    """From now on, this process can open no TCP connection, and can change files only in the folder."""
    rules = _call(_CREATE_RULESET, struct.pack("QQ", _CHANGE_FILES, _CONNECT_TCP), 16, 0)
    for place in (folder, "/dev"):
        descriptor = os.open(place, os.O_PATH)
        _call(_ADD_RULE, rules, 1, struct.pack("=Qi", _CHANGE_FILES, descriptor), 0)
        os.close(descriptor)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if _call(_RESTRICT_SELF, rules, 0) != 0:
        raise OSError("The kernel offers Landlock, but refused to apply it.")
    os.close(rules)


def _call(*arguments: int | bytes | None) -> int:
    return int(
        ctypes.CDLL(None).syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    )
