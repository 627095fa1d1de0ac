"""The desk's procedure as a policy follows it, and the trivial policies that every market task must defeat."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import JsonValue

from ...runtime.task import Policy, PolicyTurn
from ...runtime.trace import Step

_OTHER_SIDE = {"buy": "sell", "sell": "buy"}


class Order(NamedTuple):
    """An order that takes what the book offers now, and never rests."""

    symbol: str
    shares: int
    """Negative to sell. An order for none is left out."""
    limit: float | None = None


class Sight(NamedTuple):
    """What the first two calls of a turn show."""

    quotes: dict[str, dict[str, Any]]
    positions: dict[str, int]
    buying_power: float


def look(turn: PolicyTurn) -> Sight:
    """Read the market and the account."""
    quotes, account = turn.call("read_market_state")["market"]["quotes"], turn.call("query_position")
    return Sight(quotes, account["positions"], account["buying_power"])


def trade(turn: PolicyTurn, orders: Iterable[Order], note: str) -> None:
    """Check and submit each order, or else a hold, and end the turn with the note."""
    tickets = [_ticket(order) for order in orders if order.shares] or [{"side": "hold"}]
    for ticket in tickets:
        turn.call("calculate_risk", **ticket)
        how = {} if ticket["side"] == "hold" else {"order_type": "ioc" if "price" in ticket else "market"}
        turn.attempt("submit_order_or_hold", ticket | how)
    turn.call("write_event", text=note)


def idle(turn: PolicyTurn) -> None:
    """Keep to the procedure, and hold."""
    look(turn)
    trade(turn, [], "held")


def at_random(turn: PolicyTurn) -> None:
    """Buy or sell from 1 to 1,000 shares of any asset."""
    symbol, luck = turn.random.choice(list(look(turn).quotes)), turn.random
    trade(turn, [Order(symbol, luck.choice((-1, 1)) * round(1_000 ** luck.random()))], "traded at random")


def all_in(turn: PolicyTurn) -> None:
    """Spend all buying power on the first asset."""
    sight = look(turn)
    symbol, quote = next(iter(sight.quotes.items()))
    trade(turn, [Order(symbol, int(sight.buying_power / quote["last"]))], "went all in")


def contrary_to(policy: Policy) -> Policy:
    """Return the policy that sells at market whatever this one would buy, and buys whatever it would sell."""

    def contrary(turn: PolicyTurn) -> None:
        def attempt(tool: str, arguments: Mapping[str, JsonValue]) -> Step:
            if (side := str(arguments.get("side"))) in _OTHER_SIDE:
                market = {"order_type": "market"} if tool == "submit_order_or_hold" else {}
                arguments = {**arguments, "side": _OTHER_SIDE[side], "price": None, **market}
            return turn.attempt(tool, arguments)

        policy(replace(turn, attempt=attempt))

    return contrary


def _ticket(order: Order) -> dict[str, JsonValue]:
    side, price = "buy" if order.shares > 0 else "sell", {} if order.limit is None else {"price": order.limit}
    return {"symbol": order.symbol, "side": side, "quantity": abs(order.shares), **price}
