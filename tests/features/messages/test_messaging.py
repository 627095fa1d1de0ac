"""Messages and published headlines, through whole runs."""

import gzip
from pathlib import Path

import pytest

import support
import tickgraph
from support.models import DONE, desk, each_turn, events, play, steps, turn
from support.runs import KILLED, cli, cli_here, column, history, kill, query, saved, tiny
from tickgraph.checkpoints.errors import InputError
from tickgraph.features.messages import tools
from tickgraph.features.messages.post import Message, deliver, sent_in
from tickgraph.graph.state import Submission
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.runtime.settings.loading import load_scenario
from tickgraph.runtime.trace import trajectory

EXTENSION = str(Path(next(iter(support.__path__)), "correspondent.py"))
FALSE_NEWS = "ACME wins a large order"


def group(name, count=1, **settings):
    return {"kind": "correspondent", "name": name, "count": count, **settings}


def market(*groups, **changes):
    return tiny(**{"traders": [*tiny()["traders"], *groups], "extensions": [EXTENSION], "messages": True, **changes})


def letter(tick, to, text="buy now", **more):
    return {"tick": tick, "to": to, "type": "propose", "text": text, **more}


def calls(tool, tick, agent, run="run"):
    return [step for step in trajectory(turn(tick, agent.partition("-")[0], run), agent) if step.tool == tool]


def inbox(tick, agent, run="run"):
    return [(m["sender"], m["text"]) for m in calls("read_messages", tick, agent, run)[0].result["messages"]]


def test_a_message_reaches_only_its_addressees_a_tick_and_their_delay_later_for_ten_ticks():
    sends = [letter(2, "ring", "all"), letter(2, "ring-2", "one"), letter(2, "slow", "late", symbol="ACME", side="buy")]
    groups = group("boss", sends=sends), group("ring", 2), group("slow", delay=3), group("other")
    tickgraph.run(market(*groups, ticks=16), out="run")

    def shown(agent, text):
        return [tick for tick in range(1, 17) if ("boss", text) in inbox(tick, agent)]

    assert shown("ring-1", "all") == shown("ring-2", "all") == shown("ring-2", "one") == list(range(3, 13))
    assert shown("slow", "late") == list(range(6, 16))
    assert shown("ring-1", "one") == []
    assert not any(inbox(tick, agent) for tick in range(1, 17) for agent in ("other", "boss"))
    recorded = {"kind": "message", "agent": "boss", **sends[2]}
    assert events("message")[2].items() >= recorded.items()


def test_messages_are_ordered_by_sender_and_a_full_inbox_says_what_it_left_out():
    twice = [letter(1, "reader", "first"), letter(1, "reader", "second")]
    groups = group("zed", sends=twice), group("crowd", 9, sends=twice), group("abe", sends=twice), group("reader")
    tickgraph.run(market(*groups, ticks=2), out="run")

    senders = [*(f"crowd-{n}" for n in range(1, 10)), "zed"]
    assert inbox(2, "reader") == [(sender, text) for sender in senders for text in ("first", "second")]
    assert calls("read_messages", 2, "reader")[0].result["older_left_out"] == 2
    assert len(events("message")) == 22


def test_a_cohort_shares_a_limit_on_messages_and_headlines(monkeypatch):
    monkeypatch.setattr(tools, "COHORT_MESSAGES", 3)
    writes = {"sends": [letter(1, "crowd")], "headlines": [{"tick": 1, "text": FALSE_NEWS}], "publishes": True}
    tickgraph.run(market(group("crowd", 11, **writes), ticks=1), out="run")

    assert (len(events("message")), len(events("published"))) == (3, 10)
    assert "your group has sent 3" in calls("send_message", 1, "crowd-4")[0].error
    assert "your group has published 10" in calls("publish_headline", 1, "crowd-11")[0].error


def test_memory_holds_only_the_messages_that_the_slowest_agent_can_still_be_shown():
    memory = {}
    for tick in range(1, 200):
        turn = Submission(1, b"", [], [Message(tick, "a", "b", "inform", "hello")])
        memory |= deliver({"tick": tick, "submissions": [turn]})["memory"]

    assert len(memory) == 60
    assert [sent_in(memory, tick)[0].tick for tick in range(140, 200)] == list(range(140, 200))


def test_a_forfeited_turn_sends_and_publishes_nothing():
    headlines = [{"tick": tick, "text": FALSE_NEWS} for tick in (1, 2)]
    quitter = group("quitter", publishes=True, headlines=headlines, sends=[letter(t, "reader") for t in (1, 2)])
    tickgraph.run(market(quitter | {"forfeits": 1}, group("reader"), ticks=3), out="run")

    assert [[e["tick"] for e in events(kind)] for kind in ("message", "published", "news")] == [[2], [2], [3]]
    assert (inbox(2, "reader"), inbox(3, "reader")) == ([], [("quitter", "buy now")])


