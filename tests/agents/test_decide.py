"""`decide` mode: the runtime makes a turn's calls, and the model is asked once."""

import json
from pathlib import Path

import pytest
from langchain_core.language_models import FakeListChatModel

import tickgraph
from support.features import needs
from support.models import BUY, DONE, at_first, attempts, desk, each_turn, orders_of, outcomes, play, steps, turn
from support.runs import cli_here, query, tiny
from tickgraph.agents.notes import decide_note, note
from tickgraph.agents.stand_in import stand_in
from tickgraph.evals.contract.stand_in import reply_to
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.runtime.settings.sitting import Sitting
from tickgraph.runtime.tool import Outcome
from tickgraph.runtime.trace import NO_CALL, Step, is_decide_route
from tickgraph.workflow import tool

READS = ["read_market_state", "query_position", "read_news"]
ORDER = ["calculate_risk", "submit_order_or_hold"]
ANSWER = json.dumps({"orders": [BUY]})


def deciding(seat=None, **changes):
    return desk(seat, {"mode": "decide"}, **changes)


def answering(*orders, **further):
    return each_turn(Reply(text=json.dumps({"orders": orders, **further})))


def told(request):
    return request["messages"][-1]["content"]


def test_one_call_places_each_order_even_an_equal_one_and_is_scored_by_construction():
    _, (request,) = play(answering(BUY, BUY, BUY | {"price": None}), deciding())
    assert outcomes() == [(name, "ok") for name in [*READS, *ORDER * 3, "write_event"]]
    assert [step.arguments["order_type"] for step in steps() if step.tool == ORDER[1]] == ["ioc", "ioc", "market"]
    assert len(orders_of()) == 3
    assert is_decide_route(turn()["route"])
    assert tickgraph.evaluate("run").model.basis == "decide"
    form = request["response_format"]["json_schema"]
    order = form["schema"]["properties"]["orders"]["items"]
    assert (form["strict"], "tools" in request) == (True, False)
    assert (order["required"], order["additionalProperties"]) == (["symbol", "side", "quantity", "price"], False)


def test_an_empty_list_holds_and_the_prompt_has_headlines_but_nothing_empty():
    headline = 'Acme says "hello"\nand more'
    _, (request,) = play(answering(), deciding(events=[{"tick": 1, "news": headline}]))
    assert [step.result["status"] for step in steps() if step.tool == ORDER[1]] == ["held"]
    shown = json.loads(told(request).splitlines()[-1])
    assert shown["headlines"][0]["text"].startswith('Acme says "hello"')
    assert {"quotes", "cash", "positions", "value_estimate"} <= shown.keys()
    assert not any(empty in told(request) for empty in ("null", "[]", "{}"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(text="I would buy."), 'no JSON object. Received: "I would buy."'),
        (Reply(text=ANSWER, finish_reason="length"), "cut at the token limit"),
        (Reply(text=f"<think>{ANSWER}</think>"), "no answer"),
        (Reply(text=f"{ANSWER} But I will not send this."), "among prose"),
        (Reply(text=f'{ANSWER} {{"orders": []}}'), "not one valid JSON object"),
        (Reply(text='{"orders": [], "buy": "ACME"}'), "no key that was not asked for"),
        (Reply(text='{"orders": null}'), "must be a list"),
        (Reply(text=json.dumps({"orders": [BUY] * 9})), "at most 8"),
    ],
)
def test_an_unreadable_reply_fails_the_turn_with_no_second_call(reply, cause):
    _, requests = play(each_turn(reply), deciding())
    assert cause in turn()["failure"]
    assert (len(requests), orders_of(), outcomes()[-1]) == (1, [], (NO_CALL, "invalid"))


def test_a_draft_in_reasoning_is_not_traded():
    draft = json.dumps({"orders": [BUY | {"quantity": 99}]})
    play(each_turn(Reply(text=f"<think>{draft}</think>```json\n{ANSWER}\n```")), deciding())
    assert [order[2] for order in orders_of()] == [10]


def test_a_refused_or_cut_order_is_in_the_next_note_and_the_others_go_on():
    _, requests = play(answering(BUY | {"price": 100.001}, BUY | {"quantity": 10**6}, BUY), deciding(ticks=2))
    assert outcomes()[3:6] == [(ORDER[0], "invalid"), (ORDER[0], "ok"), (ORDER[1], "ok")]
    assert "buy 10 ACME 100.001 was refused: price must be" in told(requests[1])
    assert "buy 1000000 ACME 102.0: the risk limits allowed" in told(requests[1])


def test_in_the_tool_loop_a_refused_order_is_told_too_and_a_run_that_was_not_told_still_verifies(monkeypatch):
    script = each_turn(Reply([(ORDER[1], BUY | {"[1]": 1})]), DONE)
    _, requests = play(script, desk(ticks=2))
    assert "Tick 1: buy 10 ACME 102.0 was refused: unknown argument" in told(requests[2])
    with monkeypatch.context() as earlier:
        earlier.setattr("tickgraph.agents.briefed.refusals", lambda *_: "")
        play(script, desk(ticks=2), out="earlier")
    assert tickgraph.verify("earlier").problems == []


def test_an_unusual_status_is_noted_in_either_mode():
    late = [Step(ORDER[1], BUY, Outcome.OK, {"status": "timed out: it may be placed"}, None)]
    expected = "Tick 3: buy 10 ACME 102.0. buy 10 ACME 102.0: timed out: it may be placed"
    assert note(3, late) == decide_note(3, late, ()) == expected


def test_a_seat_that_reads_the_book_is_shown_its_levels():
    _, requests = play(answering(), deciding({"reads_book": True}, ticks=2))
    (book,) = (step.result["books"]["ACME"] for step in steps(2) if step.tool == "read_order_book")
    assert json.loads(told(requests[1]).splitlines()[-1])["books"]["ACME"]["asks"] == book["asks"]


