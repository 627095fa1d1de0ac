"""What the market adds to summaries, comparisons, sweeps and the bench.

`tickgraph status` imports this, so whatever needs numpy is imported only by the method that uses it.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from ...checkpoints.formats import first_format
from ...checkpoints.runfile import RunFile
from ...evals.analysis import Analysis, NextStep, Topic, assignments_text
from ...runtime.approvals import Question
from ...runtime.reports.summary import FINISHED, RunSummary
from ...runtime.reports.table import ResultTable
from ...runtime.settings.changes import stored_changes
from ...runtime.workflow import Measures
from ...scenarios.feature import features
from .summary import result_tables
from .views import VIEWS

if TYPE_CHECKING:
    from ...evals.bench.suite import BenchSuite
    from ...evals.compare.divergence import DifferentDecision
    from ...scenarios.schema import MarketScenario

ALL_TRADERS = "all traders, pooled"
"""No group can have this name."""

_PASSIVE_TOOLS = {
    *("read_market_state", "read_news", "read_order_book", "query_position", "calculate_risk", "write_event"),
    *(tool for feature in features() for tool in feature.passive_tools),
}
_LATE_QUESTIONS = {"large_order", *(kind for feature in features() for kind in feature.late_questions)}
_TICKET = ("side", "quantity", "symbol")


class MarketAnalysis(Analysis):
    """Prices, profits and risk, where a plain workflow has only its measures."""

    invariants = "conserving cash and shares"
    untraced_words = {"news_grounding_rate": ("Headlines read", "signals")}
    views = VIEWS
    ledger_words = "orders, trades or accounts"
    topics = {
        "prices": Topic("Closing price", lambda price: f"{price:,.4f}".removesuffix("00")),
        "pnl": Topic("P&L", "{:,.2f}".format),
        "drawdown": Topic("Max drawdown", "{:.3%}".format),
        "slippage": Topic("Slippage (bps)", "{:,.2f}".format),
    }
    swept_scores = (
        "tool_selection_accuracy",
        "trajectory_match_rate",
        "invalid_action_rate",
        "unauthorized_action_rate",
        "forbidden_attempts",
    )
    pooled_group = ALL_TRADERS
    preloaded = (
        "tickgraph.agents.kinds",
        "tickgraph.graph.context",
        "tickgraph.graph.narrating",
        "tickgraph.graph.splicing",
        "tickgraph.reports.artifacts",
    )

    def results(self, run: RunSummary) -> Sequence[ResultTable | str]:
        return result_tables(Path(run.run)) if run.status in FINISHED else []

    def next_steps(self, folder: Path) -> Sequence[NextStep]:
        return [NextStep("cat", folder / "narrative.md", "what happened")]

    def evidence(self, question: Question) -> str:
        return "".join(feature.evidence(question) for feature in features())

    def figures(self, file: RunFile, run: RunSummary) -> Mapping[str, Measures]:
        from ..risk import risk_report

        risk = risk_report(file)
        return {
            "prices": {symbol: asset.close for symbol, asset in risk.assets.items()},
            "pnl": {name: role.pnl for name, role in risk.roles.items()},
            "drawdown": {name: role.max_drawdown for name, role in risk.roles.items()},
            "slippage": {name: role.slippage_bps for name, role in risk.roles.items()},
        }

    def settings_reset(self, file: RunFile) -> Mapping[int, Mapping[str, JsonValue]]:
        """A fork can set a risk limit back to what the scenario says, after an event has changed it."""
        limits = {change.after + 1: change.note("limits") for change in stored_changes(file)}
        return {tick: {f"risk.{key}": limit for key, limit in reset.items()} for tick, reset in limits.items()}

    def describe_call(self, tool: str, arguments: Mapping[str, JsonValue]) -> str | None:
        if tool in _PASSIVE_TOOLS or arguments.get("side") == "hold":
            return None
        given = {key: value for key, value in arguments.items() if key != "reference"}
        if tool != "submit_order_or_hold" or not all(key in given for key in _TICKET):
            return super().describe_call(tool, given)
        order = " ".join(str(given.pop(key)) for key in _TICKET)
        order += f" at {given.pop('price')}" if "price" in given else ""
        return f"{order} ({assignments_text(given)})" if given else order

    def precedes_turns(self, kind: str, same_question: bool) -> bool:
        return kind not in _LATE_QUESTIONS

    def decision_after_turns(self, a: RunFile, b: RunFile, tick: int) -> "DifferentDecision | None":
        from .gate_verdicts import different_verdict

        return different_verdict(a, b, tick)

    def sweep_figures(self, file: RunFile) -> tuple[Measures, Mapping[str, float]]:
        from ..risk import risk_report
        from .sweep_measures import measures, pooled_return

        risk = risk_report(file)
        returns = {name: pooled_return([group]) for name, group in risk.cohorts.items()}
        returns[ALL_TRADERS] = pooled_return([group for role, group in risk.roles.items() if role != "market_maker"])
        return measures(file, risk), returns

    def groups(self, scenario: "MarketScenario") -> Mapping[str, str]:
        from ...scenarios.roster import cohorts_of

        keys = (f"{section}.{i}" for (section, i), _ in scenario.groups())
        return dict(zip(keys, (cohort.name for cohort in cohorts_of(scenario)), strict=True))

    def check_arms(self, scenario: "MarketScenario", arms: int) -> None:
        from ...scenarios.limits import SWEPT_AGENTS

        agents = sum(group.count for _, group in scenario.groups())
        SWEPT_AGENTS.check(arms * agents, f"the sweep's {arms:,} arms, at the size of its largest")

    def why_outdated(self, file: RunFile) -> str | None:
        from ..diagnostics.halts import first_halt

        return "the rules for halts have changed" if first_format(file) == 1 and first_halt(file) else None

    def bench_suite(self) -> "BenchSuite":
        from .bench import MarketSuite

        return MarketSuite(self.workflow)
