"""What has happened in the laboratory, and the chemistry that its scientists are trying to find out."""

import hashlib
import math
import random
from typing import NamedTuple

from tickgraph.checkpoints.runfile import RunFile

CATALYSTS = {"copper": 90, "nickel": 140, "palladium": 175}
"""With the temperature at which each does best, which no scientist is told."""
SLOTS = 3
"""On the one reactor, each day."""
HOT, TOO_HOT = 170, 200

_TABLES = """
create table days (day integer primary key, digest text not null);
create table experiments (day, agent, catalyst, celsius, millilitres, slot, hypothesis, status, percent_yield);
"""


class Proposal(NamedTuple):
    agent: str
    catalyst: str
    celsius: int
    millilitres: int
    slot: int
    hypothesis: str
    status: str = "proposed"
    """The gate makes it `done`, or the reason why not."""


class Ledger:
    def __init__(self, file: RunFile) -> None:
        self._file = file

    def create(self) -> None:
        with self._file.transaction() as db:
            db.executescript(_TABLES)

    def last_day(self) -> tuple[int, str]:
        """And its digest."""
        rows = self._file.rows("select day, digest from days order by day desc limit 1")
        return rows[0] if rows else (0, "")

    def results(self) -> list[tuple[str, int, float]]:
        return self._file.rows("select catalyst, celsius, percent_yield from experiments where status = 'done'")

    def reagent_used(self) -> int:
        return int(self._file.rows("select total(millilitres) from experiments where status = 'done'")[0][0])

    def commit(self, day: int, proposals: list[Proposal], seed: int) -> None:
        """One transaction, keyed by the day. Run again after a crash, it finds its commit and does nothing."""
        with self._file.transaction() as db:
            last, digest = self.last_day()
            if day > last:
                rows = [(day, *proposal, _yield(proposal, f"{seed}/{day}/{proposal.agent}")) for proposal in proposals]
                db.conn.executemany("insert into experiments values (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
                db.execute(
                    "insert into days values (?, ?)", [day, hashlib.sha256(f"{digest}{rows}".encode()).hexdigest()]
                )


def _yield(proposal: Proposal, luck: str) -> float | None:
    if proposal.status != "done":
        return None
    best = CATALYSTS[proposal.catalyst]
    return round(best / 2 * math.exp(-(((proposal.celsius - best) / 40) ** 2)) + random.Random(luck).uniform(0, 5), 1)
