"""One model budget for many runs, which may be on many machines.

Each job is lent a share of what is left, and stops when that is used up. So nothing is shared while they run.
"""

import math
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from ...checkpoints.errors import TickgraphError
from ...checkpoints.files import write_whole
from ...checkpoints.journal import Journal, Spending
from ...checkpoints.runfile import reading
from .plan_folder import stored

BUDGET_FILE = "budget.json"


class _Record(BaseModel):
    limits: dict[str, float]
    spent: dict[str, Spending]
    """For every run that the batch has had, since deleting or replacing one brings no money back."""


class SharedBudget:
    """The limits of a whole sweep or exam, and what its runs have spent and been lent."""

    def __init__(self, limits: Mapping[str, float], batch: Path) -> None:
        """Count what all the runs of the batch in this folder have spent so far."""
        self._limits, self._path = limits, batch / BUDGET_FILE
        record = stored(_Record, self._path)
        self._by_run = record.spent if record else {}
        self._total = sum(self._by_run.values(), Spending())
        self._spent: dict[Path, Spending] = {}
        self._lent: dict[Path, dict[str, float]] = {}
        for folder in (*batch.glob("*/seed-*/"), *batch.glob("*/*/seed-*/")):
            self.settle(folder)

    def save(self) -> None:
        """Store the limits, for whoever resumes one run alone, and the spending so far."""
        if self._limits or self._path.exists():
            write_whole(self._path, _Record(limits=dict(self._limits), spent=self._by_run).model_dump_json().encode())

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
        """Charge a run for what its journal shows, so that a failed or killed one pays too, and end its loan."""
        self._lent.pop(folder, None)
        if not self._limits:
            return
        try:
            with reading(folder) as file:
                now, run = Journal(file).spending(), f"{file.fact('scenario')['seed']} at {file.fact('created')}"
        except TickgraphError:
            self._spent.pop(folder, None)
            return  # it has not begun, or is reported as damaged
        before, self._by_run[run], self._spent[folder] = self._by_run.get(run, Spending()), now, now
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
                    "Run the same command with a larger --budget to resume."
                )
        return None


def share_of_batch(run: Path) -> dict[str, float]:
    """Return the ceilings for a run that is resumed alone: all that its batch has left, if that has a budget."""
    run = run.resolve()
    record = stored(_Record, run.parent.parent / BUDGET_FILE)
    if record is None:
        return {}
    return SharedBudget(record.limits, run.parent.parent).lend(run, 1) or dict.fromkeys(record.limits, 0)
