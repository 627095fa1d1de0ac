"""Effects, turns and answers within subgraphs, tasks, prebuilt agents, retries and error handlers."""

import asyncio
import operator
import time
from itertools import count
from pathlib import Path
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool as langchain_tool
from langgraph.func import task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy, Send
from pydantic import SecretStr

import tickgraph
from support import shops
from support.runs import cli_here, column, saved
from support.shops import BUYER, Sale, asked, pay, pay_async
from tickgraph import InputError, RunError
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.workflow import Refused, Role, TransientError, effect, tool

RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(MessagesState):
    actor: str
    sales: Annotated[list[Sale], operator.add]


def chain(*nodes, **options):
    """The nodes in a row. The first has the `options`."""
    graph = StateGraph(State).add_node("n0", nodes[0], **options).add_edge(START, "n0")
    for i, node in enumerate(nodes[1:], 1):
        graph.add_node(f"n{i}", node).add_edge(f"n{i - 1}", f"n{i}")
    return graph


@pytest.fixture
def play(shop, monkeypatch):
    """Plays one tick of a graph, with everything approved."""

    def run(graph, model=None, **keys):
        monkeypatch.setattr(shops.Shop, "graph", lambda self, scenario: graph)
        options = {"model": "scripted", "base_url": model.url} if model else {}
        return tickgraph.run(shop(ticks=1, **keys), out="run", approve="all", **options)

    return run


def paying(bank, item):
    return lambda state: {"sales": [Sale(item, pay(bank.url, item, 1))]}


def asking(state, runtime):
    asked(runtime.context, "ann")


def fallback(state):
    return {"sales": [Sale("fallback", None)]}


def items(bank):
    return [payment["item"] for payment in bank.payments]


@pytest.mark.parametrize("nest", ["subgraph", "task"])
def test_an_inner_retry_does_not_pay_again(play, bank, nest):
    tries = count()

    def flaky(state):
        update = paying(bank, "A")(state)
        if not next(tries):
            raise ConnectionError
        return update

    as_task = task(flaky, retry_policy=RETRY)
    inner = chain(flaky, retry_policy=RETRY).compile() if nest == "subgraph" else lambda state: as_task({}).result()
    assert (play(chain(inner)).measures, items(bank)) == ({"sales": 1}, ["A"])


@pytest.mark.parametrize("second", "AB")
@pytest.mark.parametrize("nest", ["subgraph", "without a checkpointer", "task", "async task"])
def test_a_payment_on_each_side_of_an_inner_approval_is_made_once(play, bank, nest, second):
    payment = task(lambda item: pay(bank.url, item, 1), name="payment")

    @task
    async def async_payment(item):
        return await pay_async(bank.url, item, 1)

    def with_tasks(state, runtime):
        first = payment("A").result()
        asking(state, runtime)
        return {"sales": [Sale("A", first), Sale(second, payment(second).result())]}

    async def with_async_tasks(state, runtime):
        first = await async_payment("A")
        asking(state, runtime)
        return {"sales": [Sale("A", first), Sale(second, await async_payment(second))]}

    subgraph = chain(paying(bank, "A"), asking, paying(bank, second)).compile(None if nest == "subgraph" else False)
    run = play(chain({"task": with_tasks, "async task": with_async_tasks}.get(nest, subgraph)))
    assert (items(bank), column("run", "select receipt from sales")) == (["A", second], ["receipt 1", "receipt 2"])
    assert tickgraph.verify(run).ok


def test_equal_calls_too_deep_to_tell_from_a_retry_are_refused(play, bank):
    with pytest.raises(RunError, match="tells the calls apart"):
        play(chain(chain(chain(paying(bank, "A"), paying(bank, "A")).compile()).compile()))
    assert items(bank) == ["A"]


def test_an_inner_node_cannot_swallow_an_unknown_outcome(play, bank):
    bank.statuses = [500]
    waiting = play(chain(chain(shops.plain).compile()), bank=bank.url)
    assert (waiting.pending.kind, tickgraph.approve(waiting).status) == ("effect", "completed")
    assert column("run", "select receipt from sales") == ["receipt 2"]


