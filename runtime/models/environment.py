"""The variables that configure a model: the process's own, and below them those of `.env`."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from dotenv import dotenv_values

from ...checkpoints.errors import InputError
from ..text import decode, read_file

MAX_ENV_BYTES = 2**20
_SHORTEST_SECRET = 8
_TELLING_START = 12
_KEY_ENDINGS = (
    *("API_KEY", "APIKEY", "AUTH_TOKEN", "API_TOKEN", "AD_TOKEN", "HF_TOKEN", "INFERENCE_CREDENTIAL"),
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
)
_BEFORE_CODE: dict[str, str | None] = {}


def variable(*names: str) -> str | None:
    """Return the value of the first of these that is set, in the environment or else in `.env`."""
    return in_shell(*names) or in_dotenv(*names)


def in_shell(*names: str) -> str | None:
    """Return the value of the first of these that is set in the environment."""
    return _first(shell_environment(), names)


def shell_environment() -> dict[str, str]:
    """Return the environment without what a user's code has copied into it from `.env`, as `load_dotenv` does.

    Those values are still the file's, and must not pass for the user's own choice.
    """
    copied = {name: _BEFORE_CODE[name] for name in _dotenv() if name in _BEFORE_CODE} if _BEFORE_CODE else {}
    return {name: value for name, value in {**os.environ, **copied}.items() if value is not None}


def note_change(name: str, *, by_code: bool) -> None:
    """Record that a variable is about to be set, by a scenario's code or else by the caller."""
    if by_code:
        _BEFORE_CODE.setdefault(name, os.environ.get(name))
    else:
        _BEFORE_CODE.pop(name, None)


def in_dotenv(*names: str) -> str | None:
    """Return the value of the first of these that is set in `.env`."""
    return _first(_dotenv(), names)


def dotenv_variables() -> dict[str, str]:
    """Return every variable to which `.env` gives a value."""
    return {name: value.strip() for name, value in _dotenv().items() if value and value.strip()}


def dotenv_path() -> Path:
    """Return the path of `.env` in the working folder, whether or not it exists."""
    return Path(".env").absolute()


def _first(source: Mapping[str, str | None], names: Iterable[str]) -> str | None:
    return next(filter(None, ((source.get(name) or "").strip() for name in names)), None)


def redacted(text: str, secrets: Iterable[str | None]) -> str:
    """Return the text with `[key]` for each secret, even one cut short. A placeholder such as `none` is left alone."""
    for secret in secrets:
        if secret and len(secret) >= _SHORTEST_SECRET:
            first, *rest = text.split(start := secret[:_TELLING_START])
            end = secret.removeprefix(start)
            text = "[key]".join([first, *(part[_common_prefix_length(part, end) :] for part in rest)])
    return text


def other_keys() -> list[str]:
    """Return every API key in the environment and `.env`, since a user's own code may quote one in an exception."""
    return [
        value
        for source in (os.environ, _dotenv())
        for name, value in source.items()
        if value and name.endswith(_KEY_ENDINGS)
    ]


def _common_prefix_length(a: str, b: str) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _dotenv() -> dict[str, str | None]:
    path = dotenv_path()
    if not path.is_file():
        return {}
    raw = read_file(path, str(path), MAX_ENV_BYTES)
    if len(raw) > MAX_ENV_BYTES:
        raise InputError(f"{path} is larger than {MAX_ENV_BYTES // 2**20} MB. Keep only settings in it.")
    text = io.StringIO(decode(raw)[0], newline=None)
    return dotenv_values(stream=text, interpolate=False)  # `${NAME}` would let the file pick any secret of the shell's