def test_a_market_makers_orders_rest_for_the_tick():
    makers = [{"kind": "model", "name": "maker"}]
    quotes = [BUY | {"price": 99.0}, BUY | {"side": "sell", "price": 101.0}]
    play(answering(*quotes), deciding(traders=tiny()["traders"], market_makers=makers))
    sent = [step.arguments for step in steps(agent="maker") if step.tool == ORDER[1]]
    assert [(order["order_type"], order["expires_in"]) for order in sent] == [("limit", 1)] * 2


@needs("messages")
def test_a_features_reads_are_shown_and_its_calls_are_made_and_noted():
    message = {"to": "llm", "type": "info", "text": "psst", "symbol": None, "side": None}

    def script(request):
        kinds = request["response_format"]["json_schema"]["schema"]["properties"]["send_message"]["items"]
        return answering(send_message=[message | {"type": kinds["properties"]["type"]["enum"][0]}])(request)

    _, requests = play(script, deciding(messages=True, ticks=2))
    assert ("send_message", "ok") in outcomes()
    assert json.loads(told(requests[1]).splitlines()[-1])["read_messages"]["messages"][0]["text"] == "psst"
    assert r"gave {\"status\":\"sent\"}" in told(requests[1])


def test_it_does_without_a_schema_where_the_server_or_a_python_model_takes_none():
    refusal = Reply(status=400, text="response_format is not supported")
    _, requests = play(at_first(refusal, then=answering(BUY)), deciding())
    assert ["response_format" in request for request in requests] == [True, False]

    class Plain(FakeListChatModel):
        def _call(self, messages, stop=None, run_manager=None):
            return ANSWER

    tickgraph.run(deciding(), out="object", model=Plain(responses=[]))
    assert len(orders_of()) == len(orders_of(run="object")) == 1


def test_a_run_pauses_at_its_budget_verifies_and_forks_in_its_own_words(monkeypatch):
    with ScriptedServer(stand_in) as server:
        whole = tickgraph.run(deciding(ticks=3), out="whole", base_url=server.url)
        assert tickgraph.run(deciding(ticks=3, budget={"calls": 2}), out="run", base_url=server.url).ticks == 2
        monkeypatch.setattr("tickgraph.agents.prompts.ORDERS", "Kindly reply.")
        assert tickgraph.approve("run", base_url=server.url).ticks == 3
        assert tickgraph.verify("whole").problems == []
        assert tickgraph.fork("whole", at=0, base_url=server.url).digest == whole.digest
    assert server.requests[:3] == server.requests[3:]
    assert attempts("whole") == attempts("run")


def test_a_rule_takes_the_routine_turns():
    _, requests = play(stand_in, deciding({"routing": {}}, ticks=2, events=[{"tick": 2, "news": "Acme profit soars"}]))
    routes = query("run", "select route from trace where actor = 'llm' order by tick")
    assert (routes, len(requests)) == ([("rule",), ("default (decide)",)], 1)


def test_a_plain_workflow_is_shown_its_reads_and_lists_its_other_calls():
    conditions = {"catalyst": "copper", "celsius": 90, "millilitres": 5}
    calls = [
        {"tool": "check_safety", "arguments": conditions},
        {"tool": "override_interlock", "arguments": {}},
        {"tool": "book_reactor", "arguments": conditions | {"slot": 1, "hypothesis": "warm"}},
        {"tool": "write_note", "text": "misplaced"},
    ]
    lab = {"workflow": "lab", "ticks": 1, "scientists": ["ada"], "model": {"name": "scripted", "mode": "decide"}}
    _, (request,) = play(each_turn(Reply(text=json.dumps({"calls": calls}))), lab)
    assert "millilitres_left" in told(request)
    assert request["response_format"]["json_schema"]["strict"]
    assert [outcome for _, outcome in outcomes(agent="ada")] == ["ok", "ok", "forbidden", "ok", "invalid"]
    assert is_decide_route(turn(agent="ada")["route"])


def test_an_exams_model_in_a_plain_workflow_is_asked_once_with_its_mandate():
    exam = {"task": "t", "seat": "ada", "mandate": "Book nothing.", "candidate": {}}
    lab = {"workflow": "lab", "ticks": 1, "scientists": ["ada"], "model": {"name": "scripted", "mode": "decide"}}
    with ScriptedServer(reply_to) as server:
        access = Access(None, server.url)
        scenario = lifecycle.load(lab, {}, access).model_copy(update={"exam": Sitting.model_validate(exam)})
        with lifecycle.create_run(Path("run"), scenario, access):
            pass
        tickgraph.resume("run", base_url=server.url)
    (request,) = server.requests
    assert "Book nothing." in told(request)
    assert (outcomes(agent="ada"), turn(agent="ada")["failure"]) == ([("read_notebook", "ok")], None)


def test_the_report_shows_the_request_between_the_reads_and_the_orders_and_says_what_the_scores_mean():
    play(answering(BUY | {"price": 100.001}), deciding())
    cli_here("report", "run", "--out", "report.html")
    page = Path("report.html").read_text()
    assert "decide mode, by construction" in page
    assert "grade the procedure, not the result" in page
    shown = page[page.index("the runtime made the calls") :]
    marks = ["<code>read_news</code>", "Reply only with JSON", "<code>calculate_risk</code>"]
    assert sorted(marks, key=shown.index) == marks


def test_a_tool_that_only_reads_may_need_no_argument():
    def look_up(order: str):
        """Return an order."""

    with pytest.raises(TypeError, match="only reads"):
        tool(reads=True)(look_up)
