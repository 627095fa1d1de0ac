"""Small workflows, each in a style that an author might choose. A scenario's `style` picks the graph."""

import asyncio
import contextlib
import json
import operator
import uuid
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypedDict
from urllib import error, request

from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from tickgraph.workflow import Question, Refused, Role, Run, Scenario, TransientError, Workflow, effect, tool


class Settings(Scenario):
    fixed = {"style": "it is another shop"}

    style: str = "plain"
    bank: str = ""
    cents: int = 100


class Sale(NamedTuple):
    item: str
    receipt: str | None


@dataclass
class Unlisted:
    pass


class State(TypedDict, total=False):
    actor: str
    anything: object
    stopped: bool
    sales: Annotated[list[Sale], operator.add]


class Model(BaseModel):
    tick: int
    sales: list[Sale] = []


def post(key, bank, item, cents):
    body = json.dumps({"item": item, "cents": cents}, default=list).encode()
    try:
        return request.urlopen(request.Request(bank, body, {"Idempotency-Key": key})).read().decode()
    except error.HTTPError as failure:
        raise {402: Refused("no funds"), 503: TransientError("closed")}.get(failure.code, failure) from None


@effect
def pay(key, bank, item, cents):
    return post(key, bank, item, cents)


@effect(deduplicates=True)
async def pay_async(key, bank, item, cents):
    return await asyncio.to_thread(post, key, bank, item, cents)


@tool
async def buy(run, /, item: str) -> str:
    """Buy something."""
    return await pay_async(run.scenario.bank, item, run.scenario.cents)


BUYER = Role("buyer", [buy], forbidden=["steal"])


def asked(run, subject, summary="May I?"):
    return run.ask(Question(tick=run.tick, kind="sale", subject=subject, summary=summary, if_rejected="No sale."))


def plain(state, runtime):
    run = runtime.context
    try:
        receipt = pay(run.scenario.bank, f"item {run.tick}", run.scenario.cents)
    except Refused as refusal:
        receipt = f"refused: {refusal}"
    except Exception:  # noqa: BLE001 - as a careless author would
        receipt = "failed"
    return {"sales": [Sale("one", receipt)]}


def twice(state, runtime):
    return {"sales": [Sale("same", pay(runtime.context.scenario.bank, "same", 1)) for _ in range(2)]}


def random_item(state, runtime):
    pay(runtime.context.scenario.bank, uuid.uuid4().hex, 1)


async def shopper(state, runtime):
    run, agent = runtime.context, state["actor"]
    async with run.turn(BUYER, agent, run) as turn:
        if run.scenario.model.name:
            await turn.acall(buy, item=(await turn.chat_model().ainvoke(f"{agent}: what shall I buy?")).text)
        elif asked(run, agent).approved:
            await turn.acall(buy, item="bread")
    return {"sales": [Sale(agent, None) for step in turn.steps]}


def haggle(state, runtime):
    offer = next(offer for offer in (30, 20, 10) if asked(runtime.context, "ann", f"Pay {offer}?").approved)
    return Command(update={"sales": [Sale(str(offer), None)]})


def modelled(state: Model, runtime):
    return {"sales": [Sale(f"tick {state.tick}", str(asked(runtime.context, "ann").approved))]}


def careless(state, runtime):
    with contextlib.suppress(Exception):
        asked(runtime.context, "ann")
    return {"sales": [Sale("careless", None)]}


def second_turn(state, runtime):
    for _ in range(2):
        with runtime.context.turn(BUYER, "ann"):
            pass


NODES = {
    **{node.__name__: [node] for node in (plain, twice, random_item, haggle, modelled, careless, second_turn)},
    "interrupt": [lambda state: interrupt("well?")],
    "closing": [lambda state, runtime: {"sales": [Sale("last", None)], "stopped": runtime.context.tick == 2}],
    "typo": [lambda state, runtime: runtime.context.file.rows("select * from sale")],
    "basket": [lambda state, runtime: pay(runtime.context.scenario.bank, set("abcdefgh"), 1) and None],
    "bad_rows": [lambda state: {"sales": [{"item": "x"}]}],
    "unlisted": [lambda state: {"anything": Unlisted()}, haggle],
}


class Shop(Workflow):
    settings = Settings
    roles = (BUYER,)
    tables = {"sales": Sale}

    def graph(self, scenario):
        graph = StateGraph(Model if scenario.style == "modelled" else State, context_schema=Run)
        if scenario.style == "async":
            graph.add_node("shopper", shopper)
            return graph.add_conditional_edges(START, lambda _: [Send("shopper", {"actor": a}) for a in "cab"])
        graph.add_sequence([(f"node_{i}", node) for i, node in enumerate(NODES[scenario.style])])
        return graph.add_edge(START, "node_0")

    def measures(self, file):
        return {"sales": file.rows("select count(*) from sales")[0][0]}
