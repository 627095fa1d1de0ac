"""Keeps orders at their stated size: none can be for less than one share, or for more than the risk limits allow."""

import logging
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..checkpoints.errors import InputError
from ..market.units import MAX_CASH, MAX_QUANTITY
from ..runtime.settings.problems import plain_copy, validate_located
from ..runtime.settings.refusals import KeyPath
from .risk import Risk
from .schema import MAX_TOTAL_EQUITY
from .traders import TRADER_SETTINGS, TraderSettings

FEWEST_SHARES = 0.5
"""An order for less would round to nothing, and is sent for a whole share."""
AMPLE_SHARES = 2.0

_MAX_SIZE_MULTIPLE = 3
"""A rule trader orders at most so many times its usual size."""
_LIMITS = ("max_order_quantity", "max_position")
_SIZES = ("order_size", "quote_size")
_log = logging.getLogger("tickgraph")


class Quote(NamedTuple):
    """An asset's price, with its symbol as a message shows it."""

    price: float
    symbol: str


class _Group(NamedTuple):
    place: KeyPath
    written: dict[str, Any]
    kind: type[TraderSettings]
    stated: TraderSettings


def fit_defaults_to_prices(
    data: dict[str, Any], lowest: list[Quote], highest: list[Quote], locate: Callable[[KeyPath], str]
) -> None:
    """Raise the default `cash` and limits on shares in a scenario's data until usual orders keep their size.

    `lowest` and `highest` have each asset's known extremes. Where no default can help, a warning names the fix.
    """
    cheap, dear = min(lowest), max(highest)
    makers = data.get("market_makers", [{}])
    groups = list(_groups({"traders": data.get("traders"), "market_makers": makers}))
    unset = [group for group in groups if "cash" not in group.written and group.stated.cash]
    factor = _cash_factor(unset, groups, cheap.price, dear.price)
    if factor > 1:
        data["market_makers"] = makers
        for group in unset:
            group.written["cash"] = group.stated.cash * factor
        _log.warning(
            "A share of %s costs up to %s, so each group without a `cash` of its own gets %s times the default.",
            *(dear.symbol, f"{dear.price:,.2f}", f"{factor:,}"),
        )
    limits = _fit_limits(data, unset, factor, cheap)
    for group in groups:
        cash = group.stated.cash * (factor if group in unset else 1)
        equity = cash + group.stated.shares * sum(quote.price for quote in highest)
        for problem in (_too_small(group, equity, dear), _too_large(group, cash, cheap, limits)):
            if problem:
                _log.warning("%s: %s", locate(group.place), problem)


def _cash_factor(unset: list[_Group], groups: list[_Group], cheap: float, dear: float) -> int:
    """Return the power of ten by which all default cash must grow, as far as the bounds on money and shares allow."""
    orders = [group.stated.cash * _sizes(_defaults(group))[0] for group in unset]
    smallest = min(filter(None, orders), default=math.inf)
    if smallest >= FEWEST_SHARES * dear:
        return 1
    total = sum(group.stated.count * group.stated.cash for group in groups)
    most = min(MAX_CASH / max(group.stated.cash for group in unset), MAX_TOTAL_EQUITY / 2 / total)
    shares = max(_limits_needed(_defaults(group), group.stated.cash / cheap)["max_position"] for group in unset)
    factor = 1
    while smallest * factor < AMPLE_SHARES * dear and factor * 10 <= most:
        if smallest * factor >= FEWEST_SHARES * dear and shares * factor <= MAX_QUANTITY < shares * factor * 10:
            break
        factor *= 10
    return factor


