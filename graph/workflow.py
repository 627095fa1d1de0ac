"""The market as a `Workflow`. Each method imports what it needs, so that `tickgraph status` starts quickly."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import scenarios
from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from ..runtime.approvals import Decision, Question
from ..runtime.workflow import Artifacts, Measures, Workflow
from ..scenarios.feature import features, features_in

if TYPE_CHECKING:
    from langgraph.graph import StateGraph

    from ..runtime.models.json_mode import ToolSpec
    from ..runtime.rubric import Rubric
    from ..runtime.task import Task
    from ..runtime.tool import Tool
    from ..scenarios.schema import MarketScenario
    from .context import RunContext

MOST_LISTED = 50
"""Assets after so many get no measure of their own."""


class MarketWorkflow(Workflow):
    """A synthetic market, in which each tick is one round of news, decisions, risk checks and matching."""

    totals = {"orders": "order", "trades": "trade"}
    lower_is_better = (
        *("rejected_orders", "drawdown", "slippage_bps", "herding", "volatility_bps", "mispricing_bps", "spread_bps"),
        *("impact_bps", "price_drawdown", "crashes", "crash_depth", "recovery_ticks", "unrecovered_crashes"),
        *("bubbles", "bubble_height", "halts", "forced_volume"),
        *(name for feature in features() for name in feature.lower_is_better),
    )
    pages = "tickgraph.reports.pages:MarketPages"
    analysis = "tickgraph.reports.analysis:MarketAnalysis"

    @property
    def settings(self) -> "type[MarketScenario]":
        from ..agents import kinds as kinds  # importing it registers the built-in traders
        from ..scenarios.schema import MarketScenario

        return MarketScenario

    @property
    def state_types(self) -> Sequence[type]:  # type: ignore[override]
        from ..tools.publishing import Headline
        from .old_checkpoints import Outbox

        return [Headline, Outbox, *(kind for feature in features() for kind in feature.attachment_types())]

    def scenario_files(self) -> list[Path]:
        folders = [Path(scenarios.__file__).with_name("bundled"), *(each.folder / "scenarios" for each in features())]
        return [file for folder in folders for file in folder.glob("*.yaml")]

    def graph(self, scenario: "MarketScenario") -> "StateGraph[Any, Any, Any, Any]":
        from .splicing import build_graph

        return build_graph(scenario, features_in(scenario))

    def open(self, file: RunFile, scenario: "MarketScenario") -> "RunContext":
        from .context import RunContext

        return RunContext(self, file, scenario)

    def tools(self, scenario: "MarketScenario") -> "Mapping[str, Tool[Any, Any]]":
        from ..tools.catalogue import tools_of

        return tools_of(scenario)

    def client_tools(self, scenario: "MarketScenario") -> "Sequence[ToolSpec] | None":
        from ..agents.client import client_tools

        return client_tools(scenario)

    def check(self, scenario: "MarketScenario") -> None:
        from ..scenarios.roster import check_fault_agents
        from ..tools.catalogue import check_expectations

        if scenario.exam and scenario.exam.candidate:
            raise InputError(
                f"The task {scenario.exam.task} is for the market, so it must be a subclass of MarketTask."
            )
        check_expectations(scenario)
        check_fault_agents(scenario)
        self.client_tools(scenario)  # it refuses a second client's seat

    def wording(self, scenario: "MarketScenario") -> Mapping[str, str]:
        from ..agents.wording import wording_of

        return wording_of(scenario)

    def rubric(self, file: RunFile) -> "Rubric":
        from ..reports.rubric import market_rubric

        return market_rubric(file)

    def measures(self, file: RunFile) -> Measures:
        last = file.rows("select tick, last_order, last_trade from ticks order by tick desc limit 1")
        tick, orders, trades = last[0] if last else (0, 0, 0)
        closes = file.rows("select 'close.' || symbol, close from prices where tick = ? limit ?", [tick, MOST_LISTED])
        return {"orders": orders, "trades": trades, **dict(closes)}

    def check_answer(self, question: Question, decision: Decision) -> Decision:
        from ..nodes.questions import checked

        own = (feature.check_answer(question, decision) for feature in features())
        return next(filter(None, own), None) or checked(question, decision)

    def artifacts(self, file: RunFile) -> Artifacts:
        from ..reports.artifacts import market_artifacts

        return market_artifacts(file)

    def tasks(self) -> "Mapping[str, Task]":
        return {task.name: task for feature in features() for task in feature.tasks()}

    def commands(self) -> Mapping[str, str]:
        own = {"prices": "tickgraph.scenarios.prices_command:prices"}
        return own | {name: place for feature in features() for name, place in feature.commands.items()}

    def functions(self) -> Mapping[str, str]:
        own = {"read_prices": "tickgraph.scenarios.prices:read_prices"}
        return own | {name: place for feature in features() for name, place in feature.functions.items()}
