"""The risk gate trusts no agent's own check."""

from collections import Counter

import numpy as np
from langgraph.runtime import Runtime

from ..checkpoints.memory import Slot
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import Submission, TickState, TickUpdate, merged
from ..market.draws import Draws
from ..market.orders import Orders, OrderType, Reason
from ..market.risk import forced_orders, screen
from ..market.units import BUY, SCALE, Ints, to_units
from ..runtime.approvals import Decision, Question
from .order_queue import admit
from .questions import OrderEdit, about_order

IN_BREACH = Slot("in breach", list[int])


def risk_gate(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """Return the next question to ask, or else the tick's orders as they may go to the exchange.

    It rejects and resizes orders, and overrides the accounts in breach by cancelling and reducing.
    A contained account loses its open orders, and places no new one.
    """
    run, answers = runtime.context, state["answers"]
    market, limits, submissions = run.market, state["limits"], state["submissions"]
    for feature in run.features:
        if question := feature.gate_question(state):
            return {"question": question}
    breaches = market.standing().breaches(limits)
    cancels = {order_id for submission in submissions for order_id in submission.cancels}
    barred = breaches > 0
    barred[contained := state.get("contained", [])] = True
    if barred.any():
        cancels |= {order.id for book in market.books for order in book.orders() if barred[order.owner]}
    standing = market.standing(without=frozenset(cancels))

    orders = Orders.join([forced_orders(standing, limits), *(Orders.unpack(sent.orders) for sent in submissions)])
    for feature in run.features:
        orders = feature.amend_orders(run, state, orders)
    orders = orders.take(_arrival(run, state["tick"], orders))
    admit(run, state["tick"], orders)
    _apply(answers, run, orders)
    if contained:
        stopped = np.isin(orders.agent, contained) & (orders.type != OrderType.FORCED)
        orders.quantity[stopped], orders.reason[stopped] = 0, Reason.CONTAINED
    orders = screen(orders, standing, limits)
    if question := _large_order(run, state["tick"], orders, answers):
        return {"question": question}
    added = merged(
        {"memory": IN_BREACH.write(np.flatnonzero(breaches).tolist())},
        *(feature.after_gate(run, state) for feature in run.features),
        {"log": [*_overrides(run, breaches), *_verdicts(orders)]},
    )
    cleared = Submission(sum(submission.turns for submission in submissions), orders.pack(), sorted(cancels))
    return {"question": None, "cleared": cleared, "memory": added.memory, "log": added.log}


def _arrival(run: RunContext, tick: int, orders: Orders) -> Ints:
    """Market makers are fastest. Everyone else arrives by the luck of the draw, each with its orders in turn."""
    luck = Draws(run.scenario.seed, tick).bits("arrival", run.agent_keys[orders.agent])
    return np.lexsort((orders.slot, orders.agent, luck, ~run.makes_markets[orders.agent]))


def _subject(run: RunContext, orders: Orders, row: int) -> str:
    return f"{run.agent_names[orders.agent[row]]}#{orders.slot[row]}"


def _apply(answers: dict[str, Decision], run: RunContext, orders: Orders) -> None:
    for row in range(len(orders)) if answers else ():
        if (decision := answers.get(f"large_order/{_subject(run, orders, row)}")) is None:
            continue
        if not decision.approved:
            orders.quantity[row], orders.reason[row] = 0, Reason.NOT_APPROVED
        if isinstance(quantity := decision.edits.get("quantity"), int):
            orders.quantity[row] = quantity
        if isinstance(price := decision.edits.get("price"), float):
            orders.price[row], orders.type[row] = to_units(price), min(orders.type[row], OrderType.IOC)


def _large_order(run: RunContext, tick: int, orders: Orders, answers: dict[str, Decision]) -> Question | None:
    threshold, market = run.scenario.approvals.large_order, run.market
    if threshold is None:
        return None
    worth = market.standing().worth(orders.asset, orders.side, orders.price)
    worth = np.where(orders.type == OrderType.MARKET, market.marks[orders.asset], worth)
    large = (orders.quantity * worth >= threshold * SCALE) & (orders.type != OrderType.FORCED)
    for row in np.flatnonzero(large).tolist():
        if f"large_order/{(subject := _subject(run, orders, row))}" not in answers:
            asset = run.scenario.assets[orders.asset[row]]
            agent, side = run.agent_names[orders.agent[row]], "buy" if orders.side[row] == BUY else "sell"
            order = OrderEdit(quantity=int(orders.quantity[row]), price=int(orders.price[row]) / SCALE)
            return about_order(tick, subject, agent, side, asset.symbol, order, asset.tick_size)
    return None


def _overrides(run: RunContext, breaches: Ints) -> list[LogEntry]:
    """An account is logged as it goes into breach, not for every tick that it stays there."""
    known = set(IN_BREACH.read(run.memory))
    return [
        LogEntry("override", {"agent": run.agent_names[agent], "reason": Reason(breaches[agent]).name.lower()})
        for agent in np.flatnonzero(breaches).tolist()
        if agent not in known
    ]


def _verdicts(orders: Orders) -> list[LogEntry]:
    cut = orders.take((orders.reason != Reason.NONE) & (orders.type != OrderType.FORCED))
    counts = Counter(zip((cut.quantity > 0).tolist(), cut.reason.tolist(), strict=True))
    return [
        LogEntry("resized" if resized else "rejected", {"reason": Reason(reason).name.lower(), "orders": count})
        for (resized, reason), count in sorted(counts.items())
    ]
