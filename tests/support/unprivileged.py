"""Makes file permissions hold for root too."""

import contextlib
import ctypes
import os
import sys

import pytest

_OVERRIDES = (1, 2)  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
_PR_CAPBSET_DROP = 24

needs_permissions = pytest.mark.skipif(
    sys.platform == "win32" or (sys.platform != "linux" and os.geteuid() == 0), reason="permissions do not hold here"
)


def obey_permissions():
    """Call this in a child before it starts its program, which then lacks root's right to ignore permissions."""
    if os.geteuid() == 0:
        for capability in _OVERRIDES:
            assert ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0


@contextlib.contextmanager
def restored(folder):
    """Whatever the block makes read-only below the folder can be deleted after it."""
    try:
        yield
    finally:
        for path in folder.rglob("*"):
            path.chmod(0o700)
