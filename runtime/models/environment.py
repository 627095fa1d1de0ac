"""The variables that configure a model: the process's own, and below them those of `.env`."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from dotenv import dotenv_values

from ...checkpoints.errors import InputError

MAX_ENV_BYTES = 2**20
_SHORTEST_SECRET = 8
_TELLING_START = 12


def variable(*names: str) -> str | None:
    """The value of the first of these that is set."""
    for source in (os.environ, _dotenv()):
        for name in names:
            if value := (source.get(name) or "").strip():
                return value
    return None


def redacted(text: str, secrets: Iterable[str | None]) -> str:
    """Also a key's start, which is what shortening a message can leave. A placeholder such as `none` is left alone."""
    for secret in secrets:
        if secret and len(secret) >= _SHORTEST_SECRET:
            first, *rest = text.split(start := secret[:_TELLING_START])
            text = "[key]".join([first, *(part[_shared(part, secret.removeprefix(start)) :] for part in rest)])
    return text


def other_keys() -> list[str]:
    """Those that a user's own code may use, and quote in an exception."""
    return [
        value
        for source in (os.environ, _dotenv())
        for name, value in source.items()
        if value and name.endswith("API_KEY")
    ]


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _dotenv() -> dict[str, str | None]:
    path = Path(".env")
    if not path.is_file():
        return {}
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_ENV_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path.absolute()}: {error.strerror}.") from error
    if len(raw) > MAX_ENV_BYTES:
        raise InputError(f"{path.absolute()} is larger than {MAX_ENV_BYTES // 2**20} MB. Keep only settings in it.")
    wide = raw.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows PowerShell writes it
    return dotenv_values(stream=io.StringIO(raw.decode("utf-16" if wide else "utf-8-sig", "replace"), newline=None))
