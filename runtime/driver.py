"""Takes an open run forward, with one `invoke` and one LangGraph thread for each tick."""

import contextlib
import gc
import logging
import signal
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import Command, Interrupt
from pydantic import ValidationError
from pydantic_core import to_json

from ..checkpoints.errors import InputError, RunError, TickgraphError
from ..checkpoints.runfile import RunFile, explain
from ..checkpoints.saver import RunFileSaver
from ..checkpoints.serializer import StateSerializer
from .answers import checked_answer
from .approvals import BUDGET, EFFECT, NEW_EFFECT, Approver, Decision, Question
from .asynchronous import wait_for
from .budget import BudgetSpentError
from .guard import checked_graph, compile_guarded, has_async_parts, in_this_thread, past_error_handlers
from .models.pool import HaltedError
from .run import Run
from .tracing import exporting, is_traced, labels

NOTICEABLE_WAIT = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

log = logging.getLogger("tickgraph")

Ending = Literal["completed", "stopped", "waiting"]
OnTick = Callable[[int, int], None]
"""Called with the ticks committed and the ticks planned: once at the start, then after each tick."""
Step = dict[str, Any] | Command[None] | None
"""What the graph is invoked with: a new tick, answers, or None to go on from its checkpoint."""


class Driver:
    """Plays the ticks after the last committed one. A tick whose final state has `stopped` set ends the run."""

    def __init__(self, run: Run[Any], approver: Approver) -> None:
        logging.getLogger("concurrent.futures").addFilter(_is_no_late_checkpoint)
        self._run = run
        self._approver = approver
        self._labels = labels(run.file)
        run.is_driven = True
        self._compile()

    def advance(self, until: int, on_tick: OnTick = lambda committed, planned: None) -> Ending:
        """Play up to tick `until`, and return why it ended."""
        exports = self._run.exports_traces and not self._run.is_replay
        with exporting(exports), _collecting_seldom():
            return self._advance(until, on_tick)

    def _compile(self) -> None:
        run = self._run
        graph = checked_graph(run.graph(), run.workflow.tables)
        types = [Decision, Question, *graph.schemas, *run.workflow.tables.values(), *run.workflow.state_types]
        self._saver = RunFileSaver(run.file, StateSerializer(types, run.upgraded_fields), run.redact)
        self._graph, self._is_async = compile_guarded(graph, self._saver), has_async_parts(graph)
        self._graph.context_schema = None  # LangGraph needs it only to read JSON, and trips over `Run[Settings]`
        self._unsaved = self._graph.copy({"checkpointer": None}) if run.is_all_rules else None
        run.file.set_facts(graph=_outline(graph))

    def _advance(self, until: int, on_tick: OnTick) -> Ending:
        run, committed = self._run, self._run.committed()
        on_tick(committed, until)
        if run.file.fact("stopped_at"):
            return "stopped"
        # Where a node commits the ledger, a crash before the last checkpoint leaves that tick's thread unfinished.
        first = committed if self._has_begun(committed) else committed + 1
        if run.file.rows("select 1 from ticks where tick = ? and path is null", [first - 1]):
            run.ledger.catch_up()  # it had no checkpoints to say that its last nodes were still to run
            keep_path(run.file, committed)
        for tick in range(first, until + 1):
            run.tick, began = tick, time.process_time()
            state = self._play(tick)
            if isinstance(state, str):
                return state
            if state.get("stopped") and not run.ledger.keeps_stopped_tick:
                return "stopped"
            self._close(tick, state, time.process_time() - began)
            if state.get("stopped"):
                return "stopped"
            if run.enter(tick + 1):
                self._compile()
            on_tick(tick, until)
        return "completed"

    def _close(self, tick: int, state: Mapping[str, Any], cpu_seconds: float) -> None:
        """Commit the tick and drop its checkpoints, all or nothing."""
        run = self._run
        strike = run.faults.prepare("commit", tick) if run.committed() < tick else lambda: None
        with run.file.transaction():
            run.code.look_for_state()
            run.ledger.close_tick(tick, state)
            keep_path(run.file, tick, cpu_seconds)
            if state.get("stopped"):
                run.file.set_facts(stopped_at=tick)
            self._saver.delete_thread(_thread(tick))
            waited, run.file.longest_wait = run.file.longest_wait, 0.0
            if waited > NOTICEABLE_WAIT:
                run.incidents.record(tick, "wait", "run_file", f"a write waited {waited:.2f} s for the lock")
            strike()
        run.file.trim_wal()

    def _play(self, tick: int) -> Mapping[str, Any] | Ending:
        """Return the tick's final state, or why it has none."""
        step: Step = None if self._has_begun(tick) else {"tick": tick}
        config = _config(tick, self._run.threads) | self._labels(tick)
        if step and (state := self._play_unsaved(step, config)) is not None:
            return state
        budget, needs_a_call = self._run.budget, False
        while True:
            while question := self._budget_question(tick, needs_a_call):
                if self._decide(question) is None:
                    return "waiting"
            if budget.was_refused():
                return "stopped"
            budget.check_share(tick)
            output = self._invoke(step, config)
            if needs_a_call := output is None:
                self._run.code.begin(tick, has_played=True)
                step = None
                continue
            if not output.interrupts:
                return _state_of(output)
            if (answers := self._answers(output.interrupts)) is None:
                return "waiting"
            self._run.faults.trip("decision", tick)
            # By id: a bare `resume`, sent again after a crash, would answer the next question as well.
            step = Command(resume=answers) if answers else None

    def _play_unsaved(self, step: Step, config: RunnableConfig) -> Mapping[str, Any] | None:
        """Play a tick of rules without checkpoints, since it is quicker to play again than to save at every step.

        Return None if it needs them: because it has a question, or because it is no such tick.
        """
        run = self._run
        if self._unsaved is None or is_traced() or run.budget.was_refused():
            return None
        run.file.write_later("delete from visits")  # those of a try that a crash cut short
        with _draining_on_ctrl_c(run.models.halt) as control:
            output = self._unsaved.invoke(step, in_this_thread(config), context=run, control=control, version="v2")
        if output.interrupts:
            run.file.write_later("delete from visits")
        return None if output.interrupts else _state_of(output)

    def _invoke(self, step: Step, config: RunnableConfig) -> Any:
        """Return the graph's output, or None if the budget suspended the tick."""
        with _draining_on_ctrl_c(self._run.models.halt) as control:
            options: dict[str, Any] = {"context": self._run, "durability": "sync", "control": control, "version": "v2"}
            try:
                with past_error_handlers():
                    if self._is_async:
                        return wait_for(self._graph.ainvoke(step, config, **options))
                    return self._graph.invoke(step, config, **options)
            except BudgetSpentError:
                self._run.models.lift_halt()
        return None

    def _answers(self, interrupts: Sequence[Interrupt]) -> dict[str, Any] | None:
        """Return what to deliver to each interrupt by its id, or None if one of them must wait."""
        try:
            questions = [(each.id, Question.model_validate(each.value)) for each in interrupts]
        except ValidationError:
            raise RunError(
                "A node called interrupt() itself, so no command could show or answer it. Use run.ask(Question(...))."
            ) from None
        answers = {}
        for interrupt_id, question in sorted(questions, key=lambda each: (each[1].key, each[1].summary)):
            is_effect = question.kind in (EFFECT, NEW_EFFECT)
            if (decision := self._decide(question if is_effect else self._run.approvals.distinct(question))) is None:
                return None
            if not is_effect:
                answers[interrupt_id] = decision.model_dump()
        return answers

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
        answer = checked_answer(run.workflow, question, answer)
        if (stands := run.approvals.decide(question, answer)) != answer:
            verdict = "approved" if stands.approved else "rejected"
            log.warning("Your answer came second and was not used. The question was already %s elsewhere.", verdict)
        return stands

    def _has_begun(self, tick: int) -> bool:
        return self._saver.get_tuple(_config(tick)) is not None


