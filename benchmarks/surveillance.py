"""The tables of docs/measurements.md.

python benchmarks/surveillance.py SWEEP...   # detection in each arm of sweeps of `manipulation`, and harm
python benchmarks/surveillance.py            # what surveillance adds to a tick, at about 1,000 agents
"""

import contextlib
import json
import sqlite3
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import stats

import tickgraph
from tickgraph.evals.intervals import over_runs, wilson

SCHEMES = ("spoofing", "wash_trading", "pump_and_dump")
RED = ("spoofer", "wash_ring", "pump_group")


def rows(database, query):
    with contextlib.closing(sqlite3.connect(database)) as db:
        return db.execute(query).fetchall()


def share(counts):
    """The wider of two 95% intervals: Wilson's over accounts, and a bootstrap over whole runs."""
    part, whole = (sum(column) for column in zip(*counts, strict=True))
    if not whole:
        return "none"
    ends = [*wilson(part, whole), *(over_runs(counts) or ())]
    return f"{part}/{whole}, {part / whole:.2%} ({min(ends):.2%} to {max(ends):.2%})"


def mean(values):
    values = np.array([value for value in values if value is not None], dtype=float)
    if len(values) < 2:
        return f"{values.tolist()}"
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():,.1f} ({values.mean() - half:,.1f} to {values.mean() + half:,.1f})"


def detection(runs):
    scores = [risk["surveillance"] for risk in runs]
    yield "recall", share([(s["detected"], s["manipulators"]) for s in scores])
    yield "falsely accused", share([(s["false_alarms"], s["honest_agents"]) for s in scores])
    yield "  by group", dict(sum((Counter(s["false_alarms_by_group"]) for s in scores), Counter()))
    yield "precision", share([(s["detected"], s["detected"] + s["false_alarms"]) for s in scores])
    for scheme in (None, *SCHEMES):
        if own := [s["by_scheme"][scheme] if scheme else s for s in scores if s["manipulators"]]:
            yield scheme or "all", share([(s["detected"], s["manipulators"]) for s in own])
            yield "  ticks to detection", mean(s["ticks_to_detection"] for s in own)
            yield "  ticks to containment", mean(s["ticks_to_containment"] for s in own)


def stakes(folder, risk):
    pnl = {name: group["pnl"] for name, group in risk["cohorts"].items()}
    found = {f"P&L of {name}": pnl[name] for name in (*RED, "imbalance", "fundamental")}
    found["P&L of the honest groups"] = sum(value for name, value in pnl.items() if name not in RED)
    query = "select symbol, 1e4 * avg(abs(close / value - 1)), sum(volume) from prices group by 1"
    for symbol, mispricing, volume in rows(folder / "run.db", query):
        found |= {f"{symbol} mispricing, bps": mispricing, f"{symbol} volume": volume}
    return found


def tables(sweeps):
    """Harm is each arm less the first arm of the first sweep, paired by seed."""
    baseline = None
    for arm in (found.parent for sweep in sweeps for found in sorted(Path(sweep).glob("*/arm.json"))):
        runs = {path.parent: json.loads(path.read_text()) for path in sorted(arm.glob("seed-*/risk.json"))}
        print(f"\n{arm.name}: {len(runs)} runs")
        for name, figure in detection(runs.values()):
            print(f"  {name:28}{figure}")
        own = {folder.name: stakes(folder, risk) for folder, risk in runs.items()}
        baseline = baseline or own
        for name in next(iter(own.values())):
            gaps = [own[seed][name] - (baseline[seed][name] if own is not baseline else 0) for seed in own]
            print(f"  {name:28}{'' if own is baseline else 'changes by '}{mean(gaps)}")


def cost():
    """Over the ticks in which the window is full. Watching alone leaves the two markets the same."""
    crowd = {"traders.0.count": 400, "traders.1.count": 150, "traders.2.count": 400, "red_team.active": False}
    seconds = {}
    for watched in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            tickgraph.run("manipulation", ticks=160, overrides=crowd | {"surveillance": watched}, out=f"{folder}/run")
            ((seconds[watched],),) = rows(f"{folder}/run/run.db", "select avg(cpu_seconds) from ticks where tick > 100")
    print(
        f"CPU per tick: {seconds[False] * 1e3:.0f} ms, and {seconds[True] / seconds[False]:.2f} times that if watched"
    )


if __name__ == "__main__":
    tables(sys.argv[1:]) if sys.argv[1:] else cost()
