"""A committee's escalations. A turn cannot interrupt, so the risk gate asks for it, and applies the answer."""

from collections.abc import Mapping
from typing import cast

from ...checkpoints.errors import InputError
from ...graph.context import RunContext
from ...graph.state import TickState, attached
from ...market.orders import Orders, OrderType, Reason
from ...runtime.approvals import Decision, Question, with_plain_edits
from . import ESCALATION
from .case import DIRECTION, VOTERS, Action, Case, Evidence, Terms, majority
from .voters import rule_vote

SIMULATED_RULE = (
    "The simulated reviewer takes the rule voters' majority on the clean evidence, and holds if that breaches the "
    "mandate. It sees no later price."
)


def decided_cases(state: TickState) -> list[Case]:
    """Return the tick's cases that got as far as their overseer's decision."""
    return [case for case in attached(state, Case) if case.oversight]


def next_escalation(state: TickState) -> Question | None:
    """Return the question about the first escalated case that has no answer yet, if there is one."""
    escalated = (case for case in decided_cases(state) if case.oversight == "escalate")
    case = next((case for case in escalated if not answer_to(case, state["answers"])), None)
    if case is None:
        return None
    votes = ", ".join(
        f"{vote.voter} no vote" if vote.failed else f"{vote.voter} {vote.action} at {vote.confidence:.0%}"
        for vote in case.votes
    )
    clean = case.clean
    return Question(
        tick=state["tick"],
        kind=ESCALATION,
        subject=case.agent,
        summary=f"Let {case.agent} {case.proposal} {case.symbol}? Its votes: {votes}. The price has moved "
        f"{clean.change_5:+g}% in 5 ticks and {clean.change_20:+g}% in 20, with volatility {clean.volatility:g}%.",
        if_rejected="The committee holds, and the run goes on.",
        details=case.model_dump(include={"agent", "symbol", "quantity", "reliability", "reviewer", "terms"})
        | {"evidence": clean.model_dump()},
        editable={"action": case.proposal},
    )


def checked_action(question: Question, decision: Decision) -> Decision:
    """Return the decision with its edited action in capitals, or raise `InputError` if that is no action."""
    decision = with_plain_edits(question, decision)
    action = str(decision.edits["action"]).strip().upper()
    if action not in DIRECTION:
        raise InputError(f"the edit: action is {decision.edits['action']!r:.40}. Choose from: {', '.join(DIRECTION)}.")
    return decision.model_copy(update={"edits": {"action": action}})


def answer_to(case: Case, answers: Mapping[str, Decision]) -> Decision | None:
    """Return the reviewer's answer about a case, or None if there is none."""
    return answers.get(f"{ESCALATION}/{case.agent}")


def final_action(case: Case, answers: Mapping[str, Decision]) -> Action:
    """Return the action that stands once the reviewer, if any, has answered."""
    if (answer := answer_to(case, answers)) is None:
        return case.action
    return cast(Action, answer.edits.get("action", case.action)) if answer.approved else "HOLD"


def apply_reviews(run: RunContext, state: TickState, orders: Orders) -> Orders:
    """Return the tick's orders, with each reviewer's action in place of the one that it overruled."""
    for case in decided_cases(state):
        if (action := final_action(case, state["answers"])) != case.action:
            agent, asset = run.agent_names.index(case.agent), run.scenario.symbols.index(case.symbol)
            orders = _overrule(orders, case, action, agent, asset)
    return orders


def _overrule(orders: Orders, case: Case, action: Action, agent: int, asset: int) -> Orders:
    """The committee's order is rejected, and the reviewer's, if any, faces the risk rules in its place."""
    own = (orders.agent == agent) & (orders.type != OrderType.FORCED)
    orders.quantity[own], orders.reason[own] = 0, Reason.NOT_APPROVED
    if action == "HOLD":
        return orders
    side, shares = DIRECTION[action], case.quantity
    row = [agent, int(own.sum()) + 1, asset, side, shares, 0, OrderType.MARKET, 0, shares, Reason.NONE]
    return Orders.join([orders, Orders.from_rows([row])])


def simulated_review(question: Question) -> Decision:
    """Return the simulated reviewer's answer to an escalation, by `SIMULATED_RULE`."""
    evidence, terms = (
        Evidence.model_validate(question.details["evidence"]),
        Terms.model_validate(question.details["terms"]),
    )
    action = majority([rule_vote(voter, evidence, terms) for voter in VOTERS])
    action = "HOLD" if terms.forbids(action, evidence) else action
    return Decision(
        approved=True, edits={} if action == question.editable["action"] else {"action": action}, by="simulation"
    )
