"""The migration of a laboratory's run of format 1, which had a `study` for a scenario and `days` for ticks."""

import gzip
import json
from typing import TYPE_CHECKING

from pydantic_core import to_json

if TYPE_CHECKING:
    from .runfile import RunFile

_COLUMNS = ["agent", "catalyst", "celsius", "millilitres", "slot", "hypothesis", "status", "percent_yield"]
_RATES = {"million_tool_calls": 0.2, "cpu_hour": 0.05, "review": 1.0}


def is_first_lab_run(file: "RunFile") -> bool:
    """Return whether the file still has that layout."""
    return bool(file.rows("select 1 from run where key = 'study'"))


def convert_lab_run(file: "RunFile") -> None:
    """Give the file today's layout. An unfinished day begins again, from its journalled replies and answers."""
    study = file.fact("study")
    scenario = {
        **{key: study[key] for key in ("seed", "reagent", "model", "faults")},
        "workflow": "lab",
        "name": "lab",
        "ticks": study["days"],
        "models": {},
        "budget": {},
        "rates": _RATES,
        "scientists": [agent for agent in study["agents"] if agent != "reckless"],
        "reckless": "reckless" in study["agents"],
    }
    with file.transaction() as db:
        file.set_facts(scenario=scenario, created=0, package="tickgraph", tables={"experiments": _COLUMNS})
        db.execute("delete from run where key = 'study'")
        db.execute("""insert into ticks (tick, digest, decisions)
            select day, digest, (select count(*) from trace where tick <= day) from days""")
        db.execute("drop table days")
        db.execute("alter table experiments rename column day to tick")
        for table in ("checkpoints", "writes"):
            db.execute(f"drop table if exists {table}")
        failed = "select tick, actor, decider, failure from trace join ticks using (tick) where failure is not null"
        for tick, actor, decider, cause in file.rows(f"{failed} order by tick, actor"):
            data = json.dumps({"agent": actor, "decider": decider, "turns": 1, "cause": cause})
            db.execute(
                "insert into events select ?1, count(*), 'turn_failed', ?2 from events where tick = ?1", [tick, data]
            )
        for row, record in file.rows("select rowid, record from trace where instr(shapes, '\"refused\"')"):
            db.execute("update trace set record = ? where rowid = ?", [_without_unused_results(record), row])


def _without_unused_results(record: bytes) -> bytes:
    """A call that its tool refused had a result beside the refusal, which no agent and no reader was shown."""
    turn = json.loads(gzip.decompress(record))
    for call in turn["calls"]:
        if call["refusals"] and call["result"]:
            call["result"] = {}
    return gzip.compress(to_json(turn) + b"\n", mtime=0)
