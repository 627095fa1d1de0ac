"""A new run that begins as a copy of another's first ticks, and goes on under other settings."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..agents.narrator import NARRATOR
from ..checkpoints.errors import InputError
from ..checkpoints.folders import new_folder
from ..checkpoints.formats import first_format
from ..checkpoints.journal import EVERYONE, RESEATED, UNMETERED
from ..checkpoints.runfile import RunFile, reading
from ..graph.context import RunContext, models_of
from ..tools.catalogue import check_expectations
from .access import Access, check_objects, ready_to_run
from .approvals import BUDGET, Question
from .consent import check_keys
from .fault_plan import with_faults
from .kept_code import FOOTPRINTS, restore
from .lifecycle import check_approvals, code_of, create_run, trusted_run
from .models.wording import WORDING
from .reports.progress import has_ledger
from .reports.summary import Origin, committed_ticks, summarise
from .reports.text import counted
from .settings.changes import Change, era_of
from .settings.fields import nearest
from .settings.scenario import Scenario

NEXT = "next"
_INHERITED_FACTS = ("graph", "tools", "python_models", "last_url", "own_state", FOOTPRINTS, UNMETERED, WORDING)
_TIMELESS = {"name", "description", "ticks", "events", "event_files", "faults", "rates"}
"""A fork's value of these holds for the whole run: they say nothing of the shared ticks, or the same as before."""


@dataclass(frozen=True)
class Fork:
    at: int
    overrides: Mapping[str, object]
    fresh: bool
    flip: str | None

    @property
    def sets_budget(self) -> bool:
        return any(key.partition(".")[0] == "budget" for key in self.overrides)


@contextlib.contextmanager
def forked(source: Path, fork: Fork, out: Path | None, access: Access) -> Iterator[RunContext]:
    """The parent is read as of one moment, and let go before the child plays a tick."""
    if out and out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} is in the folder of the run to fork, which stays untouched. Choose another.")
    with contextlib.ExitStack() as stack:
        with reading(source, untouched=True) as file:
            parent = _parent(file, fork.at, access)
            scenario, changes = _settings(parent, fork, access)
            flip = _flipped(parent, fork)

            def past(child: RunContext) -> None:
                _inherit(child, parent, fork, flip)
                child.file.set_facts(changes=[change.model_dump() for change in changes])

            child = stack.enter_context(create_run(out or new_folder(f"{scenario.name}-fork"), scenario, access, past))
        yield child


def _parent(file: RunFile, at: int, access: Access) -> RunContext:
    file.check()
    if not has_ledger(file):
        raise InputError(f"{file.folder} is a run of another workflow. Only a market's can be forked.")
    played = committed_ticks(file)
    if type(at) is not int or not 0 <= at <= played:
        has = counted(played, "tick")
        raise InputError(f"Cannot fork at {at!r}: {file.folder} has {has}. Choose from 0 to {played}.")
    check_approvals(file)
    return trusted_run(file, access, plays=True)


def _settings(parent: RunContext, fork: Fork, access: Access) -> tuple[Scenario, list[Change]]:
    """The child's latest scenario, and its changes. If the parent changed later than the fork, so does the child."""
    first = fork.at + 1
    eras = parent.eras | {first: parent.eras[era_of(first, parent.eras)]}
    eras = {tick: era if tick < first else _revised(era, parent, fork, access) for tick, era in sorted(eras.items())}

    _check_budget(parent, eras[first], fork)

    old, new = parent.eras[era_of(first, parent.eras)].risk.model_dump(), eras[first].risk.model_dump()
    named = [key for key in new if old[key] != new[key] or f"risk.{key}" in fork.overrides]
    limits = {
        tick: {key: value for key, value in change.limits.items() if tick < first or key not in named}
        for tick, change in parent.changes.items()
    }
    # Naming a limit that the scenario already has is no change, unless an event may have moved it.
    moved = any(due.event.risk for tick, events in parent.calendar.items() if tick < first for due in events)
    limits[first] = limits.get(first, {}) | {key: new[key] for key in named if moved or old[key] != new[key]}

    stored = {tick: era.model_dump(mode="json", exclude=_TIMELESS) for tick, era in eras.items()}
    latest = stored[max(stored)]
    changes = [
        Change(after=tick - 1, before={k: v for k, v in stored[since].items() if v != latest[k]}, limits=limits[tick])
        for since, tick in pairwise(stored)
        if stored[since] != stored[tick] or limits[tick]
    ]
    return eras[max(eras)], changes


