"""Another user of the same machine: one with a configuration folder of their own."""

import contextlib
import tempfile

import pytest


@contextlib.contextmanager
def someone_else():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", folder)
        yield
