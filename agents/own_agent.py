"""A seat for a user's own agent. A scenario that has one runs that user's code."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field

from ..runtime.code import Code
from ..runtime.seats.factories import checked_factory, factory_code
from ..runtime.seats.runnable_turn import play_agent
from ..runtime.settings.fields import Number
from .briefed import Prompted, Recollection
from .trader import Seat, trader_kind


@trader_kind("agent")
class OwnAgent(Prompted):
    factory: Annotated[str, AfterValidator(checked_factory)] = Field(
        description="FILE.py:FUNCTION, relative to the scenario file, or package.module:FUNCTION."
    )
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn.")
    code: Code | None = Field(None, description="Filled in from the file.")

    has_own_tools: ClassVar[bool] = True

    def with_files(self, folder: Path) -> Self:
        return self.model_copy(update={"code": factory_code(self.factory, folder)})

    def needs_model(self) -> bool:
        return False

    def act(self, seat: Seat, past: Recollection) -> None:
        assert self.code is not None
        chat = seat.chat(self.model, self.max_calls)
        play_agent(seat.turn, chat, self.factory, self.code, self.timeout, lambda: self.briefing(seat, past, chat))
