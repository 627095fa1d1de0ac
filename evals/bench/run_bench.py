"""Plays the cases that have no verdict yet, and writes the scorecard."""

import os
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from ...checkpoints.errors import RunError, TickgraphError, install_command
from ...checkpoints.files import write_whole
from ...checkpoints.folders import Progress
from ...runtime import lifecycle
from ...runtime.access import Access
from ...runtime.approvals import Approve, Question, approver_for
from ...runtime.consent import check_batch
from ...runtime.installed import DEFAULT_WORKFLOW, workflow_named
from ...runtime.models.settings import ModelSettings
from ...runtime.settings.fields import Settings
from ...runtime.settings.overrides import apply_overrides
from ...runtime.settings.problems import validate
from ..analysis import analysis_of
from ..batch.dispatch import play_all, pool_for
from ..batch.plan_folder import announce_reuse, batch_folder, check_model_options, policy_of, stored
from ..batch.supervisor import usual_segment
from ..batch.workers import Job
from .bench_job import play
from .node_drop import play_dropping_nodes
from .scorecard import Scorecard, scorecard
from .suite import DROP_NODE, BenchCase, BenchPlan
from .tables import scorecard_markdown
from .verdicts import CaseVerdict


class _Seat(Settings):
    """The part of a scenario that a bench lets its user set."""

    model: ModelSettings = ModelSettings()


def bench(
    *,
    quick: bool = False,
    workflow: str = DEFAULT_WORKFLOW,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "all",
    model: str | None = None,
    base_url: str | None = None,
    trust: bool = False,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Scorecard:
    """Play a workflow's golden cases and fault drills, and return the scorecard. Call it again to resume.

    `model`, a name at `base_url`, gets a seat in every golden case, and `overrides` sets its keys, such as
    `model.mode`. `workers` is one for each core by default. `cluster` is a Dask scheduler's address, to use instead.
    `progress` is called with the folder, the runs judged and the runs planned.
    """
    overrides, suite = overrides or {}, analysis_of(workflow_named(workflow)).bench_suite()
    check_model_options(model, base_url, overrides)
    approver = approver_for(approve)
    plan = BenchPlan(
        version=version("tickgraph"),
        quick=quick,
        model=model,
        approve=policy_of(approve),
        settings=_model_settings(overrides),
        workflow=workflow,
    )
    planned, has_dask = list(suite.cases(plan, base_url)), find_spec("distributed") is not None
    cases = {case.name: case for case in planned if has_dask or not case.drops}
    access = Access(model, base_url, elsewhere=cluster is not None, trust=trust)
    lifecycle.load(next(iter(cases.values())).scenario, {}, access)  # a missing key is refused before there is a folder
    with pool_for(workers, cluster) as pool, batch_folder("bench-quick" if quick else "bench", plan, out) as folder:
        verdicts = {name: verdict for name in cases if (verdict := stored(CaseVerdict, _path(folder, name)))}
        pending: dict[str, Question] = {}

        def report() -> None:
            if progress:
                progress(folder, len(verdicts), len(cases))

        announce_reuse(len(verdicts), folder)
        report()
        unjudged = [folder / name for name in cases if name not in verdicts]
        check_batch(unjudged, access)
        for run, result in play_all(pool, unjudged, lambda run: _job(cases[run.name], bool(cluster)), approver):
            if isinstance(result, Question):
                pending[run.name] = result
            elif result is not None:
                verdict = verdicts[run.name] = _verdict(cases[run.name], result)
                write_whole(_path(folder, run.name), verdict.model_dump_json(indent=2).encode())
                report()

        judged = [verdicts[name] for name in cases if name in verdicts]
        card = scorecard(str(folder.absolute()), quick, model, judged, suite.other_checks)
        if len(cases) < len(planned):
            card.recovery.not_played[DROP_NODE] = f"it needs the `cluster` extra: {install_command('cluster')}"
        if pending:
            return card.model_copy(update={"status": "waiting", "pending": pending})
        write_whole(folder / "scorecard.json", card.model_dump_json(indent=2).encode() + b"\n")
        write_whole(folder / "scorecard.md", scorecard_markdown(card).encode())
        return card


def _model_settings(overrides: Mapping[str, object]) -> dict[str, object]:
    given: dict[str, object] = {}
    apply_overrides(_Seat, given, overrides)
    return validate(_Seat, given, "--set").model.model_dump(exclude_unset=True)


def _job(case: BenchCase, in_segments: bool) -> Job:
    if case.drops:
        return partial(play_dropping_nodes, case)
    return partial(play, case, ticks=usual_segment(case.scenario["ticks"]) if in_segments else None)


def _verdict(case: BenchCase, result: CaseVerdict | TickgraphError) -> CaseVerdict:
    if isinstance(result, CaseVerdict):
        return result
    if case.model:
        raise RunError(f"{case.name}: {result}")
    return CaseVerdict(name=case.name, group=case.group, drill=case.drill, problems=[str(result)])


def _path(folder: Path, case: str) -> Path:
    return folder / "verdicts" / f"{case}.json"
