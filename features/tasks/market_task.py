"""All that a task for the market imports, beside `tickgraph.workflow`."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...checkpoints.errors import InputError
from ...runtime.settings.sitting import Candidate
from ...runtime.task import Policy, Task
from .blotter import Blotter, traded
from .firms import Firm, draw_firms
from .policies import Order, all_in, at_random, contrary_to, idle, look, trade

__all__ = [
    "SEAT",
    "Blotter",
    "Firm",
    "MarketTask",
    "Order",
    "draw_firms",
    "look",
    "still_market",
    "trade",
    "traded",
    "two_way",
]

SEAT = "trader"

Keys = dict[str, Any]


class MarketTask(Task):
    """A task whose seat is a group of one in `traders`, of `kind: model`. The exam puts the candidate in its place."""

    def baselines(self) -> Mapping[str, Policy]:
        return {"idle": idle, "random": at_random, "all-in": all_in, "contrary": contrary_to(self.reference)}

    def seated(self, scenario: Keys, candidate: Candidate) -> Keys:
        seat, groups = scenario["exam"]["seat"], scenario["traders"]
        if not any((group["name"], group["kind"], group["count"]) == (seat, "model", 1) for group in groups):
            raise InputError(f"The task {self.name} needs an entry in `traders` of `kind: model`, named {seat!r}.")
        keys = candidate.model_dump(include={"prompt", "persona", "max_calls"}, exclude_none=True)
        if candidate.baseline:
            keys |= {"kind": "baseline", **candidate.model_dump(include={"baseline", "code"})}
        elif candidate.factory:
            keys |= {"kind": "agent", **candidate.model_dump(include={"factory", "code", "timeout"})}
        elif program := candidate.program:
            keys |= {"kind": "command", **candidate.model_dump(include={"program", "timeout"})}
            keys |= {"run": program.run, "pass_env": program.pass_env}

        def taken(group: Keys) -> Keys:
            return {key: value for key, value in group.items() if key != "routing"} | keys

        return scenario | {"traders": [taken(group) if group["name"] == seat else group for group in groups]}


def still_market(ticks: int, prices: Mapping[Firm, float], quotes: Iterable[Keys], seat: Keys, **keys: Any) -> Keys:
    """Return the scenario of a market with no chance in it and no fees: the candidate, and a dealer's `quotes`.

    The dealer's orders come first in each tick. The book is empty before tick 1, so give the first turn in tick 2.
    `seat` has further keys of the candidate's group, and `keys` further keys of the scenario.
    """
    assets = [{**firm._asdict(), "price": price, "volatility": 0} for firm, price in prices.items()]
    return {
        "ticks": ticks,
        "assets": assets,
        "market": {"jump_chance": 0, "taker_fee_bps": 0, **keys.pop("market", {})},
        "traders": [{"kind": "model", "name": SEAT, "research_error": None, **seat}, *keys.pop("traders", ())],
        "market_makers": [{"kind": "dealer", "name": "dealer", "quotes": list(quotes)}],
        **keys,
    }


def two_way(symbol: str, mid: float, half_spread: float, shares: int, **keys: Any) -> list[Keys]:
    """Return a dealer's bid and ask around a price. `keys` are further keys of both ladders."""
    sides = {"buy": mid - half_spread, "sell": mid + half_spread}
    return [
        {"symbol": symbol, "side": side, "price": round(p, 2), "shares": shares, **keys} for side, p in sides.items()
    ]
