"""A new run that begins as a copy of another's first ticks, and goes on under other settings."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..checkpoints.errors import InputError
from ..checkpoints.folders import new_folder
from ..checkpoints.formats import first_format
from ..checkpoints.journal import CHANGED_AGENTS, NARRATOR, UNMETERED
from ..checkpoints.runfile import RunFile, reading
from .access import Access, check_objects, ready_to_run, without_old_addresses
from .approvals import BUDGET, EFFECT, NEW_EFFECT, Question
from .consent import check_keys
from .fault_plan import with_faults
from .kept_code import FOOTPRINTS, restore
from .lifecycle import check_approvals, code_of, create_run, trusted_run
from .models.addresses import last_used
from .models.wording import WORDING
from .reports.summary import Origin, committed_ticks, summarise
from .reports.text import counted
from .run import Run
from .settings.changes import Change, era_of
from .settings.fields import nearest
from .settings.scenario import Scenario

NEXT = "next"
_NEVER_FLIPPED = (BUDGET, EFFECT, NEW_EFFECT)
_INHERITED_FACTS = (
    *("id", "graph", "tools", "python_models", "last_url", "last_provider", "own_state"),
    *(FOOTPRINTS, UNMETERED, WORDING),
)


@dataclass(frozen=True)
class Fork:
    """What the user asks of a fork. It shares the ticks up to `at`."""

    at: int
    overrides: Mapping[str, object]
    fresh: bool
    flip: str | None

    @property
    def sets_budget(self) -> bool:
        """Whether an override names the budget."""
        return any(key.partition(".")[0] == "budget" for key in self.overrides)


@contextlib.contextmanager
def forked(source: Path, fork: Fork, out: Path | None, access: Access) -> Iterator[Run[Any]]:
    """The parent is read as of one moment, and let go before the child plays a tick."""
    if out and out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} is in the folder of the run to fork, which stays untouched. Choose another.")
    with contextlib.ExitStack() as stack:
        with reading(source, untouched=True) as file:
            parent = _parent(file, fork.at, access)
            scenario, changes = _settings(parent, fork, access)
            flip = _flipped(parent, fork)

            def past(child: Run[Any]) -> None:
                _inherit(child, parent, fork, flip)
                child.file.set_facts(changes=[change.model_dump() for change in changes])

            child = stack.enter_context(create_run(out or new_folder(f"{scenario.name}-fork"), scenario, access, past))
        yield child


def _parent(file: RunFile, at: int, access: Access) -> Run[Any]:
    file.check()
    played = committed_ticks(file)
    if type(at) is not int or not 0 <= at <= played:
        has = counted(played, "tick")
        raise InputError(f"Cannot fork at {at!r}: {file.folder} has {has}. Choose from 0 to {played}.")
    if at == file.fact("stopped_at"):
        raise InputError(f"Cannot fork at {at}: the workflow stopped the run in that tick. Fork before it.")
    check_approvals(file)
    return trusted_run(file, access, plays=True)


def _settings(parent: Run[Any], fork: Fork, access: Access) -> tuple[Scenario, list[Change]]:
    """The child's latest scenario, and its changes. If the parent changed later than the fork, so does the child."""
    first = fork.at + 1
    eras = parent.eras | {first: parent.eras[era_of(first, parent.eras)]}
    eras = {tick: era if tick < first else _revised(era, parent, fork, access) for tick, era in sorted(eras.items())}

    _check_budget(parent, eras[first], fork)

    notes = parent.fork_notes(fork, parent.eras[era_of(first, parent.eras)], eras[first])
    stored = {tick: era.model_dump(mode="json", exclude=set(era.timeless)) for tick, era in eras.items()}
    latest = stored[max(stored)]
    changes = [
        Change(after=tick - 1, before={k: v for k, v in stored[since].items() if v != latest[k]}, **notes.get(tick, {}))
        for since, tick in pairwise(stored)
        if stored[since] != stored[tick] or any(notes.get(tick, {}).values())
    ]
    return eras[max(eras)], changes


