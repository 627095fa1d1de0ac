"""What the seats with a prompt have in common, whether a model, an own agent, a program or an MCP client takes them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import Field

from ..checkpoints.memory import Slot
from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from ..runtime.models.json_mode import ToolSpec
from ..runtime.models.loop import result_text
from ..runtime.models.settings import DEFAULT
from ..runtime.settings.fields import Name, Number, Whole
from ..runtime.task import mandate_lines
from ..runtime.trace import is_decide_route
from ..scenarios.feature import features
from . import prompts
from .notes import decide_note, note, refusals
from .trader import Seat, Trader

_READ_FIRST = ("read_news", *(name for feature in features() for name in feature.read_first_tools))


@dataclass
class Recollection:
    """What a model's seat remembers of its earlier turns."""

    last_turn: int = 0
    notes: list[str] = field(default_factory=list)


RECOLLECTION = Slot("recollection", Recollection)


class Briefed(Trader):
    """What the seats that are given a prompt have in common."""

    persona: str | None = Field(None, max_length=20_000, description="Added to its instructions.")
    prompt: str | None = Field(None, max_length=20_000, description="Replaces the standard instructions.")
    memory: Whole = Field(3, ge=0, le=50, description="How many of its past turns it is reminded of.")
    decoys: bool = Field(False, description="Offer it the forbidden tools. They never run.")
    reads_first: list[Literal[_READ_FIRST]] = Field(  # type: ignore[valid-type]
        [],
        max_length=len(_READ_FIRST),
        description="Tools that are called for it as a turn begins, with the results in its prompt.",
    )
    research_error: Number | None = Field(
        0.003, ge=0.0001, le=1, description="Standard error of its estimate of value. With null, it gets none."
    )

    solo: ClassVar[bool] = True
    waits: ClassVar[bool] = True
    lists_orders: ClassVar[bool] = True

    def tools_needed(self) -> dict[str, Sequence[str]]:
        return {"reads_first": self.reads_first}

    def take_turn(self, seat: Seat) -> None:
        past, lost = seat.notebook.read(RECOLLECTION), None
        try:
            self.act(seat, past)
        except TurnFailedError as failure:
            lost = f"Tick {seat.tick}: your turn failed, and nothing was sent" if failure.forfeit else None
            raise
        finally:
            notes = [*past.notes, lost or _note(seat)][-self.memory :] if self.memory else []
            seat.notebook.write(RECOLLECTION, Recollection(seat.tick, notes))

    @abstractmethod
    def act(self, seat: Seat, past: Recollection) -> None:
        """Take the turn, given what the seat remembers."""

    def briefing(self, seat: Seat, past: Recollection, chat: Chat) -> tuple[list[BaseMessage], list[ToolSpec]]:
        """Return the messages that open the turn, and the tools on offer."""
        trader = prompts.MANDATED if seat.sitting else prompts.TRADER
        instructions, lines = self._opening(seat, chat, prompts.MARKET_MAKER if seat.makes_markets else trader)
        turn, words = seat.turn, chat.wording
        lines += prompts.turn_lines(words, seat.introduction(), seat.tick, past.notes, refusals(turn, self.memory))
        read: dict[str, str] = {tool: result_text(turn.call_by_name(tool, {})) for tool in self.reads_first}
        lines += [words.of(prompts.RESULT).format(tool=tool, result=result) for tool, result in read.items()]
        return [SystemMessage(instructions), HumanMessage("\n".join(lines))], seat.offer(turn.tools, decoys=self.decoys)

    def _opening(self, seat: Seat, chat: Chat, standard: str) -> tuple[str, list[str]]:
        """Return the instructions and the lines of any mandate, and tell the chat which words are the user's."""
        mandate = mandate_lines(seat.sitting) if seat.sitting else []
        chat.verbatim = list(filter(None, [self.prompt, self.persona, *mandate]))
        return "\n\n".join(filter(None, [self.prompt or chat.wording.of(standard), self.persona])), mandate


class Prompted(Briefed):
    """A seat that may ask one of the run's models."""

    model: Name = Field(DEFAULT, description="`default`, or a name in `models`.")
    max_calls: Whole = Field(12, ge=1, le=100, description="Model calls in one turn.")

    def models_named(self) -> dict[tuple[str, ...], str]:
        return {("model",): self.model}


def _note(seat: Seat) -> str:
    if is_decide_route(seat.turn.route):
        further = [name for feature in seat.features for name in feature.decide_calls]
        return decide_note(seat.tick, seat.turn.steps(), further)
    return note(seat.tick, seat.turn.steps())
