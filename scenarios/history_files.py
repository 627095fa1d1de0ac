"""Reads the price files that a scenario names into it, and gives it the defaults that follow from them."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..checkpoints.errors import InputError
from ..market.units import MAX_ASSETS, MAX_PRICE, SCALE
from .fields import SettingError
from .history import History, calendar
from .prices import SAMPLE, PriceFile, read_prices
from .prices.findings import UNADJUSTED, likely_splits
from .prices.reading import matching
from .problems import validate_located
from .refusals import KeyPath, refusal

Locate = Callable[[KeyPath], str]

_CENTS_FROM = 10.0
"""Below this opening price, a cent is too coarse a grid."""
_log = logging.getLogger("tickgraph")


def fill_in_histories(data: dict[str, Any], folder: Path, locate: Locate) -> None:
    assets = data.get("assets")
    if not isinstance(assets, list) or len(assets) > MAX_ASSETS:
        return
    read = cache(read_prices)  # the assets often share one file
    histories = {
        i: _history(asset, folder, read, _within(locate, ("assets", i, "history")))
        for i, asset in enumerate(assets)
        if isinstance(asset, dict) and asset.get("history") is not None
    }
    if not histories:
        return
    try:
        days = calendar(histories)
    except SettingError as error:
        raise refusal(f"{locate(error.path)}: {error}.") from None
    if data.get("ticks") is None:
        data["ticks"] = len(days) - 1
    for i, history in histories.items():
        assets[i]["history"] = history.model_dump()
        _open_at(assets[i], history.close_on(days[0]), locate(("assets", i)))


def _within(locate: Locate, place: KeyPath) -> Locate:
    return lambda path: locate((*place, *path))


def _history(asset: dict[str, Any], folder: Path, read: Callable[..., PriceFile], locate: Locate) -> History:
    given = asset["history"] if isinstance(asset["history"], dict) else {"file": asset["history"]}
    if isinstance(given.get("file"), Path):
        given["file"] = str(given["file"])
    history = validate_located(History, given, locate)
    if history.file is None:
        return history
    if history.dates:
        raise refusal(f"{locate(('dates',))}: give a `file`, or `dates` and `closes`, but not both.")
    path = folder / history.file
    file = SAMPLE if history.file == SAMPLE and not path.is_file() else path
    try:
        prices = read(file, **history.model_dump(include={"symbol", "column", "date_order", "decimal"}))
        symbols = [series.symbol for series in prices.series]
        symbol = symbols[0] if len(symbols) == 1 else matching(str(asset.get("symbol")), symbols, prices.file)
        series = prices.series[symbols.index(symbol)]
        series.check()
    except InputError as error:
        raise refusal(f"{locate(())}: {error}") from error
    copy = {"symbol": series.symbol, "dates": series.dates, "closes": series.values, "sha256": prices.sha256}
    filled = validate_located(History, given | copy, locate)
    found = [] if prices.source else prices.findings + series.findings
    messages = [finding.message for finding in found if finding.kind != "split"]
    # What is left after the listed splits: one that was missed, or the jump made by one that was already allowed for.
    if filled.splits or not series.adjusted:
        title = "Likely split, even with those in `splits`" if filled.splits else UNADJUSTED
        messages += [each.message.replace(UNADJUSTED, title) for each in likely_splits(filled.dates, filled.adjusted())]
    for message in messages:
        _log.warning("%s, %s: %s", history.file, series.symbol, message)
    return filled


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
