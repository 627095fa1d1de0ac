"""Settles which model each seat asks, and where: from flags, the scenario, the environment, or Python objects."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..checkpoints.errors import InputError
from ..checkpoints.formats import first_format
from ..checkpoints.runfile import RunFile
from .models.addresses import LastUsed, last_used, url_in, with_addresses
from .models.endpoint import Endpoint
from .models.environment import variable
from .models.pool import Models
from .models.providers import provider_of
from .models.settings import DEFAULT, MODEL_FIELDS, USUAL_KEY, ModelSettings, checked_url, reserved_fields
from .models.wording import WORDING, Wording, keep_wording
from .run import Run
from .settings.fields import nearest
from .settings.scenario import Scenario

ModelChoice = str | BaseChatModel | Mapping[str, str | BaseChatModel] | None
"""A name, which may start with `PROVIDER:`, or a LangChain chat model: for the default model, or by alias."""


@dataclass(frozen=True)
class Access:
    """The models, the address and the consent that the caller gives, over and above the scenario."""

    model: ModelChoice = None
    base_url: str | None = None
    elsewhere: bool = False
    """Whether other machines will make the calls, with keys of their own."""
    trust: bool = False
    """Whether the user agrees now to any code and any key's destination that the files choose."""
    vouched: bool = False
    """Whether this is a worker, whose command has obtained that consent already."""
    typed: frozenset[str] = frozenset()
    """The addresses and the names of key variables that the user wrote in overrides or in a mapping."""

    def naming(self, *given: object) -> "Access":
        """Return the access with the addresses and variables in these overrides or mappings as the user's own."""
        return replace(self, typed=self.typed | {*_addresses_and_variables(list(given))})

    @property
    def address(self) -> str | None:
        """Return `base_url` in its usual form, or None. Raise `InputError` if it is no address."""
        return url_in(self.base_url, "--base-url")

    @property
    def named(self) -> frozenset[str]:
        """Return all the addresses and key variables that the user wrote, which need no further consent."""
        return self.typed | ({self.address} if self.address else set())

    def addresses_for(self, model: ModelSettings, default: ModelSettings) -> frozenset[str]:
        """Return the addresses that the user wrote for a model. `base_url` is for the `default` model's provider."""
        names = frozenset(choice for choice in self.choices.values() if isinstance(choice, str))  # see `route_of`
        return names | (self.named if provider_of(model.name) is provider_of(default.name) else self.typed)

    @property
    def choices(self) -> Mapping[str, str | BaseChatModel]:
        """Return the chosen models by alias. Raise `InputError` for one that a run cannot use."""
        choices = self.model if isinstance(self.model, Mapping) else {} if self.model is None else {DEFAULT: self.model}
        for choice in choices.values():
            if isinstance(choice, Runnable) and not isinstance(choice, BaseChatModel):
                raise InputError(
                    "Pass the chat model itself, with its parameters in its constructor, and not what `bind`, "
                    "`with_retry` or a chain makes of it. A whole Runnable takes a seat of `kind: agent`."
                )
            if not isinstance(choice, str | BaseChatModel) or choice == "":
                raise InputError(
                    f"A model is a name or a LangChain chat model, not {type(choice).__name__} {choice!s:.20}."
                )
            own_fields = {key: getattr(choice, key, None) for key in ("extra_body", "model_kwargs")}
            if rerouting := reserved_fields(own_fields, among=MODEL_FIELDS):
                raise InputError(f"The model's `{rerouting[0]}` would replace the model that is priced. Remove it.")
        return choices

    @property
    def objects(self) -> dict[str, BaseChatModel]:
        """Return those of the chosen models that are Python objects, by alias."""
        return {alias: choice for alias, choice in self.choices.items() if isinstance(choice, BaseChatModel)}


def ready_to_run(scenario: Scenario, access: Access, last: LastUsed = None, before: Scenario | None = None) -> Scenario:
    """Return the scenario for a new run, with its models named. What is missing is refused before there is a run."""
    scenario = with_chosen_models(scenario, access)
    inherited = {alias: model.extra_body for alias, model in before.all_models.items()} if before else {}
    for alias, model in scenario.all_models.items():
        if model.extra_body != inherited.get(alias):  # a fork may keep what its parent had
            model.check_extra_body("model" if alias == DEFAULT else f"models.{alias}")
    settings = _addressed_models(scenario, last)
    for alias in () if access.elsewhere else dict.fromkeys(scenario.models_named(needed=True).values()):
        Endpoint(settings[alias], access.objects.get(alias))  # it refuses a missing name or key, and sends nothing
    return scenario


