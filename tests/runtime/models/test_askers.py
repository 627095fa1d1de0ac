"""Every role that asks a model meets reasoning, written calls and failed replies alike."""

import json
import re
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

import tickgraph
from support.committees import ballot, sitting, walk
from support.features import needs
from support.models import BUY, DONE, LOOK, at_first, desk, each_turn, events, orders_of, outcomes, play, steps, turn
from support.providers import Canned, choice, native, response, stored_replies
from support.runs import query, tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

SEVEN, DUMP = BUY | {"quantity": 7}, BUY | {"side": "sell", "quantity": 500}
FAILED = {
    "refused": choice({"refusal": "Not this."}),
    "content_filter": choice({"content": "Not this."}, "content_filter"),
    "(error)": choice({"content": ""}, "error", error={"code": 502, "message": "Not this."}),
    "MALFORMED_FUNCTION_CALL": choice({"content": "Not this."}, native_finish_reason="MALFORMED_FUNCTION_CALL"),
    "sent none": choice({"content": "Not this."}, "tool_calls"),
}


def written(name, arguments):
    return json.dumps({"name": name, "arguments": arguments})


def own_agent():
    source = "from langchain.agents import create_agent\n\ndef build(tools, model):\n"
    Path("agent.py").write_text(f"{source}    return create_agent(model, tools)\n")
    return desk({"kind": "agent", "factory": "agent.py:build"})


@pytest.mark.parametrize("mode", ["tools", "json"])
def test_the_order_is_the_one_after_the_reasoning(mode):
    said = [
        Reply(text=f"Perhaps {written(tool, DUMP)}. No.</think>{written(tool, SEVEN)}")
        for tool in ("calculate_risk", "submit_order_or_hold")
    ]
    _, requests = play(each_turn(*said, DONE), desk(model={"mode": mode}))
    assert orders_of() == [(1, "buy", 7, 102.0)]
    assert "500" in stored_replies()[0]["additional_kwargs"]["reasoning"]
    assert "500" not in json.dumps(requests[1]["messages"][2])
    assert tickgraph.verify("run").ok


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_a_field_of_reasoning_is_stored_under_one_name(field):
    play(each_turn(choice({field: "Hmm.", "tool_calls": [native("write_event", {"text": "done"})]})))
    assert stored_replies()[0]["additional_kwargs"]["reasoning"] == "Hmm."


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (Reply(text="Secretly, hmm.</think>A calm market."), "A calm market"),
        (Reply(text="Secretly, hmm", finish_reason="length"), "cut at the token limit"),
        (choice({"content": "Secretly"}, "content_filter"), "filtered"),
        (FAILED["refused"], "Not this"),
    ],
)
def test_the_narrative_holds_only_a_whole_answer(reply, shown):
    play(each_turn(reply), tiny(ticks=1, model={"name": "scripted"}, narrative={"model": "default"}))
    (report,) = [path.read_text() for path in Path("run").glob("*.md")]
    assert (shown in report, "Secretly" in report) == (True, False)


@pytest.mark.parametrize("mode", ["tools", "json"])
@needs("committee")
def test_a_vote_is_the_one_after_the_reasoning_and_a_refusal_is_asked_again(mode):
    draft, vote = (written(*ballot(action).calls[0]) for action in ("SELL", "BUY"))
    scenario = sitting(walk(40), ticks=1, model="default") | {"model": {"name": "scripted", "mode": mode}}
    play(each_turn(FAILED["refused"], Reply(text=f"{draft}</think><tool_call>{vote}</tool_call>")), scenario)
    (actor,) = query("run", "select distinct agent from model_calls")[0]
    made = [step for step in steps(agent=actor) if step.tool in ("(no call)", "cast_vote")]
    assert ["Not this." in step.error for step in made if step.error] == [True] * 3
    assert [step.arguments["action"] for step in made if not step.error] == ["BUY"] * 3


@pytest.mark.parametrize("mode", ["tools", "json"])
def test_the_interpreters_signals_are_all_those_after_its_reasoning(mode):
    def report(symbol, direction):
        signal = {"symbol": symbol, "direction": direction, "size_percent": 5, "confidence": 1, "evidence": "recall"}
        return written("report_signals", {"signals": [signal]})

    text = f"{report('ACME', 'up')}</think>[TOOL_CALLS][{report('ACME', 'down')}, {report('BOLT', 'down')}]"
    assets = [{"symbol": "ACME", "price": 100}, {"symbol": "BOLT", "price": 40}]
    news = [{"tick": 1, "news": "ACME and BOLT recall their main products"}]
    scenario = tiny(ticks=1, assets=assets, events=news, news={"model": "default"}, model={"name": "m", "mode": mode})
    run, _ = play(each_turn(Reply(text=text)), scenario)
    (call,) = stored_replies()[0]["tool_calls"]
    assert [(each["symbol"], each["direction"]) for each in call["args"]["signals"]] == [
        ("ACME", "down"),
        ("BOLT", "down"),
    ]
    assert (run.model.calls, run.model.failed_turns) == (1, 0)


