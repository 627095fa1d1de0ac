"""Takes an open run forward, with one `invoke` and one LangGraph thread for each tick."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl
from langgraph.types import Command

from ..checkpoints.errors import InputError
from ..checkpoints.saver import RunFileSaver
from ..nodes.context import RunContext
from ..nodes.questions import checked
from ..nodes.state import STATE_TYPES, TickInput, TickState
from ..runtime.approvals import Approver, Decision, Question
from ..runtime.models.pool import HaltedError
from .wiring import Host, build_graph

MAX_THREADS = 256

Ending = Literal["completed", "stopped", "waiting"]
OnTick = Callable[[int, int], None]
"""Called with the ticks committed and the ticks planned: once at the start, then after each tick."""
Progress = Callable[[Path, int, int], None]
"""The same, after the run's folder."""


def reporting(progress: Progress | None, folder: Path) -> OnTick:
    return lambda committed, planned: progress(folder, committed, planned) if progress else None


class Driver:
    def __init__(self, run: RunContext, approver: Approver) -> None:
        self._run = run
        self._approver = approver
        self._saver = RunFileSaver(run.file, STATE_TYPES)
        self._graph = build_graph(Host()).compile(checkpointer=self._saver, name="tick")
        # Rule turns only compute, and with threads of their own would only fight over the interpreter's lock.
        self._threads = 1 + min(sum(len(c.agents) for c in run.cohorts if c.settings.waits), MAX_THREADS)

    def advance(self, until: int, on_tick: OnTick) -> Ending:
        committed = self._run.market.tick
        on_tick(committed, until)
        # A crash between the ledger's commit and the last checkpoint leaves that tick's thread unfinished.
        first = committed if self._has_begun(committed) else committed + 1
        for tick in range(first, until + 1):
            began = time.process_time()
            state = self._play(tick)
            if state is None or state["stopped"]:
                return "waiting" if state is None else "stopped"
            with self._run.file.transaction():
                self._run.ledger.charge(tick, time.process_time() - began, state["path"])
                self._saver.delete_thread(_thread(tick))
            on_tick(tick, until)
        return "completed"

    def _play(self, tick: int) -> TickState | None:
        """The tick's final state, or None if it waits for an answer."""
        step: TickInput | Command[None] | None = None if self._has_begun(tick) else TickInput()
        while True:
            with _draining_on_ctrl_c(self._run.models.halt) as control:
                output = self._graph.invoke(
                    step,
                    _config(tick, self._threads),
                    context=self._run,
                    durability="sync",
                    control=control,
                    version="v2",
                )
            if not output.interrupts:
                return output.value
            (pending,) = output.interrupts
            decision = self._decide(Question.model_validate(pending.value))
            if decision is None:
                return None
            self._run.faults.trip("decision", tick)
            # By id: a bare `resume`, sent again after a crash, would answer the next question as well.
            step = Command(resume={pending.id: decision.model_dump()})

    def _decide(self, question: Question) -> Decision | None:
        approvals = self._run.approvals
        approvals.post(question)
        if decision := approvals.decision(question):
            return decision
        answer = self._approver(question)
        if answer is None:
            return None
        if not isinstance(answer, Decision):
            raise InputError(f"The approver returned {answer!r}. Return Decision(approved=...), or None to pause.")
        return approvals.decide(question, checked(question, answer))

    def _has_begun(self, tick: int) -> bool:
        return self._saver.get_tuple(_config(tick)) is not None


def _thread(tick: int) -> str:
    return f"tick-{tick}"


def _config(tick: int, threads: int = 1) -> RunnableConfig:
    return {"configurable": {"thread_id": _thread(tick)}, "max_concurrency": threads}


@contextlib.contextmanager
def _draining_on_ctrl_c(halt: Callable[[], None]) -> Iterator[RunControl]:
    """Let the running nodes finish and be checkpointed before KeyboardInterrupt. A second Ctrl-C does not wait."""
    control = RunControl()
    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def drain(*_: object) -> None:
        control.request_drain("Ctrl-C")
        halt()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if ours:
        signal.signal(signal.SIGINT, drain)
    try:
        with contextlib.suppress(GraphDrained, HaltedError):
            yield control
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if control.drain_requested:
        raise KeyboardInterrupt
