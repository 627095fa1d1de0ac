"""The procedure that rule traders share: look, decide, check, order, explain. A strategy supplies the deciding."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..market.units import BUY, MAX_PRICE, MAX_QUANTITY, Bools, Floats, Ints
from ..runtime.settings.fields import MAX_TICKS, span
from ..scenarios.traders import Delay
from ..tools.account import Account, query_position, write_event
from ..tools.observing import MarketState, read_market_state
from ..tools.trading import calculate_risk, submit_order_or_hold
from .trader import Seat, Trader

Share = Annotated[tuple[float, float], span(float, 0, 10)]
Lifetime = Annotated[tuple[int, int], span(int, 1, MAX_TICKS)]

_SIDE_NAMES = np.array(["hold", "buy", "sell"], dtype=object)
_ORDER_TYPES = np.array(["limit", "ioc"], dtype=object)


@dataclass(frozen=True)
class Intent:
    """What each agent wants. A side of 0 is a hold."""

    asset: Ints
    side: Ints
    price: Floats
    why: NDArray[np.str_] | str
    boldness: Floats | float = 1.0
    """Multiplies the agent's usual order size."""
    immediate: Bools | bool = False


class RuleTrader(Trader):
    """A cohort that keeps to the desk's procedure. A subclass only says what each member wants, in `decide`."""

    delay: Delay = Field((0, 2), description="Ticks by which prices, news and the regime reach a member late.")
    order_size: Share = Field((0.01, 0.03), description="The value of a usual order, as a share of equity.")
    expires_in: Lifetime = Field((2, 6), description="Ticks for which an order rests.")
    heeds_risk: bool = Field(True, description="Whether it holds when its own risk check allows nothing.")

    @abstractmethod
    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        """Return each member's order of this turn, given what it was shown of the market and of its account."""

    def take_turn(self, seat: Seat) -> None:
        turn = seat.turn
        market = turn.call(read_market_state)
        account = turn.call(query_position, list_orders=False)
        intent = self.decide(seat, market, account)

        price = to_grid(intent.price, intent.side, market.tick_size[intent.asset])
        budget = seat.trait("order_size", self.order_size) * intent.boldness * account.equity
        quantity = to_shares(budget / price)
        check = turn.call(calculate_risk, **ticket(market, intent.asset, intent.side, quantity, price))

        blocked = (intent.side != 0) & (check.allowed == 0) & self.heeds_risk
        turn.call(
            submit_order_or_hold,
            **ticket(market, intent.asset, np.where(blocked, 0, intent.side), quantity, price),
            order_type=_ORDER_TYPES[np.zeros_like(intent.side) + intent.immediate],
            expires_in=seat.whole_trait("expires_in", self.expires_in),
        )
        turn.call(write_event, text=np.where(blocked, "held: the risk check allows nothing", intent.why))


def ticket(market: MarketState, asset: Ints, side: Ints, quantity: Ints, price: Floats) -> dict[str, object]:
    """Return the arguments of an order for each row, left blank where the side is 0."""
    details = {"symbol": np.array(market.symbols, dtype=object)[asset], "quantity": quantity, "price": price}
    holds, blank = side == 0, np.array(None)
    return {"side": _SIDE_NAMES[side], **{name: np.where(holds, blank, column) for name, column in details.items()}}


def to_grid(price: Floats, side: Ints, tick_size: Floats) -> Floats:
    """Round a limit price in the agent's favour."""
    steps = price / tick_size
    steps = np.where(side == BUY, np.floor(steps + 1e-6), np.ceil(steps - 1e-6))
    return (np.minimum(np.maximum(steps, 1), np.floor(MAX_PRICE / tick_size)) * tick_size).round(4)


def to_shares(quantity: Floats) -> Ints:
    """Return quantities rounded to whole shares, from 1 to the most that an order may have."""
    return np.minimum(np.maximum(np.rint(quantity), 1), MAX_QUANTITY).astype(np.int64)


def weights(market: MarketState, account: Account) -> Floats:
    """Return each position's value over the agent's equity."""
    weight: Floats = account.position * market.seen("mid") / np.maximum(account.equity, 1.0)[:, None]
    return weight


def pick(matrix: Floats, asset: Ints) -> Floats:
    """Return each row's entry for its own asset."""
    return matrix[np.arange(len(asset)), asset]


def crossing_price(market: MarketState, asset: Ints, side: Ints, reach: Floats | float) -> Floats:
    """Return a limit that takes the other side's best price, and goes `reach` beyond it."""
    far = np.where(side == BUY, pick(market.seen("ask"), asset), pick(market.seen("bid"), asset))
    return np.where(far > 0, far, pick(market.seen("mid"), asset)) * (1 + side * reach)
