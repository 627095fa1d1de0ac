"""A turn that a user's own Runnable or graph takes, with the same gateway and journal as everyone else's."""

import asyncio
import contextvars
import inspect
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool

from ...checkpoints.errors import RunError
from ..audit import watch_from_here
from ..code import Code
from ..deadline import DeadlineError, within
from ..gateway import Turn, TurnFailedError
from ..models.chat import Chat
from ..models.failures import is_outage
from ..models.journalled_model import JournalledChatModel
from ..models.loop import result_text
from .factories import Factory, load_factory
from .loan import Loan
from .own_clients import look_out_for_own_models
from .own_tools import LENT, record_own_tools
from .playback import Briefing, is_played_back

MAX_ABANDONED = 3
"""Turns of one agent that ran out of time and still run. More busy loops would leave the run no CPU."""


def play_agent(turn: Turn[Any], chat: Chat, factory: str, code: Code, timeout: float, briefing: Briefing) -> None:
    """Let an own agent take the turn. If it crashes, or takes longer than `timeout` seconds, the turn is forfeit."""
    if is_played_back(turn):
        return
    build, watcher = load_factory(factory, code), code.loaded().watcher
    opening, tools = briefing()
    chat.only_ours = [message.text for message in opening]
    if len(running := chat.models.running_turns[turn.actor]) >= MAX_ABANDONED:
        raise TurnFailedError(f"{MAX_ABANDONED} of its turns that took too long are still running", forfeit=True)
    loan, callbacks = Loan(turn, chat, tools), ensure_config().get("callbacks")

    def work() -> None:
        watch_from_here(watcher)
        look_out_for_own_models()
        record_own_tools(loan)
        _run_agent(build, loan, opening, callbacks)

    try:
        # In our context it would inherit the run's checkpointer, and through `Runtime.context` the true values.
        empty = contextvars.Context()
        within(timeout, work, context=empty, on_expiry=loan.end, watch=chat.watch, clock=chat.clock, running=running)
    except TurnFailedError:
        raise
    except (Exception, SystemExit) as error:
        raise _failure_of(error, turn, chat, code, timeout) from error
    finally:
        loan.end()
        loan.raise_if_dropped()
        watcher.settle()
    if loan.failure and not turn.ended:
        raise loan.failure


def _run_agent(build: Factory, loan: Loan, opening: Sequence[BaseMessage], callbacks: Any) -> None:
    tools = [_lent_tool(loan, name) for name in loan.tools]
    model = JournalledChatModel(ask=lambda prompt: loan.ask(prompt).message)
    agent = build(tools, model) if _takes_a_model(build) else build(tools)
    if not isinstance(agent, Runnable):
        raise TypeError(f"the factory returned {type(agent).__name__}, not a Runnable or a compiled graph")
    config = RunnableConfig(
        callbacks=callbacks,
        max_concurrency=1,  # so that the calls of one reply apply in their order
        configurable={"thread_id": uuid.uuid4().hex},  # for a graph with a checkpointer of its own
    )
    given = {"messages": list(opening)}
    output = asyncio.run(agent.ainvoke(given, config)) if _is_async(agent) else agent.invoke(given, config)
    if isinstance(output, dict) and output.get("__interrupt__"):
        raise TurnFailedError("the agent called interrupt(), which nobody answers within a turn", forfeit=True)


def _lent_tool(loan: Loan, name: str) -> BaseTool:
    def call(**arguments: Any) -> str:
        return result_text(loan.call(name, arguments))

    async def acall(**arguments: Any) -> str:
        return call(**arguments)  # LangChain's own stand-in would use a thread pool, and lose the order

    about = loan.tools[name]["function"]
    return StructuredTool(
        name=name,
        description=about["description"],
        args_schema=about["parameters"],  # a JSON schema leaves the checking to the gateway, which records mistakes
        func=call,
        coroutine=acall,
        metadata={LENT: True},
    )


def _failure_of(error: BaseException, turn: Turn[Any], chat: Chat, code: Code, timeout: float) -> Exception:
    """Return what an agent's exception means: a run that must stop until something is mended, or a forfeit turn."""
    described, watcher = chat.models.redact(code.describe(error)), code.loaded().watcher
    if watcher.is_misplaced(error):
        return RunError(
            f"{turn.actor} cannot find what it needs: {described}. Its code is from {watcher.home}, and began "
            f"in the folder {watcher.footprint.folder}. Put back or install what is missing, then resume."
        )
    if chat.models.is_examined and is_outage(error):
        return RunError(f"A service that {turn.actor} calls has failed: {described}. Resume when it works.")
    cause = f"took longer than {timeout:g} s" if isinstance(error, DeadlineError) else f"crashed with {described}"
    return TurnFailedError(f"the agent {cause}", forfeit=True)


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
