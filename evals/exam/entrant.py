"""Who sits an exam, as the options say, and the scenario that seats them in each episode."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...checkpoints.errors import InputError
from ...runtime.access import Access, ready_to_run
from ...runtime.consent import check_keys
from ...runtime.fault_plan import parse_fault, with_faults
from ...runtime.installed import workflow_named
from ...runtime.models.settings import ModelSettings
from ...runtime.seats.callables import Given, is_reference, name_of, parcel_for
from ...runtime.seats.factories import checked_factory, factory_code
from ...runtime.seats.program import CommandLine, Program, Variables
from ...runtime.settings.fields import Settings, nearest
from ...runtime.settings.loading import load_scenario
from ...runtime.settings.overrides import apply_overrides
from ...runtime.settings.problems import validate
from ...runtime.settings.scenario import Scenario
from ...runtime.settings.sitting import Candidate
from .catalogue import ExamTask

SEAT_KEYS = ("prompt", "persona", "max_calls", "timeout", "forbidden_tools")

Faults = Sequence[str | Mapping[str, object]]


class Choice(NamedTuple):
    """Who the user has named, if not just a model."""

    agent: str | Given | None
    command: str | Sequence[str] | None
    baseline: str | None


@dataclass(frozen=True)
class Entrant:
    """A candidate, with the model that it may ask and the faults that each of its episodes suffers."""

    candidate: Candidate
    model: ModelSettings
    faults: Faults

    @property
    def kind(self) -> Literal["model", "agent", "baseline"]:
        """What sort of candidate it is."""
        return "baseline" if self.candidate.baseline else "agent" if self.candidate.is_own else "model"

    @property
    def name(self) -> str:
        """What to call it in a leaderboard."""
        with_model = f" with {self.model.name}" if self.model.name else ""
        if factory := self.candidate.factory:
            return (factory.rpartition(":")[2] if is_reference(factory) else Path(factory).name) + with_model
        if self.candidate.program:
            return self.candidate.program.name + with_model
        return self.candidate.baseline or str(self.model.name)

    def settings(self) -> dict[str, str]:
        """Return the keys that are not at their defaults, a hash of an agent's file, and any faults, as text."""
        own = self.candidate.model_dump(include=set(SEAT_KEYS), exclude_defaults=True)
        model = self.model.model_dump(exclude={"name"}, exclude_defaults=True)
        own |= {f"model.{key}": value for key, value in model.items()}
        own |= {"code": self.candidate.code.sha256[:12]} if self.candidate.code else {}
        if (program := self.candidate.program) and program.code:
            own |= {"code": hashlib.sha256("".join(program.code.values()).encode()).hexdigest()[:12]}
        own |= {"faults": ", ".join(map(str, self.faults))} if self.faults else {}
        return {key: str(value) for key, value in own.items()}

    def typed_scenario(self, task: ExamTask, seed: int) -> Scenario:
        """Return the scenario of a seed's first epoch, as its run will read it."""
        stored = self.scenario(task, seed, 1)
        settings = workflow_named(stored["workflow"]).settings
        return validate(settings, stored, f"the task {task.name}")

    def scenario(self, task: ExamTask, seed: int, epoch: int) -> dict[str, Any]:
        """Return an episode's scenario as a run stores it. Raise `InputError` if the task's is wrong."""
        episode, sitting = task.draw(seed, epoch)
        given = {**episode.scenario, "name": task.name, "seed": seed}
        given["faults"] = [*given.get("faults", ()), *map(_as_keys, self.faults)]
        stored = load_scenario(given, where=f"the task {task.name}", folder=task.folder).model_dump(mode="json")
        stored |= {"model": self.model.model_dump(mode="json"), "exam": sitting.model_dump(mode="json")}
        stored["exam"]["forbidden_tools"] = self.candidate.forbidden_tools
        candidate = self.candidate.model_copy(update={"code": task.code}) if self.kind == "baseline" else self.candidate
        with task.blamed("seat the candidate"):
            return task.task.seated(stored, candidate)