def _check_budget(parent: RunContext, scenario: Scenario, fork: Fork) -> None:
    spent = parent.models.journal.spending(1, fork.at).known
    for measure, limit in scenario.budget.model_dump(exclude_none=True).items():
        if fork.sets_budget and limit < spent[measure]:
            raise InputError(
                f"budget.{measure}: the shared ticks count against it, and they used {spent[measure]:.10g}. "
                "Give at least that much, or fork earlier."
            )


def _revised(era: Scenario, parent: RunContext, fork: Fork, access: Access) -> Scenario:
    """The parent's kills and outages were its process's. Only faults that shape the market are the child's too."""
    era = era.model_copy(update={"faults": [fault for fault in era.faults if fault.changes_outcome]})
    scenario = with_faults(era.revised(fork.overrides, fork.at), ())
    era.check_past(scenario, fork.at)
    check_expectations(scenario)
    check_objects(parent.file, scenario, access)
    check_keys(scenario, access.naming(fork.overrides), parent.file.fact("last_url"), stored=True)
    restore(parent.file, code_of([scenario]))
    return ready_to_run(scenario, access, parent.file.fact("last_url"), before=era)


def _flipped(parent: RunContext, fork: Fork) -> Question | None:
    if fork.flip is None:
        return None
    answered = [question for question, _ in parent.approvals.decided() if question.kind != BUDGET]
    if not (later := [question for question in answered if question.tick > fork.at]):
        advice = f"Its last answer was in tick {answered[-1].tick}: fork before that." if answered else "It has none."
        raise InputError(f"flip: {parent.file.folder} has no answer to an approval after tick {fork.at}. {advice}")
    for question in later:
        if fork.flip in (NEXT, question.subject):
            return question
    subjects = [NEXT, *dict.fromkeys(question.subject for question in later)][:20]
    raise InputError(f"flip: no approval after tick {fork.at} is about {fork.flip!r}. {nearest(fork.flip, subjects)}")


def _inherit(child: RunContext, parent: RunContext, fork: Fork, flip: Question | None) -> None:
    source, at, shared = parent.file, fork.at, f"tick <= {fork.at}"
    child.ledger.inherit(parent.ledger, at)
    child.file.copy_rows(source, "trace", shared)
    child.file.copy_rows(source, "notes", shared)
    # The narrator is asked at the last tick, but about the whole run.
    child.models.journal.inherit(source, f"{shared} and role != '{NARRATOR}'", spares=not fork.fresh)
    child.approvals.inherit(source, at, spares=not fork.fresh, flip=flip)
    _inherit_incidents(child, parent, at)

    origin = Origin(run=str(source.folder.resolve()), created=source.fact("created"), tick=at, fresh=fork.fresh)
    facts = {key: source.fact(key) for key in _INHERITED_FACTS}
    if child.is_watched != parent.is_watched:
        del facts["graph"]
    facts[RESEATED] = sorted({*(source.fact(RESEATED) or ()), *_reseated(child, parent, fork)})
    if not (fork.overrides or fork.flip):
        facts["unchanged_from"] = summarise(source).digest
    earlier = source.fact("budget_since") or 1
    facts["budget_since"] = at + 1 if fork.sets_budget else earlier if earlier <= at + 1 else None
    if at:
        facts["first_format"] = first_format(source)
    child.file.set_facts(forked_from=origin.model_dump(), **facts)


def _reseated(child: RunContext, parent: RunContext, fork: Fork) -> Iterator[str]:
    """Yield the agents whose instructions, tools or model differ from the parent's in more than wording."""

    def common(era: Scenario) -> object:
        models = {alias: settings.identity() for alias, settings in models_of(era).items()}
        return models, era.messages, era.news, era.narrative, era.roles, [asset.name for asset in era.assets]

    pairs = zip(child.eras_from(fork.at + 1), parent.eras_from(fork.at + 1), strict=False)
    for new, old in [*pairs, (child.latest, parent.latest)]:
        if common(new) != common(old):
            yield EVERYONE
        for cohort, (place, group), (_, before) in zip(child.cohorts, new.groups(), old.groups(), strict=True):
            rereads = any(f"{place[0]}.{place[1]}.factory".startswith(key) for key in fork.overrides)
            if cohort.settings.waits and (rereads or group.model_dump() != before.model_dump()):
                yield from cohort.agents


def _inherit_incidents(child: RunContext, parent: RunContext, at: int) -> None:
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
