"""A model as the news interpreter. Its signals face the same grounding check as the rules'."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from pydantic import BaseModel, Field, ValidationError

from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from ..runtime.models.loop import REPAIRS, repair, spec
from ..runtime.models.question import Question
from ..runtime.models.replies import broken_calls, why_no_call
from ..tools.bulletin import Signal
from . import prompts
from .signals import Company

MAX_CALLS = 1 + REPAIRS
DESCRIPTION = "Report the signals."


class _Reading(BaseModel):
    symbol: str = Field(max_length=40)
    direction: Literal["up", "down"]
    size_percent: float = Field(ge=0, le=50, description="The expected move of the price.")
    confidence: float = Field(ge=0, le=1)
    evidence: str = Field(max_length=300)


class Readings(BaseModel):
    signals: list[_Reading] = Field(max_length=10)


def interpret(chat: Chat, text: str, companies: Sequence[Company]) -> list[Signal]:
    """Return the signals that a model reads in a headline, or raise `TurnFailedError` if no reply can be read."""
    tool = spec("report_signals", DESCRIPTION, Readings, {"symbol": {"enum": [c.symbol for c in companies]}})
    listed = prompts.quoted({company.symbol: company.name for company in companies})
    messages: list[BaseMessage] = [
        SystemMessage(f"{chat.wording.of(prompts.NEWS_INTERPRETER)}\nThe companies: {listed}"),
        HumanMessage(prompts.quoted({"headline": text})),
    ]
    for _ in range(MAX_CALLS):
        reply = chat.ask(Question(messages, [tool], contradiction=_contradiction))
        problem = next(iter(broken_calls(reply).values()), None) if reply.tool_calls else why_no_call(reply)
        if problem is None:
            try:
                return [_signal(reading) for reading in Readings.model_validate(reply.tool_calls[0]["args"]).signals]
            except ValidationError as error:
                problem = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        chat.wasted("invalid")
        messages += repair(reply, f"{problem}. Call report_signals.")
    raise TurnFailedError(f"{MAX_CALLS} replies could not be read; in the last, {problem}")


def _contradiction(arguments: Mapping[str, Any]) -> str | None:
    """Return the problem if the signals give one company two different moves."""
    try:
        moves = {
            (each.symbol, each.direction, each.size_percent) for each in Readings.model_validate(arguments).signals
        }
    except ValidationError:
        return None  # `interpret` reports it
    disagree = len(moves) > len({symbol for symbol, *_ in moves})
    return "the signals for one company disagree; report one signal for each company" if disagree else None


def _signal(reading: _Reading) -> Signal:
    direction = 1 if reading.direction == "up" else -1
    return Signal(reading.symbol, direction, reading.size_percent / 100, reading.confidence, reading.evidence)
