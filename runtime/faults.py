"""Faults injected on purpose, so that recovery is tested against the real thing.

Code names a point by calling `Faults.trip` there, with whatever is passing through it. A fault that is due strikes
that, and gives it back, spoilt or not.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from ..checkpoints.incidents import Incidents
from ..checkpoints.runfile import RunFile
from .registry import Registry

T = TypeVar("T")


class Fault(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: str
    tick: int | None = Field(None, ge=1, description="It fires once, from this tick on. Unset, the seed chooses.")
    count: int = Field(1, ge=1, le=1_000, description="That many such faults, at ticks that the seed chooses.")
    agent: str | None = Field(None, description="At a point within a turn, only in this agent's or cohort's.")

    at: str = Field(description="The point at which it strikes.")

    remedy: ClassVar[str] = "resume"
    """The kind of incident with which the runtime should answer it."""
    changes_outcome: ClassVar[bool] = False
    """Whether it changes what the run gives, in which case a replay suffers it too."""

    def placed(self, point: str) -> Self:
        """Return the fault at this point, unless it names one itself."""
        return self if self.at else self.model_copy(update={"at": point})

    def strike(self, file: RunFile, passing: Any) -> Any:
        """Do the harm, and return what is `passing` through the point, spoilt or not."""
        return passing


FAULT_KINDS = Registry[Fault]()
fault_kind = FAULT_KINDS.register


def scheduled(faults: Sequence[Fault], seed: int, ticks: int) -> list[Fault]:
    """Return one fault for each firing, each with its tick. The seed chooses the ticks that are not given."""
    plan = []
    for i, fault in enumerate(faults):
        first = [fault.tick] if fault.tick else []
        span = range(min(fault.tick or 0, ticks - 1) + 1, ticks + 1)
        drawn = random.Random(f"{seed}/{i}").sample(span, min(fault.count, len(span)))
        chosen = (first + sorted((drawn * fault.count)[: fault.count - len(first)]))[: fault.count]
        plan += [fault.model_copy(update={"tick": tick, "count": 1}) for tick in chosen]
    return plan


class Faults:
    """The faults that a run still has to suffer."""

    def __init__(self, plan: Sequence[Fault], file: RunFile) -> None:
        self.incidents = Incidents(file)
        self._file = file
        self._armed: dict[str, dict[str, Fault]] = defaultdict(dict)
        fired = {incident.key for incident in self.incidents.all()}
        for i, fault in enumerate(plan):
            if f"fault {i}" not in fired:
                self._armed[fault.at][f"fault {i}"] = fault

    def trip(self, point: str, tick: int, passing: T = None, *, agent: str | None = None) -> T:  # type: ignore[assignment]
        """Fire a fault that is due at this point, if any, and return what is `passing` as the fault has left it."""
        return self.prepare(point, tick, passing, agent=agent)() if point in self._armed else passing

    def prepare(self, point: str, tick: int, passing: T = None, *, agent: str | None = None) -> Callable[[], T]:  # type: ignore[assignment]
        """Record that a fault due here fires, and return what fires it. In that order, it fires only once."""
        armed = self._armed.get(point, {})
        for key, fault in list(armed.items()):
            if (fault.tick or 1) <= tick and fault.agent in (None, agent) and armed.pop(key, None) is not None:
                detail = f"{fault.kind}, which calls for a {fault.remedy}"
                self.incidents.record(tick, "fault", point, detail, key=key, remedy=fault.remedy)
                return lambda: fault.strike(self._file, passing)
        return lambda: passing
