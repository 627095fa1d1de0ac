"""Whose word a model's address rests on. A file may be a stranger's, and a key must not go where only it says."""

from collections.abc import Collection

from ..runtime.models.settings import ModelSettings
from .refusals import KeyPath
from .schema import Scenario


def with_addresses_marked(scenario: Scenario, typed: Collection[KeyPath], *, from_file: bool) -> Scenario:
    """`typed` holds the keys that the user set. A file's own `unconfirmed_url` counts for nothing."""

    def marked(settings: ModelSettings, *place: str) -> ModelSettings:
        key = (*place, "base_url")
        if any(key[: len(path)] == path for path in typed):
            return settings.model_copy(update={"unconfirmed_url": None})
        return settings.model_copy(update={"unconfirmed_url": settings.base_url}) if from_file else settings

    models = {alias: marked(settings, "models", alias) for alias, settings in scenario.models.items()}
    return scenario.model_copy(update={"model": marked(scenario.model, "model"), "models": models})