def connect(run: Run[Any], access: Access) -> None:
    """Give a run its models: at the caller's address, else its own, else the environment's, else the last used."""
    file, journal, scenario = run.file, run.models.journal, with_chosen_models(run.latest, access)
    last = last_used(file)
    check_objects(file, scenario, access)
    if scenario.models_named() != run.latest.models_named():
        raise InputError("This run began without that model, so it cannot take one now. Fork it instead.")
    for alias, before in run.latest.all_models.items():
        if before.name != scenario.all_models[alias].name and journal.has_answered(before.name):
            raise InputError(f"{before.name} has answered in this run, so its model cannot change. Fork it instead.")

    def connected(era: Scenario) -> Models:
        keep_wording(file, today := run.workflow.wording(era))
        models = Models(journal, run.faults, run.budget, _addressed_models(era, last), access.objects)
        models.wording = Wording(today, file.fact(WORDING), is_complete=first_format(file) > 1)
        return models

    run.settle(scenario, connected)
    for alias in run.scenario.models_named(needed=True).values():
        run.models.endpoint(alias)
    if not run.models.offline:
        stored, default = scenario.model_dump(mode="json"), run.models.settings[DEFAULT]
        used = {"last_url": default.base_url, "last_provider": provider_of(default.name).name}
        file.set_facts(scenario=stored, python_models=sorted(access.objects), **used)


def check_objects(file: RunFile, scenario: Scenario, access: Access) -> None:
    """Raise `InputError` unless the caller passes again each model made in Python, which no run file can hold."""
    if missing := {*(file.fact("python_models") or ())} & {*scenario.models_named().values()} - {*access.choices}:
        raise InputError(
            f"This run's model `{min(missing)}` was made in Python. Resume it from there, and pass it again as `model`."
        )


def with_chosen_models(scenario: Scenario, access: Access) -> Scenario:
    """Return the scenario with the caller's models and address in it."""
    flag, seated = access.address, scenario
    if DEFAULT in access.choices:  # naming it is what gives a plain workflow's model its seat
        seated = scenario.model_copy(update={"model": scenario.model.model_copy(update={"name": "any"})})
    used = set(seated.models_named().values())
    if not used:
        if access.choices:
            raise InputError(f"{scenario.name} has no seat for a model. {scenario.seat_advice}")
        return scenario
    settings = scenario.all_models
    if unknown := [alias for alias in access.choices if alias not in used]:
        raise InputError(
            f"No seat in {scenario.name} uses the model `{unknown[0]}`. {nearest(unknown[0], sorted(used))}"
        )
    for alias, before in settings.items():
        fallback = alias if alias != DEFAULT else variable("OPENAI_MODEL") if DEFAULT in used else None
        name = _name(access.choices[alias]) if alias in access.choices else before.name or fallback
        url = flag if flag and alias == DEFAULT else before.base_url
        settings[alias] = before.model_copy(update={"name": name, "base_url": url})
    return scenario.model_copy(update={"model": settings.pop(DEFAULT), "models": settings})


def without_old_addresses(scenario: Scenario, before: Scenario, access: Access) -> Scenario:
    """Return a fork's scenario without the address and the key that a model had under another provider."""
    settings, chosen = scenario.all_models, with_chosen_models(scenario, access).all_models
    for alias, old in before.all_models.items():
        if alias in settings and old.name and provider_of(chosen[alias].name) is not provider_of(old.name):
            usual = {"base_url": None, "api_key_env": USUAL_KEY}
            kept = [key for key in usual if getattr(settings[alias], key) == getattr(old, key)]
            stale = {key: usual[key] for key in kept if getattr(old, key) not in access.typed}
            settings[alias] = settings[alias].model_copy(update=stale)
    return scenario.model_copy(update={"model": settings.pop(DEFAULT), "models": settings})


def _addressed_models(scenario: Scenario, last: LastUsed) -> dict[str, ModelSettings]:
    return with_addresses(scenario.all_models, last) if scenario.models_named() else {}


def _name(choice: str | BaseChatModel) -> str:
    if isinstance(choice, str):
        return choice[:200]
    names = (getattr(choice, key, None) for key in ("model_name", "model", "model_id"))
    return next((name[:200] for name in names if name and isinstance(name, str)), type(choice).__name__)


def _addresses_and_variables(value: object, key: str = "", depth: int = 0) -> Iterator[str]:
    """Yield the values of `base_url` and `api_key_env`, and the names that stand for an address, in dotted keys too."""
    if isinstance(value, str) and (key == "api_key_env" or (key == "name" and provider_of(value).configures_itself)):
        yield value
    elif isinstance(value, str) and key == "base_url":
        with contextlib.suppress(ValueError):  # validation says what is wrong with it
            yield checked_url(value)
    elif isinstance(value, Mapping) and depth <= 3:
        for name, part in value.items():
            yield from _addresses_and_variables(part, str(name).rpartition(".")[2], depth + 1)
    elif isinstance(value, list) and (depth == 0 or key in ("base_url", "api_key_env", "name", "model", "models")):
        for part in value:  # the values of --vary
            yield from _addresses_and_variables(part, key, depth)
