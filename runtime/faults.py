"""Faults injected on purpose, so that recovery can be tested against the real thing."""

import os
import signal
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ..checkpoints.incidents import Incidents


class Fault(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["kill"] = Field(description="`kill` ends the process with SIGKILL.")
    at: str = Field(description="A node, at the end of its work, or one of the points that docs/recovery.md lists.")
    tick: int = Field(1, ge=1, description="It fires once, the first time the point is reached from this tick on.")


class Faults:
    """The faults that a run still has to suffer."""

    def __init__(self, plan: list[Fault], incidents: Incidents) -> None:
        fired = {incident.key for incident in incidents.all()}
        self._armed = {f"fault {i}": fault for i, fault in enumerate(plan) if f"fault {i}" not in fired}
        self._incidents = incidents

    def trip(self, point: str, tick: int) -> None:
        self.prepare(point, tick)()

    def prepare(self, point: str, tick: int) -> Callable[[], None]:
        """Record that a fault due here fires, and return what fires it. In that order, it fires only once."""
        for key, fault in list(self._armed.items()):
            if fault.at == point and fault.tick <= tick and self._armed.pop(key, None) is not None:
                self._incidents.record(tick, fault.kind, f"injected at {point}", key=key)
                return _kill
        return lambda: None


def _kill() -> None:
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
