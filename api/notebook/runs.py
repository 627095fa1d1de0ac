"""An opened run."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.runfile import RunFile
from tickgraph.notebook.charts import Charts
from tickgraph.notebook.figures import calls_figure, ledger_figure, numeric_columns
from tickgraph.notebook.frames import Grid, Table, Tables
from tickgraph.notebook.opened import OpenedFolder, Ticks
from tickgraph.notebook.run_tables import EVERY_TICK, RunTable, by_workflow, tables_of
from tickgraph.notebook.turns import Turn, Turns, turns_in, unrecorded_turn
from tickgraph.runtime.reports.result import Part
from tickgraph.runtime.reports.summary import RunSummary, summarise
from tickgraph.runtime.reports.turns import Search
from tickgraph.viewer.charts import Figure
from tickgraph.viewer.ledger import ledger_tables
from tickgraph.viewer.links import NoLinks
from tickgraph.viewer.open_run import OpenRun, inspected
from tickgraph.viewer.pages.episode import series_figure

if TYPE_CHECKING:
    from pandas import DataFrame

TickRange = int | range | tuple[int, int] | None
"""One tick, a `range`, a first and a last tick, or None for all."""
Drawing = Callable[[OpenRun], Figure]


class OpenedRun(OpenedFolder):
    """A stored run of any workflow. One that is still running has come further at each request."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with self._file() as file:  # a file that cannot be read is reported now
            summarise(file)

    @property
    def summary(self) -> RunSummary:
        """Where it stands."""
        with self._file() as file:
            return summarise(file)

    @property
    def tables(self) -> Tables:
        """Its data frames, by name."""
        return self._tables(EVERY_TICK)

    def table(self, name: str, *, ticks: TickRange = None) -> "DataFrame":
        """Return one of its `tables`. Given `ticks`, only their rows are held in memory."""
        return self._tables(_ticks(ticks))[name]

    def turns(self, *, agent: str = "", role: str = "", tool: str = "", ticks: TickRange = None) -> Turns:
        """Return its turns, or those of an `agent` or a cohort, of a `role`, with a call to a `tool`, or in `ticks`."""
        search, wanted = Search(agent, role, tool), _ticks(ticks)
        with self._run() as run:
            return Turns(self.folder, type(run.turns), search, wanted)

    def turn(self, tick: int, agent: str) -> Turn:
        """Return an agent's turn in a tick, or raise `InputError` if it took none."""
        tick = _ticks(tick).first
        with self._run() as run:
            record = run.turns.record_of(tick, agent)
            if record and agent not in record["agents"] and len(record["agents"]) > 1:
                raise InputError(f"{agent!r} is a cohort. Name one of it, such as {record['agents'][0]!r}.")
            if record:
                return next(turns_in(run.file, record, agent if agent in record["agents"] else ""))
            if turn := unrecorded_turn(run.file, tick, agent):
                return turn
        raise InputError(f"No agent called {agent!r:.60} took a turn in tick {tick:,}. See .turns(ticks={tick}).")

    @property
    def charts(self) -> Charts:
        """Its charts, by name."""
        with self._run() as run:
            return Charts({name: partial(self._draw, drawing) for name, drawing in _drawings(run).items()})

    def in_words(self) -> str:
        return self.summary.in_words()

    def in_detail(self) -> Sequence[Part]:
        return [*self.summary.in_detail(), f"Tables: {self.tables.in_words()}.", f"Charts: {self.charts.in_words()}."]

    def _tables(self, ticks: Ticks) -> Tables:
        with self._file() as file:
            found = tables_of(file)
        return Tables({name: Table(each.about, partial(self._read, each, ticks)) for name, each in found.items()})

    def _read(self, table: RunTable, ticks: Ticks) -> Grid:
        with self._file() as file:
            return table.read(file, ticks)

    def _draw(self, drawing: Drawing) -> Figure:
        with self._file() as file:
            return by_workflow(file, drawing)

    def _file(self) -> contextlib.AbstractContextManager[RunFile]:
        return inspected(self.folder, untouched=True)

    @contextlib.contextmanager
    def _run(self) -> Iterator[OpenRun]:
        with self._file() as file:
            yield OpenRun(self.folder.name, file, summarise(file), NoLinks(""))


def _drawings(run: OpenRun) -> dict[str, Drawing]:
    """Return how to draw an episode against its optimum, the workflow's charts or else its tables, and the calls."""

    def always(figure: Figure) -> Drawing:
        return lambda run: figure

    def ledger(table: str, columns: list[str]) -> Drawing:
        return lambda run: ledger_figure(run.file, table, columns)

    graded, own = {}, dict[str, Drawing]()
    if grade := run.grade:
        graded = {f"optimum.{each.label}": always(series_figure(each, grade.tick)) for each in grade.series}
    for part in run.pages:
        with run.if_possible():
            own |= part.charts(run)
    for table in () if own else ledger_tables(run.file, 0):
        if columns := numeric_columns(run.file, table.name, table.columns):
            own[table.name] = ledger(table.name, columns)
    return graded | own | {"tickgraph.calls" if "calls" in own else "calls": lambda run: calls_figure(run.file)}


def _ticks(given: TickRange) -> Ticks:
    if given is None:
        return EVERY_TICK
    ends: Any = (given.start, given.stop - 1) if isinstance(given, range) and given.step == 1 else given
    try:
        first, last = map(operator.index, ends if isinstance(ends, tuple | list) else (ends, ends))
    except (TypeError, ValueError):
        raise InputError(f"ticks is {given!r:.60}. Give a tick, a pair such as (10, 20), or range(10, 21).") from None
    return Ticks(*(min(max(end, -1), EVERY_TICK.last) for end in (first, last)))
