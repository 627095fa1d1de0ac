"""Plays the runs of a sweep that have no result yet, and writes its results."""

import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from ...checkpoints.errors import InputError, TickgraphError
from ...checkpoints.files import write_whole
from ...checkpoints.folders import Progress
from ...checkpoints.runfile import reading
from ...runtime.access import Access
from ...runtime.approvals import Approve, Approver, Question, approver_for
from ...runtime.code import forget_idle_code
from ...runtime.consent import check_batch, check_keys
from ...runtime.installed import workflow_named
from ...runtime.models.addresses import shell_address
from ...runtime.reports.summary import summarise
from ...runtime.settings.problems import validate
from ...runtime.settings.spending import Budget
from ..analysis import analysis_of
from ..batch.dispatch import play_all, pool_for
from ..batch.plan_folder import Policy, announce_reuse, batch_folder, default_folders, policy_of
from ..batch.results import delete_result, save_result, stored_result
from ..batch.reuse import announce_other_addresses, announce_other_wording, set_aside_outdated, why_outdated
from ..batch.shared_budget import SharedBudget
from ..batch.supervisor import Segment, usual_segment
from .arms import Arm, arms_of, ranked_group
from .export import write_results
from .migration import migrate_plan
from .paired import Difference, differences
from .report import REPORT, Sweep, SweepArm, SweepRun
from .run_results import ARM_FILE, RunResult, run_folder
from .selection import best_of, sharpe_ratios
from .sweep_job import SweepJob


class SweepPlan(BaseModel):
    """What decides the runs. The number of seeds is not here, so that a sweep can be given more."""

    version: str
    approve: Policy
    arms: list[str]
    scenario: list[str]
    """A hash for each arm."""


@dataclass(frozen=True)
class _Cell:
    arm: Arm
    seed: int


