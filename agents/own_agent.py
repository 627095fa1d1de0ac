"""A seat for a user's own agent. A scenario that has one runs that user's code."""

from functools import wraps
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from ..checkpoints.errors import InputError, RunError
from ..runtime.audit import watch_from_here
from ..runtime.code import Code
from ..runtime.deadline import DeadlineError
from ..runtime.gateway import TurnFailedError
from ..runtime.models.guest import OWN_AGENT, Factory, Guest
from ..runtime.models.own_clients import look_out_for_own_models
from ..runtime.settings.fields import Number, SettingError, nearest
from .model_trader import Prompted, Recollection
from .trader import Seat, trader_kind


@trader_kind("agent")
class OwnAgent(Prompted):
    factory: str = Field(description="FILE.py:FUNCTION, relative to the scenario file.")
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn.")
    code: Code | None = Field(None, description="Filled in from the file.")

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        file, _, function = self.factory.rpartition(":")
        if not (file and function.isidentifier()):
            raise SettingError(("factory",), "expected a file and a function in it, such as my_agent.py:build")
        return self

    def with_files(self, folder: Path) -> Self:
        loaded = self.model_copy(update={"code": Code.read(folder / self.factory.rpartition(":")[0])})
        loaded._factory()
        return loaded

    def needs_model(self) -> bool:
        return False

    def act(self, seat: Seat, past: Recollection) -> None:
        turn = seat.turn
        turn.routed("model", OWN_AGENT, [])
        # Such an agent need not act alike twice, so a turn that it has finished is played back, not asked for again.
        if turn.play_back():
            return
        assert self.code is not None
        chat = seat.chat(self.model, self.max_calls)
        if chat.models.offline:
            raise RunError(f"the trace lacks a turn of {turn.actor}, and a replay never runs an agent's code")
        factory, watcher = self._factory(), self.code.loaded().watcher
        opening, tools = self.briefing(seat, past, chat)
        chat.only_ours = [message.text for message in opening]

        @wraps(factory)
        def watched(*given: Any) -> Any:
            watch_from_here(watcher)  # the guest has a context of its own
            look_out_for_own_models()
            return factory(*given)

        try:
            Guest(turn, chat, tools).play(watched, opening, self.timeout)
        except (Exception, SystemExit) as error:
            if isinstance(error, TurnFailedError):
                raise
            described = chat.models.redact(self.code.describe(error))
            if watcher.is_misplaced(error):
                raise RunError(
                    f"{turn.actor} cannot find what it needs: {described}. Its code is from {watcher.home}, and began "
                    f"in the folder {watcher.footprint.folder}. Put back or install what is missing, then resume."
                ) from error
            cause = f"took longer than {self.timeout:g} s" if isinstance(error, DeadlineError) else None
            raise TurnFailedError(f"the agent {cause or f'crashed with {described}'}", forfeit=True) from error
        finally:
            chat.raise_if_dropped()
            watcher.settle()

    def _factory(self) -> Factory:
        assert self.code is not None
        names: dict[str, Any] = vars(self.code.module())
        function = self.factory.rpartition(":")[2]
        if not callable(names.get(function)):
            defined = [name for name, value in names.items() if getattr(value, "__module__", "") == names["__name__"]]
            raise InputError(f"{self.code.path} has no function {function!r}. {nearest(function, defined)}")
        factory: Factory = names[function]
        return factory
