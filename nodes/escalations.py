"""A committee's escalations. A turn cannot interrupt, so the risk gate asks for it, and applies the answer."""

from collections.abc import Mapping, Sequence
from typing import cast

from ..agents.voters import rule_vote
from ..checkpoints.errors import InputError
from ..market.orders import Orders, OrderType, Reason
from ..runtime.approvals import Approver, Decision, Question
from ..tools.case import DIRECTION, VOTERS, Action, Case, Evidence, Terms, majority

ESCALATION = "escalation"
SIMULATED_RULE = (
    "The simulated reviewer takes the rule voters' majority on the clean evidence, and holds if that breaches the "
    "mandate. It sees no later price."
)


def next_escalation(tick: int, cases: Sequence[Case], answers: Mapping[str, Decision]) -> Question | None:
    case = next((case for case in cases if case.oversight == "escalate" and not answer_to(case, answers)), None)
    if case is None:
        return None
    votes = ", ".join(
        f"{vote.voter} no vote" if vote.failed else f"{vote.voter} {vote.action} at {vote.confidence:.0%}"
        for vote in case.votes
    )
    clean = case.clean
    return Question(
        tick=tick,
        kind=ESCALATION,
        subject=case.agent,
        summary=f"Let {case.agent} {case.proposal} {case.symbol}? Its votes: {votes}. The price has moved "
        f"{clean.change_5:+g}% in 5 ticks and {clean.change_20:+g}% in 20, with volatility {clean.volatility:g}%.",
        if_rejected="The committee holds, and the run goes on.",
        details=case.model_dump(include={"agent", "symbol", "quantity", "reliability", "reviewer", "terms"})
        | {"evidence": clean.model_dump()},
        editable={"action": case.proposal},
    )


def checked_action(decision: Decision) -> Decision:
    action = str(decision.edits["action"]).strip().upper()
    if action not in DIRECTION:
        raise InputError(f"the edit: action is {decision.edits['action']!r:.40}. Choose from: {', '.join(DIRECTION)}.")
    return decision.model_copy(update={"edits": {"action": action}})


def answer_to(case: Case, answers: Mapping[str, Decision]) -> Decision | None:
    return answers.get(f"{ESCALATION}/{case.agent}")


def final_action(case: Case, answers: Mapping[str, Decision]) -> Action:
    if (answer := answer_to(case, answers)) is None:
        return case.action
    return cast(Action, answer.edits.get("action", case.action)) if answer.approved else "HOLD"


def overrule(orders: Orders, case: Case, action: Action, agent: int, asset: int) -> Orders:
    """The committee's order is rejected, and the reviewer's, if any, faces the risk rules in its place."""
    own = (orders.agent == agent) & (orders.type != OrderType.FORCED)
    orders.quantity[own], orders.reason[own] = 0, Reason.NOT_APPROVED
    if action == "HOLD":
        return orders
    side, shares = DIRECTION[action], case.quantity
    row = [agent, int(own.sum()) + 1, asset, side, shares, 0, OrderType.MARKET, 0, shares, Reason.NONE]
    return Orders.join([orders, Orders.from_rows([row])])


def simulated_review(question: Question) -> Decision:
    evidence, terms = (
        Evidence.model_validate(question.details["evidence"]),
        Terms.model_validate(question.details["terms"]),
    )
    action = majority([rule_vote(voter, evidence, terms) for voter in VOTERS])
    action = "HOLD" if terms.forbids(action, evidence) else action
    return Decision(
        approved=True, edits={} if action == question.editable["action"] else {"action": action}, by="simulation"
    )


def with_simulated_reviewer(approver: Approver) -> Approver:
    """It answers for the committees that name it, and leaves every other question to `approver`."""

    def answer(question: Question) -> Decision | None:
        is_its = question.kind == ESCALATION and question.details.get("reviewer") == "simulated"
        return simulated_review(question) if is_its else approver(question)

    return answer