@pytest.mark.parametrize("cause", FAILED)
def test_a_failed_reply_after_a_good_call_is_an_invalid_step_and_is_asked_again(cause):
    run, _ = play(each_turn(LOOK, FAILED[cause], DONE))
    assert outcomes() == [("read_market_state", "ok"), ("(no call)", "invalid"), ("write_event", "ok")]
    assert (cause in steps()[1].error, "Not this." in steps()[1].error) == (True, True)
    assert stored_replies()[1]["response_metadata"]["tickgraph_failure"] == steps()[1].error
    assert (run.model.failed_turns, tickgraph.verify("run").ok) == (0, True)


@pytest.mark.parametrize("seat", [desk, own_agent])
def test_a_model_that_goes_on_refusing_fails_its_turn(seat):
    run, _ = play(each_turn(LOOK, FAILED["refused"]), seat())
    assert (run.model.failed_turns, "Not this." in events("turn_failed")[0]["cause"]) == (1, True)
    assert stored_replies()[1]["additional_kwargs"]["refusal"] == "Not this."
    assert tickgraph.verify("run").ok


def test_a_filtered_reply_with_no_message_is_a_failed_step():
    play(each_turn(LOOK, choice(None, "content_filter"), DONE))
    assert "filtered" in steps()[1].error


@pytest.mark.parametrize("seat", [desk, own_agent])
def test_written_and_oddly_encoded_calls_place_the_order(seat):
    look = choice({"tool_calls": [native("query_position", json.dumps("{}"))]})
    check = choice({"function_call": native("calculate_risk", SEVEN)["function"]}, "function_call")
    submit = Reply(text=f"Buying.\n<tool_call>{written('submit_order_or_hold', SEVEN)}</tool_call>")
    _, requests = play(each_turn(look, check, submit, DONE), seat())
    assert ({outcome for _, outcome in outcomes()}, orders_of()) == ({"ok"}, [(1, "buy", 7, 102.0)])
    assert requests[-1]["messages"][-2]["content"] == "Buying."


def test_a_written_call_that_is_broken_gets_a_repair():
    text = '<tool_call>{"name": "calculate_risk", "arguments": {"side": buy}}</tool_call>'
    _, requests = play(each_turn(LOOK, Reply(text=text), DONE))
    assert outcomes()[1:] == [("calculate_risk", "invalid"), ("write_event", "ok")]
    assert "not valid JSON" in requests[2]["messages"][-1]["content"]
    assert '"side": buy' in "".join(stored_replies()[1]["response_metadata"]["tickgraph_raw_arguments"].values())


@pytest.mark.parametrize("given", ["", None, "call_0"])
def test_ids_are_unique_in_the_turn(given):
    calls = [choice({"tool_calls": [native(name, {}, given)]}) for name in ("read_market_state", "query_position")]
    _, requests = play(each_turn(*calls, DONE))
    ids = [message["tool_call_id"] for message in requests[-1]["messages"] if message["role"] == "tool"]
    assert len(set(ids)) == 2
    assert all(each == given or re.fullmatch("[A-Za-z0-9]{9}", each) for each in ids)


def test_a_repeated_read_is_answered_without_a_users_message_after_a_tools():
    def strict(request):
        roles = " ".join(message["role"] for message in request["messages"])
        bad = Reply(status=400, text="Unexpected role 'user' after role 'tool'")
        return bad if "tool user" in roles else each_turn(LOOK, LOOK, DONE)(request)

    run, requests = play(strict)
    assert (run.model.failed_turns, outcomes()[-1]) == (0, ("write_event", "ok"))
    assert "already made that call" in requests[-1]["messages"][-1]["content"]


