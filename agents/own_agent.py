"""A seat for a user's own agent. A scenario that has one runs that user's code."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator

from ..runtime.code import Code
from ..runtime.own_code import factory_file, load_factory, play_agent
from ..runtime.settings.fields import Number
from .model_trader import Prompted, Recollection
from .trader import Seat, trader_kind


@trader_kind("agent")
class OwnAgent(Prompted):
    factory: str = Field(description="FILE.py:FUNCTION, relative to the scenario file.")
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn.")
    code: Code | None = Field(None, description="Filled in from the file.")

    @field_validator("factory")
    @classmethod
    def _names_a_function(cls, factory: str) -> str:
        factory_file(factory)
        return factory

    def with_files(self, folder: Path) -> Self:
        code = Code.read(folder / factory_file(self.factory))
        load_factory(self.factory, code)
        return self.model_copy(update={"code": code})

    def needs_model(self) -> bool:
        return False

    def act(self, seat: Seat, past: Recollection) -> None:
        assert self.code is not None
        chat = seat.chat(self.model, self.max_calls)
        play_agent(seat.turn, chat, self.factory, self.code, self.timeout, lambda: self.briefing(seat, past, chat))
