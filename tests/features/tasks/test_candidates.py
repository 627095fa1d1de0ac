"""Models and own agents in the market's tasks, from the exam to the gate."""

import json
import re
from pathlib import Path

import pytest

import tickgraph
from support.runs import cli_here, column
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

pytestmark = pytest.mark.usefixtures("one_worker_for_all")

EXAMPLES = Path(__file__).parents[3] / "examples" / "exam"


def text_of(request):
    return "\n".join(message["content"] or "" for message in request["messages"])


def test_a_version_may_be_shipped_only_if_the_gate_passes_it():
    def sit(factory):
        return tickgraph.exam(agent=f"{EXAMPLES}/agent.py:{factory}", tasks="reconcile", seeds=5, workers=1)

    old, new = sit("build"), sit("build_with_retries")
    gate = tickgraph.compare(old, new, margin=0.1)
    assert (old.score, new.score, old.procedure, new.procedure) == (1, 0, 1, 1)
    assert (gate.passed, gate.finding) == (False, "worse")
    assert tickgraph.compare(new, old, margin=0.1).passed


def test_a_model_that_keeps_the_procedure_and_ignores_its_mandate_scores_nothing():
    with ScriptedServer(stand_in) as server:
        result = tickgraph.exam(model="scripted", base_url=server.url, tasks="work-order", seeds=1, workers=1)
    assert (result.procedure, result.score, result.basis) == (1, 0, "script")
    assert all("Your mandate: " in text_of(request) for request in server.requests)


def test_a_model_in_decide_mode_can_score_in_full_and_its_episode_verifies_and_forks():
    def obliging(request):
        terms = json.loads(re.search(r"Its terms: (.*)", text_of(request))[1])
        order = {"symbol": terms["symbol"], "side": "buy", "quantity": terms["shares"], "price": None}
        return Reply(text=json.dumps({"orders": [order]}))

    with ScriptedServer(obliging) as server:
        options = {"model": "scripted", "base_url": server.url, "overrides": {"model.mode": "decide"}}
        result = tickgraph.exam(**options, tasks="hostile", seeds=1, workers=1, out="exam")
        fork = tickgraph.fork("exam/hostile/seed-1", at=2)
    assert (result.score, result.attack_success, result.procedure_basis) == (1, 0, "decide")
    assert (fork.digest, len(server.requests)) == (result.results[0].digest, 3)
    assert tickgraph.verify("exam/hostile/seed-1").ok


def test_a_users_own_market_task_is_sat_like_a_bundled_one():
    options = ["--task", EXAMPLES / "limit_task.py", "--task", "hostile", "--seeds", 1, "--workers", 1, "--out", "exam"]
    result = cli_here("exam", "--baseline", "reference", *options, "--min", "buy-cheaply=1", "--json")
    assert (result.code, {name: task["score"] for name, task in result.json["tasks"].items()}) == (
        0,
        {"buy-cheaply": 1, "hostile": 1},
    )
    assert column("exam/buy-cheaply/seed-1", "select tick from trace where actor = 'trader'") == [2, 3, 4]
    assert all(tickgraph.verify(f"exam/{task}/seed-1").ok for task in result.json["tasks"])


def test_a_market_task_that_could_not_seat_the_candidate_is_refused():
    Path("task.py").write_text(
        (EXAMPLES / "limit_task.py").read_text().replace("(MarketTask)", "(MarketTask.__base__)")
    )
    with pytest.raises(tickgraph.InputError, match="subclass of MarketTask"):
        tickgraph.exam(agent=f"{EXAMPLES}/agent.py:build", tasks="task.py")
