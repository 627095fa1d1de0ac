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
from ..runtime.settings.fields import Number, SettingError, Tick
from ..runtime.settings.problems import validate_located
from ..runtime.settings.refusals import KeyPath, refusal, shorten
from .history import History, calendar
from .history_checks import Candidate, UncheckedHistory
from .limits import PRICES
from .prices import SAMPLE, PriceFile, read_prices
from .prices.findings import SHIFT_ADVICE
from .prices.reading import find_symbol
from .prices.shifts import dates_around
from .schema import Asset
from .share_prices import Quote, fit_defaults_to_prices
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
    lowest, highest = _extreme_prices(assets, histories, days)
    if highest:
        fit_defaults_to_prices(data, lowest, highest, locate)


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
        options = history.model_dump(include={"symbol", "column", "date_order", "decimal"})
        prices = read(file, **options, as_written=history.shift_days is not None)
        symbols = [series.symbol for series in prices.series]
        symbol = symbols[0] if len(symbols) == 1 else find_symbol(str(asset.get("symbol")), symbols, prices.file)
    except InputError as error:
        raise refusal(f"{locate(())}: {error}") from error
    series = prices.series[symbols.index(symbol)]
    # A day whose price cannot be read keeps its place in the calendar, so that a run which reaches it is refused.
    closes = dict.fromkeys(series.bad_rows, 0.0) | dict(zip(series.dates, series.values, strict=True))
    dates = sorted(closes)
    copy = {"symbol": series.symbol, "closes": [closes[day] for day in dates], "sha256": prices.sha256}
    filled = validate_located(UncheckedHistory, given | copy | _shifted(dates, history, locate), locate)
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
    candidates = _with_days_checked(candidates, days[1], days[-1])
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


def _with_days_checked(candidates: Mapping[int, Candidate], first: date, last: date) -> dict[int, Candidate]:
    """Refuse a series that may be a day off from another in the run's days, since it would foretell the other's moves.

    Alone, it is warned of. One whose odd weeks come only later is returned cut short of them.
    """
    doubts = {i: doubt for i, each in candidates.items() if (doubt := each.doubt_about_days(first, last))}
    weeks = {
        frozenset(day.weekday() for day in dates_around(each.history.dates, first, last))
        for each in candidates.values()
    }
    for i, doubt in doubts.items():
        if len(doubts) < len(candidates) or len(weeks) > 1:
            raise SettingError(("assets", i, "history"), f"its days may not match the others'. {doubt}. {SHIFT_ADVICE}")
        _log.warning("assets.%d.history: %s. %s", i, doubt, SHIFT_ADVICE)
    if doubts or len(candidates) == 1:
        return dict(candidates)
    return {i: each.before_shifted_weeks(last) for i, each in candidates.items()}


def _closes_read(data: dict[str, Any]) -> int:
    """Return how many closes up to the opening one any trader is shown."""
    groups = data["traders"] if isinstance(data.get("traders"), list) else []
    kinds = [TRADER_SETTINGS.get(str(group.get("kind"))) for group in groups if isinstance(group, dict)]
    return max((getattr(kind, "closes_read", 1) for kind in kinds), default=1)


def _extreme_prices(
    assets: list[Any], histories: Mapping[int, History], days: list[date]
) -> tuple[list[Quote], list[Quote]]:
    """Return each asset's lowest price, and each one's highest: the opening one, or a history's in the run's days."""
    lowest, highest = [], []
    for i, asset in enumerate(assets):
        if not isinstance(asset, dict):
            continue
        with contextlib.suppress(ValidationError):
            price = _PRICE.validate_python(asset.get("price", Asset.model_fields["price"].default))
            if not 1 / SCALE <= price <= MAX_PRICE:
                continue
            closes, symbol = [price], shorten(repr(asset.get("symbol")))
            if history := histories.get(i):
                first, last = (bisect_right(history.dates, day) for day in (days[0], days[-1]))
                closes = history.adjusted()[first - 1 : last]
            lowest.append(Quote(max(price * (min(closes) / closes[0]), 1 / SCALE), symbol))
            highest.append(Quote(price * (max(closes) / closes[0]), symbol))
    return lowest, highest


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
