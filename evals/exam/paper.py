"""The episodes of one exam in its folder: which have a result, and the playing of the rest."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...checkpoints.errors import TickgraphError
from ...checkpoints.folders import Progress
from ...checkpoints.runfile import RunFile
from ...runtime.access import Access
from ...runtime.approvals import Question
from ...runtime.consent import check_batch
from ...runtime.installed import workflow_named
from ...runtime.models.addresses import shell_address
from ...runtime.reports.text import counted
from ..batch.dispatch import play_all
from ..batch.plan_folder import announce_reuse
from ..batch.results import delete_result, save_result, stored_result
from ..batch.reuse import announce_other_addresses, set_aside_outdated, why_outdated
from ..batch.shared_budget import SharedBudget
from ..batch.supervisor import Segment
from ..batch.workers import Pool
from ..trajectories.scores import Basis
from .catalogue import ExamTask
from .entrant import Entrant
from .episode_job import EpisodeJob
from .figures import figures_of, worst_of
from .grading import grade_episode
from .report import EpisodeResult, Exam, episode_folder, write_exam

USUAL_CALLS = 5
"""Of a turn in the tool loop, which takes one for each step of the market's procedure."""


class _Slot(NamedTuple):
    task: ExamTask
    seed: int
    epoch: int


class Paper:
    """Every task at every seed and epoch, for one entrant."""

    def __init__(self, folder: Path, entrant: Entrant, tasks: Sequence[ExamTask], seeds: range, epochs: int) -> None:
        self._folder, self._entrant, self._tasks, self._seeds, self._epochs = folder, entrant, tasks, seeds, epochs
        # Seed by seed, so that an exam which stops early has tried every task.
        slots = (_Slot(task, seed, epoch) for seed in seeds for task in tasks for epoch in range(1, epochs + 1))
        self._slots = {folder / episode_folder(slot.task.name, slot.seed, slot.epoch): slot for slot in slots}
        self._results: dict[Path, EpisodeResult] = {}
        self._reused = 0

    def sit(self, pool: Pool, access: Access, limits: Mapping[str, float], progress: Progress | None) -> Exam:
        """Play and grade the episodes that have no result, within the budget's `limits`. Stop at the first error."""
        missing, budget, errors = self._find_missing(access), SharedBudget(limits, self._folder), list[str]()
        budget.save()
        write_exam(self._report())
        self._announce_calls(missing)

        def job_for(run: Path) -> EpisodeJob | None:
            if errors or (ceilings := budget.lend(run, pool.slots())) is None:
                return None
            delete_result(run)
            scenario = self._entrant.scenario(*self._slots[run])
            return EpisodeJob(scenario, "all", access.base_url, Segment(ceilings=ceilings))

        def report_progress() -> None:
            if progress:
                progress(self._folder, len(self._results), len(self._slots))

        report_progress()
        for run, ending in play_all(pool, missing, job_for, lambda question: None):
            budget.settle(run)
            if isinstance(ending, Question | TickgraphError):
                cause = f"it waits for an answer. {ending.summary}" if isinstance(ending, Question) else ending
                errors.append(f"{run.relative_to(self._folder)} could not be played to its end: {cause}")
            elif ending is not None:
                graded = grade_episode(self._slots[run].task, run)
                save_result(run, graded)
                self._results[run] = EpisodeResult(**dict(graded))
            report_progress()
        budget.save()

        result = self._report()
        if result.status != "completed":
            result.status, result.reason = ("failed", errors[0]) if errors else ("stopped", budget.exhausted())
        return result

    def _find_missing(self, access: Access) -> list[Path]:
        """Take up the results that still hold, and return the runs that have none."""
        wordings = {task.name: self._wording(task) for task in self._tasks}

        def why(run: Path, file: RunFile) -> str | None:
            task, seed, epoch = self._slots[run]
            if (file.fact("scenario").get("exam") or {}).get("instance") != task.draw(seed, epoch)[1].instance:
                return f"the task {task.name} now draws other episodes"
            return why_outdated(file, wordings[task.name])

        set_aside_outdated(self._slots, why)
        self._results = {run: result for run in self._slots if (result := stored_result(EpisodeResult, run))}
        missing, self._reused = [run for run in self._slots if run not in self._results], len(self._results)
        check_batch(missing, access)
        announce_reuse(self._reused, self._folder)
        announce_other_addresses(self._results, access.address or shell_address(self._entrant.model.name))
        return missing

    def _wording(self, task: ExamTask) -> Mapping[str, str]:
        scenario = self._entrant.typed_scenario(task, self._seeds[0])
        return workflow_named(scenario.workflow).wording(scenario) if scenario.models_named() else {}

    def _announce_calls(self, missing: Sequence[Path]) -> None:
        entrant = self._entrant
        if not (missing and entrant.model.name):
            return
        ticks = {task.name: entrant.typed_scenario(task, self._seeds[0]).ticks for task in self._tasks}
        slots = (self._slots[run] for run in missing)
        turns = sum(len(task.draw(seed, epoch)[1].turns) or ticks[task.name] for task, seed, epoch in slots)
        if entrant.kind == "model" and entrant.model.mode == "decide":
            calls = f"{counted(turns, 'model call')}, one for each turn"
        else:
            usual, most = (turns * min(calls, entrant.candidate.max_calls) for calls in (USUAL_CALLS, 100))
            calls = f"about {counted(usual, 'model call')} in {counted(turns, 'turn')}, and at most {most:,}"
        logging.getLogger("tickgraph").warning("Playing %s. Expect %s.", counted(len(missing), "episode"), calls)

    def _report(self) -> Exam:
        entrant, results = self._entrant, [self._results[run] for run in self._slots if run in self._results]
        is_whole, figures = len(results) == len(self._slots), figures_of(results)
        if not is_whole:  # those that happened to finish are no fair sample
            figures = figures.model_copy(update=dict.fromkeys(("score", "interval", "pass_rate", "pass_hat_k")))
        scripted = any(result.scripted for result in results)
        basis: Basis = "construction" if entrant.kind == "baseline" else "script" if scripted else "model"
        bases = {result.procedure_basis for result in results} or {basis}
        return Exam(
            **dict(figures),
            exam=str(self._folder.absolute()),
            status="completed" if is_whole else "unfinished",
            candidate=entrant.name,
            kind=entrant.kind,
            settings=entrant.settings(),
            basis=basis,
            procedure_basis=bases.pop() if len(bases) == 1 else "mixed",
            created=time.time(),
            first_seed=self._seeds[0],
            seeds=len(self._seeds),
            epochs=self._epochs,
            tasks={task.name: figures_of([r for r in results if r.task == task.name]) for task in self._tasks},
            worst=worst_of(results),
            results=results,
            reused=self._reused,
        )
