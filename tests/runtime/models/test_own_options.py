"""What an own agent asks of the run's model reaches each provider in that provider's form."""

import json
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain.chat_models import init_chat_model
from langchain_core.messages import HumanMessage
from pydantic import BaseModel

import tickgraph
from support.models import desk, turn
from support.protocols import WAYS, Providers
from tickgraph.runtime.models.endpoint import Endpoint, Prompt
from tickgraph.runtime.models.journalled_model import JournalledChatModel
from tickgraph.runtime.models.reading import read_reply
from tickgraph.runtime.models.scripted import Reply
from tickgraph.runtime.models.settings import ModelSettings


class View(BaseModel):
    """A view of the market."""

    side: str


def look() -> str:
    """Look at the market."""
    return "calm"


def answer(request):
    return Reply(text='{"side": "buy"}') if "response_format" in request else Reply([("View", {"side": "buy"})])


@pytest.fixture
def server():
    with Providers(answer) as server:
        yield server
    assert server.refusals == []


def endpoint_at(server, name, *, given=False, **settings):
    way = WAYS[name]
    address = server.url + way.path
    model = init_chat_model(way.model, base_url=address, api_key="none") if given else None
    return Endpoint(ModelSettings(name=way.model, base_url=address, api_key_env="NO_KEY", **settings), model)


def model_at(server, name, **options):
    endpoint = endpoint_at(server, name, **options)

    def ask(prompt):
        sent = endpoint.adapt(prompt)
        return read_reply(endpoint.send(sent), prompt, sent, 1)

    return JournalledChatModel(ask=ask)


def choice_in(body):
    gemini = body.get("toolConfig", {}).get("functionCallingConfig")
    return body.get("tool_choice", gemini), body.get("parallel_tool_calls")


FORCED = {
    "anthropic": ({"type": "any", "disable_parallel_tool_use": True}, None),
    "google": ({"mode": "ANY", "allowedFunctionNames": ["View"]}, None),
    "ollama": (None, None),
    "chat": ("required", False),
    "responses": ("required", False),
}
NAMED = {
    "anthropic": {"type": "tool", "name": "View"},
    "google": {"mode": "ANY", "allowedFunctionNames": ["View"]},
    "ollama": None,
    "chat": {"type": "function", "function": {"name": "View"}},
    "responses": {"type": "function", "name": "View"},
}
NO_CALLS = {
    "anthropic": {"type": "none"},
    "google": {"mode": "NONE"},
    "ollama": None,
    "chat": "none",
    "responses": "none",
}


@pytest.mark.parametrize("given", [False, True], ids=["named", "made in Python"])
@pytest.mark.parametrize("name", WAYS)
def test_structured_output_by_a_call_or_by_a_schema(server, name, given):
    model = model_at(server, name, given=given)
    assert model.with_structured_output(View, parallel_tool_calls=False).invoke("Well?") == View(side="buy")
    assert model.with_structured_output(View, method="json_schema").invoke("Well?") == View(side="buy")
    agent = create_agent(model, [look], response_format=ProviderStrategy(View))
    assert agent.invoke({"messages": ["Well?"]})["structured_response"] == View(side="buy")

    by_call, *by_schema = server.requests
    assert choice_in(by_call.body) == FORCED[name]
    assert all("side" in each.shown["response_format"]["json_schema"]["schema"]["properties"] for each in by_schema)
    assert (choice_in(by_schema[1].body), len(by_schema[1].shown["tools"])) == ((None, None), 1)


@pytest.mark.parametrize("name", WAYS)
def test_a_request_in_openais_shape_is_taken_by_every_provider(server, name):
    tools = [{"type": "function", "function": {"name": each}} for each in ("look", "View")]
    options = {"tool_choice": NAMED["chat"], "stop": "END", "max_completion_tokens": 50, "seed": 1, "n": 1}
    endpoint = endpoint_at(server, name)
    for prompt in (Prompt([HumanMessage("Hi")], tools, options), Prompt([HumanMessage("Hi")], (), options)):
        endpoint.send(endpoint.adapt(prompt))
    endpoint.send(endpoint.adapt(Prompt([HumanMessage("Hi")], tools, {"tool_choice": "none"})))

    named, toolless, forbidden = (each.body for each in server.requests)
    assert (choice_in(named)[0], choice_in(toolless)[0]) == (NAMED[name], None)
    assert ('["END"]' in json.dumps(named)) == (name != "responses")
    assert ": 50" in json.dumps(named)
    assert choice_in(forbidden)[0] == NO_CALLS[name]
    assert name != "ollama" or (len(named["tools"]), forbidden["tools"]) == (1, [])


@pytest.mark.parametrize("name", WAYS)
def test_no_option_of_a_request_can_choose_another_address(name):
    with Providers() as own, Providers() as other:
        options = {"http_options": {"base_url": other.url}, "extra_headers": {"x-mine": "1"}}
        endpoint = endpoint_at(own, name)
        own.script = lambda _: Reply(text="Hi")
        try:
            endpoint.send(endpoint.adapt(Prompt([HumanMessage("Hi")], (), options)))
        except Exception as error:  # noqa: BLE001 - as fields of the body, a strict server refuses them
            assert "Extra inputs" in str(error)  # noqa: PT017
    assert (other.requests, ["x-mine" in each.headers for each in own.requests]) == ([], [False])


def test_in_json_mode_the_agents_own_schema_stays_a_possible_answer():
    with Providers(lambda _: Reply(text='{"side": "buy"}')) as server:
        agent = create_agent(model_at(server, "chat", mode="json"), [look], response_format=ProviderStrategy(View))
        assert agent.invoke({"messages": ["Well?"]})["structured_response"] == View(side="buy")
    assert '"side"' in server.requests[0].body["messages"][0]["content"]


def test_a_tool_choice_that_names_no_tool_is_refused():
    with pytest.raises(ValueError, match="'other', which is none of the tools"):
        JournalledChatModel(ask=print).bind_tools(
            [View], tool_choice={"type": "function", "function": {"name": "other"}}
        )


def test_an_own_agent_in_a_run_gets_its_structured_output(server):
    Path("agent.py").write_text(
        "from langchain_core.runnables import RunnableLambda\n"
        "SCHEMA = {'title': 'View', 'type': 'object', 'properties': {'side': {'type': 'string'}}}\n"
        "def build(tools, model):\n"
        "    write = next(tool for tool in tools if tool.name == 'write_event')\n"
        "    view = model.with_structured_output(SCHEMA)\n"
        "    return RunnableLambda(lambda state: write.invoke({'text': view.invoke(state['messages'])['side']}))\n"
    )
    scenario = desk({"kind": "agent", "factory": "agent.py:build"})
    tickgraph.run(scenario, out="run", **WAYS["anthropic"].options(server))
    assert (turn()["failure"], '"buy"' in json.dumps(turn())) == (None, True)
