"""Entries of a scenario whose keys depend on their `kind`, such as faults."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from .fields import SettingError, nearest

_MOST_EXAMINED = 300_000

FAMILIES: dict[type[BaseModel], tuple[Mapping[str, type[BaseModel]], str]] = {}
"""For a base model: its kinds, and the one that an entry is taken for if it names none. Messages go by this."""


def model_of_entry(base: type[BaseModel], entry: Mapping[str, object]) -> type[BaseModel]:
    """Return the model that reads an entry, given the model that its list is declared with."""
    kinds, usual = FAMILIES.get(base, ({}, ""))
    return kinds.get(str(entry.get("kind", usual)), base)


def kinds_with_key(key: str, fields: Mapping[str, object]) -> list[str]:
    """Return the kinds that have `key`, among those that could take the place of an entry with these `fields`."""
    families = [kinds for base, (kinds, _) in FAMILIES.items() if base.model_fields.keys() <= fields.keys()]
    return [name for kinds in families for name, model in kinds.items() if key in model.model_fields]


def too_many_problems(failure: ValidationError) -> str | None:
    """Return a message if a failure is too large to look into. Pydantic lists all its errors or none, at 1 kB each."""
    if (count := failure.error_count()) <= _MOST_EXAMINED:
        return None
    return f"{count:,} problems, too many to examine. Try it with only the first few entries of each long list."


def of_its_kind(kinds: Mapping[str, type[BaseModel]], default: str | None = None) -> BeforeValidator:
    """Return a validator that reads an entry by the model that is registered for its `kind`."""

    def validate(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        kind = value.get("kind", default)
        if kind is None:
            raise SettingError((), f"missing key 'kind'. {nearest('', list(kinds))}")
        if not isinstance(kind, str) or kind not in kinds:
            raise SettingError(("kind",), f"unknown kind. {nearest(str(kind), list(kinds))}")
        try:
            return kinds[kind].model_validate({**value, "kind": kind})
        except ValidationError as failure:
            if problem := too_many_problems(failure):
                raise SettingError((), problem) from None
            raise

    return BeforeValidator(validate)
