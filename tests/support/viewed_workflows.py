"""A workflow with an outside effect, and one that also adds to the viewer."""

from typing import NamedTuple, TypedDict

from langgraph.graph import START, StateGraph

from support.viewing import MARKUP
from tickgraph.viewer.additions import Pages, Sections, Tab
from tickgraph.workflow import Run, Workflow, effect

PAID = []


class Refund(NamedTuple):
    order: str
    cents: int
    reason: str


class State(TypedDict, total=False):
    refunds: list[Refund]


@effect
def pay(key, order, cents):
    """The bank hangs up on the order of tick 2, so nobody knows whether that was paid."""
    PAID.append(order)
    if order == "A-2":
        raise ConnectionError("the bank hung up")
    return f"receipt {MARKUP}"


def refund(state, runtime):
    tick = runtime.context.tick
    pay(f"A-{tick}", 1250)
    return {"refunds": [Refund(f"A-{tick}.{i}", 1000 + i, MARKUP) for i in range(20)]}


class Refunds(Workflow):
    tables = {"refunds": Refund}

    def graph(self, scenario):
        return (
            StateGraph(State, context_schema=Run).add_node(refund).add_conditional_edges(START, lambda state: "refund")
        )

    def measures(self, file):
        return {"cents": file.rows("select sum(cents) from refunds")[0][0]}


def largest(run):
    return Sections("refunds.html", {"largest": run.file.rows("select max(cents), reason from refunds")[0]})


class RefundPages(Pages):
    tabs = (Tab("Largest", "largest", lambda request, run: largest(run)),)

    def overview(self, request, run, scoring):
        return largest(run)


class RefundsWithPages(Refunds):
    pages = "support.viewed_workflows:RefundPages"


class RefundsWithLostPages(Refunds):
    pages = "support.nowhere:RefundPages"


class FaultyPages(Pages):
    def overview(self, request, run, scoring):
        return Sections("refunds.html")  # which needs a value


class FaultyRefunds(Refunds):
    pages = "support.viewed_workflows:FaultyPages"

    def rubric(self, file):
        raise KeyError("clerk")
