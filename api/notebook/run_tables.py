"""A run's tables: its workflow's, and those that every run has."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.journal import Bill
from tickgraph.checkpoints.runfile import RunFile
from tickgraph.evals.analysis import View, analysis_of
from tickgraph.evals.evaluators import METRICS
from tickgraph.evals.trajectories.scores import Violation
from tickgraph.evals.trajectories.scoring import full_scores
from tickgraph.evals.trajectories.violations import Filter
from tickgraph.notebook.frames import Grid, grid_of
from tickgraph.notebook.opened import Ticks
from tickgraph.notebook.turns import Turn, turns_in
from tickgraph.runtime.installed import MissingWorkflowError, workflow_of
from tickgraph.runtime.reports.summary import summarise
from tickgraph.runtime.reports.timeline import timeline
from tickgraph.runtime.trace import Trace
from tickgraph.viewer.ledger import ledger_tables, quoted
from tickgraph.viewer.links import NoLinks
from tickgraph.viewer.open_run import OpenRun
from tickgraph.viewer.score_cache import Allowance, ScoreCache

T = TypeVar("T")

EVERY_TICK = Ticks(0, 2**63 - 1)

_MODEL_CALLS = f"""select tick, agent, role, step, model, outcome, cause, waste, scripted, inherited,
    {", ".join(Bill._fields)}, seconds from model_calls order by id"""
_EFFECTS = "select tick, key, name, arguments, state, result, attempts, inherited from effects order by time, key"


class RunTable(NamedTuple):
    """A sentence on a table's rows and units, and the function that reads some ticks of it."""

    about: str
    read: Callable[[RunFile, Ticks], Grid]


def tables_of(file: RunFile) -> dict[str, RunTable]:
    """Return a run's tables by name. If its workflow has taken the name of a common one, that is `tickgraph.NAME`."""
    own = {name: RunTable(view.about, partial(_query, view.query)) for name, view in _views(file).items()}
    return own | {f"tickgraph.{name}" if name in own else name: table for name, table in _COMMON.items()}


def by_workflow(file: RunFile, work: Callable[[OpenRun], T | None]) -> T:
    """Return the result of work that needs a run's workflow. If that is missing or fails, raise `InputError`."""
    run = OpenRun(file.folder.name, file, summarise(file), NoLinks(""))
    with run.if_possible():
        if (result := work(run)) is not None:
            return result
    raise InputError(" ".join(run.summary.warnings))


def _views(file: RunFile) -> dict[str, View]:
    """The file says which tables and views it has, so they can be read without its workflow."""
    names = [table.name for table in ledger_tables(file, 0)]
    names += [name for (name,) in file.rows("select name from main.sqlite_schema where type = 'view' order by rowid")]
    views = {name: View("each of the workflow's records.", f"select * from {quoted(name)}") for name in names}
    with contextlib.suppress(MissingWorkflowError):
        views |= analysis_of(workflow_of(file)).views
    return views


def _query(query: str, file: RunFile, ticks: Ticks, *, flags: Sequence[str] = (), texts: Sequence[str] = ()) -> Grid:
    """Return a query's rows. SQLite holds the columns in `flags` as numbers, and those in `texts` as JSON."""
    where = "" if ticks == EVERY_TICK else f"where tick between {ticks.first:d} and {ticks.last:d}"
    cursor = file.connection.execute(f"select * from ({query}) {where}")
    columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
    if flags or texts:
        readers: dict[str, Callable[[Any], Any]] = dict.fromkeys(flags, bool) | dict.fromkeys(texts, json.loads)
        each = [readers.get(column, lambda cell: cell) for column in columns]
        rows = [[None if cell is None else read(cell) for read, cell in zip(each, row, strict=True)] for row in rows]
    return Grid(columns, rows)


def _events(file: RunFile, ticks: Ticks) -> Grid:
    lines = (line for line in timeline(file) if ticks.first <= int(str(line["tick"])) <= ticks.last)
    return grid_of(lines, ["tick", "kind"])


def _every_turn(file: RunFile, ticks: Ticks) -> Iterator[Turn]:
    return (turn for record in Trace(file).turns(*ticks) for turn in turns_in(file, record))


def _turns(file: RunFile, ticks: Ticks) -> Grid:
    columns = ["tick", "agent", "role", "decider", "tool_calls", "own_calls", "model_calls", "failure", "committed"]
    rows = [
        (
            *(turn.tick, turn.agent, turn.role, turn.decider),
            *(len(turn.calls), sum(call.own for call in turn.calls), len(turn.model_calls)),
            *(turn.failure, turn.committed),
        )
        for turn in _every_turn(file, ticks)
    ]
    return Grid(columns, rows)


def _tool_calls(file: RunFile, ticks: Ticks) -> Grid:
    columns = ["tick", "agent", "role", "call", "tool", "own", "outcome", "arguments", "result", "error", "committed"]
    rows = [
        (t.tick, t.agent, t.role, place, c.tool, c.own, str(c.outcome), c.arguments, c.result, c.error, t.committed)
        for t in _every_turn(file, ticks)
        for place, c in enumerate(t.calls)
    ]
    return Grid(columns, rows)


def _scores(file: RunFile, ticks: Ticks) -> Grid:
    if ticks != EVERY_TICK:
        raise InputError("The scores are of the whole run. Leave out `ticks`, or read the table `violations`.")
    report = by_workflow(file, lambda run: full_scores(file, workflow_of(file).rubric(file), worst=0))
    records = (
        {"agent": agent, "decider": decider, **scores.model_dump(exclude={"counts"})}
        for agent, split in report.by_agent.items()
        for decider, scores in split.parts()
    )
    return grid_of(records, ["agent", "decider", "basis", "turns", "failed_turns", *METRICS])


def _violations(file: RunFile, ticks: Ticks) -> Grid:
    scoring = by_workflow(file, lambda run: ScoreCache().score(run, Allowance()))
    found = scoring.violations.find(Filter(first_tick=ticks.first, last_tick=ticks.last))
    return grid_of((each.model_dump() for each in found), list(Violation.model_fields))


_COMMON = {
    "turns": RunTable("each agent's turn.", _turns),
    "tool_calls": RunTable("each call in a turn. `own` marks a call to a tool of the agent's own.", _tool_calls),
    "model_calls": RunTable(
        "each attempt to ask a model. `cost_usd` is in US dollars.",
        partial(_query, _MODEL_CALLS, flags=["scripted", "inherited"]),
    ),
    "effects": RunTable(
        "each call to the outside world.", partial(_query, _EFFECTS, flags=["inherited"], texts=["arguments", "result"])
    ),
    "events": RunTable("each event and answered question.", _events),
    "scores": RunTable("each agent. Its scores grade the procedure, not the result.", _scores),
    "violations": RunTable("each thing that was wrong in a turn.", _violations),
    "ticks": RunTable("each committed tick.", partial(_query, "select tick, digest from ticks")),
}