def sweep(
    scenario: str | os.PathLike[str] | Mapping[str, object],
    *,
    seeds: int,
    vary: Mapping[str, Sequence[object]] | None = None,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    rank: str | None = None,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    trust: bool = False,
    budget: Mapping[str, object] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    segment: int | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Play every combination of the values in `vary` with seeds 1 to `seeds`, and compare these arms.

    `vary` maps dotted keys to lists of values. `rank` names the group whose returns pick the best arm. `budget`, such
    as `{"usd": 5}`, is for all runs together. `cluster` is the address of a Dask scheduler, whose nodes play `segment`
    ticks at a time. A run that fails is reported in the result. All else is as for `run` and `bench`.
    Call it again to resume after an interruption.
    """
    vary, overrides = vary or {}, {**(overrides or {}), **({} if ticks is None else {"ticks": ticks})}
    if segment is not None and (cluster is None or segment < 1):
        raise InputError("--segment is the number of ticks that a cluster's node plays at a time, and at least 1.")
    approver = approver_for(approve)
    limits = validate(Budget, dict(budget or {}), "--budget").model_dump(exclude_none=True)
    access = Access(model, base_url, elsewhere=cluster is not None, trust=trust).naming(scenario, overrides, vary)
    forget_idle_code()
    arms = arms_of(scenario, overrides, vary, seeds, access)
    workflow = workflow_named(arms[0].scenario["workflow"])
    scenarios = {arm.name: workflow.settings.from_stored(arm.scenario) for arm in arms}
    for each in scenarios.values():
        check_keys(each, access, None, stored=False)
    ranked, plan = ranked_group(arms, rank) or analysis_of(workflow).pooled_group, _plan(arms, approve)

    name, first = arms[0].scenario["name"], arms[0].scenario["seed"]
    for earlier in default_folders(f"sweep-{name}") if out is None else [Path(out)]:
        migrate_plan(earlier)
    with pool_for(workers, cluster) as pool, batch_folder(f"sweep-{name}", plan, out) as folder:
        for arm in arms:
            write_whole(folder / arm.name / ARM_FILE, arm.model_dump_json(indent=2).encode())
        cells = {run_folder(folder / a.name, s): _Cell(a, s) for s in range(first, first + seeds) for a in arms}
        wordings = {arm: workflow.wording(each) if each.models_named() else {} for arm, each in scenarios.items()}
        set_aside_outdated(cells, lambda run, file: why_outdated(file, wordings[cells[run].arm.name]))
        outcomes = {run: outcome for run in cells if (outcome := stored_result(RunResult, run))}
        check_batch([run for run in cells if run not in outcomes], access)
        announce_reuse(reused := len(outcomes), folder)
        announce_other_addresses(outcomes, access.address or shell_address(arms[0].scenario["model"]["name"]))
        announce_other_wording(outcomes if reused < len(cells) else ())
        shared, pending = SharedBudget(limits, folder), {}
        shared.save()

        def job_for(run: Path) -> SweepJob | None:
            if (ceilings := shared.lend(run, pool.slots())) is None:
                return None
            delete_result(run)
            seeded = cells[run].arm.scenario | {"seed": cells[run].seed}
            length = (segment or usual_segment(seeded["ticks"])) if cluster else None
            policy = "pause" if plan.approve == "person" else plan.approve
            return SweepJob(seeded, policy, base_url, Segment(length, ceilings))

        def report() -> None:
            if progress:
                progress(folder, len(outcomes), len(cells))

        report()
        for run, result in play_all(pool, [run for run in cells if run not in outcomes], job_for, approver):
            shared.settle(run)
            if isinstance(result, Question):
                pending[run.relative_to(folder).as_posix()] = result
            elif isinstance(result, TickgraphError):
                outcomes[run] = so_far(run).model_copy(update={"status": "failed", "error": str(result)})
            elif result is not None:
                save_result(run, result)
                outcomes[run] = result
            report()

        shared.save()
        runs = [
            SweepRun(**dict(outcomes.get(run) or so_far(run)), run=str(run.absolute()), arm=c.arm.name, seed=c.seed)
            for run, c in cells.items()
        ]
        found = concluded(folder, arms, runs, ranked)
        if len(outcomes) + len(pending) < len(cells):
            found.status, found.reason = "stopped", shared.exhausted()
        elif pending:
            found.status = "waiting"
        found.pending, found.reused = pending, reused
        write_results(found, folder)
        write_whole(folder / REPORT, found.model_dump_json(indent=2).encode() + b"\n")
        return found


def _plan(arms: Sequence[Arm], approve: str | Approver) -> SweepPlan:
    names, hashes = [arm.name for arm in arms], [arm.fingerprint for arm in arms]
    return SweepPlan(version=version("tickgraph"), approve=policy_of(approve), arms=names, scenario=hashes)


def so_far(run: Path) -> RunResult:
    """Return how far a run has come that has no stored result."""
    try:
        with reading(run, untouched=True) as file:
            summary = summarise(file)
    except TickgraphError:
        return RunResult(status="not_started")
    return RunResult(status=summary.status, digest=summary.digest, ticks=summary.ticks)


def concluded(folder: Path, arms: Sequence[Arm], runs: list[SweepRun], ranked: str) -> Sweep:
    """Return the report of these runs, with the arms ranked by the returns of the group `ranked`."""
    finished: dict[str, dict[int, RunResult]] = {arm.name: {} for arm in arms}
    for run in runs:
        if run.measures:
            finished[run.arm][run.seed] = run
    baseline, *others = finished.values()
    compared, comparisons = differences(baseline, others)
    returns = {
        name: {seed: run.returns[ranked] for seed, run in own.items() if ranked in run.returns}
        for name, own in finished.items()
    }

    def summary(arm: Arm, found: list[Difference]) -> SweepArm:
        own = list(returns[arm.name].values())
        return SweepArm(
            name=arm.name,
            settings=arm.settings,
            finished=len(finished[arm.name]),
            mean_return=statistics.fmean(own) if own else None,
            sharpe=float(sharpe_ratios(np.array(own))) if len(own) > 1 else None,
            differences=found,
        )

    return Sweep(
        sweep=str(folder.absolute()),
        status="failed" if any(run.error for run in runs) else "completed",
        scenario=arms[0].scenario["name"],
        seeds=len(runs) // len(arms),
        ranked=ranked,
        comparisons=comparisons,
        arms=list(map(summary, arms, [[], *compared])),
        best=best_of({name: own for name, own in returns.items() if own}, trials=len(arms)),
        runs=runs,
    )
