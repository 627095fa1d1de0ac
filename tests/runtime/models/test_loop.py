"""What a turn makes of a model's replies, good and bad."""

import json
import os
from pathlib import Path

import pytest

import tickgraph
from support.models import (
    BUY,
    DONE,
    LOOK,
    PROCEDURE,
    WHOLE_TURN,
    at_first,
    completion,
    desk,
    each_turn,
    events,
    orders_of,
    outcomes,
    play,
    steps,
    turn,
)
from support.runs import artifact, history
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply

MODES = ["tools", "json"]


def test_both_modes_give_the_same_market():
    _, native = play(stand_in, desk(ticks=4), out="tools")
    _, schema = play(stand_in, desk(model={"mode": "json"}, ticks=4), out="json")

    assert orders_of(run="tools")
    assert history("tools") == history("json")
    assert all("tools" in request and "response_format" not in request for request in native)
    assert all("tools" not in request and request["response_format"]["type"] == "json_schema" for request in schema)
    assert [message["role"] for message in schema[1]["messages"]] == ["system", "user", "assistant", "user"]


def test_the_calls_of_a_reply_apply_in_order_and_those_after_the_end_are_late():
    play(each_turn(Reply([*WHOLE_TURN.calls, ("calculate_risk", BUY)])))
    assert outcomes() == [*((tool, "ok") for tool in PROCEDURE), ("calculate_risk", "late")]
    assert orders_of() == [(1, "buy", 10, 102.0)]


def test_nothing_forces_the_expected_order():
    _, requests = play(each_turn(Reply([("submit_order_or_hold", BUY)]), LOOK, Reply(text="That is all.")))
    assert outcomes() == [("submit_order_or_hold", "refused"), ("read_market_state", "ok")]
    assert (orders_of(), turn()["failure"]) == ([], None)
    assert not any("tool_choice" in request for request in requests)


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        (("mutate_price_directly", {"price": 1}), "forbidden"),
        (("submit_order_or_hold", BUY), "refused"),
        (("calculate_risk", BUY | {"quantity": -5}), "invalid"),
    ],
)
def test_a_model_that_gives_up_after_a_refusal_has_ended_its_turn(call, outcome):
    run, requests = play(each_turn(Reply([call]), Reply(text="Then I shall do nothing.")))
    assert outcomes() == [(call[0], outcome)]
    assert (len(requests), run.model.failed_turns) == (2, 0)


def test_prose_after_a_call_that_could_not_be_read_does_not_end_the_turn():
    run, _ = play(each_turn(Reply([("calculate_risk", '{"side": buy}')]), Reply(text="Done.")))
    assert (run.model.calls, run.model.failed_turns) == (3, 1)


