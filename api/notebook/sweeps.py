"""An opened sweep."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tickgraph.checkpoints.errors import InputError
from tickgraph.evals.sweep.export import results_table
from tickgraph.evals.sweep.report import Sweep
from tickgraph.evals.sweep.run_results import run_folder
from tickgraph.evals.sweep.standing import standing
from tickgraph.notebook.charts import Charts
from tickgraph.notebook.figures import arms_figure
from tickgraph.notebook.frames import Grid, Table, Tables, grid_of
from tickgraph.notebook.opened import OpenedFolder
from tickgraph.notebook.runs import OpenedRun
from tickgraph.runtime.reports.result import Part
from tickgraph.runtime.settings.fields import nearest
from tickgraph.runtime.settings.refusals import refusal


class OpenedSweep(OpenedFolder):
    """A stored sweep. One that is unfinished has the runs that it has begun, and the measures of those that ended."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        standing(self.folder)  # a sweep that cannot be read is reported now

    @property
    def summary(self) -> Sweep:
        """What it has found so far."""
        return standing(self.folder)

    @property
    def tables(self) -> Tables:
        """Its data frames, by name."""
        runs = "each run, as in results.csv. `model_usd` is in US dollars, and other money in the run's own currency."
        differences = "each later arm and measure: the arm (B) less the first (A), paired by seed."
        return Tables(
            {
                "runs": Table(runs, lambda: Grid(*results_table(self.summary))),
                "arms": Table("each arm. `mean_return` is a fraction.", self._arms),
                "differences": Table(differences, self._differences),
            }
        )

    @property
    def charts(self) -> Charts:
        """A chart of each measure, by its name. Those in which arms were found to differ come first."""
        return _charts(self.summary)

    def run(self, arm: str, seed: int) -> OpenedRun:
        """Open one of its runs, or raise `InputError`."""
        sweep = self.summary
        if arm not in (arms := [each.name for each in sweep.arms]):
            raise refusal(f"The sweep has no arm called {arm!r:.60}. {nearest(str(arm), arms)}")
        if seed not in {run.seed for run in sweep.runs}:
            raise InputError(f"The sweep has not played the seed {seed!r:.60}.")
        return OpenedRun(run_folder(self.folder / arm, int(seed)))

    def in_words(self) -> str:
        return self.summary.in_words()

    def in_detail(self) -> Sequence[Part]:
        sweep = self.summary
        return [*sweep.in_detail(), f"Tables: {self.tables.in_words()}.", f"Charts: {_charts(sweep).in_words()}."]

    def _arms(self) -> Grid:
        figures = {"finished", "mean_return", "sharpe"}
        arms = self.summary.arms
        return grid_of(({**a.settings, "arm": a.name, **a.model_dump(include=figures)} for a in arms), ["arm"])

    def _differences(self) -> Grid:
        columns = ["arm", "measure", "finding", "pairs", "mean_a", "mean_b", "difference", "low", "high", "p_value"]
        rows = [
            (arm.name, d.measure, d.finding, d.pairs, d.mean_a, d.mean_b, d.difference, *ends, d.p_value)
            for arm in self.summary.arms
            for d in arm.differences
            for ends in [d.interval or (None, None)]
        ]
        return Grid(columns, rows)


def _charts(sweep: Sweep) -> Charts:
    values: dict[str, dict[str, dict[int, float]]] = {}
    for run in sweep.runs:
        for measure, value in run.measures.items():
            if measure not in values:
                values[measure] = {arm.name: {} for arm in sweep.arms}
            if value is not None:
                values[measure][run.arm][run.seed] = value
    detected = {each.measure for arm in sweep.arms for each in arm.differences if each.is_detected}
    measures = sorted(values, key=lambda measure: measure not in detected)
    return Charts({measure: partial(arms_figure, measure, values[measure]) for measure in measures})
