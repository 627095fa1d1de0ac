"""Takes an open run forward, with one `invoke` and one LangGraph thread for each tick."""

import contextlib
import gc
import logging
import signal
import sqlite3
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Command

from ..checkpoints.errors import InputError, TickgraphError
from ..checkpoints.formats import upgrade
from ..checkpoints.runfile import explain
from ..checkpoints.saver import RunFileSaver
from .approvals import BUDGET, Approver, Decision, Question
from .budget import BudgetSpentError
from .models.pool import HaltedError
from .run import Run
from .tracing import exporting, labels

NOTICEABLE_WAIT = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

log = logging.getLogger("tickgraph")

Ending = Literal["completed", "stopped", "waiting"]
OnTick = Callable[[int, int], None]
"""Called with the ticks committed and the ticks planned: once at the start, then after each tick."""


class Driver:
    """The graph plays the tick after the last committed one, from an empty input. Setting `stopped` ends the run."""

    def __init__(
        self, run: Run, graph: StateGraph[Any, Any, Any, Any], state_types: Iterable[type], approver: Approver
    ) -> None:
        logging.getLogger("concurrent.futures").addFilter(_is_no_late_checkpoint)
        self._run = run
        self._approver = approver
        self._labels = labels(run.file)
        self._saver = RunFileSaver(run.file, [Decision, Question, *state_types])
        self._graph = graph.compile(checkpointer=self._saver, name="tick")
        if run.file.fact("graph") is None:
            run.file.set_facts(graph=_outline(graph))

    def advance(self, until: int, on_tick: OnTick = lambda committed, planned: None) -> Ending:
        with exporting(self._run.exports_traces), _collecting_seldom():
            return self._advance(until, on_tick)

    def _advance(self, until: int, on_tick: OnTick) -> Ending:
        run, committed = self._run, self._run.committed()
        on_tick(committed, until)
        # A crash between the ledger's commit and the last checkpoint leaves that tick's thread unfinished.
        first = committed if self._has_begun(committed) else committed + 1
        for tick in range(first, until + 1):
            began = time.process_time()
            state = self._play(tick)
            if state is None or state.get("stopped"):
                return "waiting" if state is None else "stopped"
            with run.file.transaction():
                run.code.look_for_state()
                run.played(tick, time.process_time() - began, state)
                self._saver.delete_thread(_thread(tick))
                waited, run.file.longest_wait = run.file.longest_wait, 0.0
                if waited > NOTICEABLE_WAIT:
                    run.incidents.record(tick, "wait", "run_file", f"a write waited {waited:.2f} s for the lock")
            run.file.trim_wal()
            on_tick(tick, until)
        return "completed"

    def _play(self, tick: int) -> Any:
        """The tick's final state, or None if it waits for an answer."""
        step: dict[str, Any] | Command[None] | None = None if self._has_begun(tick) else {}
        config = _config(tick, self._run.threads) | self._labels(tick)
        budget, needs_a_call = self._run.budget, False
        while True:
            while question := self._budget_question(tick, needs_a_call):
                if self._decide(question) is None:
                    return None
            if budget.was_refused():
                return {"stopped": True}
            budget.check_share(tick)
            output = self._invoke(step, config)
            if needs_a_call := output is None:
                self._run.code.begin(tick, has_played=True)
                step = None
                continue
            if not output.interrupts:
                return output.value
            (pending,) = output.interrupts
            decision = self._decide(Question.model_validate(pending.value))
            if decision is None:
                return None
            self._run.faults.trip("decision", tick)
            # By id: a bare `resume`, sent again after a crash, would answer the next question as well.
            step = Command(resume={pending.id: decision.model_dump()})

    def _invoke(self, step: dict[str, Any] | Command[None] | None, config: RunnableConfig) -> Any:
        """Return the graph's output, or None if the budget suspended the tick."""
        with _draining_on_ctrl_c(self._run.models.halt) as control:
            try:
                return self._graph.invoke(
                    step, config, context=self._run, durability="sync", control=control, version="v2"
                )
            except BudgetSpentError:
                self._run.models.lift_halt()
        return None

    def _budget_question(self, tick: int, needs_a_call: bool) -> Question | None:
        if (pending := self._run.approvals.pending()) and pending.kind == BUDGET:
            return pending
        return None if self._run.budget.was_refused() else self._run.budget.question(tick, before_a_call=needs_a_call)

    def _decide(self, question: Question) -> Decision | None:
        run = self._run
        run.approvals.reuse(question)
        run.approvals.post(question)
        if decision := run.approvals.decision(question):
            return decision
        answer = run.faults.trip("question", question.tick, self._approver)(question)
        if answer is None:
            return run.approvals.decision(question)  # someone may have answered in the viewer meanwhile
        if not isinstance(answer, Decision):
            raise InputError(f"The approver returned {answer!r}. Return Decision(approved=...), or None to pause.")
        answer = run.checked(question, answer)
        if (stands := run.approvals.decide(question, answer)) != answer:
            verdict = "approved" if stands.approved else "rejected"
            log.warning("Your answer came second and was not used. The question was already %s elsewhere.", verdict)
        return stands

    def _has_begun(self, tick: int) -> bool:
        return self._saver.get_tuple(_config(tick)) is not None


