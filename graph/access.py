"""Settles which model each seat asks, and where: from flags, the scenario, the environment, or Python objects."""

from collections.abc import Mapping
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from ..nodes.context import RunContext, models_of
from ..runtime.models.endpoint import OPENAI_URL, Endpoint
from ..runtime.models.environment import variable
from ..runtime.models.pool import Models
from ..runtime.models.settings import DEFAULT, USUAL_KEY, ModelSettings, checked_url
from ..scenarios.fields import nearest
from ..scenarios.schema import Scenario

ModelChoice = str | BaseChatModel | Mapping[str, str | BaseChatModel] | None
"""For the default model, or by alias: a name at an OpenAI-compatible endpoint, or any LangChain chat model."""


@dataclass(frozen=True)
class Access:
    """What the caller chose, over and above the scenario."""

    model: ModelChoice = None
    base_url: str | None = None
    elsewhere: bool = False
    """Whether other machines will make the calls, with keys of their own."""

    @property
    def choices(self) -> Mapping[str, str | BaseChatModel]:
        choices = self.model if isinstance(self.model, Mapping) else {} if self.model is None else {DEFAULT: self.model}
        for choice in choices.values():
            if isinstance(choice, Runnable) and not isinstance(choice, BaseChatModel):
                raise InputError(
                    "Pass the chat model itself, with its parameters in its constructor, and not what `bind`, "
                    "`with_retry` or a chain makes of it. To seat a whole Runnable, use a trader of `kind: agent`."
                )
            if not isinstance(choice, str | BaseChatModel) or choice == "":
                raise InputError(
                    f"A model is a name or a LangChain chat model, not {type(choice).__name__} {choice!s:.20}."
                )
        return choices

    @property
    def objects(self) -> dict[str, BaseChatModel]:
        return {alias: choice for alias, choice in self.choices.items() if isinstance(choice, BaseChatModel)}


def prepared(scenario: Scenario, access: Access, last_url: str | None = None) -> Scenario:
    """The scenario for a new run, with its models named. What is missing is refused before there is a run."""
    scenario = _chosen(scenario, access)
    settings = _located(scenario, last_url)
    for alias in () if access.elsewhere else dict.fromkeys(scenario.models_named(needed=True).values()):
        Endpoint(settings[alias], access.objects.get(alias))  # it refuses a missing name or key, and sends nothing
    return scenario


def connect(run: RunContext, access: Access) -> None:
    """The endpoint is the caller's, else the run's own, else the environment's, else the one that it last used."""
    file, journal, scenario = run.file, run.models.journal, _chosen(run.latest, access)
    last_url = file.fact("last_url")
    check_objects(file, scenario, access)
    for alias, before in models_of(run.latest).items():
        if before.name != models_of(scenario)[alias].name and journal.has_answered(before.name):
            raise InputError(f"{before.name} has answered in this run, so its model cannot change. Fork it instead.")
    run.settle(scenario, lambda era: Models(journal, run.faults, run.budget, _located(era, last_url), access.objects))
    for alias in run.scenario.models_named(needed=True).values():
        run.models.endpoint(alias)
    if run.scenario.models_named():
        stored, default = scenario.model_dump(mode="json"), run.models.settings[DEFAULT]
        url = None if default.base_url == default.unconfirmed_url else default.base_url  # a fork would trust it
        file.set_facts(scenario=stored, python_models=sorted(access.objects), last_url=url)


def check_objects(file: RunFile, scenario: Scenario, access: Access) -> None:
    """A run file cannot hold a Python object."""
    if missing := {*(file.fact("python_models") or ())} & {*scenario.models_named().values()} - {*access.choices}:
        raise InputError(
            f"This run's model `{min(missing)}` was made in Python. Carry on from there, and pass it again as `model`."
        )


def _chosen(scenario: Scenario, access: Access) -> Scenario:
    flag = _url(access.base_url, "--base-url")
    used = set(scenario.models_named().values())
    if not used:
        if access.choices:
            raise InputError(
                f"{scenario.name} has no seat for a model. Try: tickgraph run llm-desk --model NAME, "
                "or add a trader of `kind: model`."
            )
        return scenario
    settings = models_of(scenario)
    if unknown := [alias for alias in access.choices if alias not in used]:
        raise InputError(
            f"No seat in {scenario.name} uses the model `{unknown[0]}`. {nearest(unknown[0], sorted(used))}"
        )
    for alias, before in settings.items():
        fallback = variable("OPENAI_MODEL") if alias == DEFAULT else alias
        name = _name(access.choices[alias]) if alias in access.choices else before.name or fallback
        url = flag if flag and alias == DEFAULT else before.base_url
        settings[alias] = before.confirmed(flag).model_copy(update={"name": name, "base_url": url})
    return scenario.model_copy(update={"model": settings.pop(DEFAULT), "models": settings})


def _located(scenario: Scenario, last_url: str | None) -> dict[str, ModelSettings]:
    """A model with no address of its own shares the default model's, and its key unless it names another."""
    default = scenario.model
    if not scenario.models_named():
        return {}
    own = variable("OPENAI_BASE_URL", "OPENAI_API_BASE")
    url = default.base_url or _url(own, "OPENAI_BASE_URL") or last_url

    def located(settings: ModelSettings) -> ModelSettings:
        key = default.api_key_env if settings.api_key_env == USUAL_KEY else settings.api_key_env
        if not settings.base_url:
            shared = {"base_url": url, "api_key_env": key, "unconfirmed_url": default.unconfirmed_url}
            settings = settings.model_copy(update=shared)
        return settings.confirmed(_url(own, "OPENAI_BASE_URL") or OPENAI_URL) if settings.unconfirmed_url else settings

    return {alias: located(settings) for alias, settings in models_of(scenario).items()}


def _name(choice: str | BaseChatModel) -> str:
    if isinstance(choice, str):
        return choice[:200]
    names = (getattr(choice, key, None) for key in ("model_name", "model", "model_id"))
    return next((name[:200] for name in names if name and isinstance(name, str)), type(choice).__name__)


def _url(url: str | None, where: str) -> str | None:
    try:
        return None if url is None else checked_url(url)
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
