"""The faults that are the market's own."""

from typing import ClassVar, Literal

from pydantic import Field

from ..checkpoints.runfile import RunFile
from ..runtime.faults import Fault, fault_kind
from ..runtime.settings.fields import Tick, Whole


@fault_kind("malformed_response")
class MalformedResponse(Fault):
    """The exchange commits a tick's orders, and its acknowledgement arrives cut short, or with a wrong count."""

    at: Literal["acknowledgement"] = "acknowledgement"
    remedy: ClassVar[str] = "retry"

    def strike(self, file: RunFile, passing: str) -> str:
        return passing[: len(passing) // 2] if (self.tick or 1) % 2 else passing.replace('"orders":', '"orders":1')


@fault_kind("overload")
class Overload(Fault):
    """The order queue shrinks. It fires when an order finds it full."""

    at: Literal["order_queue"] = "order_queue"
    capacity: Whole = Field(10, ge=0, description="Orders that the queue takes in a tick.")
    duration: Tick = Field(1, description="Ticks for which it stays so small.")
    remedy: ClassVar[str] = "backpressure"
    changes_outcome: ClassVar[bool] = True

    def holds_in(self, tick: int) -> bool:
        """Return whether the queue is shrunk in this tick."""
        return 0 <= tick - (self.tick or 1) < self.duration