def _check_budget(parent: Run[Any], scenario: Scenario, fork: Fork) -> None:
    spent = parent.models.journal.spending(1, fork.at).known
    for measure, limit in scenario.budget.model_dump(exclude_none=True).items():
        if fork.sets_budget and limit < spent[measure]:
            raise InputError(
                f"budget.{measure}: the shared ticks count against it, and they used {spent[measure]:.10g}. "
                "Give at least that much, or fork earlier."
            )


def _revised(era: Scenario, parent: Run[Any], fork: Fork, access: Access) -> Scenario:
    """The parent's kills and outages were its process's. Only faults that shape the outcome are the child's too."""
    era = era.model_copy(update={"faults": [fault for fault in era.faults if fault.changes_outcome]})
    scenario = with_faults(era.revised(fork.overrides, fork.at), ())
    era.check_past(scenario, fork.at)
    scenario = without_old_addresses(scenario, era, access.naming(fork.overrides))
    check_objects(parent.file, scenario, access)
    check_keys(scenario, access.naming(fork.overrides), last_used(parent.file), stored=True)
    restore(parent.file, code_of([scenario]))
    return ready_to_run(scenario, access, last_used(parent.file), before=era)


def _flipped(parent: Run[Any], fork: Fork) -> Question | None:
    if fork.flip is None:
        return None
    answered = [question for question, _ in parent.approvals.decided() if question.kind not in _NEVER_FLIPPED]
    if not (later := [question for question in answered if question.tick > fork.at]):
        advice = f"Its last answer was in tick {answered[-1].tick}: fork before that." if answered else "It has none."
        raise InputError(f"flip: {parent.file.folder} has no answer to an approval after tick {fork.at}. {advice}")
    for question in later:
        if fork.flip in (NEXT, question.subject):
            return question
    subjects = [NEXT, *dict.fromkeys(question.subject for question in later)][:20]
    raise InputError(f"flip: no approval after tick {fork.at} is about {fork.flip!r}. {nearest(fork.flip, subjects)}")


def _inherit(child: Run[Any], parent: Run[Any], fork: Fork, flip: Question | None) -> None:
    source, at, shared = parent.file, fork.at, f"tick <= {fork.at}"
    child.ledger.inherit(parent.ledger, at)
    child.file.copy_rows(source, "trace", shared)
    child.file.copy_rows(source, "notes", shared)
    child.models.journal.inherit(source, f"{shared} and role != '{NARRATOR}'", reuse_later=not fork.fresh)
    child.effects.inherit(source, at)
    child.approvals.inherit(source, at, reuse_later=not fork.fresh, flip=flip)
    _inherit_incidents(child, parent, at)

    origin = Origin(run=str(source.folder.resolve()), created=source.fact("created"), tick=at, fresh=fork.fresh)
    facts = {key: value for key in _INHERITED_FACTS if (value := source.fact(key)) is not None}
    facts[CHANGED_AGENTS] = sorted({*(source.fact(CHANGED_AGENTS) or ()), *child.reseated(parent, fork)})
    if not (fork.overrides or fork.flip):
        facts["unchanged_from"] = summarise(source).digest
    earlier = source.fact("budget_since") or 1
    facts["budget_since"] = at + 1 if fork.sets_budget else earlier if earlier <= at + 1 else None
    if at:
        facts["first_format"] = first_format(source)
    child.file.set_facts(forked_from=origin.model_dump(), **facts)


def _inherit_incidents(child: Run[Any], parent: Run[Any], at: int) -> None:
    """A fault that shaped the shared ticks has fired. Its key is its place in the list, which may have moved."""
    places = {(fault.kind, fault.tick): i for i, fault in enumerate(child.latest.faults) if fault.changes_outcome}
    keys = {
        f"fault {i}": f"fault {places[fault.kind, fault.tick]}"
        for i, fault in enumerate(parent.latest.faults)
        if (fault.kind, fault.tick) in places
    }
    for incident in parent.incidents.all():
        if incident.tick <= at and (incident.key in keys or incident.kind == "backpressure"):
            child.incidents.add(incident._replace(key=keys.get(incident.key or "", incident.key)))
