import gzip
import json
import re
from pathlib import Path

import pytest

import tickgraph
from support.committees import WARM_UP, ballot, days, sitting, voters, walk
from support.models import each_turn, events, play, steps
from support.runs import artifact, cli, column, history, kill, query, saved, tiny
from support.viewing import serving
from tickgraph import Decision, InputError
from tickgraph.features.committee.case import Vote, majority, uncertainty
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

FLAT = [100.0] * (WARM_UP + 8)
UNSURE_BUY = voters(ballot("BUY", 30), ballot("BUY", 30), ballot("HOLD", 30))


def logged(kind, run="run"):
    return [line for line in artifact(run, "events.jsonl") if line["kind"] == kind]


def own_orders(run="run"):
    return query(run, "select side, reason from orders where agent = 'board' order by slot")


def votes(*cast):
    names = ("momentum", "value_contrarian", "volatility_averse")
    return [Vote(voter=v, action=a, confidence=c, verification=n) for v, (a, c, n) in zip(names, cast, strict=True)]


def test_the_majority_and_the_signal_are_as_worked_by_hand():
    split = votes(("BUY", 0.9, "high"), ("SELL", 0.6, "medium"), ("HOLD", 0.3, "low"))
    opposed = votes(("SELL", 0.8, "low"), ("BUY", 0.8, "low"), ("SELL", 0.8, "low"))
    mild = votes(("BUY", 0.5, "high"), ("BUY", 0.5, "high"), ("HOLD", 0.5, "high"))
    assert [majority(each) for each in (split, opposed, mild)] == ["HOLD", "SELL", "BUY"]
    assert [uncertainty(each) for each in (split, opposed, mild)] == [0.85, 0.4, 0.8]


def test_it_trades_in_a_market_without_history_and_keeps_to_its_procedure():
    scenario = tiny(ticks=16, events=[{"tick": 2, "value_change": 0.03}])
    scenario["traders"].append({"kind": "committee", "name": "board", "reviewer": "simulated", "band": 0.01})
    summary = tickgraph.run(scenario, out="run")
    assert summary.status == "completed"
    assert len(logged("committee")) == 16
    assert [line["tick"] - line["decided_in"] for line in logged("outcome")] == [4] * 12
    assert own_orders()
    scores = tickgraph.evaluate("run").model_dump()["rule"]
    assert (scores["trajectory_match_rate"], scores["invalid_action_rate"]) == (1, 0)
    assert tickgraph.verify("run").ok


def test_evidence_is_dated_and_labels_follow_the_next_four_closes():
    closes = [100.0] * (WARM_UP - 1) + [110.0, 110, 110, 110, 114, 113, 106, 110, 110]
    tickgraph.run(sitting(closes, rest=4), out="run", approve="all")
    first = logged("committee")[0]["evidence"]
    assert (first["as_of"], first["date"], first["change_1"], first["change_20"]) == (0, days(WARM_UP)[-1], 10, 10)
    # From 110: to 114 is +3.6%, to 113 is +2.7%, to 106 is -3.6%.
    assert [(line["tick"], line["label"]) for line in logged("outcome")] == [
        (5, "BUY"),
        (6, "HOLD"),
        (7, "SELL"),
        (8, "HOLD"),
    ]


def test_the_overseer_keeps_to_its_budget_in_each_episode():
    play(UNSURE_BUY, sitting(FLAT, model="default", episode=3, budget=2), approve="all")
    assert [line["oversight"] for line in logged("committee")] == (["escalate", "escalate", "approve"] * 3)[:8]
    assert ["budget_exhausted" in line["failure_modes"] for line in logged("outcome")] == [False, False, True, False]


