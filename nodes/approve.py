"""The approval nodes. Each visit asks one question, so an answer cannot reach the wrong one."""

from langgraph.runtime import Runtime

from ..graph.context import RunContext
from ..graph.state import TickState, TickUpdate
from ..runtime.approvals import Decision
from .agenda import plan
from .risk_gate import risk_gate


def approve_scenario(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask about a shock, a change of limits, an outside file or a runaway market."""
    answers = ask(state, runtime.context)
    return {"answers": answers, **plan(runtime.context, state["tick"], answers)}


def approve_risk(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask the question that holds the risk gate, then put every order through the risk rules again."""
    answers = ask(state, runtime.context)
    return {"answers": answers, **risk_gate(state | {"answers": answers}, runtime)}


def ask(state: TickState, run: RunContext) -> dict[str, Decision]:
    """Interrupt the graph with the state's question, and return the tick's answers with the new one among them."""
    question = state["question"]
    assert question is not None
    return {**state["answers"], question.key: run.ask(question)}
