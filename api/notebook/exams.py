"""An opened exam."""

from collections.abc import Sequence
from pathlib import Path

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.runfile import FILE_NAME
from tickgraph.evals.exam.figures import figures_of
from tickgraph.evals.exam.report import EpisodeResult, Exam, Figures, episode_folder, read_exam
from tickgraph.notebook.charts import Charts
from tickgraph.notebook.figures import scores_figure
from tickgraph.notebook.frames import Grid, Table, Tables, grid_of
from tickgraph.notebook.opened import OpenedFolder
from tickgraph.notebook.runs import OpenedRun
from tickgraph.runtime.reports.result import Part
from tickgraph.runtime.reports.text import counted
from tickgraph.runtime.settings.fields import nearest
from tickgraph.viewer.exams import StoredExam


class OpenedExam(OpenedFolder):
    """A stored exam. One that is unfinished has the episodes that are graded, and no overall score."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        read_exam(self.folder)  # an exam that cannot be read is reported now

    @property
    def summary(self) -> Exam:
        """Its report, as its command last wrote it."""
        return read_exam(self.folder)

    @property
    def tables(self) -> Tables:
        """Its data frames, by name."""
        tasks = "each task, over its graded episodes. `low` and `high` bound the score. `cost_usd` is in US dollars."
        return Tables(
            {
                "tasks": Table(tasks, self._tasks),
                "episodes": Table("each graded episode. `cost_usd` is in US dollars.", self._episodes),
            }
        )

    @property
    def charts(self) -> Charts:
        """The chart of its `scores`, once it is completed."""
        exam = self.summary
        scores = {**exam.tasks, "all tasks": exam}
        return Charts({"scores": lambda: scores_figure(scores)} if exam.status == "completed" else {})

    def episode(self, task: str, seed: int, epoch: int = 1) -> OpenedRun:
        """Open the run of one episode, or raise `InputError`. Its first charts set it against the optimum."""
        if task not in (tasks := list(self.summary.tasks)):
            raise InputError(f"The exam has no task called {task!r:.60}. {nearest(str(task), tasks)}")
        if not ((folder := self.folder / episode_folder(task, seed, epoch)) / FILE_NAME).is_file():
            raise InputError(f"The exam has no run of {task} with the seed {seed!r:.60} in epoch {epoch}.")
        return OpenedRun(folder)

    def in_words(self) -> str:
        exam = self.summary
        if (stored := self._stored(exam)).is_scored:
            return exam.in_words()
        graded = f"{len(stored.results()):,} of {counted(stored.planned, 'episode')} graded"
        return f"{exam.candidate}, {stored.state}, no score, {graded}"

    def in_detail(self) -> Sequence[Part]:
        exam = self.summary
        found = exam.in_detail() if exam.status == "completed" else [exam.reason or ""]
        return [*found, f"Tables: {self.tables.in_words()}.", f"Charts: {self.charts.in_words()}."]

    def _stored(self, exam: Exam) -> StoredExam:
        return StoredExam(self.folder.name, self.folder, exam.created, exam)

    def _episodes(self) -> Grid:
        fields = list(EpisodeResult.model_fields)
        results = sorted(self._stored(self.summary).results(), key=lambda each: (each.task, each.seed, each.epoch))
        return Grid(fields, [[getattr(each, field) for field in fields] for each in results])

    def _tasks(self) -> Grid:
        stored = self._stored(exam := self.summary)
        results, records = stored.results(), []
        for task, reported in exam.tasks.items():
            figures: Figures = reported if stored.is_scored else figures_of([r for r in results if r.task == task])
            low, high = figures.interval or (None, None)
            records.append({"task": task, "low": low, "high": high, **figures.model_dump(exclude={"interval"})})
        return grid_of(records, ["task", "score", "low", "high"])
