"""The tool-calling loop. The model chooses its calls; nothing here forces an order on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from pydantic import BaseModel

from ..gateway import Turn, TurnFailedError
from ..tool import Outcome
from ..trace import NO_CALL, Step
from .chat import Chat
from .endpoint import Prompt
from .json_mode import ToolSpec, compact_json
from .replies import FAILURE, broken_calls, failure, for_history, why_no_call

REPAIRS = 2
"""Unreadable replies in one turn that are answered with the reason and another chance."""
IDLE_REPLIES = 2
"""Replies in a row that only repeat earlier calls, to the same results, before the turn is ended."""


def converse(turn: Turn[Any], chat: Chat, opening: Sequence[BaseMessage], tools: Sequence[ToolSpec]) -> None:
    """Play a turn to its end: a tool that ends it, a reply with no call, or a limit, which is a failure."""
    messages, unreadable, idle, has_called = list(opening), 0, 0, False
    earlier: list[Step] = []
    while not turn.ended:
        reply = chat.ask(Prompt(messages, tools))
        steps = [apply(turn, reply, call) for call in reply.tool_calls]
        results = [result_text(step) for step in steps]

        problem = next(iter(broken_calls(reply).values()), None)
        has_called |= any(call["id"] not in broken_calls(reply) for call in reply.tool_calls)
        if not steps:
            if has_called and not failure(reply):  # before any call, it is prose in place of one
                return
            problem = why_no_call(reply)
            turn.refuse(NO_CALL, problem)

        repeated = bool(steps) and all(step in earlier for step in steps)
        if repeated or all(step.outcome is not Outcome.OK for step in steps):
            chat.wasted("repeated" if repeated else "invalid")
        if repeated and not problem:  # within the result, since Mistral allows no user's message after one
            results[-1] += "\nYou have already made that call. Make a different one."
        messages += answered(reply, results) if steps else repair(reply, f"{problem}. Call one of your tools.")
        earlier += steps
        unreadable, idle = unreadable + bool(problem), (idle + 1) * repeated
        if unreadable > REPAIRS and not turn.ended:
            raise TurnFailedError(f"{unreadable} replies could not be read; in the last, {problem}")
        if idle >= IDLE_REPLIES and not problem:
            raise TurnFailedError(f"it reached the limit of {IDLE_REPLIES} replies that only repeat earlier calls")


def answered(reply: AIMessage, results: Sequence[str]) -> list[BaseMessage]:
    """Return the messages that add a reply to a conversation, with a result for each of its calls."""
    pairs = zip(reply.tool_calls, results, strict=True)
    return [for_history(reply), *(ToolMessage(result, tool_call_id=call["id"]) for call, result in pairs)]


def repair(reply: AIMessage, advice: str) -> list[BaseMessage]:
    """Return the messages that add a useless reply to a conversation, and tell the model what to do instead."""
    text = f"That did nothing: {advice}"
    if FAILURE in reply.response_metadata and not (reply.content or reply.tool_calls):
        reply = reply.model_copy(update={"content": "(nothing)"})  # providers refuse an empty message in a history
    return [*answered(reply, [text] * len(reply.tool_calls)), *([] if reply.tool_calls else [HumanMessage(text)])]


def apply(turn: Turn[Any], reply: AIMessage, call: ToolCall) -> Step:
    """Put one of a reply's calls through the gateway and return how it went. An unreadable one is refused."""
    if problem := broken_calls(reply).get(call["id"] or ""):
        return turn.refuse(call["name"], problem)
    return turn.call_by_name(call["name"], call["args"])


def result_text(step: Step) -> str:
    """Return a call's result or refusal as the model is shown it. It is JSON, so any outside text in it is quoted."""
    result = step.result if step.outcome is Outcome.OK else {"status": step.outcome.value, "error": step.error}
    return compact_json(result)


def spec(
    name: str, description: str, arguments: type[BaseModel], narrowed: Mapping[str, Any] | None = None
) -> ToolSpec:
    """Return a tool as a model is shown it, in few tokens. `narrowed` adds to the schemas of the arguments it names."""
    full = arguments.model_json_schema()

    def brief(schema: dict[str, Any], argument: str = "") -> dict[str, Any]:
        schema = schema | next((choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"), {})
        schema = schema | full.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], {})
        kept = {
            key: value for key, value in schema.items() if key not in ("title", "anyOf", "default", "$ref", "$defs")
        }
        if "items" in kept:
            kept["items"] = brief(kept["items"])
        if "properties" in kept:
            kept["properties"] = {key: brief(value, key) for key, value in kept["properties"].items()}
            kept.pop("description", None)
        return kept | dict((narrowed or {}).get(argument, {}))

    return {"type": "function", "function": {"name": name, "description": description, "parameters": brief(full)}}
