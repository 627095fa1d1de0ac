"""The public market as everyone with one information delay sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import JsonValue

from ..market.exchange import Market, Setup
from ..market.history import PriceHistory
from ..market.units import SCALE, Floats, Ints
from .bulletin import Bulletin, Regime, Story

HORIZONS = (1, 5, 10, 20)
"""The look-backs, in ticks, over which price changes are shown."""


@dataclass(frozen=True)
class View:
    """Arrays have an entry per asset. A bid or ask of 0 is none."""

    as_of: int
    symbols: list[str]
    tick_size: Floats
    last: Floats
    bid: Floats
    ask: Floats
    mid: Floats
    volume: Ints
    change: Floats
    """One row for each of `HORIZONS`."""
    regime: Regime
    stories: list[Story]
    real_closes: dict[str, JsonValue]
    """For each symbol with history, its last real close and the date on which that became known."""
    halts: dict[str, dict[str, JsonValue]]
    """For each symbol, whether it is `halted`, and if so its `auction_tick`. Empty in a market without breakers."""
    dates: dict[int, str]
    """With real history, the date of each tick that is mentioned."""

    @classmethod
    def of(cls, market: Market, bulletin: Bulletin, delay: int) -> Self:
        """Return the view of an agent whose prices, news and regime are `delay` ticks old."""
        setup, as_of, heard = market.setup, max(market.tick - delay, 0), market.tick + 1 - delay
        bars, stories = market.tape.at(as_of), bulletin.stories_at(heard)
        tick_size, last, bid, ask, mid = np.array([setup.tick_size, bars.close, bars.bid, bars.ask, bars.mid]) / SCALE
        return cls(
            as_of=as_of,
            symbols=setup.symbols,
            tick_size=tick_size,
            last=last,
            bid=bid,
            ask=ask,
            mid=mid,
            volume=bars.volume,
            change=(bars.close / market.tape.close_at(as_of - np.array(HORIZONS)) - 1).round(4),
            regime=bulletin.regime_at(heard),
            stories=stories,
            real_closes=_real_closes(setup, as_of),
            halts=_halts(market, as_of),
            dates=dates_of(setup.history, [as_of, *(story.tick for story in stories)]),
        )

    @cached_property
    def described(self) -> JsonValue:
        """As a model is shown it, and as the trace keeps it."""
        columns = (self.last, self.bid, self.ask, self.volume, self.tick_size, (self.change.T * 100).round(2))
        quotes: dict[str, JsonValue] = {
            symbol: {
                "last": last,
                "bid": bid or None,
                "ask": ask or None,
                "volume": volume,
                "tick_size": tick_size,
                "percent_change_over_ticks": dict(zip(map(str, HORIZONS), change, strict=True)),
                **({"real_close": self.real_closes[symbol]} if symbol in self.real_closes else {}),
                **self.halts.get(symbol, {}),
            }
            for symbol, last, bid, ask, volume, tick_size, change in zip(
                self.symbols, *(column.tolist() for column in columns), strict=True
            )
        }
        signals: list[JsonValue] = [
            {**when(story.tick, self.dates), **asdict(signal)} for story in self.stories for signal in story.signals
        ]
        as_of = when(self.as_of, self.dates, "as_of", "as_of_date")
        return {**as_of, "regime": self.regime.label, "quotes": quotes, "news_signals": signals}


def dates_of(past: PriceHistory | None, ticks: Iterable[int]) -> dict[int, str]:
    """Return the date of each of the ticks, or nothing in a market without history."""
    return {int(tick): past.day(tick) for tick in set(ticks)} if past else {}


def when(tick: int, dates: Mapping[int, str], name: str = "tick", date_name: str = "date") -> dict[str, JsonValue]:
    """Return a tick under `name`, with its date under `date_name` if there are dates."""
    return {name: tick, date_name: dates[tick]} if dates else {name: tick}


def _halts(market: Market, as_of: int) -> dict[str, dict[str, JsonValue]]:
    halted = market.halts.at_close(as_of)
    if not (market.setup.breaker or halted):  # a fork can switch breakers off during a halt
        return {}
    return {
        symbol: {"halted": True, "auction_tick": halted[asset].auction_tick} if asset in halted else {"halted": False}
        for asset, symbol in enumerate(market.setup.symbols)
    }


def _real_closes(setup: Setup, as_of: int) -> dict[str, JsonValue]:
    if (past := setup.history) is None:
        return {}
    known = {symbol: past.known(asset, as_of, days=1) for asset, symbol in enumerate(setup.symbols)}
    return {s: {"price": round(float(closes[0]), 4), "date": dates[0]} for s, (dates, closes) in known.items() if dates}
