"""One model budget for many runs, which may be on many machines.

Each job is lent a share of what is left, and stops when that is used up. So nothing is shared while they run.
"""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..checkpoints.errors import TickgraphError
from ..checkpoints.journal import Journal, Spending
from ..checkpoints.runfile import reading


class SharedBudget:
    def __init__(self, limits: Mapping[str, float], folders: Iterable[Path]) -> None:
        self._limits = limits
        self._spent: dict[Path, Spending] = {}
        self._total = Spending()
        self._lent: dict[Path, dict[str, float]] = {}
        for folder in folders:
            self.settle(folder)

    def lend(self, folder: Path, slots: int) -> dict[str, float] | None:
        """Return the ceilings for the run's next segment, or None if nothing is left to lend."""
        if self.exhausted():
            return None
        share = {}
        for key, limit in self._limits.items():
            amount = (limit - self._total.known[key] - sum(loan[key] for loan in self._lent.values())) / slots
            share[key] = math.ceil(amount) if key == "calls" else amount
        if any(amount <= 0 for amount in share.values()):
            return None
        self._lent[folder] = share
        return {key: self._spent.get(folder, Spending()).known[key] + amount for key, amount in share.items()}

    def settle(self, folder: Path) -> None:
        """What a run has spent is read from its journal, so a failed or killed one is charged too."""
        self._lent.pop(folder, None)
        if not self._limits:
            return
        try:
            with reading(folder) as file:
                now = Journal(file).spending()
        except TickgraphError:
            return  # it has not begun, or is reported as damaged
        before, self._spent[folder] = self._spent.get(folder, Spending()), now
        self._total += Spending({key: amount - before.known[key] for key, amount in now.known.items()}, now.unknown)

    def exhausted(self) -> str | None:
        """Return why no run may go on, if so."""
        for key, limit in self._limits.items():
            if key in self._total.unknown:
                instead = "without --budget" if "calls" in self._total.unknown else "with --budget calls=N instead"
                return (
                    f"A call had no usage or no known price, or your own code made it, so the budget in {key} "
                    f"cannot be kept. Run the same command {instead}."
                )
            if (total := self._total.known[key]) >= limit:
                return (
                    f"Models have used {total:,g} of a budget of {limit:,g} {key}. "
                    "Run the same command with a larger --budget to carry on."
                )
        return None