def test_a_prebuilt_agents_violation_stays_in_the_trace_across_an_approval(play):
    def node(state, runtime):
        with runtime.context.turn(BUYER, "ann") as turn:

            @langchain_tool
            def act(how: str) -> str:
                """Do something."""
                return str(turn.attempt("steal").outcome if how == "badly" else asking(state, runtime))

            create_agent(turn.chat_model(), [act]).invoke({"messages": [("user", "go")]})

    def script(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        return Reply([("act", {"how": ["badly", "politely"][done]})]) if done < 2 else Reply(text="done")

    with ScriptedServer(script) as server:
        run = play(chain(node), model=server)
    assert (tickgraph.evaluate(run).violations["forbidden"], len(server.requests)) == (1, 3)


def test_an_error_handler_gets_the_nodes_errors_but_not_the_budget(play):
    def node(state, runtime):
        with runtime.context.turn(BUYER, "ann") as turn:
            raise ValueError([turn.chat_model().invoke(text) for text in "ab"])

    with ScriptedServer(lambda request: Reply(text="milk")) as server:
        waiting = play(chain(node, error_handler=fallback), model=server, budget={"calls": 1})
        assert (waiting.status, waiting.pending.kind) == ("waiting", "budget")
        assert tickgraph.approve(waiting, edits={"limit": 5}).model.calls == 2
    assert column("run", "select item from sales") == ["fallback"]


def test_an_error_handler_cannot_take_a_lost_reply_for_a_failed_payment(play, bank):
    async def node(state):
        return {"sales": [Sale("A", await pay_async(bank.url, "A", 1))]}

    bank.deduplicates, bank.statuses = True, [500] * 6
    with pytest.raises(RunError, match="same key"):
        play(chain(node, error_handler=fallback))
    tickgraph.resume("run")
    assert (column("run", "select item from sales"), items(bank)) == (["A"], ["A"])


def test_calls_at_the_same_time_are_each_made_once_whichever_comes_first_after_a_stop(play, bank):
    order = [["A"], ["B", "A"]]

    async def later(item, seconds):
        await asyncio.sleep(seconds)
        return await pay_async(bank.url, item, 1)

    async def node(state):
        await asyncio.gather(*(later(item, i / 10) for i, item in enumerate(order.pop(0))))
        if order:
            raise TransientError

    assert (play(chain(node)).status, items(bank)) == ("completed", ["A", "B"])


def test_a_try_after_a_timeout_waits_for_the_call_in_flight(play, bank):
    @effect
    async def slowly(key):
        await asyncio.sleep(0.5)
        return shops.post(key, bank.url, "A", 1)

    async def node(state):
        return {"sales": [Sale("A", await slowly())]}

    run = play(chain(node, timeout=0.35, retry_policy=RETRY._replace(max_attempts=20)))
    assert (run.status, items(bank)) == ("completed", ["A"])


def test_a_nodes_own_retry_policy_comes_first(play):
    tries = count(1)

    def node(state):
        if next(tries) < 8:
            raise TransientError

    policy = RETRY._replace(retry_on=TransientError, max_attempts=8, backoff_factor=1)
    assert play(chain(node, retry_policy=policy)).status == "completed"


def test_a_tool_node_may_have_async_tools(play, bank):
    @langchain_tool
    async def buy(item: str) -> str:
        """Buy something."""
        return await pay_async(bank.url, item, 1)

    calls = AIMessage("", tool_calls=[{"name": "buy", "args": {"item": item}, "id": item} for item in "AB"])
    play(chain(lambda state: {"messages": [calls]}, ToolNode([buy]), asking))
    assert sorted(items(bank)) == ["A", "B"]


def test_parallel_equal_calls_keep_their_own_results_in_a_fork(play, bank):
    slow = ["a"]

    def node(state):
        time.sleep(0.2 * (state["actor"] in slow))
        return {"sales": [Sale(state["actor"], pay(bank.url, "ticket", 1))]}

    graph = StateGraph(State).add_node("n", node)
    run = play(graph.add_conditional_edges(START, lambda _: [Send("n", {"actor": actor}) for actor in "ab"]))
    slow[0] = "b"
    assert (tickgraph.fork(run, at=0).digest, len(bank.payments)) == (run.digest, 2)


def test_a_second_turn_is_refused_even_in_another_process(play, shop):
    def turn(state, runtime):
        with runtime.context.turn(BUYER, "ann") as own:
            own.attempt("steal")

    with pytest.raises(RunError, match="has had its turn"):
        play(chain(turn, asking, turn))
    with pytest.raises(RunError, match="has had its turn"):
        tickgraph.resume("run")


def test_a_fork_does_not_go_on_past_the_tick_that_stopped_its_parent(shop):
    with pytest.raises(InputError, match="stopped the run in that tick"):
        tickgraph.fork(tickgraph.run(shop("closing")), at=2)


def test_a_key_in_a_refusal_or_an_exception_reaches_no_file_and_no_terminal(shop, monkeypatch):
    monkeypatch.setenv("BANK_API_KEY", secret := "bank-secret-0123456789")

    @tool
    def leaky() -> str:
        raise Refused(f"401 for {secret}")

    def node(state, runtime):
        with runtime.context.turn(role, "ann") as turn:
            turn.call(leaky)
        raise ValueError(f"401 for {secret}")

    monkeypatch.setattr(shops.Shop, "roles", [role := Role("clerk", [leaky])])
    monkeypatch.setitem(shops.NODES, "plain", [node])
    result = cli_here("run", saved(shop()), "--out", "run")
    assert ("401 for [key]" in result.err, secret in result.err + result.out) == (True, False)
    assert not any(secret.encode() in file.read_bytes() for file in Path("run").iterdir())


def test_a_secret_setting_is_refused_since_it_would_come_back_as_stars(shop, monkeypatch):
    class Settings(shops.Settings):
        token: SecretStr

    monkeypatch.setattr(shops.Shop, "settings", Settings)
    with pytest.raises(InputError, match=r"token.*from the environment"):
        tickgraph.run(shop(token="hunter2"))
