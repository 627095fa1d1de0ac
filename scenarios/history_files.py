"""Reads the price files that a scenario names into it, and gives it the defaults that follow from its prices."""

import contextlib
import logging
from bisect import bisect_right
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..checkpoints.errors import InputError
from ..market.units import MAX_ASSETS, MAX_PRICE, SCALE
from .fields import Number, SettingError, Tick
from .history import History, calendar
from .history_checks import Candidate, UncheckedHistory
from .limits import PRICES
from .prices import SAMPLE, PriceFile, read_prices
from .prices.findings import SHIFT_ADVICE
from .prices.reading import matching
from .problems import validate_located
from .refusals import KeyPath, refusal, shorten
from .schema import Asset
from .share_prices import fit_cash_to_prices
from .traders import TRADER_SETTINGS

Locate = Callable[[KeyPath], str]

_CENTS_FROM = 10.0
"""Below this opening price, a cent is too coarse a grid."""
_JUDGED_IN_A_RUN = ("split", "shifted")
"""The kinds of finding that a history's own keys may settle."""
_TICKS, _PRICE = TypeAdapter[int](Tick), TypeAdapter[float](Number)
_log = logging.getLogger("tickgraph")


def fill_in_histories(data: dict[str, Any], folder: Path, locate: Locate) -> None:
    """Put each history's prices and the defaults that follow into a scenario's data, or raise `InputError`."""
    assets = data.get("assets")
    if not isinstance(assets, list) or len(assets) > MAX_ASSETS:
        return
    read = cache(read_prices)  # the assets often share one file
    candidates: dict[int, Candidate] = {}
    for i, asset in enumerate(assets):
        if isinstance(asset, dict) and asset.get("history") is not None:
            candidates[i] = _candidate(asset, folder, read, _within(locate, ("assets", i, "history")))
            PRICES.check(sum(len(each.history.dates) for each in candidates.values()), locate(("assets", i, "history")))
    try:
        histories, days = _playable(candidates, data) if candidates else ({}, [])
    except SettingError as error:
        raise refusal(f"{locate(error.path)}: {error}{'' if str(error).endswith('.') else '.'}") from None
    if histories and data.get("ticks") is None:
        data["ticks"] = len(days) - 1
    for i, history in histories.items():
        assets[i]["history"] = history.model_dump()
        _open_at(assets[i], history.close_on(days[0]), locate(("assets", i)))
    if prices := _highest_prices(assets, histories, days):
        fit_cash_to_prices(data, prices, locate)


def _within(locate: Locate, place: KeyPath) -> Locate:
    return lambda path: locate((*place, *path))


def _candidate(asset: dict[str, Any], folder: Path, read: Callable[..., PriceFile], locate: Locate) -> Candidate:
    given = asset["history"] if isinstance(asset["history"], dict) else {"file": asset["history"]}
    if isinstance(given.get("file"), Path):
        given["file"] = str(given["file"])
    history = validate_located(UncheckedHistory, given, locate)
    if history.file is None:
        if history.shift_days:
            history = validate_located(UncheckedHistory, given | _shifted(history.dates, history, locate), locate)
        return Candidate.inline(history)
    if history.dates:
        raise refusal(f"{locate(('dates',))}: give a `file`, or `dates` and `closes`, but not both.")
    path = folder / history.file
    file = SAMPLE if history.file == SAMPLE and not path.is_file() else path
    try:
        prices = read(file, **history.model_dump(include={"symbol", "column", "date_order", "decimal"}))
        symbols = [series.symbol for series in prices.series]
        symbol = symbols[0] if len(symbols) == 1 else matching(str(asset.get("symbol")), symbols, prices.file)
    except InputError as error:
        raise refusal(f"{locate(())}: {error}") from error
    series = prices.series[symbols.index(symbol)]
    copy = {"symbol": series.symbol, "closes": series.values, "sha256": prices.sha256}
    filled = validate_located(UncheckedHistory, given | copy | _shifted(series.dates, history, locate), locate)
    for finding in [] if prices.source else prices.findings + series.findings:
        if not (finding.blocks or finding.kind in _JUDGED_IN_A_RUN):
            _log.warning("%s, %s: %s", history.file, series.symbol, finding.message)
    return Candidate.of_series(filled, series, history.shift_days or 0)


