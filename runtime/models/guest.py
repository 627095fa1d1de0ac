"""A turn taken by a user's own Runnable or graph, with the same gateway and journal as everyone else's."""

import asyncio
import contextvars
import inspect
import itertools
import json
import threading
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool

from ..deadline import within
from ..gateway import Turn, TurnFailedError
from ..trace import NO_CALL
from .chat import Chat
from .endpoint import Prompt
from .journalled_model import JournalledChatModel
from .json_mode import ToolSpec
from .loop import result_text
from .replies import FAILURE, broken_calls, for_history, read_arguments, why_no_call

OWN_AGENT = "own agent"
"""The route of such a turn."""

MAX_TOOL_CALLS = 5_000
MAX_ABANDONED = 3
"""Turns of one agent that ran out of time and still run. More busy loops would leave the run no CPU."""

Factory = Callable[..., Runnable[Any, Any]]
"""Called for each turn with the tools and, if it takes a second argument, the model."""


class Guest:
    """Lends a user's agent the `offered` tools and the run's model for one turn, and records all that it tries."""

    def __init__(self, turn: Turn[Any], chat: Chat, offered: Sequence[ToolSpec]) -> None:
        self._turn = turn
        self._chat = chat
        self._offered = {tool["function"]["name"]: tool["function"] for tool in offered}
        self._pending: deque[tuple[AIMessage, ToolCall, bool]] = deque()
        self._calls = itertools.count(1)
        self._failure: str | None = None
        """Why the last reply failed, until the agent does something more."""
        self._lock = threading.RLock()

    def play(self, factory: Factory, opening: Sequence[BaseMessage], seconds: float) -> None:
        """Build the agent and run it on the `opening` messages, for at most `seconds`."""
        running = self._chat.models.running_turns[self._turn.actor]
        if len(running) >= MAX_ABANDONED:
            raise TurnFailedError(f"{MAX_ABANDONED} of its turns that took too long are still running", forfeit=True)
        # In our context it would inherit the run's checkpointer, and through `Runtime.context` the true values. So it
        # starts in an empty one, with only the tracing callbacks. One worker applies a reply's calls in their order.
        config = RunnableConfig(
            callbacks=ensure_config().get("callbacks"),
            max_concurrency=1,
            configurable={"thread_id": uuid.uuid4().hex},  # for a graph with a checkpointer of its own
        )
        tools, model = [self._tool(name) for name in self._offered], JournalledChatModel(ask=self._ask)

        def work() -> None:
            agent = factory(tools, model) if _takes_a_model(factory) else factory(tools)
            if not isinstance(agent, Runnable):
                raise TypeError(f"the factory returned {type(agent).__name__}, not a Runnable or a compiled graph")
            given = {"messages": list(opening)}
            output = asyncio.run(agent.ainvoke(given, config)) if _is_async(agent) else agent.invoke(given, config)
            if isinstance(output, dict) and output.get("__interrupt__"):
                raise TurnFailedError("the agent called interrupt(), which nobody answers within a turn", forfeit=True)
            if self._failure and not self._turn.ended:
                raise TurnFailedError(f"the agent stopped at a failed reply: {self._failure}")

        try:
            within(
                seconds,
                work,
                context=contextvars.Context(),
                on_expiry=self._end_turn,
                watch=self._chat.watch,
                clock=self._chat.clock,
                running=running,
            )
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        self._chat.close()
        with self._lock:
            self._record_unknown_calls()
            self._offered = {}

    def _tool(self, name: str) -> BaseTool:
        def call(**arguments: Any) -> str:
            with self._lock:
                if not self._offered:
                    raise RuntimeError("the turn has ended")
                if next(self._calls) > MAX_TOOL_CALLS:
                    raise TurnFailedError(f"it reached the limit of {MAX_TOOL_CALLS:,} tool calls")
                asked, self._failure = self._record_unknown_calls(until=name), None
                plain, problem = read_arguments(self._chat.models.redact(json.dumps(arguments, default=str)))
                problem = problem or (broken_calls(asked[0]).get(asked[1]["id"] or "") if asked else None)
                return result_text(
                    self._turn.refuse(name, problem) if problem else self._turn.call_by_name(name, plain)
                )

        async def acall(**arguments: Any) -> str:
            return call(**arguments)  # LangChain's own stand-in would use a thread pool, and lose the order

        # With a JSON schema, LangChain leaves the checking of arguments to the gateway, which records what is wrong.
        about = self._offered[name]
        return StructuredTool(
            name=name, description=about["description"], args_schema=about["parameters"], func=call, coroutine=acall
        )

    def _ask(self, prompt: Prompt) -> AIMessage:
        with self._lock:
            self._record_unknown_calls()
            if self._turn.ended:
                return AIMessage("The turn has ended.")
        reply = self._chat.ask(prompt)
        known = {tool["function"]["name"] for tool in prompt.tools}
        with self._lock:
            self._pending.extend((reply, call, call["name"] not in known) for call in reply.tool_calls)
            self._failure = None if reply.tool_calls else reply.response_metadata.get(FAILURE)
            owes_a_call = known & set(self._offered) and not reply.tool_calls and not self._turn.steps()
            if self._offered and (self._failure or owes_a_call):
                self._turn.refuse(NO_CALL, why_no_call(reply))
                self._chat.wasted("invalid")
        return for_history(reply)

    def _record_unknown_calls(self, until: str | None = None) -> tuple[AIMessage, ToolCall] | None:
        """Record, in order, the model's calls of tools that the agent lacks, which never reach the gateway.

        Returns the model's next call of the tool `until`.
        """
        while self._pending and self._offered:
            if until and all(call["name"] != until for _, call, _ in self._pending):
                return None
            reply, call, is_unknown = self._pending.popleft()
            if call["name"] == until:
                return reply, call
            if is_unknown:
                self._turn.refuse(call["name"], "the agent was not given this tool", call["args"])
        return None


def _takes_a_model(factory: Factory) -> bool:
    try:
        inspect.signature(factory).bind("tools", "model")
    except TypeError:
        return False
    return True


def _is_async(part: object) -> bool:
    """Return whether a Runnable, or any step or node in it, is only a coroutine."""
    if getattr(part, "afunc", None) and not getattr(part, "func", None):
        return True
    inner = [*getattr(part, "nodes", {}).values(), *getattr(part, "steps", ()), getattr(part, "bound", None)]
    return any(_is_async(each) for each in inner if each is not None)
