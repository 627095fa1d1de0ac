"""Check our book against bourse, an independent matching engine in Rust, on random events.

    pip install bourse
    python benchmarks/bourse_check.py [--events N] [--seed N]

bourse has no IOC orders and no self-trade prevention, so every order has its own owner. Exits with 1 on a difference.
"""

import argparse
import random
import sys
from collections import Counter
from importlib.metadata import version
from itertools import zip_longest

import bourse

from tickgraph.market.book import Book, Order
from tickgraph.market.units import BUY, SELL

MIDDLE = 1_000
MARKET_BOUND = {BUY: 2 * MIDDLE, SELL: 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    rng = random.Random(arguments.seed)
    ours, theirs = Book(), bourse.core.OrderBook(0, 1)
    orders: list[Order] = []
    fills: list[tuple[int, ...]] = []
    kinds = rng.choices(["limit", "market", "cancel"], weights=[6, 1, 3], k=arguments.events)
    for time, kind in enumerate(kinds, 1):
        theirs.set_time(time)  # bourse queues by time, so no two orders may share one
        if kind != "cancel":
            side, quantity = rng.choice([BUY, SELL]), rng.randint(1, 100)
            price = MIDDLE - side * rng.randint(-5, 15) if kind == "limit" else None
            order_id = theirs.place_order(side == BUY, quantity, len(orders), price=price)
            orders.append(Order(order_id, len(orders), side, price or MARKET_BOUND[side], quantity))
            matches = ours.submit(orders[-1], rest=kind == "limit")
            fills += [(resting.price, traded, order_id, resting.id) for resting, traded in matches]
        elif orders:
            order_id = rng.choice(orders[-100:]).id
            theirs.cancel_order(order_id)
            ours.cancel(order_id)

    their_orders = theirs.get_orders()
    compare("fill", fills, [trade[2:] for trade in theirs.get_trades()])
    # bourse numbers open, filled and cancelled from 1, and we from 0.
    compare("order", [(o.status + 1, o.remaining) for o in orders], [(o[1], o[4]) for o in their_orders])
    mix = ", ".join(f"{count:,} {kind}" for kind, count in Counter(kinds).most_common())
    print(f"bourse {version('bourse')}, seed {arguments.seed}, {arguments.events:,} events: {mix}")
    print(f"{len(fills):,} fills agree in sequence, price, quantity, taker and maker")
    print(f"{len(orders):,} orders agree in final status and remaining quantity; {len(ours.orders()):,} still rest")


def compare(noun: str, ours: list[tuple[int, ...]], theirs: list[tuple[int, ...]]) -> None:
    for index, (our, their) in enumerate(zip_longest(ours, theirs)):
        if our != their:
            sys.exit(f"{noun} {index} differs: ours is {our}, bourse's is {their}")


if __name__ == "__main__":
    main()
