"""Reads a user's file, and turns its bytes into text."""

import re
import stat
from collections.abc import Sequence
from pathlib import Path

from .settings.refusals import refusal

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
CODE_PAGES = ("cp1252", "cp1251", "gb18030", "cp932", "cp949")
"""What Excel saves in Western, Cyrillic, simplified Chinese, Japanese and Korean editions of Windows."""

_DIGITS_AND_PUNCTUATION = re.compile(rb"[\t-;]{4,}")
_SEPARATORS_TO_SPACES = bytes.maketrans(b",;|\t", b"    ")


def read_file(path: Path, name: str, max_bytes: int) -> bytes:
    """Return an ordinary file's bytes, or raise an `InputError` that begins with `name`.

    Reading stops one byte past `max_bytes`, so that the caller can refuse a larger file in its own words.
    """
    try:
        # Checked before opening, because opening a pipe waits for a writer.
        if not stat.S_ISREG(mode := path.stat().st_mode):
            found = "a folder" if stat.S_ISDIR(mode) else "a pipe or device"
            raise refusal(f"{name}: this is {found}. Give the path of an ordinary file.")
        with path.open("rb") as file:
            return file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid path"
        raise refusal(f"{name}: cannot be read ({reason}). Check the path and its permissions.") from None


def decode(raw: bytes, encodings: Sequence[str] = UNICODE, errors: str = "replace") -> tuple[str, str]:
    """Return the text in `raw`, and which of the `encodings` it has. `errors` is as for `bytes.decode`."""
    import chardet

    # chardet is trained on prose, so it is shown the words alone. A table's numbers would drown out its headings.
    words = b" ".join(dict.fromkeys(_DIGITS_AND_PUNCTUATION.split(raw))).translate(_SEPARATORS_TO_SPACES)
    found = chardet.detect(
        words, include_encodings=encodings, no_match_encoding="utf-8", max_bytes=len(words) + 1, compat_names=False
    )
    encoding = found["encoding"] or "utf-8"  # it names none for data with many control characters
    return raw.decode(encoding, errors), "utf-8" if encoding in ("ascii", "utf-8-sig") else encoding
