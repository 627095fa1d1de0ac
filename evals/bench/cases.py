"""What a bench plays. Every case is fixed by the plan alone, so that anyone can play it again."""

from importlib.util import find_spec
from typing import Any, Literal

from pydantic import BaseModel
from yaml import safe_load

from ...runtime.installed import bundled_text
from ..batch.plan_folder import Policy

FAMILIES = ("normal", "high-volatility", "liquidity-shock", "delayed-news", "adversarial-tool-failures")
DROP_NODE = "drop_node"
DROP_SEGMENT = 3

_NODES = ("open_tick", "interpret_news", "detect_regime", "traders", "market_maker", "risk_gate", "exchange")
_KILL_POINTS = (
    *_NODES,
    *("approve_risk", "close_tick", "tool", "request", "reply", "question", "decision", "commit", "acknowledgement"),
)
_DRILLS: dict[str, tuple[int, list[dict[str, Any]]]] = {
    "kill": (12, [{"at": point} for point in _KILL_POINTS]),
    "delay": (4, [{"at": "read_market_state", "seconds": 0.2}]),
    "malformed_response": (5, [{}]),
    "crash": (5, [{"at": "exchange"}]),
    "overload": (4, [{"capacity": 3}]),
    "pause": (4, [{}]),
    "endpoint": (6, [{"error": error, "seconds": 0.1} for error in ("429", "500", "hang", "cut", "garbage")]),
    "lock": (3, [{"at": node, "seconds": 0.5} for node in _NODES]),
    "disk_full": (4, [{"at": node} for node in _NODES]),
}
"""For each kind of fault: its runs in a full bench, and the forms that it takes in turn."""


class BenchPlan(BaseModel):
    version: str
    quick: bool
    model: str | None
    approve: Policy
    settings: dict[str, Any] = {}
    """The model's, as under `model` in a scenario."""


class BenchCase(BaseModel):
    name: str
    group: str
    """A golden workflow's family, or a drill's kind of fault."""
    drill: bool
    scenario: dict[str, Any]
    approve: Literal["all", "none", "pause"] = "all"
    model: str | None = None
    base_url: str | None = None
    drops: list[int] = []
    """The ticks after which the node that plays it is killed."""

    @property
    def has_twin(self) -> bool:
        """Whether it must end as it would without its faults. Backpressure rightly changes the market."""
        return self.drill and self.group != "overload"


def cases_of(plan: BenchPlan, base_url: str | None = None) -> list[BenchCase]:
    seeds = range(1, 3 if plan.quick else 5)
    return [
        *(_golden(plan, family, seed, base_url) for family in FAMILIES for seed in seeds),
        *(drop_drill(seed, 6 if plan.quick else 24) for seed in range(1, 2 if plan.quick else 3) if can_drop_nodes()),
        *(
            drill(kind, seed, ticks=5 if plan.quick else 24)
            for kind, (runs, _) in _DRILLS.items()
            for seed in range(1, 2 if plan.quick else runs + 1)
        ),
    ]


def can_drop_nodes() -> bool:
    return find_spec("distributed") is not None


def drill(kind: str, seed: int, ticks: int) -> BenchCase:
    """It has a fault in every tick."""
    forms = _DRILLS[kind][1]
    faults = [{"kind": kind, "tick": tick, **forms[(tick + seed * 7) % len(forms)]} for tick in range(1, ticks + 1)]
    faults += [{"kind": kind, "tick": ticks, "at": "artifacts"}] if kind == "kill" else []
    return _drill(kind, seed, ticks, faults)


def drop_drill(seed: int, ticks: int) -> BenchCase:
    """A node is dropped in every third segment, from the second on. The seed says how far into it."""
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


def _golden(plan: BenchPlan, family: str, seed: int, base_url: str | None) -> BenchCase:
    """The bundled scenario, with any first event put to an approval. A quick bench plays it on a shorter clock."""
    scenario = safe_load(bundled_text(family)) | {"name": family, "seed": seed}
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
    return BenchCase(
        name=f"{family}-{seed}",
        group=family,
        drill=False,
        scenario=scenario,
        approve="pause" if plan.approve == "person" else plan.approve,
        model=plan.model,
        base_url=base_url if plan.model else None,
    )
