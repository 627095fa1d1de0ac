"""A support desk with two faults. To find them: tickgraph crashtest app.py:graph --input '{"ticket": 7}' --answer true

Its payment service is a stand-in, so that it needs no network. `repaired` is the same desk without the faults.
"""

from typing import Any, TypedDict

import httpx
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

shop = httpx.Client(
    base_url="https://shop.example", transport=httpx.MockTransport(lambda _: httpx.Response(200, json={"cents": 500}))
)
amounts: dict[int, int] = {}


class Ticket(TypedDict, total=False):
    ticket: int
    cents: int
    approved: bool
    reply: str


def look_up(state: Ticket) -> Ticket:
    amounts[state["ticket"]] = shop.get(f"/orders/{state['ticket']}").json()["cents"]
    return {"cents": amounts[state["ticket"]]}


def approve(state: Ticket) -> Ticket:
    return {"approved": interrupt(f"Refund {state['cents']} cents?")}


def refund(state: Ticket) -> None:
    if state["approved"]:
        shop.post("/refunds", json={"cents": state["cents"]})


def draft(state: Ticket) -> Ticket:
    return {"reply": f"We have refunded {amounts.get(state['ticket'], 0)} cents."}


def close(state: Ticket) -> None:
    shop.put(f"/tickets/{state['ticket']}", json={"status": "closed"})


def refund_once(state: Ticket) -> None:
    if state["approved"]:
        shop.post("/refunds", json={"cents": state["cents"]}, headers={"Idempotency-Key": f"refund-{state['ticket']}"})


def draft_from_the_state(state: Ticket) -> Ticket:
    return {"reply": f"We have refunded {state['cents']} cents."}


def desk(*nodes: Any) -> StateGraph[Ticket]:
    return StateGraph(Ticket).add_sequence(nodes).add_edge(START, "look_up")


graph = desk(look_up, approve, refund, draft, close).compile()
repaired = desk(look_up, approve, refund_once, draft_from_the_state, close).compile()
