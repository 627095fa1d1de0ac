"""The tools that place orders, at an exchange whose replies sometimes time out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...checkpoints.memory import Slot
from ...runtime.tool import Call, Tool
from ...tools.desk import Desk
from ...tools.trading import Receipt, rebalance, submit_order_or_hold
from .settings import keys_of

TIMED_OUT = "timed out: the order may or may not have been placed"

_SENT = Slot("orders sent", int)


class NoReceipt(Receipt):
    """The same for an order that was placed and for one that was lost."""

    def columns(self) -> Mapping[str, Any]:
        return {"status": TIMED_OUT}


def _unreliable(tool: Tool[Desk, Receipt]) -> Tool[Desk, Receipt]:
    def run(desk: Desk, call: Call) -> Receipt:
        receipt, timeouts = tool.run(desk, call), keys_of(desk.scenario).timeouts
        if not (timeouts and receipt.slot.any() and timeouts.agent in (desk.cohort.name, *desk.names_of(call.members))):
            return receipt
        sent = desk.notebook.read(_SENT)
        desk.notebook.write(_SENT, sent + 1)
        if sent >= len(timeouts.orders) or timeouts.orders[sent] == "answered":
            return receipt
        if timeouts.orders[sent] == "lost":
            desk.staged.pop()
        desk.placed.clear()  # nobody can tell a retry from a new order
        return NoReceipt(receipt.slot)

    return replace(tool, run=run)


ORDER_TOOLS = _unreliable(submit_order_or_hold), _unreliable(rebalance)
"""They take the places of the usual two."""
