"""The bounded queue in front of the risk gate. It fills in the seeded order of arrival, never by thread timing."""

import numpy as np

from ..graph.context import RunContext
from ..market.orders import Orders, OrderType, Reason
from ..scenarios.faults import Overload


def admit(run: RunContext, tick: int, orders: Orders) -> None:
    """Reject, in place, the orders that find the queue full. The gate's own orders always get through."""
    overloads = [
        fault.capacity for fault in run.scenario.faults if isinstance(fault, Overload) and fault.holds_in(tick)
    ]
    capacity = min([run.scenario.market.order_queue, *overloads])
    refused = np.flatnonzero(orders.type != OrderType.FORCED)[capacity:]
    if len(refused):
        orders.quantity[refused], orders.reason[refused] = 0, Reason.QUEUE_FULL
        run.faults.trip("order_queue", tick)
        detail = f"the queue took {capacity:,} orders and refused {len(refused):,}"
        run.incidents.record(tick, "backpressure", "order_queue", detail, key=f"backpressure {tick}")
