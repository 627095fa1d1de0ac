"""Finds an agent's turns through the market's list of accounts, so that no cohort's record is unpacked in vain."""

import sys

from ...runtime.reports.turns import TurnIndex


class MarketTurnIndex(TurnIndex):
    """Answers from the tables `agents` and `cohorts`, which also have those that took no turn."""

    def roles(self, first: int = 1, last: int = sys.maxsize) -> list[str]:
        return [role for (role,) in self.file.rows("select distinct role from cohorts order by 1")]

    def cohort_of(self, name: str) -> str:
        query = "select c.name from agents as a join cohorts as c on c.id = cohort where a.name = ?"
        rows = self.file.rows(query, [name])
        return str(rows[0][0]) if rows else name

    def is_agent(self, name: str) -> bool:
        return bool(self.file.rows("select 1 from agents where name = ?", [name]))
