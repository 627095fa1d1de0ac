from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from support.markets import LIMITS, buy, fills, open_market, orders_of, play, play_at_random, sell
from tickgraph.market.accounts import Fees
from tickgraph.market.exchange import Batch
from tickgraph.market.snapshot import Snapshot, restore, take_snapshot
from tickgraph.market.values import Shock

ANN, BOB, CAT = range(3)
JSON = TypeAdapter(Snapshot)


def through_json(market):
    return restore(market.setup, JSON.validate_json(JSON.dump_json(take_snapshot(market))))


def test_a_restored_level_fills_in_its_old_order():
    market = open_market()
    play(market, sell(BOB, 5, 100), sell(ANN, 5, 100), buy(CAT, 1))
    assert fills(play(through_json(market), buy(CAT, 20))) == [(CAT, BOB, 4, 100), (CAT, ANN, 5, 100)]


@pytest.mark.parametrize("ticks", [0, 20, 140])
def test_a_restored_market_goes_on_exactly_as_the_original(ticks):
    market = open_market([8_000] * 5, (100, 20), {ANN: (30, -40)}, fees=Fees(taker=100, maker=30))
    for _ in range(ticks):
        play_at_random(market)
    shock = Shock(asset=1, value_change=-0.05, volatility=3.0, correlation=0.9, until=ticks + 10)
    market.play(Batch(orders_of(), shocks=[shock], limits=replace(LIMITS, max_order_quantity=45)))

    copy, traded = through_json(market), 0
    for _ in range(25):
        traded += len(play_at_random(market).trades)
        play_at_random(copy)
        assert copy.digest == market.digest
    assert traded > 20
    assert take_snapshot(copy) == take_snapshot(market)


def test_neither_the_original_nor_a_restored_market_changes_the_snapshot():
    market = open_market()
    play_at_random(market, [Shock(volatility=2.0, until=3)])
    snapshot = take_snapshot(market)
    saved, copy = JSON.dump_json(snapshot), restore(market.setup, snapshot)
    for _ in range(5):
        play_at_random(market)
        play_at_random(copy)
    assert JSON.dump_json(snapshot) == saved


@pytest.mark.parametrize("agents", [3, 8])
def test_a_snapshot_of_another_population_is_refused(agents):
    snapshot = take_snapshot(open_market([1_000] * 4))
    with pytest.raises(ValueError, match="size 4"):
        restore(open_market([1_000] * agents).setup, snapshot)
