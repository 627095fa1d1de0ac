"""Reads, scores, verifies and compares runs, and lists scenarios. Nothing here changes a run."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tickgraph.checkpoints.errors import InputError, TickgraphError
from tickgraph.checkpoints.folders import PLAN, RUNS, Progress, find_run, run_folders
from tickgraph.checkpoints.runfile import FILE_NAME, reading
from tickgraph.runtime.installed import DEFAULT_WORKFLOW, bundled_scenarios, bundled_text, workflow_named
from tickgraph.runtime.reports.stakes import stakes_of
from tickgraph.runtime.reports.summary import FINISHED, RunSummary, Status, Verification, summarise
from tickgraph.runtime.reports.warnings import warnings_of

if TYPE_CHECKING:
    from tickgraph.evals.compare.two_arms import ArmComparison
    from tickgraph.evals.compare.two_exams import ExamComparison
    from tickgraph.evals.compare.two_runs import Comparison
    from tickgraph.evals.exam.report import Exam
    from tickgraph.evals.trajectories.evaluation import Evaluation
    from tickgraph.evals.trajectories.langsmith_export import Dataset

RunRef = str | os.PathLike[str] | RunSummary
"""A run's folder, its name in `runs/`, `latest`, or its summary."""


def locate(run: RunRef) -> Path:
    """Return the folder of a run, or raise `InputError`."""
    return find_run(run.run if isinstance(run, RunSummary) else run)


def status(run: RunRef = "latest") -> RunSummary:
    """Return where a run stands. It may be running in another process."""
    with reading(locate(run)) as file:
        file.check()
        summary = summarise(file)
        if summary.status not in FINISHED:
            summary.stakes = stakes_of(file)
        summary.warnings += warnings_of(file)
        return summary


def list_runs(directory: str | os.PathLike[str] = RUNS) -> list[RunSummary]:
    """Return the runs in a folder, oldest first. One that cannot be read is listed as failed, with the reason."""
    if Path(directory) != RUNS and not Path(directory).is_dir():
        raise InputError(f"There is no folder {directory}. Name the one that holds the runs, such as {RUNS}.")
    summaries = []
    for folder in _runs_in(Path(directory)):
        try:
            with reading(folder) as file:
                summaries.append(summarise(file))
        except TickgraphError as error:
            summaries.append(unreadable_run(folder, "failed", str(error)))
    return summaries


def unreadable_run(folder: Path, status: Status, error: str | None = None) -> RunSummary:
    """Return a summary for a run that cannot be read. It has the fields of the default workflow's totals."""
    totals = dict.fromkeys(workflow_named(DEFAULT_WORKFLOW).totals, 0)
    return RunSummary.model_validate({"run": str(folder.absolute()), "status": status, "error": error, **totals})


def _runs_in(directory: Path) -> list[Path]:
    if (directory / FILE_NAME).is_file():
        return [directory]
    arms = sorted(directory.glob("*/")) if (directory / PLAN).is_file() else []  # a sweep's runs are one level down
    return [folder for place in (directory, *arms) for folder in run_folders(place)]


def verify(run: RunRef = "latest", *, trust: bool = False, progress: Progress | None = None) -> Verification:
    """Replay a run offline, and check its digest, its ledger and its artifacts against the replay.

    A replay runs the run's extensions. `trust` agrees to those of a run that someone else made.
    """
    from tickgraph.runtime.verify import verify

    return verify(locate(run), progress, trust=trust)


def evaluate(
    run: RunRef = "latest",
    *,
    evaluators: Sequence[str | Callable[..., object]] = (),
    minimum: Mapping[str, float | str] | None = None,
    maximum: Mapping[str, float | str] | None = None,
    forbid: Sequence[str] = (),
    langsmith: bool = False,
    progress: Progress | None = None,
) -> "Evaluation":
    """Score every committed turn. A missed threshold sets `passed` to False, and raises nothing.

    `evaluators` are further ones: functions with LangSmith's signature, or `FILE.py:NAME`. `minimum` and `maximum` map
    `METRIC` or `WHO.METRIC` to a bound. `forbid` names further forbidden tools, such as an agent's own, and a call of
    one that ran fails the run. Only with `langsmith` does anything leave the machine.
    """
    from tickgraph.evals.trajectories.evaluation import evaluate

    evaluators = [evaluators] if isinstance(evaluators, str) or callable(evaluators) else evaluators
    forbid = [forbid] if isinstance(forbid, str) else forbid
    return evaluate(locate(run), evaluators, {"min": minimum or {}, "max": maximum or {}}, langsmith, progress, forbid)


def dataset(run: RunRef = "latest") -> "Dataset":
    """Return a run's turns as the `target` and `examples` for your own `langsmith.evaluate`. It uploads nothing."""
    from tickgraph.evals.trajectories.langsmith_export import dataset_of
    from tickgraph.runtime.rubric import rubric_of

    with reading(locate(run)) as file:
        return dataset_of(file, rubric_of(file))


def compare(
    a: "RunRef | Exam",
    b: "RunRef | Exam",
    *,
    margin: float | None = None,
    metric: str | None = None,
    lower_is_better: bool = False,
) -> "Comparison | ArmComparison | ExamComparison":
    """Return how two runs, two exams or two arms of a sweep differ, as B less A.

    For runs, that is their settings, the first tick and decision that differ, and the effects. Exams and arms are
    paired by seed. With a `margin`, `passed` says whether B is shown to be no worse by more than that in `metric`: an
    exam's `score` by default, or a measure of the arms, for which the caller can say that `lower_is_better`.
    """
    from tickgraph.evals.compare.two_arms import compare_arms, find_arm
    from tickgraph.evals.compare.two_exams import compare_exams
    from tickgraph.evals.compare.two_runs import compare_runs
    from tickgraph.evals.exam.report import Exam, find_exam

    if isinstance(a, Exam) or isinstance(b, Exam) or find_exam(a) or find_exam(b):
        if lower_is_better:
            raise InputError("--lower-is-better is for a measure of two arms. An exam's metrics have their direction.")
        if isinstance(a, Exam) and isinstance(b, Exam) and a is not b and a.exam == b.exam:
            raise InputError(f"Both exams were kept in {a.exam}, which holds only the later. Give each its own `out`.")
        return compare_exams(find_exam(a), find_exam(b), margin, metric)
    if any(arms := (find_arm(a), find_arm(b))):
        return compare_arms(*arms, margin, metric, lower_is_better=lower_is_better)
    folders = locate(a), locate(b)
    if margin is not None or metric is not None:
        raise InputError("--margin and --metric need many seeds. Name two exams, or two arms of a sweep.")
    return compare_runs(*folders)


def list_scenarios() -> dict[str, str]:
    """Return the description of each scenario that an installed workflow bundles, by its name."""
    return {name: _description(file) for name, (_, file) in bundled_scenarios().items()}


def _description(scenario: Path) -> str:
    import yaml

    try:
        return str(yaml.safe_load(scenario.read_bytes()).get("description", ""))
    except (OSError, yaml.YAMLError, AttributeError):
        return "It cannot be read. Run it to see why."


def scenario_text(name: str) -> str:
    """Return a bundled scenario's YAML, to copy and change."""
    return bundled_text(name)