def begin(run: Run) -> None:
    """A run that still says `running` when it is opened was left by a crash."""
    upgrade(run.file)
    with run.file.transaction():
        if state := run.file.fact("state"):
            cause = "crash" if state == "running" else state
            run.incidents.record(run.committed() + 1, "resume", "process", f"after {cause}")
        run.code.begin(run.committed() + 1, has_played=bool(run.file.rows("select 1 from trace limit 1")))
        run.file.set_facts(state="running", error=None, tools=_required_arguments(run))


def _required_arguments(run: Run) -> dict[str, list[str]]:
    """Stored so that a run can be scored without the code of its tools."""
    tools = run.gateway.tools.items()
    return {name: [key for key, f in tool.arguments.model_fields.items() if f.is_required()] for name, tool in tools}


@contextlib.contextmanager
def running(run: Run) -> Iterator[None]:
    """Keeps the fact `state` true, however the block ends. If the block does not set it, the run is paused."""

    def leave(**facts: object) -> None:
        with contextlib.suppress(sqlite3.Error):  # the disk may be full, in which case it will look like a crash
            run.file.set_facts(**facts)

    try:
        begin(run)
        yield
        if run.file.fact("state") == "running":
            run.file.set_facts(state="pause")
            run.code.pause()
    except KeyboardInterrupt:
        leave(state="interrupt")
        raise
    except Exception as error:
        known = error if isinstance(error, TickgraphError) else explain(error, run.file.path)
        leave(state="failure", error=str(known or f"{type(error).__name__}: {error}"))
        raise


def _outline(graph: StateGraph[Any, Any, Any, Any]) -> dict[str, object]:
    """Stored with the run, so that it can be drawn without running the code that built it."""
    routes = [
        (source, target, True)
        for source, branches in graph.branches.items()
        for branch in branches.values()
        for target in (branch.ends or {}).values()
    ]
    return {"nodes": [START, *graph.nodes, END], "edges": sorted([*((*edge, False) for edge in graph.edges), *routes])}


def _thread(tick: int) -> str:
    return f"tick-{tick}"


def _config(tick: int, threads: int = 1) -> RunnableConfig:
    return {"configurable": {"thread_id": _thread(tick)}, "max_concurrency": threads}


@contextlib.contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A large tick makes many short-lived rows, and at Python's threshold they set off scans of the whole heap."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _OBJECTS_BETWEEN_COLLECTIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


def _is_no_late_checkpoint(record: logging.LogRecord) -> bool:
    """A node that ends as its tick is cut short finds LangGraph's pool shut. No matter: a resume runs it again."""
    _, error, trace = record.exc_info or (None, None, None)
    checkpointing = any(frame.f_code.co_name == "put_writes" for frame, _ in traceback.walk_tb(trace))
    return not (checkpointing and "cannot schedule new futures" in str(error))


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
