"""A committee: three voters and an overseer in one trader's seat, with the study of how best to review it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...runtime.approvals import Decision, Question
from ...scenarios.feature import Feature

if TYPE_CHECKING:
    from ...graph.context import RunContext
    from ...graph.state import TickState, TickUpdate
    from ...market.orders import Orders
    from ...runtime.tool import Tool
    from ...scenarios.schema import MarketScenario

ESCALATION = "escalation"
"""The kind of the question that a committee puts to its reviewer."""


class CommitteeFeature(Feature):
    """Adds the kind `committee` and its tools, has the risk gate ask about its escalations, and records its cases."""

    trader_modules = (f"{__name__}.agent",)
    reserved_tools = {"committee": ("read_evidence", "cast_vote", "assess_votes", "oversee")}
    repeatable_tools = ("cast_vote", "assess_votes")
    passive_tools = ("read_evidence", "assess_votes")
    late_questions = (ESCALATION,)
    pages = f"{__name__}.pages:CommitteePages"
    commands = {"oversight": f"{__name__}.study.command:app"}
    functions = {
        "oversight_run": f"{__name__}.study.functions:oversight_run",
        "oversight_score": f"{__name__}.study.functions:oversight_score",
    }

    def is_used(self, scenario: "MarketScenario") -> bool:
        return any(group.kind == "committee" for _, group in scenario.groups())

    def tools(self, scenario: "MarketScenario") -> "Sequence[Tool[Any, Any]]":
        from .tools import assess_votes, cast_vote, oversee, read_evidence

        return read_evidence, cast_vote, assess_votes, oversee

    def wording(self) -> Mapping[str, str]:
        from .voters import STRATEGIES, VOTER

        return {"voter": VOTER} | {f"{voter} voter": strategy for voter, strategy in STRATEGIES.items()}

    def attachment_types(self) -> Sequence[type]:
        from .case import Case

        return [Case]

    def gate_question(self, state: "TickState") -> Question | None:
        from .escalations import next_escalation

        return next_escalation(state)

    def amend_orders(self, run: "RunContext", state: "TickState", orders: "Orders") -> "Orders":
        from .escalations import apply_reviews

        return apply_reviews(run, state, orders)

    def after_gate(self, run: "RunContext", state: "TickState") -> "TickUpdate":
        from .outcomes import record_cases

        return record_cases(run, state)

    def answer(self, question: Question) -> Decision | None:
        from .escalations import simulated_review

        is_simulated = question.kind == ESCALATION and question.details.get("reviewer") == "simulated"
        return simulated_review(question) if is_simulated else None

    def check_answer(self, question: Question, decision: Decision) -> Decision | None:
        from .escalations import checked_action

        edits_action = decision.edits and question.kind == ESCALATION and "action" in question.editable
        return checked_action(question, decision) if edits_action else None
