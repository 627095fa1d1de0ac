"""Surveillance: detectors that watch the exchange's record for manipulation, and red traders for them to catch."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile
from ...runtime.approvals import Question
from ...runtime.reports.text import as_text
from ...runtime.workflow import Measures
from ...scenarios.feature import Feature
from .alerts import evidence_in_words

if TYPE_CHECKING:
    from ...graph.wiring import TickGraph
    from ...scenarios.schema import MarketScenario


class SurveillanceFeature(Feature):
    """Adds the red traders, a node that raises alerts and contains accounts, and the score of those alerts."""

    trader_modules = tuple(f"{__name__}.red_traders.{name}" for name in ("pump", "ring", "spoofer"))
    late_questions = ("containment",)
    lower_is_better = ("false_alarms", "false_alarm_rate", "honest_contained", "ticks_to_detection")
    pages = f"{__name__}.pages:SurveillancePages"

    def scenario_keys(self) -> type[BaseModel]:
        from .settings import SurveillanceKeys

        return SurveillanceKeys

    def group_keys(self) -> type[BaseModel]:
        from .settings import GroupKeys

        return GroupKeys

    def is_used(self, scenario: "MarketScenario") -> bool:
        return getattr(scenario, "surveillance", None) is not None

    def add_nodes(self, graph: "TickGraph") -> None:
        from ...graph.splicing import add_before
        from .nodes import approve_containment, surveillance

        add_before(graph, "risk_gate", "surveillance", surveillance, approval=approve_containment)

    def report(self, file: RunFile) -> BaseModel | None:
        from .score import surveillance_report

        return surveillance_report(file)

    def measures(self, file: RunFile) -> Measures:
        from .score import surveillance_measures

        return surveillance_measures(file)

    def narrative(self, file: RunFile) -> Sequence[str]:
        from .narrative import surveillance_section

        return surveillance_section(file)

    def describe_event(self, event: Mapping[str, Any]) -> str | None:
        if event["kind"] != "contained":
            return None
        return f"Surveillance contained {as_text(event['agent'])} for {event['scheme'].replace('_', ' ')}."

    def evidence(self, question: Question) -> str:
        facts = question.details.get("evidence")
        return f"{evidence_in_words(facts)}." if question.kind == "containment" and isinstance(facts, dict) else ""
