"""An extension for tests: a cohort that writes what it is told to, and buys a share for each message it can read."""

import numpy as np

from tickgraph.agents.trader import Seat, Trader, trader_kind
from tickgraph.runtime.gateway import TurnFailedError
from tickgraph.tools.trading import calculate_risk, submit_order_or_hold


@trader_kind("correspondent")
class Correspondent(Trader):
    sends: list[dict] = []
    headlines: list[dict] = []
    forfeits: int | None = None

    def take_turn(self, seat: Seat):
        tools = seat.turn.role.granted
        for tool, lines in (("send_message", self.sends), ("publish_headline", self.headlines)):
            for line in lines:
                if int(line["tick"]) == seat.tick:
                    seat.turn.call(tools[tool], **{key: value for key, value in line.items() if key != "tick"})
        if "read_messages" not in tools:
            return
        inboxes = seat.turn.call(tools["read_messages"])
        read = np.array([len(inboxes.of(row)) for row in range(len(seat.keys))])
        ticket = {"symbol": "ACME", "side": "buy", "quantity": 1 + read, "price": 101.0}
        seat.turn.call(calculate_risk, **ticket)
        seat.turn.call(submit_order_or_hold, **ticket)
        if seat.tick == self.forfeits:
            raise TurnFailedError("it gave up", forfeit=True)
