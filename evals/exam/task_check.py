"""`tickgraph check` for a task: whether its reference reaches the ceiling, and its baselines stay on the floor."""

from pathlib import Path

from ...checkpoints.errors import InputError
from ...checkpoints.folders import Progress
from ...runtime.code import forget_idle_code
from ...runtime.installed import DEFAULT_WORKFLOW
from ...runtime.reports.text import counted
from ...runtime.task import REFERENCE
from ..contract.results import CheckResult, Conformance
from .catalogue import ExamTask, TaskRef, find_tasks
from .report import Exam
from .run_exam import exam

CEILING, FLOOR = 0.95, 0.1


def check_tasks(reference: TaskRef, seeds: int | None, folder: Path, progress: Progress | None) -> Conformance:
    """Have each policy of a bundled task, or of a file's tasks, sit an exam in `folder`, and judge its scores."""
    forget_idle_code()
    tasks, checks = find_tasks([reference]), list[CheckResult]()
    policies = [(task, name) for task in tasks for name in _policies_of(task)]
    for task, policy in policies:
        if progress:
            progress(folder, len(checks), len(policies))
        named = f"{task.code.path}:{task.name}" if task.code else task.name
        checks.append(
            _judged(task.name, exam(baseline=policy, tasks=named, seeds=seeds, out=folder / f"{task.name}-{policy}"))
        )
    workflow = tasks[0].draw(1, 1)[0].scenario.get("workflow", DEFAULT_WORKFLOW)
    return Conformance(workflow=workflow, folder=str(folder), checks=checks)


def _policies_of(task: ExamTask) -> list[str]:
    with task.blamed("list its baselines"):
        if not task.task.baselines().keys() - {REFERENCE}:
            raise InputError(f"The task {task.name} has no baseline, so nothing shows where its floor is. Give it one.")
        return list(task.task.policies())


def _judged(task: str, sat: Exam) -> CheckResult:
    is_reference = sat.candidate == REFERENCE
    bound = f"at least {CEILING}" if is_reference else f"at most {FLOOR}"
    about = {"name": f"{task}.{sat.candidate}", "promise": f"On {task}, {sat.candidate} averages {bound}."}
    if sat.score is None:
        return CheckResult(**about, result="failed", detail=str(sat.reason))
    detail = f"{sat.score:.3f} over {counted(sat.seeds, 'seed')}."
    if sat.score >= CEILING if is_reference else sat.score <= FLOOR:
        return CheckResult(**about, result="passed", detail=detail)
    odd = sat.worst[0] if is_reference else max(sat.results, key=lambda result: result.score)
    detail += f" See {Path(sat.exam, odd.run)}, which scored {odd.score:g}. {odd.lost}"
    return CheckResult(**about, result="failed", detail=detail.strip())
