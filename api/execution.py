"""Starts, resumes and forks runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tickgraph.checkpoints.folders import Progress, new_folder
from tickgraph.checkpoints.runfile import reading
from tickgraph.inspection import RunRef, locate, status
from tickgraph.runtime.approvals import Approve, approver_for, personal_decision
from tickgraph.runtime.reports.summary import RunSummary

if TYPE_CHECKING:
    from tickgraph.runtime.access import ModelChoice
    from tickgraph.runtime.seats.callables import Given

    Agents = Given | Sequence[Given]


def run(
    scenario: str | os.PathLike[str] | Mapping[str, object] = "demo",
    *,
    seed: int | None = None,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    faults: Sequence[str | Mapping[str, object]] = (),
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "pause",
    model: "ModelChoice" = None,
    base_url: str | None = None,
    trust: bool = False,
    progress: Progress | None = None,
) -> RunSummary:
    """Run a bundled scenario, a YAML file or a mapping, until it ends or waits for an approval.

    `overrides` maps dotted keys such as `traders.0.count` to values. `out` is the run's folder, by default a new one
    in `runs/`. `approve` is a policy, or a function from a `Question` to a `Decision` (or None, to pause).
    `model` is a name at the OpenAI-compatible `base_url`, any LangChain chat model, or a mapping of aliases to either.
    `faults` are added to the scenario's, each as in a scenario or as `KIND[:WHERE][@TICK]`.
    `trust` lets a key go to an address that only the scenario's file or `.env` names.
    `progress` is called with the folder, the ticks committed and the ticks planned.
    """
    from tickgraph.runtime import lifecycle
    from tickgraph.runtime.access import Access

    given = {key: value for key, value in (("seed", seed), ("ticks", ticks)) if value is not None}
    access, approver = Access(model, base_url, trust=trust), approver_for(approve)
    loaded = lifecycle.load(scenario, {**(overrides or {}), **given}, access, faults)
    lifecycle.check_needs_no_client(loaded)
    folder = new_folder(loaded.name) if out is None else Path(out)
    with lifecycle.create_run(folder, loaded, access) as opened:
        lifecycle.play(opened, approver, progress)
    return status(folder)


def resume(
    run: RunRef,
    *,
    approve: Approve = "pause",
    model: "ModelChoice" = None,
    base_url: str | None = None,
    agent: "Agents" = (),
    trust: bool = False,
    progress: Progress | None = None,
) -> RunSummary:
    """Resume a run after a crash or a pause. A finished run is only reported, and given back any missing artifact.

    `agent` gives again the factories that the run was given as Python objects, if this process has not got them.
    `trust` agrees to the code and the keys' destinations of a run that someone else made.
    """
    from tickgraph.evals.batch.shared_budget import share_of_batch
    from tickgraph.runtime import lifecycle
    from tickgraph.runtime.access import Access

    folder, approver = _with_agents(run, agent), approver_for(approve)
    with lifecycle.open_run(folder, Access(model, base_url, trust=trust)) as opened:
        opened.budget.share = share_of_batch(folder)
        lifecycle.play(opened, approver, progress)
    return status(folder)


def approve(
    run: RunRef,
    *,
    reject: bool = False,
    edits: Mapping[str, object] | None = None,
    note: str = "",
    approve: Approve = "pause",
    model: "ModelChoice" = None,
    base_url: str | None = None,
    agent: "Agents" = (),
    trust: bool = False,
    progress: Progress | None = None,
) -> RunSummary:
    """Record a person's answer to the open question, then continue like `resume`."""
    from tickgraph.evals.batch.shared_budget import share_of_batch
    from tickgraph.runtime import lifecycle
    from tickgraph.runtime.access import Access

    folder, approver = _with_agents(run, agent), approver_for(approve)
    with lifecycle.open_run(folder, Access(model, base_url, trust=trust)) as opened:
        opened.budget.share = share_of_batch(folder)
        lifecycle.answer_pending(opened, personal_decision(not reject, edits or {}, note))
        lifecycle.play(opened, approver, progress)
    return status(folder)


def fork(
    run: RunRef,
    *,
    at: int,
    overrides: Mapping[str, object] | None = None,
    flip: str | None = None,
    fresh: bool = False,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "pause",
    model: "ModelChoice" = None,
    base_url: str | None = None,
    agent: "Agents" = (),
    trust: bool = False,
    progress: Progress | None = None,
) -> RunSummary:
    """Make a new run that shares ticks 1 to `at` with `run`, and play it like `resume`.

    `overrides` and `model` hold from the next tick. The parent's later replies and decisions are reused wherever
    exactly the same is asked, unless `fresh`. `flip` gives the opposite answer to one later approval: the `next`, or
    the first with that subject.
    """
    from tickgraph.runtime import lifecycle
    from tickgraph.runtime.access import Access
    from tickgraph.runtime.fork import Fork, forked

    plan, approver = Fork(at, overrides or {}, fresh, flip), approver_for(approve)
    source, access = _with_agents(run, agent), Access(model, base_url, trust=trust)
    with forked(source, plan, None if out is None else Path(out), access) as opened:
        lifecycle.play(opened, approver, progress)
    return status(opened.file.folder)


def _with_agents(run: RunRef, agents: "Agents") -> Path:
    """Return the folder of a run, having let `agents` stand for the factories that it was given as objects."""
    from tickgraph.runtime.seats.callables import give_again

    folder = locate(run)
    if agents:
        with reading(folder) as file:
            give_again(file.fact("scenario"), agents)
    return folder