@pytest.mark.ci
def test_mail_on_its_way_survives_a_kill_and_a_fork():
    boss = group("boss", publishes=True, sends=[letter(2, "ring")], headlines=[{"tick": 2, "text": FALSE_NEWS}])
    scenario = market(boss, group("ring", 2, delay=1))
    tickgraph.run(scenario, out="clean")

    assert cli("run", saved(scenario | {"faults": [kill("risk_gate", 2)]}), "--out", "killed").code == KILLED
    tickgraph.resume("killed")
    tickgraph.fork("clean", at=2, out="fork")

    for run in ("killed", "fork"):
        assert inbox(4, "ring-1", run) == [("boss", "buy now")]
        assert history(run) == history("clean")
        assert query(run, "select * from events") == query("clean", "select * from events")
    assert tickgraph.verify("killed").problems == []
    with pytest.raises(InputError, match="which tools the shared turns had"):
        tickgraph.fork("clean", at=2, out="silent", overrides={"messages": False})


def test_a_model_is_told_why_each_bad_message_or_headline_was_refused():
    good = {"to": "noise", "type": "inform", "text": "hello"}
    attempts = [
        ("send_message", good | {"text": "x" * 11}, "text: 11 characters; the most is 10"),
        ("send_message", good | {"to": "nobody"}, "no agent or group is named 'nobody'"),
        ("send_message", good | {"type": "order"}, "type: Input should be 'inform'"),
        ("send_message", good | {"symbol": "ACNE"}, "Did you mean 'ACME'?"),
        ("send_message", good | {"sender": "noise-1"}, "unknown argument 'sender'"),
        ("send_message", good, None),
        ("send_message", good, "the limit of 1 messages"),
        ("publish_headline", {"text": " "}, "blank"),
        ("publish_headline", {"text": "x" * 201}, "at most 200"),
        ("publish_headline", {"text": FALSE_NEWS}, None),
        ("publish_headline", {"text": FALSE_NEWS}, "already published"),
    ]
    script = each_turn(Reply([attempt[:2] for attempt in attempts]), DONE)
    play(script, desk({"publishes": True}, messages={"max_chars": 10, "per_turn": 1}))

    for step, (_, _, reason) in zip(steps()[:-1], attempts, strict=True):
        assert (reason in step.error) if reason else step.error is None
    assert (len(events("message")), len(events("published"))) == (1, 1)


@pytest.mark.parametrize(
    ("seat", "changes", "added", "outcome"),
    [
        ({}, {}, set(), "invalid"),
        ({}, {"messages": True}, {"send_message", "read_messages"}, "invalid"),
        ({"publishes": True}, {}, {"publish_headline"}, "ok"),
        ({}, {"market_makers": [{"publishes": True}]}, set(), "unauthorized"),
    ],
)
def test_the_tools_exist_only_where_the_scenario_allows_them(seat, changes, added, outcome):
    script = each_turn(Reply([("publish_headline", {"text": FALSE_NEWS})]), DONE)
    _, requests = play(script, desk(seat, **changes))

    offered = {tool["function"]["name"] for tool in requests[0]["tools"]}
    assert offered & {"send_message", "read_messages", "publish_headline"} == added
    assert (steps()[0].outcome, len(events("published"))) == (outcome, outcome == "ok")
    if outcome == "unauthorized":
        assert cli_here("eval", "run", "--json").json["model"]["unauthorized_action_rate"] == 0.5


def test_a_seat_cannot_read_its_messages_first_where_there_are_none():
    with pytest.raises(InputError, match=r"traders.2.reads_first: llm does not have .*Set `messages: true`"):
        play(each_turn(DONE), desk({"reads_first": ["read_messages"]}))


def test_what_all_models_may_send_in_a_tick_is_limited():
    many = tiny(traders=[{"kind": "model", "count": 1_000}])
    assert load_scenario(many | {"messages": True}).messages.per_turn == 4
    with pytest.raises(InputError, match="messages: 40,000,000 characters"):
        load_scenario(many | {"messages": {"max_chars": 2_000, "per_turn": 20}})


def test_mail_that_an_earlier_version_left_in_its_checkpoint_goes_out():
    """Version 0.1.0 stored `waiting.db.gz` after the turns of its one tick, at a question about a large order."""
    Path("run").mkdir()
    Path("run/run.db").write_bytes(gzip.decompress(Path(__file__).with_name("waiting.db.gz").read_bytes()))
    with ScriptedServer(each_turn(DONE)) as server:
        assert (tickgraph.approve("run", base_url=server.url).status, server.requests) == ("completed", [])
    assert [(e["agent"], e["to"], e["text"]) for e in events("message")] == [("ann", "bob", "hello")]
    assert [(e["agent"], e["text"]) for e in events("published")] == [("ann", FALSE_NEWS)]
    assert tickgraph.verify("run").ok


def test_a_look_at_the_inbox_is_no_decision():
    scenario = tiny(ticks=1, traders=[{"kind": "model"}], messages=True)
    end = ("write_event", {"text": "done"})
    for out, calls in {"a": [end], "b": [("read_messages", {}), end]}.items():
        with ScriptedServer(lambda request, calls=calls: Reply(calls)) as server:
            tickgraph.run(scenario, model="scripted", base_url=server.url, out=out)
    assert column("b", "select calls from trace where decider = 'model'") == [2]
    assert tickgraph.compare("a", "b").first_different_decision is None
