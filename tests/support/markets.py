"""Small markets for tests. Amounts given to these builders are in currency."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tickgraph.market.accounts import Fees
from tickgraph.market.breaker import Breaker
from tickgraph.market.exchange import Batch, Market, Setup, TickResult
from tickgraph.market.orders import Orders, OrderType, Reason
from tickgraph.market.risk import Limits, forced_orders, screen
from tickgraph.market.units import BUY, SCALE, SELL, Ints, to_units
from tickgraph.market.values import Dynamics, Shock

LIMITS = Limits(
    max_order_quantity=100_000,
    price_collar=0.2,
    max_position=1_000_000,
    max_leverage=2.0,
    max_drawdown=0.5,
    margin_call=1.25,
    unwind=0.25,
)
DYNAMICS = Dynamics(correlation=0.3, volatility_of_volatility=0.3, jump_chance=0.05, jump_size=6.0)
NO_FEES = Fees()


class Ticket(NamedTuple):
    agent: int
    side: int
    quantity: int
    price: float | None = None
    """None for a market order."""
    asset: int = 0
    ioc: bool = False
    expires: int = 0


def buy(agent: int, quantity: int, price: float | None = None, **more: int) -> Ticket:
    return Ticket(agent, BUY, quantity, price, **more)


def sell(agent: int, quantity: int, price: float | None = None, **more: int) -> Ticket:
    return Ticket(agent, SELL, quantity, price, **more)


def open_market(
    cash: Sequence[float] = (1_000_000,) * 4,
    prices: Sequence[float] = (100,),
    shares: dict[int, Sequence[int]] | None = None,
    *,
    tick_size: float = 0.01,
    fees: Fees = NO_FEES,
    seed: int = 7,
    breaker: Breaker | None = None,
    **limits: float,
) -> Market:
    """One account for each entry of `cash`, one asset for each of `prices`. `shares` maps an agent to its holdings."""
    position = np.zeros((len(cash), len(prices)), dtype=np.int64)
    for agent, held in (shares or {}).items():
        position[agent] = held
    return Market(
        Setup(
            seed=seed,
            symbols=[f"S{asset}" for asset in range(len(prices))],
            prices=np.array([to_units(price) for price in prices]),
            tick_size=np.full(len(prices), to_units(tick_size)),
            volatility=np.full(len(prices), 0.01),
            dynamics=DYNAMICS,
            fees=fees,
            limits=replace(LIMITS, **limits),
            cash=np.array([to_units(amount) for amount in cash]),
            position=position,
            breaker=breaker,
        )
    )


def orders_of(*tickets: Ticket) -> Orders:
    rows, slots = [], {}
    for agent, side, quantity, price, asset, ioc, expires in tickets:
        slots[agent] = slots.get(agent, 0) + 1
        kind = OrderType.MARKET if price is None else OrderType.IOC if ioc else OrderType.LIMIT
        rows.append((agent, slots[agent], asset, side, quantity, to_units(price or 0), kind, expires, quantity, 0))
    return Orders.from_rows(rows)


def verdicts(orders: Orders) -> list[tuple[int, Reason]]:
    """The quantity that each order goes to the book with, and why."""
    return list(zip(orders.quantity.tolist(), map(Reason, orders.reason), strict=True))


def play(
    market: Market, *tickets: Ticket, cancels: Sequence[int] = (), shocks: Sequence[Shock] = (), force: bool = False
) -> TickResult:
    """Screen the tickets and play one tick, in the order given. With `force`, the forced orders go first."""
    standing, orders = market.standing(without=frozenset(cancels)), orders_of(*tickets)
    if force:
        orders = Orders.join([forced_orders(standing, market.limits), orders])
    return market.play(Batch(screen(orders, standing, market.limits), list(cancels), list(shocks)))


def play_at_random(market: Market, shocks: Sequence[Shock] = ()) -> TickResult:
    """A busy tick whose orders depend only on the market's state, true values included."""
    rng = np.random.default_rng([market.setup.seed, market.tick])
    agents, assets = market.accounts.position.shape
    values = currency(market.values.prices())
    tickets = []
    for _ in range(12):
        agent, asset, quantity, life = rng.integers([agents, assets, 60, 6]).tolist()
        price = None if rng.random() < 0.15 else round(values[asset] * rng.normal(1, 0.01), 2)
        side, ioc = BUY if rng.random() < 0.5 else SELL, rng.random() < 0.15
        tickets.append(Ticket(agent, side, quantity + 1, price, asset, ioc, market.tick + life if life else 0))
    cancels = [order.id for book in market.books for order in book.orders() if rng.random() < 0.1]
    return play(market, *tickets, cancels=cancels, shocks=shocks, force=True)


def fills(outcome: TickResult) -> list[tuple[int, int, int, float]]:
    """Each trade as buyer, seller, quantity and price."""
    trades = outcome.trades
    columns = (trades.buyer.tolist(), trades.seller.tolist(), trades.quantity.tolist(), currency(trades.price))
    return list(zip(*columns, strict=True))


def ladder(market: Market, side: int, asset: int = 0) -> list[tuple[float, int]]:
    """Price and quantity of each level, best first."""
    return [(price / SCALE, quantity) for price, quantity in market.books[asset].levels(side)]


def currency(units: Ints) -> list[float]:
    return (units / SCALE).tolist()
