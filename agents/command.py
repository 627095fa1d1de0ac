"""A seat for a program in any language. A scenario that has one starts that program."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field

from ..runtime.seats.program import CommandLine, Program, Variables
from ..runtime.seats.program_turn import play_program
from ..runtime.settings.fields import Number
from .briefed import Prompted, Recollection
from .trader import Seat, trader_kind


@trader_kind("command")
class Command(Prompted):
    run: CommandLine = Field(description="The program and its arguments. It starts in the scenario's folder.")
    pass_env: Variables = Field([], description="Variables that it gets although they may be secrets.")
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn.")
    program: Program | None = Field(None, description="Filled in from `run`, `pass_env` and the files.")

    has_own_tools: ClassVar[bool] = True

    def with_files(self, folder: Path) -> Self:
        return self.model_copy(update={"program": Program.in_folder(folder, self.run, self.pass_env)})

    def needs_model(self) -> bool:
        return False

    def act(self, seat: Seat, past: Recollection) -> None:
        assert self.program is not None
        chat = seat.chat(self.model, self.max_calls)
        play_program(seat.turn, chat, self.program, self.timeout, lambda: self.briefing(seat, past, chat))
