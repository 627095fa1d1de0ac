"""One model budget for many runs, which may be on many machines.

Each job is lent a share of what is left, and stops after the tick that uses it up. So nothing is shared while they
run, and the budget is overdrawn by at most one tick of each run that was in flight.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..checkpoints.errors import TickgraphError
from ..checkpoints.journal import Journal
from ..checkpoints.runfile import reading

Spent = dict[str, float | None]
"""By the keys of a scenario's `budget`. None is unknown."""


class SharedBudget:
    def __init__(self, limits: Mapping[str, float], folders: Iterable[Path]) -> None:
        self._limits = limits
        self._spent: dict[Path, Spent] = {}
        self._total: Spent = dict.fromkeys(limits, 0)
        self._lent: dict[Path, dict[str, float]] = {}
        for folder in folders:
            self.settle(folder)

    def lend(self, folder: Path, slots: int) -> dict[str, float] | None:
        """The ceilings for the run's next segment, or None if nothing is left to lend."""
        if self.exhausted():
            return None
        share = {
            key: (limit - (self._total[key] or 0) - sum(loan[key] for loan in self._lent.values())) / slots
            for key, limit in self._limits.items()
        }
        if any(amount <= 0 for amount in share.values()):
            return None
        self._lent[folder] = share
        return {key: (self._spent.get(folder, {}).get(key) or 0) + amount for key, amount in share.items()}

    def settle(self, folder: Path) -> None:
        """What a run has spent is read from its journal, so a failed or killed one is charged too."""
        self._lent.pop(folder, None)
        if not self._limits:
            return
        try:
            with reading(folder) as file:
                now = Journal(file).usage().spent()
        except TickgraphError:
            return  # it has not begun, or is reported as damaged
        before, self._spent[folder] = self._spent.get(folder, {}), now
        for key, total in self._total.items():
            amount = now[key]
            unknown = total is None or amount is None
            self._total[key] = None if unknown else round((total or 0) + (amount or 0) - (before.get(key) or 0), 10)

    def exhausted(self) -> str | None:
        """Why no run may go on, if so."""
        for key, limit in self._limits.items():
            if (total := self._total[key]) is None:
                return (
                    f"A reply had no usage or no known price, so the budget in {key} cannot be kept. "
                    "Run the same command with --budget calls=N instead."
                )
            if total >= limit:
                return (
                    f"Models have used {total:,g} of a budget of {limit:,g} {key}. "
                    "Run the same command with a larger --budget to carry on."
                )
        return None
