"""A turn's tools and the run's model, lent to someone else's agent. All that it is seen to try goes into the trace."""

import contextvars
import itertools
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from ...checkpoints.journal import Usage
from ..gateway import Turn, TurnFailedError
from ..models import replies
from ..models.chat import Chat
from ..models.endpoint import Prompt
from ..models.json_mode import ToolSpec
from ..trace import NO_CALL, Step

MAX_TOOL_CALLS = 5_000
MAX_OUTPUT_CHARS = 20_000
"""What the trace keeps of the output of an agent's own tool."""


class Reply(NamedTuple):
    """What the model said, and what it took."""

    message: AIMessage
    usage: Usage


@dataclass(eq=False)
class _Wish:
    """A call that the model has asked for. It is up to the agent whether, and how, it happens."""

    call: ToolCall
    problem: str | None
    """Why its arguments could not be read."""
    was_offered: bool
    """Whether the agent had shown the model a tool of this name."""
    is_awaited: bool
    """Whether it is expected to come to the gateway."""
    has_happened: bool = False
    is_recorded: bool = False
    add_output: Callable[[str], None] | None = None


class Loan:
    """Lends the `offered` tools and the model for one turn. Any thread may use it.

    An agent may make the calls of one reply all at once. Each then waits up to `patience` seconds for those before it.
    """

    def __init__(self, turn: Turn[Any], chat: Chat, offered: Sequence[ToolSpec], patience: float = 0) -> None:
        self.tools = {tool["function"]["name"]: tool for tool in offered}
        self.failure: TurnFailedError | None = None
        """Why the agent was last let down, by a limit or a failed reply, until it does something more."""
        self._turn, self._chat, self._patience = turn, chat, patience
        self._node_context = contextvars.copy_context()
        self._wishes: list[_Wish] = []
        self._calls = itertools.count(1)
        self._is_open = True
        self._dropped: Exception | None = None
        self._changed = threading.Condition()

    def call(self, name: str, arguments: object) -> Step:
        """Put a call through the gateway, and return how it went. The `arguments` are a value, or JSON text."""
        plain, problem = replies.read_arguments(self.redacted_json(arguments))
        with self._changed:
            wish = self._wish_for(lambda wish: wish.is_awaited and wish.call["name"].endswith(name), plain)
            if wish:
                self._wait_for_those_before(wish)
                wish.is_recorded, wish.is_awaited, problem = True, False, problem or wish.problem
            self._changed.notify_all()
            self._admit()
            self._record_wishes(before=wish)
            self.failure, name = None, self._chat.models.redact(name)[:100]
            try:
                if problem:
                    return self._turn.refuse(name, problem)
                return self._node_context.run(self._turn.call_by_name, name, plain)
            except TurnFailedError:
                raise
            except Exception as error:
                self._dropped = error
                raise

    def note_own_call(self, name: str, arguments: object) -> Callable[[str], None]:
        """Record that the agent runs a tool of its own, and return the function that adds the tool's output."""
        plain, problem = replies.read_arguments(text := self.redacted_json(arguments))
        with self._changed:
            self._admit()
            if wish := self._wish_for(lambda wish: wish.call["name"] == name, plain):
                self._record_wishes(before=wish)
                wish.is_recorded, wish.is_awaited = True, False
                if wish.add_output:
                    return wish.add_output
            return self._record_own_call(name, {"input": _start_of(text)} if problem else plain)

    def ask(self, prompt: Prompt) -> Reply:
        """Return the model's reply, which can be sent back to it. Raise `TurnFailedError` if there is none."""
        shown = {tool["function"]["name"] for tool in prompt.tools}
        with self._changed:
            self._record_all_wishes()
            self._add_outputs(prompt)
            if self._turn.ended and self._is_of_no_use(prompt, shown):
                return Reply(AIMessage("The turn has ended."), Usage())
        try:
            answer = self._chat.answer(prompt)
        except TurnFailedError as failure:
            self.failure = failure
            raise
        reply = replies.load(answer.reply or "")
        with self._changed:
            if self._is_open:
                self._take_note_of(reply, shown)
        return Reply(replies.for_history(reply), self._chat.usage_of(answer))

    def redacted_json(self, arguments: object) -> str:
        """Return a call's arguments as JSON text without any API key."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
        return self._chat.models.redact(text)

    def raise_if_dropped(self) -> None:
        """Raise what a tool or the model met that is no failure of the agent's, even if the agent has caught it."""
        self._chat.raise_if_dropped()
        if self._dropped:
            raise self._dropped

    def end(self) -> None:
        """Take the tools and the model back."""
        self._chat.close()
        with self._changed:
            self._record_all_wishes()
            self._is_open = False
            self._changed.notify_all()

    def _admit(self) -> None:
        if not self._is_open:
            raise TurnFailedError("the turn has ended")
        if next(self._calls) > MAX_TOOL_CALLS:
            self.failure = TurnFailedError(f"it reached the limit of {MAX_TOOL_CALLS:,} tool calls")
            raise self.failure

    def _is_of_no_use(self, prompt: Prompt, shown: set[str]) -> bool:
        """Return whether a request after the turn's end is only a tool loop's last, which would be paid for in vain."""
        needs_form = "response_format" in prompt.options or prompt.options.get("tool_choice", "auto") != "auto"
        return bool(shown) and all(map(self._may_be_ours, shown)) and not needs_form

    def _may_be_ours(self, name: str) -> bool:
        return name.endswith(tuple(self.tools))  # MCP clients put the server's name before that of a tool

    def _take_note_of(self, reply: AIMessage, shown: set[str]) -> None:
        for call in reply.tool_calls:
            problem, name = replies.broken_calls(reply).get(call["id"] or ""), call["name"]
            self._wishes.append(_Wish(call, problem, name in shown, self._may_be_ours(name)))
        cause = None if reply.tool_calls else reply.response_metadata.get(replies.FAILURE)
        self.failure = TurnFailedError(f"the agent stopped at a failed reply: {cause}") if cause else None
        owes_a_call = any(map(self._may_be_ours, shown)) and not reply.tool_calls and not self._turn.steps()
        if cause or owes_a_call:
            self._turn.refuse(NO_CALL, replies.why_no_call(reply))
            self._chat.wasted("invalid")

    def _wish_for(self, fits: Callable[[_Wish], bool], arguments: object) -> _Wish | None:
        """Return the wish that a call fulfils, if any: the first that fits, with equal arguments if there is one."""
        fitting = [wish for wish in self._wishes if not wish.has_happened and fits(wish)]
        found = min(fitting, key=lambda wish: wish.call["args"] != arguments, default=None)
        if found:
            found.has_happened = True
        return found

    def _wait_for_those_before(self, wish: _Wish) -> None:
        earlier = [each for each in self._wishes[: self._wishes.index(wish)] if each.was_offered]
        self._changed.wait_for(lambda: not any(each.is_awaited for each in earlier), self._patience)

    def _record_wishes(self, before: _Wish | None) -> None:
        """Record the wishes up to this one that will not come to the gateway. With None, up to the first that may."""
        for wish in self._wishes:
            if wish is before or (before is None and wish.is_awaited):
                return
            if not (wish.is_awaited and wish.was_offered):
                self._record(wish)

    def _record_all_wishes(self) -> None:
        for wish in self._wishes:
            if not wish.has_happened:
                self._record(wish)

    def _record(self, wish: _Wish) -> None:
        if not wish.is_recorded and self._is_open:
            name, arguments = wish.call["name"], wish.call["args"]
            if not wish.was_offered:
                self._turn.refuse(name, "the agent was not given this tool", arguments)
            elif name not in self.tools:
                wish.add_output = self._record_own_call(name, arguments)
        wish.is_recorded, wish.is_awaited = True, False

    def _record_own_call(self, name: str, arguments: dict[str, Any]) -> Callable[[str], None]:
        redact = self._chat.models.redact
        add_output = self._turn.note_own_call(redact(name)[:100], arguments)
        return lambda output: add_output(_start_of(redact(output)))

    def _add_outputs(self, prompt: Prompt) -> None:
        """Take the outputs of the agent's own tools from what it tells the model of them."""
        outputs = {each.tool_call_id: each.text for each in prompt.messages if isinstance(each, ToolMessage)}
        for wish in self._wishes:
            if wish.add_output and not wish.has_happened and (call_id := wish.call["id"] or "") in outputs:
                wish.add_output(outputs[call_id])
                wish.has_happened = True


def _start_of(text: str) -> str:
    return replies.start_of(text, MAX_OUTPUT_CHARS)
