"""The approval nodes. Each visit asks one question, so an answer cannot reach the wrong one."""

from langgraph.runtime import Runtime

from ..graph.context import RunContext
from ..graph.state import TickState, TickUpdate
from ..runtime.approvals import Decision
from .agenda import plan
from .risk_gate import clear
from .surveillance import DOCKET, contain


def approve_scenario(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask about a shock, a change of limits, an outside file or a runaway market."""
    answers = _ask(state, runtime.context)
    return {"answers": answers, **plan(runtime.context, state["tick"], answers)}


def approve_containment(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask whether to contain an account that surveillance has accused."""
    answers = _ask(state, runtime.context)
    return {"answers": answers, **contain(runtime.context, state["tick"], DOCKET.read(state["memory"]), answers, [])}


def approve_risk(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Ask about a committee's escalation or a large order, then put every order through the risk rules again."""
    answers = _ask(state, runtime.context)
    return {"answers": answers, **clear(runtime.context, state, answers)}


def _ask(state: TickState, run: RunContext) -> dict[str, Decision]:
    question = state["question"]
    assert question is not None
    return {**state["answers"], question.key: run.ask(question)}
