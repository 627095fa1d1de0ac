"""Turns taken without the graph, and short runs of scripted traders. Amounts are in currency."""

import contextlib
import json
import sqlite3
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tickgraph
from tickgraph.agents import kinds as kinds
from tickgraph.agents.trader import Seat
from tickgraph.checkpoints.memory import Notebook
from tickgraph.market.exchange import Market
from tickgraph.market.orders import Orders, OrderType
from tickgraph.market.tape import Bars
from tickgraph.market.units import BUY, SCALE, to_units
from tickgraph.runtime.gateway import Gateway, Turn
from tickgraph.runtime.settings.loading import load_scenario
from tickgraph.scenarios.roster import cohorts_of, market_setup
from tickgraph.tools.bulletin import Bulletin, Regime, Signal, Story
from tickgraph.tools.catalogue import TOOLS, roles_of
from tickgraph.tools.desk import Desk


class Staged(NamedTuple):
    agent: int
    side: str
    quantity: int
    price: float
    type: str


class Unwritten:
    def write(self, turn):
        pass


class Floor:
    """A market whose past a test dictates, and the turn of its first group of traders."""

    def __init__(self, *traders, **settings):
        self.scenario = load_scenario(scenario(*traders, **settings))
        self.market = Market(market_setup(self.scenario))
        self.bulletin = Bulletin()

    def show(self, price, value=None, ticks=1):
        """Let ticks pass with every asset quoted five cents either side of `price`."""
        row = [to_units(price), to_units(price - 0.05), to_units(price + 0.05), 0, 0]
        assets = len(self.scenario.assets)
        for _ in range(ticks):
            self.market.tick += 1
            bars = Bars(*np.repeat(np.array(row)[:, None], assets, axis=1))
            self.market.tape.record(self.market.tick, bars, np.full(assets, to_units(value or price)))
        return self

    def announce(self, text=None, move=0.0, flags=()):
        """Publish a story about ACME, or a regime, at the start of the coming tick."""
        tick = self.market.tick + 1
        stories = [Story(tick, text, [Signal("ACME", int(np.sign(move)), abs(move), 1.0, text)])] if text else []
        self.bulletin = self.bulletin.updated(tick, stories, Regime(tick, list(flags)))
        return self

    def turn(self, group=0, seats=None):
        cohort = cohorts_of(self.scenario)[group]
        seats = np.arange(len(cohort.agents)) if seats is None else np.array(seats)
        self.desk = Desk(
            self.market, self.market.limits, self.bulletin, cohort, seats, Notebook({}, cohort.name), self.scenario
        )
        agents = [cohort.agents[seat] for seat in seats]
        return Turn(
            Gateway(TOOLS, Unwritten()), self.desk, roles_of([cohort], TOOLS)[0], self.desk.tick, cohort.name, agents
        )

    def staged(self):
        """The latest turn's orders, with agents counted from the first of their group."""
        orders = Orders.join(self.desk.staged)
        columns = (orders.agent - self.desk.cohort.first, orders.side, orders.quantity, orders.price, orders.type)
        return [
            Staged(agent, "buy" if side == BUY else "sell", quantity, price / SCALE, OrderType(kind).name.lower())
            for agent, side, quantity, price, kind in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def decide(self, group=0, seats=None, liquidity=1.0):
        """The orders that the group's own strategy places."""
        turn = self.turn(group, seats)
        self.desk.cohort.settings.take_turn(Seat(turn, self.desk, liquidity, models=None))
        return self.staged()


def scenario(*traders, **settings):
    """ACME at 100, with no market maker, no fees, and a value that only events move."""
    return {
        "assets": [{"symbol": "ACME", "price": 100, "volatility": 0}],
        "traders": list(traders) or [script("desk")],
        "market_makers": [],
        "market": {"taker_fee_bps": 0},
        **settings,
    }


def script(name, *orders, **settings):
    return {"kind": "script", "name": name, "orders": list(orders), **settings}


def order(tick, side, quantity, price=None, **more):
    priced = {"order_type": "market"} if price is None else {"price": price}
    return {"tick": tick, "symbol": "ACME", "side": side, "quantity": quantity, **priced, **more}


def cross(tick, price, quantity=1):
    """The two orders of one trade."""
    return order(tick, "buy", quantity, price), order(tick, "sell", quantity, price)


def printers(prices):
    """Two traders that set the last price, given for each tick in which it changes."""
    buys, sells = zip(*(cross(tick, price) for tick, price in prices.items()), strict=True)
    return script("bidder", *buys), script("offerer", *sells)


def run(*traders, ticks, approve="pause", out="run", **settings):
    return tickgraph.run(scenario(*traders, ticks=ticks, **settings), out=out, approve=approve)


def rows(summary, sql):
    with contextlib.closing(sqlite3.connect(Path(summary.run) / "run.db")) as db:
        return db.execute(sql).fetchall()


def artifact(summary, name):
    return (Path(summary.run) / name).read_text(encoding="utf-8")


def events(summary, kind):
    lines = map(json.loads, artifact(summary, "events.jsonl").splitlines())
    return [line for line in lines if line["kind"] == kind]
