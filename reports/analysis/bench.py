"""The market's bench: five families of golden cases, and drills for every kind of fault."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from yaml import safe_load

from ...agents.stand_in import stand_in
from ...checkpoints.runfile import RunFile
from ...evals.bench import stand_in_program
from ...evals.bench.suite import DROP_NODE, DROP_SEGMENT, BenchCase, BenchPlan, BenchSuite, golden_case, golden_seeds
from ...runtime.columns import read_row
from ...runtime.installed import bundled_text
from ...runtime.models.scripted import Body, Reply
from ...runtime.trace import Trace

FAMILIES = ("normal", "high-volatility", "liquidity-shock", "delayed-news", "adversarial-tool-failures")

_NODES = ("open_tick", "interpret_news", "detect_regime", "traders", "market_maker", "risk_gate", "exchange")
_KILL_POINTS = (
    *_NODES,
    *("approve_risk", "close_tick", "tool", "request", "reply", "question", "decision", "commit", "acknowledgement"),
)
_DRILLS: dict[str, tuple[int, list[dict[str, Any]]]] = {
    "kill": (24, [{"at": point} for point in _KILL_POINTS]),
    "delay": (6, [{"at": "read_market_state", "seconds": 0.2}]),
    "malformed_response": (28, [{}]),
    "crash": (28, [{"at": "exchange"}]),
    "overload": (4, [{"capacity": 3}]),
    "pause": (12, [{}]),
    "endpoint": (14, [{"error": error, "seconds": 0.1} for error in ("429", "500", "hang", "cut", "garbage")]),
    "lock": (4, [{"at": node, "seconds": 0.5} for node in _NODES]),
    "disk_full": (14, [{"at": node} for node in _NODES]),
}
"""For each kind of fault: its runs in a full bench, and the forms that it takes in turn."""
_SEATS: dict[str, tuple[int, dict[str, Any]]] = {
    "rules": (12, {"kind": "momentum"}),
    "decide": (4, {"kind": "model"}),
    "agent": (6, {"kind": "agent", "factory": "tickgraph.evals.bench.stand_in_agent:build"}),
    "program": (4, {"kind": "command", "run": [sys.executable, "-S", stand_in_program.__file__]}),
}
"""For each other kind of seat: its runs with kills in a full bench, and the seat."""


class MarketSuite(BenchSuite):
    """The market's cases, and its checks that no order is lost or let through a full queue."""

    # Backpressure rightly changes the market.
    other_checks = {"overload": "every order accepted or refused, within the queue's capacity"}

    def cases(self, plan: BenchPlan, base_url: str | None) -> Iterable[BenchCase]:
        for family in FAMILIES:
            for seed in golden_seeds(plan):
                yield golden_case(plan, family, seed, _golden_scenario(plan, family), base_url)
        for seed in range(1, 2 if plan.quick else 3):
            yield drop_drill(seed, ticks=6 if plan.quick else 24)
        for kind, (runs, _) in _DRILLS.items():
            for seed in range(1, 2 if plan.quick else runs + 1):
                yield drill(kind, seed, ticks=5 if plan.quick else 24)
        for seat, (runs, _) in () if plan.quick else _SEATS.items():
            yield from (seat_drill(seat, seed, ticks=24) for seed in range(1, runs + 1))

    def scripted_reply(self, request: Body) -> Reply:
        return stand_in(request)

    def problems(self, file: RunFile) -> Iterable[str]:
        return [*_unaccounted(file), *_overfull(file)]


def drill(kind: str, seed: int, ticks: int) -> BenchCase:
    """Return a drill with a fault of this kind in every tick."""
    forms = _DRILLS[kind][1]
    faults = [{"kind": kind, "tick": tick, **forms[(tick + seed * 7) % len(forms)]} for tick in range(1, ticks + 1)]
    faults += [{"kind": kind, "tick": ticks, "at": "artifacts"}] if kind == "kill" else []
    return _drill(kind, seed, ticks, faults)