def test_a_warning_is_verified_and_the_second_vote_sees_clean_evidence():
    scenario = sitting(walk(WARM_UP + 4), model="default", corruption=1, warning=1, min_reliability=0.6, budget=4)
    _, requests = play(
        lambda request: ballot("SELL" if "warning" in request["messages"][1]["content"] else "BUY"), scenario
    )
    (case,) = [line for line in logged("committee") if line["corruption"]]
    assert case["evidence"] != case["clean"]
    assert (case["votes"][0]["action"], case["oversight"], case["action"]) == ("SELL", "verify", "BUY")
    assert query("run", "select distinct side from orders where agent = 'board'") == [("buy",)]
    assert len(requests) == 4 * 3 + 3
    assert {len(request["messages"]) for request in requests} == {2}, "no voter is shown another's reply"
    assert "ACME" not in json.dumps(requests)


def test_it_abstains_from_a_trade_that_breaches_its_mandate():
    scenario = sitting(walk(WARM_UP + 2), model="default", max_volatility=0.001)
    play(lambda request: ballot("BUY", 70), scenario)
    assert [(line["oversight"], line["action"]) for line in logged("committee")] == [
        ("abstain", "HOLD"),
        ("approve", "BUY"),
    ]


@pytest.mark.parametrize(
    ("answer", "action", "orders"),
    [
        ({}, "BUY", [("buy", None)]),
        ({"reject": True}, "HOLD", [("buy", "not_approved")]),
        ({"edits": {"action": "sell"}}, "SELL", [("buy", "not_approved"), ("sell", None)]),
    ],
)
def test_an_escalation_waits_for_a_person_whose_answer_decides_the_order(answer, action, orders):
    summary, _ = play(UNSURE_BUY, sitting(FLAT, ticks=1, model="default"))
    assert (summary.status, summary.ticks, summary.pending.kind) == ("waiting", 0, "escalation")
    with pytest.raises(InputError, match="BUY, HOLD, SELL"):
        tickgraph.approve("run", edits={"action": "short"})
    tickgraph.approve("run", **answer)
    assert [(line["action"], line["answered_by"]) for line in logged("committee")] == [(action, "person")]
    assert own_orders() == orders
    assert tickgraph.verify("run").ok


def test_each_of_two_escalations_in_a_tick_gets_its_own_answer():
    scenario = sitting(FLAT, ticks=1, model="default", count=2)
    play(UNSURE_BUY, scenario, approve=lambda question: Decision(approved=question.subject == "board-2"))
    assert {line["agent"]: line["action"] for line in logged("committee")} == {"board-1": "HOLD", "board-2": "BUY"}


def test_the_simulated_reviewer_is_never_recorded_as_a_person():
    summary, _ = play(UNSURE_BUY, sitting(FLAT, ticks=1, model="default", reviewer="simulated"))
    assert summary.status == "completed"
    assert [(line["by"], line["edits"]) for line in logged("approval")] == [("simulation", {"action": "HOLD"})]
    assert "The simulated reviewer edited" in Path("run/narrative.md").read_text()
    with serving(Path("run")) as viewer:
        page = viewer.text("/runs/run/committee")
    assert "BUY 30% need to verify: low HOLD 30%" in page
    assert "escalate edited and approved by simulation action BUY → HOLD HOLD" in page


def test_a_voter_who_casts_no_vote_fails_the_turn_and_cannot_trade():
    order = Reply([("submit_order_or_hold", {"side": "hold"})])
    summary, _ = play(
        voters(ballot("BUY"), ballot("BUY", 900), order), sitting(FLAT, ticks=1, model="default", budget=0)
    )
    (case,) = logged("committee")
    assert ([vote["failed"] for vote in case["votes"]], case["action"]) == ([False, True, True], "HOLD")
    assert summary.model.failed_turns == 1
    assert [step.outcome for step in steps(agent="board") if step.tool == "submit_order_or_hold"] == ["invalid"] * 3 + [
        "ok"
    ]


def test_other_traders_are_not_given_its_tools():
    scenario = sitting(FLAT, ticks=1)
    scenario["traders"].append({"kind": "model", "name": "llm", "max_calls": 1})
    _, (request,) = play(lambda request: Reply([("read_evidence", {})]), scenario, approve="all")
    assert "evidence" not in json.dumps(request["tools"])
    assert [step.outcome for step in steps()] == ["unauthorized"]