BAD_REPLIES = {
    "not valid JSON": Reply([("calculate_risk", '{"side": buy}')]),
    "prose": Reply(text="I think that I shall buy."),
    "empty": Reply(text="<think>Buy? Sell?</think>"),
    "cut at the token limit": Reply([("calculate_risk", '{"side": "bu')], finish_reason="length"),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cause", BAD_REPLIES)
def test_an_unreadable_reply_gets_two_repairs_and_then_fails_the_turn(cause, mode):
    run, requests = play(each_turn(BAD_REPLIES[cause]), desk(model={"mode": mode}))

    assert [(step.outcome.value, cause in step.error) for step in steps()] == [("invalid", True)] * 3
    assert cause in requests[1]["messages"][-1]["content"]
    assert cause in events("turn_failed")[0]["cause"]
    assert (run.status, run.model.calls, run.model.failed_turns) == ("completed", 3, 1)


def test_a_repaired_turn_keeps_its_invalid_step_and_both_replies_are_billed():
    run, _ = play(each_turn(BAD_REPLIES["prose"], WHOLE_TURN))

    assert outcomes() == [("(no call)", "invalid"), *((tool, "ok") for tool in PROCEDURE)]
    wasted = artifact("run", "cost.json")["waste"]["invalid"]
    assert (run.model.calls, wasted["calls"], run.model.failed_turns) == (2, 1, 0)
    assert 0 < wasted["cost_usd"] < run.model.cost_usd


def test_the_same_order_three_times_in_one_reply_is_one_order():
    play(each_turn(Reply([("calculate_risk", BUY)] * 3 + [("submit_order_or_hold", BUY)] * 3), DONE))
    assert [outcome for tool, outcome in outcomes() if tool == "submit_order_or_hold"] == ["ok", "invalid", "invalid"]
    assert len(orders_of()) == 1


def test_a_model_that_never_stops_calling_tools_meets_the_limit():
    run, requests = play(lambda request: Reply([("calculate_risk", BUY | {"quantity": len(request["messages"])})]))
    assert (len(requests), run.model.failed_turns) == (12, 1)
    assert "limit of 12 model calls" in turn()["failure"]


def test_a_loop_that_adds_nothing_is_stopped_early():
    _, requests = play(each_turn(LOOK))
    assert len(requests) == artifact("run", "cost.json")["waste"]["repeated"]["calls"] + 1 == 3
    assert "only repeat earlier calls" in turn()["failure"]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"call": {"tool": "write_event", "arguments": {"text": "hi"}}}\n```',
        '<think>{"tool": "read_news"}</think>Here: {"tool": "write_event", "arguments": {"text": "hi"}} Done.',
        '{"name": "write_event", "parameters": {"text": "hi"}}',
    ],
)
def test_json_mode_finds_the_call_in_what_surrounds_it(text):
    play(each_turn(Reply(text=text)), desk(model={"mode": "json"}))
    assert [(step.tool, step.arguments) for step in steps()] == [("write_event", {"text": "hi"})]


def test_absurd_arguments_are_invalid_and_the_run_still_verifies():
    absurd = ["[1]", "[" * 5_000, '{"side": "buy", "symbol": "ACME", "quantity": 1e999, "price": NaN}']
    absurd += ['{"side": "\\ud83d"}', json.dumps(BUY | {"quantity": 10**30}), json.dumps(BUY | {"quantity": [1, 2]})]
    run, _ = play(each_turn(Reply([("calculate_risk", arguments) for arguments in absurd]), DONE))

    assert outcomes() == [("calculate_risk", "invalid")] * 6 + [("write_event", "ok")]
    assert (run.status, tickgraph.verify("run").problems) == ("completed", [])


def recorded_replies():
    folder = os.environ.get("TICKGRAPH_REFERENCE_DATA")
    if not folder:
        pytest.skip("TICKGRAPH_REFERENCE_DATA is not set")
    records = json.loads(Path(folder, "model-replies", "smollm2.json").read_text(encoding="utf-8"))
    return [record for record in records if "error" not in record]


@pytest.mark.parametrize("renamed", [False, True])
def test_a_real_small_models_mistakes_are_each_recorded_and_place_no_order(renamed):
    """They were made on other tools. With `renamed`, its orders go to ours."""
    records, replies, expected = recorded_replies(), [], []
    for record in records:
        calls = [(call["name"], call["args"]) for call in record["tool_calls"] + record["invalid"]]
        calls = [(f"{name}_or_hold" if renamed and name == "submit_order" else name, args) for name, args in calls]
        replies += [Reply(calls, record["content"], record["finish"]), DONE]
        expected.append([name for name, _ in calls] or ["(no call)"])

    run, _ = play(at_first(*replies), desk(ticks=len(records)))

    for tick, names in enumerate(expected, 1):
        made = steps(tick)[:-1]
        assert [step.tool for step in made] == names
        assert all(step.error for step in made if step.tool not in ("read_market_state", "query_position"))
    assert (run.status, orders_of(), tickgraph.verify("run").problems) == ("completed", [], [])


def test_content_in_parts_is_read_as_text():
    play(at_first(completion({"content": [{"type": "text", "text": "Hello"}]}), DONE))
    assert "prose" in steps()[0].error


def test_a_json_schema_admits_a_whole_order_or_a_hold_and_nothing_between():
    _, (request,) = play(each_turn(DONE), desk(model={"mode": "json"}))
    calls = request["response_format"]["json_schema"]["schema"]["properties"]["call"]["anyOf"]
    forms = [c["properties"]["arguments"] for c in calls if c["properties"]["tool"]["enum"] == ["submit_order_or_hold"]]
    assert [(form["properties"]["side"]["enum"], form["required"]) for form in forms] == [
        (["buy", "sell"], ["symbol", "side", "quantity"]),
        (["hold"], ["side"]),
    ]
    _, (native,) = play(each_turn(DONE), out="native")
    assert {tuple(tool) for tool in native["tools"]} == {("type", "function")}


def test_json_mode_shows_no_far_bound_or_repeated_description_and_still_enforces_the_bound():
    _, (request,) = play(each_turn(DONE), desk(model={"mode": "json"}))
    shown = request["messages"][0]["content"]
    assert shown.count("tick_size") == 1
    assert "10000000" not in shown
    assert '"maximum": 10000000' in json.dumps(request["response_format"])
