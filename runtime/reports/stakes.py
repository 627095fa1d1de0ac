"""What a stored run would execute and send if it went on. This is read from its JSON, so it runs none of its code."""

import json
from collections.abc import Collection

from pydantic import ValidationError

from ...checkpoints.runfile import RunFile, damaged
from ..code import Code
from ..installed import MissingWorkflowError, workflow_of
from ..kept_code import executed_files, stored_code, stored_footprints, stored_programs
from ..models.addresses import last_used, needs_consent, route_of, secrets_sent, users_addresses, with_addresses
from ..models.providers import provider_of
from ..models.settings import DEFAULT, USUAL_KEY, ModelSettings
from ..seats.program import Program
from ..settings.changes import stored_eras
from ..trust import CodeFile, Stake, Stakes, WorkflowSettings

_ROUTE_KEYS = ("name", "base_url", "api_key_env")


def stakes_of(file: RunFile) -> Stakes:
    """Return all that resuming or forking the run involves, and whether this user has agreed to it."""
    models = _addressed_models(file, without=file.fact("python_models") or ())  # those bring their own address and key
    keys = list(dict.fromkeys(route_of(model) for model, _ in models))
    programs = all_programs(file)
    return Stakes(
        code=[*code_files(file, all_code(file)), *(each for program in programs for each in program.executed_files())],
        commands=[program.command() for program in programs],
        keys=keys,
        settings=own_settings(file),
        trusted=not untrusted(file),
    )


def untrusted(file: RunFile, base_url: str | None = None) -> list[Stake]:
    """Return the stakes that need consent. `base_url` is an address that the user gives the default model."""
    routes = []
    for model, default in _addressed_models(file, base_url):
        provider = provider_of(model.name)
        addresses = users_addresses(provider, [base_url] if base_url and provider is provider_of(default.name) else [])
        routes += [route for route in secrets_sent(model) if needs_consent(provider, route, addresses, ())]
    code = [each for each in (*code_files(file, all_code(file)), *played_stakes(file)) if not each.is_trusted()]
    return [*code, *dict.fromkeys(routes)]


def played_stakes(file: RunFile) -> list[Stake]:
    """Return what playing the run on involves besides its stored code and its keys: its programs and its settings."""
    programs = (stake for program in all_programs(file) for stake in (program.command(), *program.executed_files()))
    return [*programs, *own_settings(file)]


def own_settings(file: RunFile) -> list[WorkflowSettings]:
    """Return what the run tells a workflow from another package than tickgraph, beyond that workflow's defaults."""
    try:
        workflow = workflow_of(file)
    except MissingWorkflowError:
        return []
    if workflow.package == "tickgraph":  # those make no outside calls
        return []
    chosen = (workflow.settings.own_choices(era) for era in stored_eras(file).values())
    return [
        WorkflowSettings(workflow=workflow.name, settings=json.dumps(keys, sort_keys=True)) for keys in chosen if keys
    ]


def all_code(file: RunFile) -> list[Code]:
    """Return the run's extensions and own agents, under all the settings that it has had."""
    return stored_code(list(stored_eras(file).values()))


def all_programs(file: RunFile) -> list[Program]:
    """Return the programs in the run's seats, under all the settings that it has had."""
    return stored_programs(list(stored_eras(file).values()))


def extension_code(file: RunFile) -> list[Code]:
    """Return the code that merely opening the run for a replay executes. An own agent's turns are played back."""
    return stored_code([era.get("extensions") for era in stored_eras(file).values()])


def code_files(file: RunFile, codes: list[Code]) -> list[CodeFile]:
    """Return every file that running these `codes` of a stored run would execute, each once."""
    footprints = stored_footprints(file) if codes else {}
    return list(dict.fromkeys(each for code in codes for each in executed_files(code, footprints.get(code.key))))


def _addressed_models(
    file: RunFile, base_url: str | None = None, *, without: Collection[str] = ()
) -> list[tuple[ModelSettings, ModelSettings]]:
    """Return each model that has a name, or for which the run chooses a key or an address, beside the default one."""
    found, last = [], last_used(file)
    for era in stored_eras(file).values():
        try:
            stored = {**era["models"], DEFAULT: era["model"]}
            models = {alias: ModelSettings(**{key: own[key] for key in _ROUTE_KEYS}) for alias, own in stored.items()}
        except (LookupError, TypeError, ValidationError) as error:
            raise damaged(file.path, "its scenario cannot be read at its models") from error
        shown = [alias for alias, m in models.items() if m.name or m.base_url or last or m.api_key_env != USUAL_KEY]
        models[DEFAULT] = models[DEFAULT].model_copy(update={"base_url": base_url} if base_url else {})
        models = with_addresses(models, last)
        found += [(models[alias], models[DEFAULT]) for alias in shown if alias not in without]
    return found
