"""`tickgraph exam`: reads the options, has the missing episodes played, and writes the report."""

import itertools
import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ...checkpoints.errors import InputError
from ...checkpoints.folders import Progress
from ...runtime.access import Access
from ...runtime.code import forget_idle_code
from ...runtime.models.addresses import shell_address
from ...runtime.seats.callables import Given
from ...runtime.settings.fields import Settings, Whole
from ...runtime.settings.problems import validate
from ...runtime.settings.spending import Budget
from ..batch.dispatch import pool_for
from ..batch.plan_folder import batch_folder, folder_named_after, stored
from . import DEFAULT_SEEDS
from .catalogue import ExamTask, TaskRef, find_tasks
from .entrant import Choice, Entrant, Faults, entrant_for
from .episode_job import PATIENCE_KEYS
from .figures import judged, read_bounds
from .paper import Paper
from .report import REPORT, Exam, write_exam

MAX_EPISODES = 100_000


class ExamPlan(BaseModel):
    """What decides an exam's episodes. The numbers of seeds and epochs are not here, so that it can be given more."""

    version: str
    tasks: dict[str, str]
    """The fingerprint of each."""
    candidate: dict[str, Any]
    code: str | None
    """A hash of the agent's file."""
    model: dict[str, Any]
    faults: list[Any]
    first_seed: int


class _Size(Settings):
    seed: Whole = Field(1, ge=0, lt=2**62)
    seeds: Whole = Field(ge=1)
    epochs: Whole = Field(ge=1)


def exam(
    *,
    model: str | None = None,
    base_url: str | None = None,
    agent: str | Given | None = None,
    command: str | Sequence[str] | None = None,
    baseline: str | None = None,
    tasks: TaskRef | Sequence[TaskRef] = (),
    seeds: int | None = None,
    epochs: int = 1,
    overrides: Mapping[str, object] | None = None,
    faults: Faults = (),
    minimum: Mapping[str, float | str] | None = None,
    maximum: Mapping[str, float | str] | None = None,
    budget: Mapping[str, object] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | os.PathLike[str] | None = None,
    langsmith: bool = False,
    trust: bool = False,
    progress: Progress | None = None,
) -> Exam:
    """Seat a `model`, an own `agent`, a `command` or a `baseline` in each task, and return its scores.

    `agent` is a factory: `FILE.py:FUNCTION`, `package.module:FUNCTION`, or the callable itself.
    `tasks` are bundled names or Python files; by default, all of the market's. Each is played with `seeds` seeds,
    `epochs` times. `overrides` may set `prompt`, `persona`, `max_calls`, `timeout`, `pass_env`, `model.*` and the
    first `seed`.
    `minimum` and `maximum` map `METRIC` or `TASK.METRIC` to a bound, and a miss sets `passed` to False. If the `budget`
    runs out or the endpoint is down, the result has no score and says why. Call it again to resume.
    """
    settings, faults = dict(overrides or {}), [faults] if isinstance(faults, str) else list(faults)
    counts = {"seeds": DEFAULT_SEEDS if seeds is None else seeds, "epochs": epochs}
    size = validate(_Size, {"seed": settings.pop("seed", 1), **counts}, "exam")
    limits = validate(Budget, dict(budget or {}), "--budget").model_dump(exclude_none=True)
    if langsmith:  # agentevals is slow to import
        from . import langsmith_export

        langsmith_export.require_key()
    forget_idle_code()
    found = find_tasks([tasks] if isinstance(tasks, str | os.PathLike) else tasks)
    if (episodes := len(found) * size.seeds * size.epochs) > MAX_EPISODES:
        raise InputError(f"That is {episodes:,} episodes, and an exam takes at most {MAX_EPISODES:,}. Use fewer seeds.")
    thresholds = read_bounds({"min": minimum or {}, "max": maximum or {}}, [task.name for task in found])
    access = Access(model, base_url, elsewhere=cluster is not None, trust=trust)
    entrant = entrant_for(Choice(agent, command, baseline), access, settings, faults, found, size.seed)

    plan = _plan(entrant, found, size.seed)
    out = _default_folder(entrant, plan, access) if out is None else out
    with pool_for(workers, cluster) as pool, batch_folder("exam", plan, out) as folder:
        paper = Paper(folder, entrant, found, range(size.seed, size.seed + size.seeds), size.epochs)
        result = paper.sit(pool, access, limits, progress)
        if result.status == "completed":
            result.thresholds = [judged(threshold, result) for threshold in thresholds]
            result.passed = all(threshold.passed for threshold in result.thresholds)
        write_exam(result)
    if langsmith and result.status == "completed":
        result.experiment = langsmith_export.upload_exam(result)
    return result


def _default_folder(entrant: Entrant, plan: ExamPlan, access: Access) -> Path:
    """Return a folder that the same command finds again, unless what is in it could be of another candidate.

    Another address may serve another model under the same name. An agent may depend on what no run records, such as
    a variable or an installed package, so only an exam of it that is unfinished is taken up again.
    """
    address = entrant.model.name and (access.address or shell_address(entrant.model.name))
    first = folder = folder_named_after(f"exam-{entrant.name}", f"{plan.model_dump_json()} {address}")
    for number in itertools.count(2):
        earlier = stored(Exam, folder / REPORT) if entrant.kind == "agent" else None
        if earlier is None or earlier.status != "completed":
            break
        folder = first.with_name(f"{first.name}-{number}")
    return folder


def _plan(entrant: Entrant, tasks: Sequence[ExamTask], first_seed: int) -> ExamPlan:
    code = entrant.candidate.code
    return ExamPlan(
        version=version("tickgraph"),
        tasks={task.name: task.fingerprint for task in sorted(tasks, key=lambda task: task.name)},
        candidate=entrant.candidate.model_dump(mode="json", exclude={"code"}),
        code=code.key if code else None,
        model=entrant.model.model_dump(mode="json", exclude=PATIENCE_KEYS, exclude_defaults=True),
        faults=list(entrant.faults),
        first_seed=first_seed,
    )
