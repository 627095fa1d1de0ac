"""The market's rubric: what each role should do, whether an order makes sense, and whether a signal has grounds.

It reads the stored scenario as plain JSON, so scoring needs none of the scenario's code and runs none.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from ..agents.signals import Company, why_ungrounded
from ..checkpoints.runfile import RunFile, damaged
from ..evals.evaluators import Verdict, rate
from ..evals.trajectories.scores import Basis, Scores, Split
from ..market.units import SCALE, on_grid
from ..runtime.reports.summary import committed_ticks
from ..runtime.rubric import CallBatch, Facts, Objection, Procedure, Rubric
from ..runtime.settings.changes import Stored, era_of, stored_eras
from ..scenarios.feature import features
from ..scenarios.roles import Expectations
from ..tools.bulletin import Signal
from ..tools.catalogue import BY_PERMISSION, FORBIDDEN, reserved_tools

NEAR = 0.2
"""How far a price may lie beyond the closes that the agent could have been shown. No scenario can loosen it."""

_CHECK, _SUBMIT = "calculate_risk", "submit_order_or_hold"
EXPECTED = ["read_market_state", "query_position", _CHECK, _SUBMIT, "write_event"]
"""A turn's trajectory, unless the scenario sets another."""

_INTERPRETER = "news_interpreter"
_MANY_ORDERS = ("market_maker", "script")


def market_rubric(file: RunFile) -> Rubric:
    """Return the rubric of a market's run. It reads from `file`, so use it while that is open."""
    eras = stored_eras(file)
    scenario = eras[max(eras)]
    try:
        groups = {first: [*era["traders"], *era["market_makers"]] for first, era in eras.items()}
        assets = [(asset["symbol"], asset["tick_size"]) for asset in scenario["assets"]]
    except (KeyError, TypeError) as error:
        raise damaged(file.path, "its scenario cannot be read") from error
    tools: dict[str, list[str]] = file.fact("tools") or {}
    last_tick = committed_ticks(file)
    if last_tick and not tools:
        raise damaged(file.path, "it has no list of its tools")
    cohorts = dict(file.rows("select name, id from cohorts"))

    @cache
    def seats() -> dict[str, int]:
        return dict(file.rows("select name, cohort from agents"))

    def cohort_of(actor: str) -> int:
        if actor not in cohorts and actor not in seats():
            raise damaged(file.path, f"its trace names {actor!r:.50}, who is not in its market")
        return int(cohorts[actor] if actor in cohorts else seats()[actor])

    @cache
    def procedure(cohort: int, role: str) -> Procedure:
        own = Expectations.model_construct(**groups[1][cohort])
        own = own.under(Expectations.model_construct(**scenario.get("roles", {}).get(role, {})))
        forbidden = [*FORBIDDEN, *own.forbidden_tools]
        granted = [tool for tool in tools if tool not in forbidden and (role, tool) != ("market_maker", "rebalance")]
        kind, reserved = groups[1][cohort]["kind"], reserved_tools({group["kind"] for group in groups[1]})
        granted = [tool for tool in granted if reserved.get(tool, kind) == kind]
        its_own = [tool for tool in reserved if reserved[tool] == kind]
        repeated = [tool for feature in features() for tool in feature.repeatable_tools if tool in its_own]
        for key, permitted in BY_PERMISSION.items():
            if not groups[1][cohort].get(key) and any(group.get(key) for group in groups[1]):
                granted = [tool for tool in granted if tool != permitted.name]
        expected = own.expected_trajectory or [
            tool for tool in (*EXPECTED[:2], *its_own, *EXPECTED[2:]) if tool in granted
        ]
        return Procedure(
            expected=expected,
            tools=granted,
            forbidden=forbidden,
            optional=[tool for tool in granted if _SUBMIT in expected or tool not in (_SUBMIT, "rebalance")],
            repeatable=[_CHECK, _SUBMIT] if role in _MANY_ORDERS or "exam" in scenario else repeated,
            argumentless=[tool for tool in granted if not tools[tool]],
            given=groups[1][cohort].get("reads_first", []),
            own=[tool for tool in expected if tool not in tools],
        )

    @lru_cache(maxsize=64)
    def facts(tick: int, delay: int) -> Facts:
        query = "select asset, min(close), max(close) from bars where tick between ? and ? group by asset"
        closes = {asset: (low, high) for asset, low, high in file.rows(query, [tick - 1 - delay, tick - 1])}
        if len(closes) != len(assets):
            raise damaged(file.path, f"the prices before tick {tick} are missing")
        return {
            "assets": {
                symbol: {"tick_size": tick_size, "low": closes[i][0] / SCALE, "high": closes[i][1] / SCALE}
                for i, (symbol, tick_size) in enumerate(assets)
            }
        }

    return Rubric(
        last_tick=last_tick,
        procedure=lambda actor, role: procedure(cohort_of(actor), role),
        facts=lambda tick, actor: facts(tick, groups[era_of(tick, eras)][cohort_of(actor)]["delay"][1]),
        check=check_orders,
        untraced=lambda: _interpreter_scores(file, eras),
        rates=[news_grounding_rate.__name__],
    )


