"""Runs the graph as a careful operator would: from its checkpoint if it has one, and answering each interrupt by id."""

from collections.abc import Generator
from typing import Any

from langgraph.types import Command, Interrupt, StateSnapshot

from ..differences import loosely
from ..events import BACKGROUND, Asked, Failed, Task, of_kind
from .contents import plain
from .watch import Watch

MAX_STATIC_PAUSES = 1_000
_MOST_TIMES_ASKED = 5

Step = tuple[str, Any]
"""`invoke` with its input, or `get_state`. The caller does it, sync or async, and sends back the result."""


def steps(watch: Watch) -> Generator[Step, Any, Any]:
    """Yield what to do with the graph until it ends, and return its final state."""
    asked = of_kind(Asked, watch.life.earlier)
    state: StateSnapshot = yield "get_state", None
    given = watch.life.app.input if state.created_at is None else _next_input(watch, state, asked)
    for _ in range(MAX_STATIC_PAUSES + len(watch.life.app.answers)):
        yield "invoke", given
        state = yield "get_state", None
        if not state.next and not state.interrupts:
            return state.values
        given = _next_input(watch, state, asked)
    watch.end_with(Failed(BACKGROUND, f"it paused {MAX_STATIC_PAUSES:,} times without an end", hung=True))


def _next_input(watch: Watch, state: StateSnapshot, asked: list[Asked]) -> Command[Any] | None:
    """A bare `Command(resume=...)` is kept with the checkpoint, and after a crash could answer the next question."""
    if not state.interrupts:
        if watch.attempts:  # at `interrupt_before` or `interrupt_after`
            watch.reach("during", "interrupt", Task(state.next[0], state.next[0], state.next[0]))
        return None
    answers = {}
    for interrupt in state.interrupts:
        question = next((each for each in asked if each.id == interrupt.id), None)
        if question is None:
            asked.append(question := _question(watch, state, interrupt, asked))
        watch.report(question)
        if question.number is None:
            watch.end_with(Failed(question.task, "it asks a question for which there is no answer", question.stack))
        answers[interrupt.id] = watch.life.app.answers[question.number]
    return Command(resume=answers)


def _question(watch: Watch, state: StateSnapshot, interrupt: Interrupt, asked: list[Asked]) -> Asked:
    name = next((task.name for task in state.tasks if interrupt in task.interrupts), BACKGROUND.node)
    task, stack = watch.interrupts.get(interrupt.id, (Task(name, name, name), ()))
    watch.reach("during", "interrupt", task, stack=stack)
    value, answered = plain(interrupt.value), [each.number for each in asked]
    if watch.life.questions is None:
        return Asked(task, interrupt.id, value, len(asked) if len(asked) < len(watch.life.app.answers) else None, stack)
    # A person answers the question that is shown, wherever it now comes in the order.
    unanswered = [each for each in watch.life.questions if each.number not in answered]
    again = [each for each in watch.life.questions if 0 < answered.count(each.number) < _MOST_TIMES_ASKED]
    matches = [
        *(each for each in unanswered if each.value == value),
        *(each for each in unanswered if loosely(each.value) == loosely(value)),
        *(each for each in unanswered if each.task.key == task.key),
        *(each for each in unanswered if each.task.node == task.node and each.stack == stack),
        *(each for each in again[::-1] if loosely(each.value) == loosely(value) or each.task.node == task.node),
        *(unanswered if interrupt.id not in watch.interrupts else ()),
    ]
    return Asked(task, interrupt.id, value, matches[0].number if matches else None, stack)