def entrant_for(
    choice: Choice,
    access: Access,
    settings: Mapping[str, object],
    faults: Faults,
    tasks: Sequence[ExamTask],
    first_seed: int,
) -> Entrant:
    """Return the entrant, once the first episode of every task is known to be playable, or raise `InputError`."""
    _check_choice(choice, access, settings, tasks)
    own = {key: value for key, value in settings.items() if key in SEAT_KEYS}
    candidate = validate(Candidate, own, "--set").model_copy(update=_identity(choice, settings.get("pass_env", [])))
    keys: dict[str, Any] = {}
    apply_overrides(_Model, keys, {key: value for key, value in settings.items() if key.startswith("model.")})
    entrant = Entrant(candidate, validate(_Model, keys, "--set").model, ())
    for task in tasks:
        scenario = entrant.typed_scenario(task, first_seed)
        check_keys(scenario, access.naming(settings, task.draw(first_seed, 1)[0].scenario), None, stored=False)
        ready_to_run(with_faults(scenario, faults), access)
    # The address is left out, so that the exam can be resumed when its endpoint has moved.
    named = ready_to_run(scenario, Access(access.model, elsewhere=True)).model
    return replace(entrant, model=named, faults=faults)


class _Model(Settings):
    model: ModelSettings = ModelSettings()


class _Command(Settings):
    command: CommandLine
    pass_env: Variables


def _check_choice(choice: Choice, access: Access, settings: Mapping[str, object], tasks: Sequence[ExamTask]) -> None:
    agent, command, baseline = choice
    if not isinstance(access.model, str | None):
        raise InputError("An exam plays its episodes in other processes, so its model is a name at an endpoint.")
    if choice == (None, None, None) and access.model is None:
        raise InputError(
            "Say who sits the exam: --model NAME, --agent FILE.py:FUNCTION, --command CMD, or --baseline reference."
        )
    if command is not None and (agent is not None or baseline is not None):
        raise InputError("An exam has one candidate, so --command goes with neither --agent nor --baseline.")
    for key in settings:
        if key == "model.name":
            raise InputError("'model.name' cannot be set. Name the model with --model NAME.")
        if key == "pass_env" and command is None:
            raise InputError("`pass_env` is for the program of a --command.")
        if key not in (*SEAT_KEYS, "pass_env") and not key.startswith("model."):
            choices = ", ".join(["seed", *SEAT_KEYS])
            raise InputError(f"{key!r:.60} cannot be set, since the tasks are fixed. Set {choices} or model.KEY.")
        if key == "timeout" and agent is None and command is None:
            raise InputError("`timeout` is for a turn of an --agent or a --command. For a model, set model.timeout.")
    if baseline is None:
        return
    if agent is not None or access.model is not None or access.base_url or settings:
        raise InputError("A baseline asks no model, so it takes no --agent, --model, --base-url, or --set but seed.")
    for task in tasks:
        with task.blamed("list its baselines"):
            names = list(task.task.policies())
        if baseline not in names:
            raise InputError(f"The task {task.name} has no baseline {baseline!r:.60}. {nearest(baseline, names)}")


def _identity(choice: Choice, pass_env: object) -> dict[str, object]:
    """Return the keys of a `Candidate` that say who it is."""
    if choice.command is not None:
        given = validate(_Command, {"command": choice.command, "pass_env": pass_env}, "exam")
        return {"program": Program.in_folder(Path(), given.command, given.pass_env)}
    if choice.agent is None:
        return {"baseline": choice.baseline}
    try:
        factory = checked_factory(str(choice.agent)) if isinstance(choice.agent, str | Path) else name_of(choice.agent)
    except ValueError as error:
        raise InputError(f"--agent {choice.agent!s:.200}: {error}.") from error
    parcel_for(factory)  # it refuses a callable that no worker could be sent
    return {"factory": factory, "code": factory_code(factory, Path())}


def _as_keys(fault: str | Mapping[str, object]) -> dict[str, object]:
    return parse_fault(fault) if isinstance(fault, str) else dict(fault)
