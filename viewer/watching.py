"""How an open page learns that it is out of date: it polls a stamp, which changes with whatever the page shows."""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request

from .guard import token_for
from .library import stamp


class Watch(NamedTuple):
    """What a page needs in order to update itself."""

    url: str
    """The address that gives the current stamp."""
    stamp: str
    """The stamp from before the page was made."""
    source: str
    """The address from which the page is fetched again."""


def run_stamp(request: Request, folder: Path) -> str:
    """Return the stamp of one run. It also changes with this browser's token, which a page's forms hold."""
    return combined([stamp(folder), request.app.state.resumer.job(folder).phase, token_for(request) or ""])


def file_stamp(path: Path) -> str:
    """Return a value that changes when a file is written, or nothing if it is absent."""
    with contextlib.suppress(OSError):
        return f"{path}-{path.stat().st_mtime_ns}"
    return ""


def combined(stamps: Iterable[str]) -> str:
    """Return one stamp that changes when any of these does."""
    return hashlib.sha256(ascii(list(stamps)).encode()).hexdigest()
