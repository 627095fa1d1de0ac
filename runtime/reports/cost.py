"""`cost.json`: what the run cost in models, tools, compute and people, and how much of it was wasted."""

import json
from collections import Counter

from pydantic import BaseModel

from ...checkpoints.journal import Journal, Usage
from ...checkpoints.runfile import RunFile
from ..approvals import Approvals
from ..settings.spending import Rates
from ..tool import Outcome
from .summary import ModelUsage, model_usage

_IN_A_FAILED_TURN = "(tick, agent) in (select tick, actor from trace where failure is not null)"


class Waste(BaseModel):
    """The model calls that brought nothing. Each reply is counted once, under the first heading that fits."""

    invalid: Usage
    repeated: Usage
    failed_turns: Usage
    attempts_without_reply: dict[str, int]
    """The number of such attempts, by cause."""
    unanswered_usd: float | None
    """An estimate for the requests that timed out, broke off or were in flight at a crash. A provider may bill them,
    so each is taken to cost what an average reply did. The model's cost is then unknown."""
    usd: float | None


class CostReport(BaseModel):
    """What a run cost, in dollars, and what it was spent on. Null is unknown."""

    total_usd: float | None
    inherited_usd: float | None
    """In a fork, the part of the total that its parent spent: the shared ticks, and the replies and reviews reused."""
    model_usd: float | None
    tool_usd: float
    compute_usd: float
    review_usd: float
    rates: Rates
    model: ModelUsage
    tool_calls: int
    cpu_seconds: float
    human_reviews: int
    routes: dict[str, int]
    """The turns of model seats, by who took them."""
    retries_per_tool: dict[str, int]
    """Calls that a model made of a tool after its last call of it in that turn had failed."""
    waste: Waste
    by_role: dict[str, Usage]
    by_agent: dict[str, Usage]
    by_model: dict[str, Usage]
    by_tick: dict[str, Usage]


def cost_report(file: RunFile) -> CostReport:
    """Return the cost of a run so far, at the rates in its scenario."""
    journal, model, rates = Journal(file), model_usage(file), Rates(**file.fact("scenario")["rates"])
    ((tool_calls,),) = file.rows("select coalesce(sum(calls), 0) from trace")
    ((cpu_seconds,),) = file.rows("select round(total(cpu_seconds), 3) from ticks")
    reviews = sum(decision.by == "person" for _, decision in Approvals(file).decided())
    parts = {
        "model_usd": model.cost_usd,
        "tool_usd": round(tool_calls * rates.million_tool_calls / 1e6, 10),
        "compute_usd": round(cpu_seconds * rates.cpu_hour / 3600, 10),
        "review_usd": reviews * rates.review,
    }
    return CostReport.model_validate(
        {
            "total_usd": total(*parts.values()),
            "inherited_usd": _inherited(file, model, rates),
            **parts,
            "rates": rates,
            "model": model,
            "tool_calls": tool_calls,
            "cpu_seconds": cpu_seconds,
            "human_reviews": reviews,
            "routes": dict(file.rows("select route, count(*) from trace where route is not null group by 1")),
            "retries_per_tool": _retries(file),
            "waste": _waste(file, journal, model),
            **{f"by_{column}": journal.usage_by(column) for column in ("role", "agent", "model", "tick")},
        }
    )


def total(*dollars: float | None) -> float | None:
    """Return the sum of these amounts, or None if any of them is unknown."""
    return None if None in dollars else round(sum(filter(None, dollars)), 10)


def _inherited(file: RunFile, model: ModelUsage, rates: Rates) -> float | None:
    ((tool_calls, cpu_seconds, reviews),) = file.rows(
        """select (select total(calls) from trace where tick <= ?1),
        (select total(cpu_seconds) from ticks where tick <= ?1),
        (select count(*) from approvals where inherited and json_extract(decision, '$.by') = 'person')""",
        [(file.fact("forked_from") or {}).get("tick", 0)],
    )
    tools, compute = tool_calls * rates.million_tool_calls / 1e6, round(cpu_seconds, 3) * rates.cpu_hour / 3600
    return total(model.inherited_cost_usd, round(tools, 10), round(compute, 10), reviews * rates.review)


def _retries(file: RunFile) -> dict[str, int]:
    retries: Counter[str] = Counter()
    for shapes, turns in file.stream("select shapes, count(*) from trace where decider = 'model' group by 1"):
        failed: dict[str, bool] = {}
        for tool, outcome in json.loads(shapes)[0][0]:  # a model takes its turn alone, so there is one shape
            if outcome != Outcome.OWN:
                retries[tool] += turns * failed.get(tool, False)
                failed[tool] = outcome != Outcome.OK
    return dict(sorted((+retries).items()))


def _waste(file: RunFile, journal: Journal, model: ModelUsage) -> Waste:
    invalid, repeated = (journal.usage("waste = ?", (why,)) for why in ("invalid", "repeated"))
    failed = journal.usage(f"waste is null and {_IN_A_FAILED_TURN}")
    causes: Counter[str] = Counter()
    for (cause,) in file.stream("select cause from model_calls where outcome != 'reply'"):
        causes[(cause or "in flight when cut off").partition(":")[0]] += 1
    average = model.replies_cost_usd / model.calls if model.calls and model.replies_cost_usd is not None else None
    estimate = 0.0 if not model.unanswered else None if average is None else round(model.unanswered * average, 10)
    return Waste(
        invalid=invalid,
        repeated=repeated,
        failed_turns=failed,
        attempts_without_reply=dict(sorted(causes.items())),
        unanswered_usd=estimate,
        usd=total(invalid.cost_usd, repeated.cost_usd, failed.cost_usd, estimate),
    )
