"""Gives a settings model the keys of the registered features, and lets it read what was stored with others."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from pydantic import BaseModel, create_model, model_validator

from ..checkpoints.errors import InputError
from ..features import IDLE_VALUES

Model = TypeVar("Model", bound=type[BaseModel])


def with_keys(additions: Iterable[type[BaseModel] | None]) -> Callable[[Model], Model]:
    """Return a decorator that appends the fields and validators of the `additions` to a model."""

    def extend(model: Model) -> Model:
        bases: Any = (*reversed([each for each in additions if each]), model)
        validators: Any = {"_drop_idle_keys": model_validator(mode="before")(_drop_idle_keys)}
        about: Any = {"__module__": model.__module__, "__doc__": model.__doc__}
        return cast(Model, create_model(model.__name__, __base__=bases, __validators__=validators, **about))

    return extend


def _drop_idle_keys(cls: type[BaseModel], data: Any) -> Any:
    """Leave out the keys of a feature that is not registered, or raise `InputError` if one of them is in use."""
    orphans = [key for key in IDLE_VALUES if isinstance(data, dict) and key in data and key not in cls.model_fields]
    for key in orphans:
        if data[key] not in (IDLE_VALUES[key], None, False, "false"):
            raise InputError(
                f"The scenario sets `{key}`, whose feature is not registered in this copy of tickgraph. "
                "Register it in features/__init__.py, or do without the key."
            )
    return {key: value for key, value in data.items() if key not in orphans} if orphans else data