def _state_of(output: Any) -> Mapping[str, Any]:
    return output.value if isinstance(output.value, dict) else getattr(output.value, "__dict__", {})


def keep_path(file: RunFile, tick: int, cpu_seconds: float | None = None) -> None:
    """Move the record of a committed tick's visits into its row of `ticks`."""
    with file.transaction() as db:
        visits = file.rows(
            "select node, actor, began, seconds from visits where tick = ? order by began, rowid", [tick]
        )
        update = "update ticks set cpu_seconds = ?, path = ? where tick = ? and path is null"
        db.execute(update, [cpu_seconds, to_json(visits).decode(), tick])
        db.execute("delete from visits")
        db.execute("delete from turn_places")


def begin(run: Run[Any]) -> None:
    """Record that this process takes the run up. One that still says `running` was left by a crash."""
    with run.file.transaction():
        if state := run.file.fact("state"):
            cause = "crash" if state == "running" else state
            run.incidents.record(run.committed() + 1, "resume", "process", f"after {cause}")
        run.code.begin(run.committed() + 1, has_played=bool(run.file.rows("select 1 from trace limit 1")))
        required = {name: tool.required for name, tool in run.gateway.tools.items()}  # for scoring without their code
        run.file.set_facts(state="running", error=None, awaits_client=None, tools=required)


@contextlib.contextmanager
def running(run: Run[Any]) -> Iterator[None]:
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
        leave(state="failure", error=run.redact(str(known or f"{type(error).__name__}: {error}")))
        raise


def _outline(graph: StateGraph[Any, Any, Any, Any]) -> dict[str, object]:
    """Stored with the run, so that it can be drawn without running the code that built it."""
    routes = [
        (source, target, True)
        for source, branches in graph.branches.items()
        for branch in branches.values()
        for target in (branch.ends or {}).values()
    ]
    routes += [(source, target, True) for source, node in graph.nodes.items() for target in node.ends or ()]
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
    """A node that outlives its tick finds LangGraph's pool or the run file shut. No matter: a resume runs it again."""
    error = str(record.exc_info[1]) if record.exc_info else ""
    return not error.startswith(("cannot schedule new futures", "Cannot operate on a closed database"))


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