def _shifted(dates: list[date], history: History, locate: Locate) -> dict[str, object]:
    """Return the keys of a history whose dates have been moved, and so need moving no further."""
    if history.shift_days is None:
        return {"dates": dates}
    try:
        return {"dates": [day + timedelta(history.shift_days) for day in dates], "shift_days": 0}
    except OverflowError:
        raise refusal(f"{locate(('shift_days',))}: this moves a date off the calendar.") from None


def _playable(candidates: Mapping[int, Candidate], data: dict[str, Any]) -> tuple[dict[int, History], list[date]]:
    """Return the histories as the run keeps them, and the date of each tick from 0. Raises `SettingError`."""
    first = calendar({i: each.history for i, each in candidates.items()})[1]
    candidates = {i: each.after_bad_rows(first) for i, each in candidates.items()}
    days = calendar({i: each.history for i, each in candidates.items()})
    with contextlib.suppress(ValidationError):  # the scenario's validation says what is wrong with `ticks`
        days = days[: max(_TICKS.validate_python(data.get("ticks")), 1) + 1]
    _check_days(candidates)
    histories = {}
    for i, each in candidates.items():
        try:
            histories[i] = each.playable(days[0], days[-1], _closes_read(data))
        except SettingError as error:
            raise SettingError(("assets", i, "history"), str(error)) from None
        if (end := histories[i].dates[-1]) < each.history.dates[-1]:
            _log.warning(
                "assets.%d.history: the run and its forks get the prices up to %s, since the next is in doubt.",
                *(i, end),
            )
    return histories, days


def _check_days(candidates: Mapping[int, Candidate]) -> None:
    """Refuse a series that may be a day off from another, whose moves it would foretell. Alone, it is warned of."""
    doubts = {i: doubt for i, each in candidates.items() if (doubt := each.doubt_about_days())}
    weeks = {frozenset(day.weekday() for day in each.history.dates) for each in candidates.values()}
    for i, doubt in doubts.items():
        if len(doubts) < len(candidates) or len(weeks) > 1:
            raise SettingError(("assets", i, "history"), f"its days may not match the others'. {doubt}. {SHIFT_ADVICE}")
        _log.warning("assets.%d.history: %s. %s", i, doubt, SHIFT_ADVICE)


def _closes_read(data: dict[str, Any]) -> int:
    """Return how many closes up to the opening one any trader is shown."""
    groups = data["traders"] if isinstance(data.get("traders"), list) else []
    kinds = [TRADER_SETTINGS.get(str(group.get("kind"))) for group in groups if isinstance(group, dict)]
    return max((getattr(kind, "closes_read", 1) for kind in kinds), default=1)


def _highest_prices(assets: list[Any], histories: Mapping[int, History], days: list[date]) -> dict[str, float]:
    """Return each symbol's opening price, or with a history its highest in the run's days."""
    prices = {}
    for i, asset in enumerate(assets):
        if not isinstance(asset, dict):
            continue
        with contextlib.suppress(ValidationError):
            price = _PRICE.validate_python(asset.get("price", Asset.model_fields["price"].default))
            if not 0 < price <= MAX_PRICE:
                continue
            if history := histories.get(i):
                first, last = (bisect_right(history.dates, day) for day in (days[0], days[-1]))
                closes = history.adjusted()[first - 1 : last]
                price *= max(closes) / closes[0]
            prices[shorten(repr(asset.get("symbol")))] = price
    return prices


def _open_at(asset: dict[str, Any], close: float, where: str) -> None:
    if asset.get("price") is not None:
        return
    if not 100 / SCALE <= close <= MAX_PRICE / 2:
        raise refusal(
            f"{where}: its history opens at {close:g}, outside the {100 / SCALE:g} to {MAX_PRICE // 2:,} that the "
            "market can trade well. Add `price: 100` to scale the whole series to that opening price."
        )
    if asset.get("tick_size") is None:
        asset["tick_size"] = 0.01 if close >= _CENTS_FROM else 1 / SCALE
    try:
        step = float(asset["tick_size"])
        asset["price"] = round(max(round(close / step), 1) * step, 4)
    except (TypeError, ValueError, ArithmeticError):
        return  # validation says what is wrong with the tick size
