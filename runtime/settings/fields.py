"""The building blocks of the scenario schema."""

import re
import unicodedata
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

MAX_TICKS = 10_000_000
MAX_TOOL_NAME_CHARS = 128
MAX_TEXT = 2_000


class Settings(BaseModel):
    """The base of a section of a scenario. It is immutable, and refuses unknown keys, infinity and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SettingError(ValueError):
    """A problem found by looking at several keys. `path` leads from the model that raised it to the key to fix."""

    def __init__(self, path: tuple[str | int, ...], problem: str) -> None:
        super().__init__(problem)
        self.path = path


def nearest(word: str, choices: list[str]) -> str:
    """Return the end of an error message: the choice that was probably meant, or else all of them."""
    by_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from: {', '.join(choices)}."


def is_unset(value: object) -> bool:
    """Return whether a key is None. As a field's `exclude_if`, it keeps that key out of the runs that do not use it."""
    return value is None


def _no_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _whole(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.000", value):
        raise ValueError(f"this could mean {value[:-4]} or {value[:-4]}000; write it without the dot")
    return _no_bool(value)


def _name(text: str) -> str:
    letters = "".join("a" if unicodedata.category(char).startswith("M") else char for char in text)
    if not re.fullmatch(r"[^\W_][\w .&/:^=-]{0,39}|\^[\w.]{1,39}", letters) or text != text.strip():
        raise ValueError("use 1 to 40 letters, digits, spaces or . _ - & / : ^ =, starting with a letter or digit")
    return unicodedata.normalize("NFC", text)


def _tool_name(text: str) -> str:
    if not (0 < len(text) <= MAX_TOOL_NAME_CHARS and text.isprintable() and text == text.strip()) or "," in text:
        raise ValueError(f"give one tool's name, of 1 to {MAX_TOOL_NAME_CHARS} characters and with no comma")
    return unicodedata.normalize("NFC", text)


Number = Annotated[float, BeforeValidator(_no_bool)]
Whole = Annotated[int, BeforeValidator(_whole)]
Name = Annotated[str, AfterValidator(_name)]
ToolName = Annotated[str, AfterValidator(_tool_name)]
Tick = Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]


def switch(otherwise: str) -> BeforeValidator:
    """Return a validator for an optional section: `true` gives its defaults, a mapping others, and `false` None."""
    boolean = TypeAdapter(bool)

    def settle(value: object) -> object:
        if value is None or isinstance(value, dict | Settings):
            return value
        try:
            return {} if boolean.validate_python(value) else None
        except ValidationError:
            raise ValueError(f"expected true, false, or {otherwise}") from None

    return BeforeValidator(settle)


def span(kind: type[int] | type[float], least: float, most: float) -> BeforeValidator:
    """Return a validator for a setting that is one number for all members, or `[low, high]` for each to draw from."""

    def widen(value: Any) -> tuple[float, float]:
        ends = value if isinstance(value, list | tuple) else (value, value)
        try:
            low, high = (float(_no_bool(end)) for end in ends)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            raise ValueError("expected one number, or a range such as [1, 5]") from None
        if not least <= low <= high <= most:
            raise ValueError(f"expected a number or a rising range [low, high] between {least:g} and {most:g}")
        if kind is int and (low % 1 or high % 1):
            raise ValueError("expected whole numbers")
        return kind(low), kind(high)

    end: Any = Annotated[kind, Field(ge=least, le=most)]
    return BeforeValidator(widen, json_schema_input_type=end | tuple[end, end])
