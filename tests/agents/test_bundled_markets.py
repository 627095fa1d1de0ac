"""Each bundled scenario is run once, only as far as its first shock needs."""

import json

import numpy as np
import pytest

import tickgraph
from support.desks import artifact, events, rows


class Played:
    """Arrays have a row for each tick from 1, and a column for each asset. Spreads are NaN where a side is empty."""

    def __init__(self, name, ticks):
        self.summary = tickgraph.run(name, ticks=ticks, out="run", approve="all")
        table = rows(self.summary, "select close, bid, ask, volume, value from prices order by tick, symbol")
        close, bid, ask, self.volume, value = np.array(table, dtype=float).T.reshape(5, ticks, -1)
        self.spread = (ask - bid) / close
        self.price, self.value = np.log(np.where(np.isnan(self.spread), close, (bid + ask) / 2)), np.log(value)

    def assert_alive(self):
        assert (self.volume > 0).mean() > 0.9
        assert np.isnan(self.spread).mean() < 0.03
        assert np.median(np.abs(self.price - self.value)) < 0.005
        moves, causes = np.diff(self.price, axis=0), np.diff(self.value, axis=0)
        fits = [np.corrcoef(moves[lag:].ravel(), causes[: len(causes) - lag].ravel())[0, 1] for lag in range(12)]
        assert 1 <= np.argmax(fits) <= 8
        assert max(fits) > 0.3
        assert events(self.summary, "turn_failed") == []

    def rise(self, start, end, asset=slice(None)):
        """Spread and volatility between two ticks, each over its level in the fifty ticks before."""
        moves = np.abs(np.diff(self.price, axis=0, prepend=self.price[:1]))
        during, before = slice(start, end), slice(start - 51, start - 1)
        return [np.nanmean(x[during, asset]) / np.nanmean(x[before, asset]) for x in (self.spread, moves)]

    def flagged(self, flag):
        return [line["tick"] for line in events(self.summary, "regime") if flag in line["regime"]]


def test_the_normal_market_is_alive_two_sided_and_busy():
    market = Played("normal", 80)
    market.assert_alive()
    assert not np.isnan(market.spread).any()
    ((ordering,),) = rows(market.summary, "select count(*) from orders where slot = 1")
    assert ordering / market.summary.decisions > 0.6


@pytest.mark.ci
def test_high_volatility_shows_in_spreads_moves_and_the_regime():
    market = Played("high-volatility", 150)
    market.assert_alive()
    spread, volatility = market.rise(100, 150)
    assert spread > 1.5
    assert volatility > 2.5
    assert any(100 < tick <= 120 for tick in market.flagged("volatile"))
    assert any(tick > 100 for tick in market.flagged("correlated"))


@pytest.mark.ci
def test_a_liquidity_shock_shows_in_spreads_moves_and_the_regime():
    market = Played("liquidity-shock", 145)
    market.assert_alive()
    assert min(market.rise(120, 145)) > 2
    assert 120 < market.flagged("illiquid")[0] <= 130


@pytest.mark.ci
def test_a_late_market_maker_is_hit_on_its_stale_bids():
    market = Played("delayed-news", 100)
    market.assert_alive()
    assert min(market.rise(80, 100, asset=0)) > 1.5
    bought = "select total(quantity) from trades where symbol = 'ACME' and buyer like 'market_maker%'"
    fair = np.exp(market.value[80:87, 0].max())
    ((overpaid,),) = rows(market.summary, f"{bought} and tick between 81 and 87 and price > {fair * 1.03}")
    assert overpaid > 2_000


@pytest.mark.ci
def test_the_demo_has_news_a_change_of_regime_rejections_an_override_and_one_approval():
    market = Played("demo", 115)
    market.assert_alive()
    assert min(market.rise(90, 115, asset=0)) > 1.5
    signals = [(line["symbol"], line["direction"]) for line in events(market.summary, "signal")]
    assert signals == [("BOLT", 1), ("ACME", -1)]
    assert any(90 < tick <= 100 for tick in market.flagged("volatile"))
    assert [line["tick"] for line in events(market.summary, "approval")] == [90]
    gate = json.loads(artifact(market.summary, "risk.json"))["gate"]
    assert "price_collar" in gate["rejected"]
    assert "leverage" in gate["resized"]
    assert [line["agent"] for line in events(market.summary, "override")] == ["desk"]