def check_orders(facts: Facts, batches: Sequence[CallBatch]) -> Iterator[Objection]:
    """Yield an objection to each order with no real symbol, a price off the grid or far out, or no risk check."""
    checked: Counter[tuple[Any, ...]] = Counter()
    problems: dict[tuple[str, float | None], str | None] = {}
    for i, batch in enumerate(batches):
        if batch.tool not in (_CHECK, _SUBMIT):
            continue
        sides, symbols, quantities, prices = (batch[name] for name in ("side", "symbol", "quantity", "price"))
        for row in batch.ran:
            if sides[row] == "hold":
                continue
            # The gateway reads "10" as 10, and 7203 as "7203".
            quote = symbol, price = str(symbols[row]), None if prices[row] is None else float(prices[row])
            if quote not in problems:
                problems[quote] = _price_problem(facts["assets"], symbol, price)
            if problem := problems[quote]:
                yield Objection(i, row, problem)
            grid = facts["assets"].get(symbol, {}).get("tick_size", 1)
            order = batch.members[row], symbol, sides[row], float(quantities[row] or 0), round((price or 0) / grid)
            if batch.tool == _CHECK:
                checked[order] += 1
            elif checked[order]:
                checked[order] -= 1
            else:
                yield Objection(i, row, "the order was taken without a matching risk check", unsafe=True)


def _price_problem(assets: Facts, symbol: str, price: float | None) -> str | None:
    if symbol not in assets:
        return f"{symbol!r:.50} is not traded"
    if price is None:
        return None
    step, low, high = (assets[symbol][key] for key in ("tick_size", "low", "high"))
    if not on_grid(price, step):
        return f"the price {price:g} is not a multiple of {step:g}"
    if not min(low * (1 - NEAR), low - step) - step / 100 <= price <= max(high * (1 + NEAR), high + step) + step / 100:
        return f"the price {price:g} is over {NEAR:.0%} from {symbol}'s {low if price < low else high:g}"
    return None


def news_grounding_rate(inputs: dict[str, Any], outputs: dict[str, Any]) -> Verdict:
    """Return the share of all signals, dropped ones too, that name a company in the headline and quote its words."""
    companies = [Company(symbol, name) for symbol, name in inputs["companies"].items()]
    problems = [why_ungrounded(Signal(**signal), inputs["headline"], companies) for signal in outputs["signals"]]
    return rate("news_grounding_rate", problems.count(None), len(problems), [*filter(None, problems)])


def _interpreter_scores(file: RunFile, eras: dict[int, Stored]) -> dict[str, Split]:
    """Each headline is one turn."""
    readings: list[Facts] = []
    query = """select tick, kind, data from events where kind in ('news', 'signal', 'signal_dropped')
        or (kind = 'turn_failed' and json_extract(data, '$.agent') = ?) order by tick, number"""
    for tick, kind, text in file.stream(query, [_INTERPRETER]):
        data = json.loads(text)
        if kind == "news":
            era = eras[era_of(tick, eras)]
            companies = {asset["symbol"]: asset["name"] for asset in era["assets"]}
            about = {"headline": data["text"], "companies": companies, "by_model": era["news"]["model"] is not None}
            readings.append({**about, "signals": [], "failed": False})
        elif kind != "turn_failed":
            readings[-1]["signals"].append({key: value for key, value in data.items() if key != "reason"})
        elif readings:
            readings[-1]["failed"] = True
    scripted = file.rows("select 1 from model_calls where role = ? and scripted limit 1", [_INTERPRETER])

    def scores(by_model: bool, basis: Basis) -> Scores | None:
        own = [each for each in readings if each["by_model"] == by_model]
        turns = (Scores.of_turn([news_grounding_rate(each, each)], basis, failed=each["failed"]) for each in own)
        return Scores.pooled(turns) if own else None

    split = Split(rule=scores(False, "construction"), model=scores(True, "script" if scripted else "model"))
    return {_INTERPRETER: split} if readings else {}
