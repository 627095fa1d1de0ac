"""Surveillance: detectors that watch the exchange's record for manipulation, and red traders for them to catch."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from ...scenarios.feature import Feature
from .settings import GroupKeys, ScenarioKeys, keys_of

if TYPE_CHECKING:
    from ...graph.wiring import TickGraph
    from ...scenarios.schema import MarketScenario


class SurveillanceFeature(Feature):
    """Adds the red traders, a node that raises alerts and contains accounts, and the score of those alerts."""

    trader_modules = tuple(f"{__name__}.red_traders.{name}" for name in ("pump", "ring", "spoofer"))
    late_questions = ("containment",)

    def scenario_keys(self) -> type[BaseModel]:
        return ScenarioKeys

    def group_keys(self) -> type[BaseModel]:
        return GroupKeys

    def is_used(self, scenario: "MarketScenario") -> bool:
        return keys_of(scenario).surveillance is not None

    def add_nodes(self, graph: "TickGraph") -> None:
        from ...graph.splicing import add_before
        from .nodes import approve_containment, surveillance

        add_before(graph, "risk_gate", "surveillance", surveillance, approval=approve_containment)