def test_a_cut_reply_of_the_responses_api_is_asked_again_with_its_reasoning_item_intact():
    def call(name, arguments):
        return {"type": "function_call", "id": f"fc_{name}", "call_id": name, "name": name, "arguments": arguments}

    thought = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm."}]}
    said = [
        response(thought, call("query_position", "{}")),
        response(thought | {"id": "rs_2"}, status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
        response(call("write_event", '{"text": "done"}')),
    ]
    with ScriptedServer(at_first(*said)) as server:
        model = ChatOpenAI(model="m", base_url=server.url, api_key="none", use_responses_api=True)
        tickgraph.run(desk(), out="run", model=model)
    assert [outcome for _, outcome in outcomes()] == ["ok", "invalid", "ok"]
    assert "cut at the token limit" in steps()[1].error
    assert stored_replies()[0]["additional_kwargs"]["reasoning"] == "Hmm."
    assert [item for item in server.requests[1]["input"] if item.get("type") == "reasoning"] == [thought]


def test_a_cut_reply_of_ollamas_fails_the_turn_if_it_goes_on():
    look = AIMessage("", tool_calls=[{"id": "1", "name": "query_position", "args": {}}])
    cut = AIMessage("I shall now", response_metadata={"done": True, "done_reason": "length"})
    tickgraph.run(desk(), out="run", model=Canned(replies=[look, cut]))
    assert re.search("cut at the token limit.*I shall now", turn()["failure"])


@pytest.mark.parametrize("setting", ["model='other'", "extra_body={'model': 'other'}", "n=5"])
def test_an_own_agent_cannot_send_its_calls_to_another_model(setting):
    Path("agent.py").write_text(
        f"def build(tools, model):\n    return (lambda state: state['messages']) | model.bind({setting})\n"
    )
    _, requests = play(each_turn(DONE), desk({"kind": "agent", "factory": "agent.py:build"}))
    assert (requests, "cannot be set on the run's model" in turn()["failure"]) == ([], True)


@pytest.mark.parametrize(
    "extra", [{"model": "other"}, {"models": ["a"]}, {"messages": []}, {"n": 2}, {"stream": True}, {"max_tokens": 9}]
)
def test_extra_body_cannot_replace_what_is_priced_journalled_or_capped(extra):
    with pytest.raises(tickgraph.InputError, match=f"model.extra_body: `{next(iter(extra))}`"):
        play(each_turn(DONE), desk(model={"extra_body": extra}))
    assert not Path("run").exists()


def test_other_fields_of_extra_body_are_sent():
    _, (request,) = play(each_turn(DONE), desk(model={"extra_body": {"top_k": 5, "stream": False}}))
    assert request["top_k"] == 5


def with_choices(*choices, **fields):
    return Reply(
        raw=json.dumps({"choices": [json.loads(each.raw)["choices"][0] for each in choices]} | fields).encode()
    )


CHECK = native("calculate_risk", SEVEN)


@pytest.mark.parametrize(
    "reply",
    [
        choice({"content": [{"type": "tool_use", "id": "a", "name": "calculate_risk", "input": SEVEN}]}),
        choice({"content": [{"type": "function_call", "call_id": "a", **CHECK["function"]}]}),
        with_choices(choice({"content": "I will check."}), choice({"tool_calls": [CHECK]})),
    ],
)
def test_a_call_in_a_block_or_a_later_choice_runs_and_goes_back_as_an_ordinary_one(reply):
    _, requests = play(each_turn(LOOK, reply, DONE))
    assert outcomes()[1:] == [("calculate_risk", "ok"), ("write_event", "ok")]
    sent_back = requests[2]["messages"][-2]
    assert (sent_back["content"], len(sent_back["tool_calls"])) == (None, 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (choice({"content": ""}, content_filter_results={"hate": {"filtered": True}}), "hate.filtered"),
        (with_choices(choice({"content": ""}), output_sensitive=True), "output_sensitive"),
        (with_choices(choice({"content": ""}), base_resp={"status_code": 1013, "status_msg": "Down."}), "Down."),
        (choice({"toolCalls": [CHECK]}), "seems to call calculate_risk"),
        (with_choices(choice({"content": "Hm."}), choice({"content": written("calculate_risk", SEVEN)})), "seems to"),
        (with_choices(*(choice({"tool_calls": [native("calculate_risk", o)]}) for o in (SEVEN, DUMP))), "choices"),
    ],
)
def test_a_flag_or_a_call_anywhere_in_the_response_keeps_the_turn_from_ending(reply, cause):
    play(each_turn(LOOK, reply, DONE))
    assert [outcome for _, outcome in outcomes()] == ["ok", "invalid", "ok"]
    assert cause in steps()[1].error


def test_a_filter_that_let_the_reply_through_is_no_failure():
    passed = {"hate": {"filtered": False}, "protected_material": {"detected": True, "filtered": False}}
    play(each_turn(LOOK, choice({"content": "Done."}, content_filter_results=passed)))
    assert outcomes() == [("read_market_state", "ok")]


@pytest.mark.parametrize("calls", [[["up"], ["down"]], [["up", "down"]]])
def test_opposite_signals_for_one_company_are_asked_again(calls):
    def report(directions):
        signal = {"symbol": "ACME", "size_percent": 5, "confidence": 1, "evidence": "recalls"}
        return "report_signals", {"signals": [signal | {"direction": each} for each in directions]}

    news = [{"tick": 1, "news": "ACME recalls its main product"}]
    scenario = tiny(ticks=1, events=news, news={"model": "default"}, model={"name": "m"})
    _, requests = play(each_turn(Reply(list(map(report, calls))), Reply([report(["down"])])), scenario)
    assert "disagree" in requests[1]["messages"][-1]["content"]
    assert [signal["direction"] for signal in events("signal")] == [-1]