def seat_drill(seat: str, seed: int, ticks: int) -> BenchCase:
    """Return a drill of kills with another kind of seat in place of the models."""
    scenario = drill("kill", seed, ticks).scenario
    scenario["traders"] = [_SEATS[seat][1] if each["kind"] == "model" else each for each in scenario["traders"]]
    scenario["model"] |= {"mode": "decide"} if seat == "decide" else {}
    if seat == "rules":  # with no model and no question, its ticks have no checkpoints
        points = [*_NODES, "close_tick", "tool", "commit", "acknowledgement"]
        scenario["faults"] = [
            {"kind": "kill", "tick": t, "at": points[(t + seed) % len(points)]} for t in range(1, ticks + 1)
        ]
        del scenario["model"], scenario["approvals"]
    return BenchCase(name=f"kill-{seat}-{seed}", group=f"kill, {seat}", drill=True, scenario=scenario)


def drop_drill(seed: int, ticks: int) -> BenchCase:
    """Return a drill that drops a node in every third segment, from the second on. The seed says how far into it."""
    drops = range(DROP_SEGMENT + 1 + seed % DROP_SEGMENT, ticks + 1, 3 * DROP_SEGMENT)
    return _drill(DROP_NODE, seed, ticks, []).model_copy(update={"drops": list(drops)})


def _drill(kind: str, seed: int, ticks: int, faults: list[dict[str, Any]]) -> BenchCase:
    """A small market with two seats on the scripted server, and in every tick a large order to approve."""
    bid = {"symbol": "ACME", "side": "buy", "quantity": 5_000, "price": 90, "expires_in": 1}
    orders = [{"tick": tick, **bid} for tick in range(1, ticks + 1)]
    traders = [
        {"kind": "fundamental", "count": 8},
        {"kind": "noise", "count": 16},
        {"kind": "model", "count": 2, "activity": 1.0 if kind in ("kill", "endpoint", DROP_NODE) else 0.2},
        {"kind": "script", "name": "desk", "cash": 10_000_000, "orders": orders},
    ]
    scenario = {
        "name": kind,
        "seed": seed,
        "ticks": ticks,
        "assets": [{"symbol": "ACME", "price": 100}, {"symbol": "BOLT", "price": 40}],
        "traders": traders,
        "approvals": {"large_order": 400_000},
        "events": [{"tick": ticks // 2, "symbol": "ACME", "news": "ACME recalls a product", "value_change": -0.03}],
        "model": {"name": "scripted", "api_key_env": "NO_KEY"},
        "faults": faults,
    }
    return BenchCase(name=f"{kind.replace('_', '-')}-{seed}", group=kind, drill=True, scenario=scenario)


def _golden_scenario(plan: BenchPlan, family: str) -> dict[str, Any]:
    """The bundled scenario, with any first event put to an approval. A quick bench plays it on a shorter clock."""
    scenario: dict[str, Any] = safe_load(bundled_text(family))
    events = scenario.setdefault("events", [])
    if plan.quick:
        for event in events:
            for key in event.keys() & {"tick", "duration", "news_delay"}:
                event[key] = max(event[key] * 15 // scenario["ticks"], 1)
        scenario["faults"] = [fault | {"count": 1} for fault in scenario.get("faults", [])]
        scenario["ticks"] = 15
    for event in events[:1]:
        event["approval"] = True
    if plan.model:
        scenario["traders"].append({"kind": "model", "name": "candidate", "activity": 0.15, "decoys": True})
        scenario["model"] = plan.settings
    return scenario


def _unaccounted(file: RunFile) -> Iterator[str]:
    """Each order for which a tool gave a receipt must be in the ledger once, accepted or refused."""
    receipts: Counter[tuple[object, ...]] = Counter()
    for turn in Trace(file).turns():
        for call in () if turn["forfeit"] else turn["calls"]:
            if call["result"] and "slot" in call["result"]:
                members = range(len(turn["agents"])) if call["members"] is None else call["members"]
                slots = (read_row({"slot": call["result"]["slot"]}, row)["slot"] for row in range(len(members)))
                receipts.update((turn["tick"], turn["agents"][m], s) for m, s in zip(members, slots, strict=True) if s)
    stored = Counter(file.rows("select tick, agent, slot from orders where type != 'forced'"))
    if receipts != stored:
        yield f"{(receipts - stored).total()} orders were lost, and {(stored - receipts).total()} are in excess"


def _overfull(file: RunFile) -> Iterator[str]:
    query = "select count(*) from orders where tick = ? and type != 'forced' and reason is not 'queue_full'"
    for fault in file.fact("scenario")["faults"]:
        if fault["kind"] == "overload" and file.rows(query, [fault["tick"]])[0][0] > fault["capacity"]:
            yield f"tick {fault['tick']}: the order queue took more than its capacity"
