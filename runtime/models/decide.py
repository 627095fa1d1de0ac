"""A turn in `decide` mode: the runtime makes the reads, asks the model once, and makes the calls that it lists."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from ..gateway import Turn, TurnFailedError
from ..trace import NO_CALL
from .chat import Chat
from .decision import Answer, Decision, strict_arguments
from .json_mode import closed, compact_json
from .loop import result_text, spec
from .replies import ANSWER, failure

MAX_ENTRIES = 8
"""The usual limit on each list of an answer."""

_FORMAT = """\
Reply only with JSON that lists all your calls, in order: {"calls":[{"tool":NAME,"arguments":{...}}]}
The tools:"""
_READ = "{tool} has been called for you: {result}"


def ask_once(turn: Turn[Any], chat: Chat, decision: Decision) -> Answer:
    """Return the model's answer. If it cannot be read, record that as an invalid step and raise `TurnFailedError`."""
    reply = chat.ask(decision)
    if problem := failure(reply):
        chat.wasted("invalid")
        turn.refuse(NO_CALL, problem)
        raise TurnFailedError(problem)
    answer: Answer = reply.response_metadata[ANSWER]
    return answer


def decide(turn: Turn[Any], chat: Chat, instructions: str, task: str) -> None:
    """Play a turn of any workflow: call the tools that only read, and then those of the others that the model lists."""
    reads = [turn.call_by_name(tool.name, {}) for tool in turn.tools if tool.reads]
    tools = [spec(tool.name, tool.description, tool.arguments)["function"] for tool in turn.tools if not tool.reads]
    if not tools:
        return
    system = "\n".join([instructions, _FORMAT, *map(compact_json, tools)])
    shown = "\n".join([task, *(_READ.format(tool=step.tool, result=result_text(step)) for step in reads)])
    decision = Decision.of([SystemMessage(system), HumanMessage(shown)], {"calls": (_any_call(tools), MAX_ENTRIES)})
    for call in ask_once(turn, chat, decision)["calls"]:
        name, arguments = call.get("tool"), call.get("arguments", {})
        if isinstance(name, str) and isinstance(arguments, dict) and call.keys() <= {"tool", "arguments"}:
            turn.call_by_name(name[:100], arguments)
        else:
            problem = f"a call has only a `tool` and an object of `arguments`. Received: {json.dumps(call):.200}"
            turn.refuse(name[:100] if isinstance(name, str) else NO_CALL, problem)


def _any_call(tools: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    choices = [
        closed({"tool": {"type": "string", "enum": [tool["name"]]}, "arguments": strict_arguments(tool["parameters"])})
        for tool in tools
    ]
    return {"anyOf": choices}
