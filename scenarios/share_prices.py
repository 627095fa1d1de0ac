"""Keeps orders at their stated size where a share is dear, since none can be for less than one share."""

import logging
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..checkpoints.errors import InputError
from ..market.units import MAX_CASH
from .problems import plain_copy, validate_located
from .refusals import KeyPath
from .schema import MAX_TOTAL_EQUITY
from .traders import TRADER_SETTINGS, TraderSettings

FEWEST_SHARES = 0.5
"""An order for less would round to nothing, and is sent for a whole share."""
AMPLE_SHARES = 2.0

_SIZES = ("order_size", "quote_size")
_log = logging.getLogger("tickgraph")


class _Group(NamedTuple):
    place: KeyPath
    written: dict[str, Any]
    kind: type[TraderSettings]
    stated: TraderSettings


def fit_cash_to_prices(data: dict[str, Any], prices: dict[str, float], locate: Callable[[KeyPath], str]) -> None:
    """Raise the default `cash` in a scenario's data until usual orders buy whole shares, and warn where they cannot.

    `prices` has each symbol's highest known price. All defaults grow by one power of ten, so proportions are kept.
    """
    symbol, price = max(prices.items(), key=lambda each: each[1])
    makers = data.get("market_makers", [{}])
    groups = list(_groups({"traders": data.get("traders"), "market_makers": makers}))
    unset = [group for group in groups if "cash" not in group.written and group.stated.cash]
    factor = _factor(unset, groups, price)
    if factor > 1:
        data["market_makers"] = makers
        for group in unset:
            group.written["cash"] = group.stated.cash * factor
        _log.warning(
            "A share of %s costs up to %s, so each group without a `cash` of its own gets %s times the default. "
            "Its orders then keep their stated share of equity.",
            *(symbol, f"{price:,.2f}", f"{factor:,}"),
        )
    for group in groups:
        cash = group.stated.cash * (factor if group in unset else 1)
        size = _least_size(dict(group.stated))
        order = size * (cash + group.stated.shares * sum(prices.values()))
        if 0 < order < FEWEST_SHARES * price:
            _log.warning(
                "%s: its orders are meant to be worth as little as %s, but one share of %s costs up to %s. "
                "Give it `cash: %s`, or give the asset a lower `price`.",
                *(locate(group.place), f"{order:,.2f}", symbol, f"{price:,.2f}"),
                10 ** math.ceil(math.log10(min(AMPLE_SHARES * price / size, MAX_CASH))),
            )


def _factor(unset: list[_Group], groups: list[_Group], price: float) -> int:
    """Return the power of ten by which the default cash must grow, as far as the limits on money allow."""
    orders = [group.stated.cash * _default_size(group.kind) for group in unset]
    smallest = min(filter(None, orders), default=math.inf)
    if smallest >= FEWEST_SHARES * price:
        return 1
    total = sum(group.stated.count * group.stated.cash for group in groups)
    most = min(MAX_CASH / max(group.stated.cash for group in unset), MAX_TOTAL_EQUITY / 2 / total)
    factor = 1
    while smallest * factor < AMPLE_SHARES * price and factor * 10 <= most:
        factor *= 10
    return factor


def _default_size(kind: type[TraderSettings]) -> float:
    return _least_size({key: field.default for key, field in kind.model_fields.items()})


def _least_size(settings: dict[str, object]) -> float:
    """Return the smallest usual order as a share of equity, or 0 for a kind that states none."""
    for size in map(settings.get, _SIZES):
        if isinstance(least := size[0] if isinstance(size, tuple) and size else size, float):
            return least
    return 0.0


def _groups(sections: dict[str, object]) -> Iterator[_Group]:
    """Yield the groups that have members. What is wrong with any other is left for the scenario's validation."""
    for section, entries in sections.items():
        for i, written in enumerate(entries if isinstance(entries, list) else []):
            if not isinstance(written, dict):
                continue
            name = str(written.get("kind", "market_maker" if section == "market_makers" else None))
            if kind := TRADER_SETTINGS.get(name):
                try:
                    stated = validate_located(kind, plain_copy(written, section) | {"kind": name}, str)
                except InputError:
                    continue
                if stated.count:
                    yield _Group((section, i), written, kind, stated)
