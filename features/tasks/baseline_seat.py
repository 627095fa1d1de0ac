"""The seat in which a task's reference or one of its baselines plays."""

from typing import ClassVar

from pydantic import Field

from ...agents.briefed import Prompted, Recollection
from ...agents.trader import Seat, trader_kind
from ...runtime.code import Code
from ...runtime.seats.baseline_turn import play_baseline
from ...runtime.settings.fields import Name


@trader_kind("baseline")
class Baseline(Prompted):
    baseline: Name = Field(description="A policy of the task. Only `tickgraph exam` seats one.")
    code: Code | None = Field(None, description="Filled in from the file of a user's task.")

    waits: ClassVar[bool] = False

    def models_named(self) -> dict[tuple[str, ...], str]:
        return {}

    def act(self, seat: Seat, past: Recollection) -> None:
        tools = seat.offer(seat.turn.tools, decoys=self.decoys)
        play_baseline(seat.turn, self.baseline, self.code, tools)
