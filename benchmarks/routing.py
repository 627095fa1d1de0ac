"""What routing saves against asking the strong model at every turn, on the same scenarios and seeds.

The scripted server stands in for the model. Its token counts are the characters of the real requests and replies over
four, priced as gpt-4o by genai-prices. So this measures the router, and says nothing about any model's decisions.
"""

import contextlib
import json
import sqlite3
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import yaml

import tickgraph
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

SCENARIOS = ("demo", "high-volatility", "liquidity-shock")
SEEDS = (1, 2)
STRONG = "gpt-4o"
ARMS = {"always": None, "routed": {"routine": "rule"}}


def play(name: str, seed: int, arm: str, folder: Path) -> tuple[Counter[str], dict[int, set[tuple[str, str]]]]:
    """The run's totals, and the symbols and sides that the seat ordered in each tick."""
    scenario = yaml.safe_load(tickgraph.scenario_text(name))
    scenario["traders"].append({"kind": "model", "name": "seat", "routing": ARMS[arm]})
    with ScriptedServer(stand_in) as server:
        run = tickgraph.run(scenario, seed=seed, out=folder, approve="all", model=STRONG, base_url=server.url)

    with contextlib.closing(sqlite3.connect(folder / "run.db")) as db:
        asked = {tick for (tick,) in db.execute("select tick from model_calls where model = ?", [STRONG])}
        changes = [tick for (tick,) in db.execute("select tick from events where kind in ('news', 'regime')")]
        orders = defaultdict(set)
        for tick, symbol, side in db.execute("select tick, symbol, side from orders where agent = 'seat'"):
            orders[tick].add((symbol, side))
    totals = {
        "valid": run.status == "completed" and not run.model.failed_turns and tickgraph.verify(run).ok,
        "usd": json.loads((folder / "cost.json").read_bytes())["total_usd"],
        "tokens": run.model.input_tokens + run.model.output_tokens,
        "turns": run.ticks,
        "asked": len(asked),
        "changes": len(changes),
        "reached": sum(tick in asked for tick in changes),
    }
    return Counter(totals), orders


def compare(name: str, seed: int) -> dict[str, Counter[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        (always, theirs), (routed, ours) = (play(name, seed, arm, Path(scratch, arm)) for arm in ARMS)
    routed["different"] = sum(ours[tick] != theirs[tick] for tick in range(1, routed["turns"] + 1))
    return {"always": always, "routed": routed}


def report(label: str, always: Counter[str], routed: Counter[str]) -> None:
    before, after = (arm["usd"] / arm["valid"] for arm in (always, routed))
    print(
        f"{label:<16} ${before:.3f} -> ${after:.3f} per valid run ({1 - after / before:.1%} lower); "
        f"model asked in {routed['asked']} of {routed['turns']} turns; "
        f"{routed['reached']} of {routed['changes']} news and regime changes reached it; "
        f"{routed['different'] / routed['turns']:.1%} of decisions differ",
        flush=True,
    )


def main() -> None:
    overall: dict[str, Counter[str]] = {arm: Counter() for arm in ARMS}
    for name in SCENARIOS:
        pairs = [compare(name, seed) for seed in SEEDS]
        arms = {arm: sum((pair[arm] for pair in pairs), Counter()) for arm in ARMS}
        report(name, **arms)
        overall = {arm: overall[arm] + arms[arm] for arm in ARMS}
    report("all", **overall)
    for arm, totals in overall.items():
        print(f"{arm}: {totals['valid']} of {len(SCENARIOS) * len(SEEDS)} runs valid, {totals['tokens']:,} tokens")
    print("Scripted server, not a model; tokens are characters over 4.")


if __name__ == "__main__":
    main()
