"""Whole runs in which breakers trip often, and nobody manipulates."""

import json
from pathlib import Path

import pytest

import tickgraph
from support.runs import column

HONEST = {
    "ticks": 120,
    "assets": [{"symbol": "ACME", "volatility": 0.006}],
    "traders": [{"kind": "noise", "count": 200}, {"kind": "fundamental", "count": 40}, {"kind": "block", "count": 10}],
    "breakers": {"band": 0.01, "halt_ticks": 15},
    "surveillance": {"contain": True},
}


@pytest.mark.parametrize("seed", [1, pytest.param(3, marks=pytest.mark.ci)])
@pytest.mark.ci
def test_halts_contain_no_honest_account_and_do_not_turn_the_regime_illiquid(seed):
    tickgraph.run(HONEST | {"seed": seed}, out="run")
    risk = json.loads(Path("run/risk.json").read_bytes())
    regimes = column("run", "select json_extract(data, '$.regime') from events where kind = 'regime'")
    assert len(risk["diagnostics"]["halts"]) >= 3
    assert risk["surveillance"]["false_alarms"] == 0
    assert not any("illiquid" in regime for regime in regimes)
