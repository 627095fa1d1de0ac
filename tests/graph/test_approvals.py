import pytest

import tickgraph
from support.runs import ARTIFACTS, artifact, query, shock, tiny, with_large_orders
from tickgraph import Decision, InputError


def test_each_answer_in_a_tick_reaches_its_own_question_once():
    scenario = with_large_orders(3, 3, events=[shock(3, value_change=-0.01), shock(3, value_change=-0.02)])
    run = tickgraph.run(scenario, out="run")
    asked = []
    for answer in ({"reject": True}, {}, {"edits": {"quantity": 4_600}}, {"reject": True}):
        asked.append((run.ticks, run.pending.kind))
        assert tickgraph.resume(run).pending == run.pending
        run = tickgraph.approve(run, **answer)

    assert run.status == "completed"
    assert asked == [(2, "shock"), (2, "shock"), (2, "large_order"), (2, "large_order")]
    events = artifact("run", "events.jsonl")
    assert [event["approved"] for event in events if event["kind"] == "approval"] == [False, True, True, False]
    assert [event["value_change"] for event in events if event["kind"] == "shock"] == [-0.02]
    assert query("run", "select quantity, reason from orders where agent = 'desk'") == [
        (4_600, None),
        (5_000, "not_approved"),
    ]
    assert tickgraph.verify("run").ok


def test_a_rejected_runaway_stops_the_run_for_good(tmp_path):
    scenario = tiny(ticks=40, approvals={"runaway_move": 0.01}, events=[shock(2, approval=False)])
    waiting = tickgraph.run(scenario, out="run")
    stopped = tickgraph.approve("run", reject=True)

    assert (waiting.pending.kind, stopped.status, stopped.ticks) == ("runaway", "stopped", waiting.ticks)
    assert {path.name for path in (tmp_path / "run").iterdir()} >= ARTIFACTS
    assert tickgraph.resume("run", approve="all") == stopped


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [(True, "Return Decision"), (False, "Return Decision"), (Decision(approved=True, edits={"tick": 9}), "edited")],
)
def test_an_unusable_answer_is_refused_and_the_question_stays_open(answer, complaint):
    with pytest.raises(InputError, match=complaint):
        tickgraph.run(tiny(events=[shock(2)]), out="run", approve=lambda question: answer)

    assert tickgraph.status("run").status == "waiting"
    assert tickgraph.approve("run").status == "completed"