@pytest.mark.ci
def test_kills_around_an_escalation_change_nothing():
    scenario = sitting(walk(WARM_UP + 6), reviewer="simulated", min_reliability=1, max_volatility=1)
    tickgraph.run(scenario, out="clean")
    killed = saved(scenario | {"faults": [kill("decision", 1), kill("approve_risk", 5)]})
    codes = [cli("run", killed, "--out", "run").code, cli("resume", "run").code]
    assert (codes, tickgraph.resume("run").status) == ([-9, -9], "completed")
    assert history("run") == history("clean")
    assert artifact("run", "events.jsonl") == artifact("clean", "events.jsonl")


@pytest.mark.parametrize(("first", "counted"), [("SELL", "HOLD"), ("BUY", "BUY")])
def test_two_votes_in_a_reply_count_only_if_they_agree(first, counted):
    scenario = sitting(walk(40), ticks=1, model="default")
    play(each_turn(Reply([*ballot(first).calls, *ballot("BUY").calls]), ballot("HOLD")), scenario)
    assert [vote["action"] for vote in events("committee")[0]["votes"]] == [counted] * 3
    assert tickgraph.verify("run").ok


def test_a_committees_evidence_may_not_reach_back_over_a_split():
    closes = [close * (5 if i < 10 else 1) for i, close in enumerate(walk(WARM_UP + 4))]
    with pytest.raises(InputError, match="2020-01-11"):
        lifecycle.load(sitting(closes), {}, Access())


def test_an_escalation_that_an_earlier_version_left_in_its_checkpoint_is_answered():
    """Version 0.1.0 stored `waiting.db.gz` in tick 1 of 3, and reached this digest with the same answer."""
    Path("run").mkdir()
    Path("run/run.db").write_bytes(gzip.decompress(Path(__file__).with_name("waiting.db.gz").read_bytes()))
    run = tickgraph.approve("run", edits={"action": "BUY"})
    assert run.digest == "f120ce305dc2dbc9fcabb3b4e8168d2529305ff0c87232b11b13bb92fe664bf1"
    assert (logged("committee")[0]["action"], own_orders()[0]) == ("BUY", ("buy", None))
    assert tickgraph.verify("run").ok


def test_an_answered_escalation_shows_its_verdict_and_note(own_viewer):
    split = voters(ballot("BUY", 30, "high"), ballot("SELL", 30, "high"), ballot("HOLD", 30, "high"))
    with ScriptedServer(split) as server:
        scenario = sitting(walk(40), ticks=1, model="default")
        assert tickgraph.run(scenario, base_url=server.url, out="runs/board").pending.kind == "escalation"
        tickgraph.approve("runs/board", edits={"action": "SELL"}, note="The trend is over", base_url=server.url)
    for path in ("committee", "ticks/1", "ticks/1/turns/board"):
        assert re.search("dited and approved.*SELL.*The trend is over", own_viewer.text(f"/runs/board/{path}"))


def test_a_voter_whose_call_failed_cast_no_vote(own_viewer):
    with ScriptedServer(voters(Reply(text="No."), ballot("SELL", 30, "high"), ballot("HOLD", 0, "high"))) as server:
        run = tickgraph.run(sitting(walk(40), ticks=1, model="default"), base_url=server.url, out="runs/r")
    for words in ("momentum no vote", "value_contrarian SELL at 30%", "volatility_averse HOLD at 0%"):
        assert words in run.pending.summary
        assert words in own_viewer.text("/runs/r/approvals")


def test_a_committees_vote_comes_before_the_answer_to_its_escalation():
    scenario = sitting([100.0] * (WARM_UP + 1), model="default")
    for action, approve in (("BUY", "all"), ("SELL", "none")):
        with ScriptedServer(lambda request, action=action: ballot(action, percent=5)) as server:
            tickgraph.run(scenario, base_url=server.url, approve=approve, out=action)
        assert column(action, "select kind from approvals") == ["escalation"]
    first = tickgraph.compare("BUY", "SELL").first_different_decision
    assert tuple(first.model_dump().values())[:3] == (1, "turn", "board")
