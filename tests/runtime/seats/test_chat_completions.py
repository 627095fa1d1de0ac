"""The address at which a program reaches the run's model."""

import json
import sys
from pathlib import Path

import pytest

import tickgraph
from support.models import (
    BUY,
    DONE,
    LOOK,
    PROCEDURE,
    WHOLE_TURN,
    completion,
    each_turn,
    orders_of,
    outcomes,
    play,
    steps,
    turn,
)
from support.programs import seated
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

MODEL = {"name": "scripted", "price": {"input": 1, "output": 10}}


def seen():
    return json.loads(Path("seen.json").read_text(encoding="utf-8"))


def test_its_calls_are_journalled_and_billed_and_go_to_the_runs_own_model():
    body = "keep([os.environ['OPENAI_MODEL'], chat(model='dearer', temperature=0.5, user=str(time.time()))])"
    run, (request,) = play(each_turn(Reply(text="hold")), seated(body, model=MODEL))

    name, reply = seen()
    assert (name, request["model"], request["temperature"], "user" in request) == ("scripted", "scripted", 0.5, False)
    assert reply["choices"][0]["message"]["content"] == "hold"
    usage = reply["usage"]
    assert run.model.cost_usd == pytest.approx((usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6)


@pytest.mark.ci
def test_the_openai_client_reads_a_streamed_reply():
    body = """
    import openai
    tools = [{"type": "function", "function": {"name": name}} for name in ("calculate_risk", "query_position")]
    request = dict(model="any", messages=[{"role": "user", "content": PROMPT}], tools=tools)
    with openai.OpenAI().chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        keep(stream.get_final_completion().model_dump())
    """
    reply = Reply([("calculate_risk", BUY), ("query_position", {})], text="Zunächst prüfen.")
    run, _ = play(each_turn(reply), seated(body, seat={"run": [sys.executable, "mine.py"]}, model=MODEL))

    (choice,) = seen()["choices"]
    calls = [
        (each["function"]["name"], json.loads(each["function"]["arguments"]))
        for each in choice["message"]["tool_calls"]
    ]
    assert (calls, choice["message"]["content"], choice["finish_reason"]) == (reply.calls, reply.text, "tool_calls")
    assert seen()["usage"]["prompt_tokens"] == run.model.input_tokens


def test_a_request_that_cannot_be_journalled_gets_an_error_that_names_the_cause():
    body = """
    responses = post(os.environ["OPENAI_BASE_URL"] + "/responses", {})
    keep([chat(n=3), chat(web_search_options={}), chat(messages=[{"role": "boss"}]), chat(messages=[]), responses])
    """
    _, requests = play(stand_in, seated(body, model=MODEL))
    causes = ["`n`", "`web_search_options`", "messages.0.role", "messages", "only Chat Completions"]
    assert [cause in answer["body"] for cause, answer in zip(causes, seen(), strict=True)] == [True] * 5
    assert requests == []


def test_at_the_limit_on_calls_the_turn_fails_and_its_orders_stand():
    _, requests = play(each_turn(LOOK), seated("buy(); tool_loop()", seat={"max_calls": 3}, model=MODEL))
    assert (len(requests), turn()["failure"], len(orders_of())) == (3, "it reached the limit of 3 model calls", 1)


def test_a_spent_budget_suspends_the_turn_instead_of_failing_it():
    clean, _ = play(stand_in, seated("tool_loop()", model=MODEL), out="clean")
    with ScriptedServer(stand_in) as server:
        run = tickgraph.run(seated("tool_loop()", model=MODEL, budget={"calls": 2}), out="run", base_url=server.url)
        assert (run.status, run.pending.kind, len(server.requests)) == ("waiting", "budget", 2)
        run = tickgraph.approve("run", edits={"limit": 100}, base_url=server.url)
    assert (run.digest, run.model.failed_turns, len(server.requests)) == (clean.digest, 0, 5)


def test_a_program_that_asks_a_model_which_the_run_lacks_stops_the_run():
    with pytest.raises(tickgraph.RunError, match="--model NAME"):
        tickgraph.run(seated("chat(); time.sleep(600)"), out="run")


def test_reasoning_that_the_client_drops_is_sent_back():
    look = {"id": "1", "type": "function", "function": {"name": "read_market_state", "arguments": "{}"}}
    thoughtful = completion({"tool_calls": [look], "reasoning_content": "First the prices."})
    _, requests = play(each_turn(thoughtful, DONE), seated("tool_loop()", model=MODEL))
    assert requests[1]["messages"][1]["reasoning_content"] == "First the prices."


def test_calls_that_it_makes_at_once_apply_in_the_replys_order():
    body = """
    tools = [dict(type="function", function=dict(name=tool["name"])) for tool in rpc("tools/list")["tools"]]
    asked = [each["function"] for each in chat(tools=tools)["choices"][0]["message"]["tool_calls"]]
    threads = [threading.Thread(target=call, args=[f["name"]], kwargs=json.loads(f["arguments"])) for f in asked]
    for thread in reversed(threads):
        thread.start()
        time.sleep(0.02)
    """
    play(each_turn(WHOLE_TURN), seated(body, model=MODEL))
    assert outcomes() == [(tool, "ok") for tool in PROCEDURE]


@pytest.mark.parametrize("prefix", ["", "mcp__desk__"])
def test_its_own_tools_are_in_its_trajectory_with_their_outputs(prefix):
    first = Reply([(f"{prefix}read_market_state", {}), ("wire_money", {"cents": 5}), (f"{prefix}query_position", {})])
    body = f"tool_loop({prefix!r}, wire_money=lambda cents: f'sent {{cents}}')"
    play(each_turn(first, Reply(text="Done.")), seated(body, model=MODEL))

    assert [(step.tool, step.own) for step in steps()] == [
        ("read_market_state", False),
        ("wire_money", True),
        ("query_position", False),
    ]
    assert (steps()[1].arguments, steps()[1].result) == ({"cents": 5}, {"output": '"sent 5"'})
    assert tickgraph.verify("run").ok
