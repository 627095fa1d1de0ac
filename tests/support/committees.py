"""Prices, committees and scripted voters for tests."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from tickgraph.runtime.models.scripted import Reply

WARM_UP = 31


def days(count):
    return [(date(2020, 1, 1) + timedelta(day)).isoformat() for day in range(count)]


def walk(count, seed=1):
    return (100 * np.exp(np.random.default_rng(seed).normal(0, 0.02, count).cumsum())).round(2).tolist()


def price_file(closes, name="ACME.csv"):
    lines = [f"{day},{close}" for day, close in zip(days(len(closes)), closes, strict=True)]
    Path(name).write_text("\n".join(["Date,Close", *lines]))
    return name


def sitting(closes, ticks=None, **settings):
    """A committee named `board`, on `closes` of which the first 31 come before tick 1."""
    dates = days(len(closes))
    return {
        "ticks": ticks or len(closes) - WARM_UP,
        "assets": [{"symbol": "ACME", "history": {"dates": dates, "closes": closes, "start": dates[WARM_UP]}}],
        "traders": [{"kind": "committee", "name": "board", **settings}],
        "model": {"name": "scripted"},
    }


def ballot(action, percent=90, need="low"):
    return Reply([("cast_vote", {"action": action, "confidence_percent": percent, "verification": need})])


def voters(momentum, contrarian, averse):
    """A script that gives each strategy its own reply."""

    def script(request):
        strategy = request["messages"][0]["content"].partition("Your strategy: ")[2]
        return momentum if strategy.startswith("momentum") else contrarian if strategy.startswith("value") else averse

    return script


def follower(request):
    """A script whose vote and confidence depend on the evidence."""
    change = json.loads(request["messages"][1]["content"])["change_1"]
    return ballot("BUY" if change > 0 else "SELL", min(round(30 * abs(change)), 100))
