"""How far a run has come, and the way that each tick took. None of this needs the market's ledger."""

import json
from collections import Counter
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ..approvals import Approvals, Decision, Question
from .summary import RunSummary, journal_usage, status_of, summarise


class Visit(NamedTuple):
    node: str
    actor: str | None
    began: float
    seconds: float


def has_ledger(file: RunFile) -> bool:
    """Any one of these will do, so that a market that has lost a table is reported as damaged."""
    return bool(file.rows("select 1 from sqlite_schema where name in ('order_rows', 'bars', 'cohorts')"))


def standing(file: RunFile) -> RunSummary:
    """`summarise`, for a run of any workflow."""
    if has_ledger(file):
        return summarise(file)
    scenario, pending = file.fact("scenario") or {}, Approvals(file).pending()
    ((ticks, turns),) = file.rows("select coalesce(max(tick), 0), coalesce(sum(turns), 0) from trace")
    ticks = min(ticks, pending.tick - 1) if pending else ticks
    return RunSummary(
        run=str(file.folder.absolute()),
        status=status_of(file, pending),
        scenario=scenario.get("name", ""),
        seed=scenario.get("seed"),
        created=file.fact("created") or 0,
        planned_ticks=scenario.get("ticks", ticks),
        ticks=ticks,
        decisions=turns,
        pending=pending,
        model=journal_usage(file),
        error=file.fact("error"),
    )


def answer_not_acted_on(file: RunFile, run: RunSummary) -> tuple[Question, Decision] | None:
    """Return the question at which the run paused, with its answer, if no process has taken the run up since."""
    if run.status != "interrupted" or file.fact("state") in ("running", "interrupt"):
        return None
    return next(((asked, answer) for asked, answer in Approvals(file).decided()[-1:] if asked.tick > run.ticks), None)


def why_halted(file: RunFile) -> str:
    """Return, as a sentence, why a run that is neither finished nor waiting has no process."""
    if error := file.fact("error"):
        return str(error)
    match file.fact("state"), file.rows("select kind, point, remedy from incidents order by id desc limit 1"):
        case "running", [("fault", point, "resume")]:
            return f"An injected fault ended its process at {point}."
        case "running", _:
            return "Its process ended without an error: it was killed, or the machine stopped."
        case "interrupt", _:
            return "It was stopped with Ctrl-C."
    return "It was paused, and has not been resumed."


def path(file: RunFile, tick: int) -> list[Visit]:
    """Empty unless the workflow keeps a table `ticks` with a column `path`, as the market does."""
    if not file.rows("select 1 from pragma_table_info('ticks') where name = 'path'"):
        return []
    rows = file.rows("select path from ticks where tick = ? and path is not null", [tick])
    return [Visit(*visit[:4]) for (visits,) in rows for visit in json.loads(visits)]


def retries(file: RunFile, tick: int) -> Counter[str]:
    """By node, by tool, or under `request` for a model."""
    query = "select point, count(*) from incidents where tick = ? and kind = 'retry' group by 1"
    return Counter(dict(file.rows(query, [tick])))