def _fit_limits(data: dict[str, Any], unset: list[_Group], factor: int, cheap: Quote) -> dict[str, int]:
    """Raise the default limits on shares if they would cut default orders, and return the limits to warn of.

    A limit that the user states is meant to bind, unless the cash has grown since they chose it.
    """
    written = data.get("risk", {})
    try:
        risk = validate_located(Risk, plain_copy(written, "risk"), str)
    except InputError:
        return {}  # the scenario's validation says what is wrong
    limits: dict[str, int] = risk.model_dump(include=set(_LIMITS))
    growth = 1
    for group in unset:
        shares = group.stated.cash * factor / cheap.price
        needs = _limits_needed(_defaults(group), shares)
        if "order_size" in group.kind.model_fields:  # it may build a position as large as its leverage allows
            needs["max_position"] = shares * Risk().max_leverage
        while any(min(needs[key], MAX_QUANTITY) > getattr(Risk(), key) * growth for key in _LIMITS):
            growth *= 10
    raised = {key: min(limits[key] * growth, MAX_QUANTITY) for key in _LIMITS if key not in written and growth > 1}
    if raised:
        data["risk"] = written | raised
        _log.warning(
            "A share of %s costs as little as %g, so the default limits on shares are raised: %s.",
            *(cheap.symbol, cheap.price, ", ".join(f"`risk.{key}: {limit}`" for key, limit in raised.items())),
        )
    return {key: limit for key, limit in (limits | raised).items() if key not in written or factor > 1}


def _too_small(group: _Group, equity: float, dear: Quote) -> str | None:
    """Return the problem and its fix, if the group's orders in the dearest asset would round to nothing."""
    size = _sizes(dict(group.stated))[0]
    if not 0 < size * equity < FEWEST_SHARES * dear.price:
        return None
    cash = 10 ** math.ceil(math.log10(min(AMPLE_SHARES * dear.price / size, MAX_CASH)))
    return (
        f"its orders are meant to be worth as little as {size * equity:,.2f}, but one share of {dear.symbol} costs "
        f"up to {dear.price:,.2f}. Give it `cash: {cash}`, or give the asset a lower `price`."
    )


def _too_large(group: _Group, cash: float, cheap: Quote, limits: dict[str, int]) -> str | None:
    """Return the problem and its fix, if one of the `limits` would cut the group's orders in the cheapest asset."""
    needs = _limits_needed(dict(group.stated), cash / cheap.price)
    if not (short := [key for key, limit in limits.items() if needs[key] > limit]):
        return None
    excess = max(needs[key] / limits[key] for key in short)
    fix = f"Give the asset a `price` at least {10 ** math.ceil(math.log10(excess)):,} times as high"
    if max(needs.values()) <= MAX_QUANTITY:
        fix += ", or set " + " and ".join(f"`risk.{key}: {10 ** math.ceil(math.log10(needs[key]))}`" for key in short)
    return (
        f"its orders in {cheap.symbol} may be for {needs['max_order_quantity']:,.0f} shares, and "
        f"{' and '.join(f'`risk.{key}`' for key in short)} could cut them. {fix}."
    )


def _limits_needed(settings: dict[str, Any], shares: float) -> dict[str, float]:
    """Return the limits under which no order of one turn is cut, for an account whose cash buys so many `shares`."""
    usual = _sizes(settings)[1] * shares
    if "quote_size" in settings and isinstance(levels := settings.get("levels"), int):  # each doubles the one before
        return {"max_order_quantity": usual * 2 ** (levels - 1), "max_position": usual * (2**levels - 1)}
    return dict.fromkeys(_LIMITS, usual * _MAX_SIZE_MULTIPLE)


def _defaults(group: _Group) -> dict[str, Any]:
    return {key: field.default for key, field in group.kind.model_fields.items()}


def _sizes(settings: dict[str, Any]) -> tuple[float, float]:
    """Return the smallest and largest usual order as shares of equity, or zeros for a kind that states none."""
    for size in map(settings.get, _SIZES):
        least, most = (size[0], size[-1]) if isinstance(size, tuple) and size else (size, size)
        if isinstance(least, float) and isinstance(most, float):
            return least, most
    return 0.0, 0.0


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
