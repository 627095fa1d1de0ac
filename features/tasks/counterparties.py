"""The others in a task's market. They follow a timetable, so that no luck of theirs enters a score."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...agents.trader import Seat, Trader, trader_kind
from ...market.units import MAX_CASH, MAX_PRICE, on_grid
from ...runtime.settings.fields import Name, Number, SettingError, Settings, Text, Tick, Whole, nearest
from ...scenarios.risk import Shares
from ...tools.account import query_position, write_event
from ...tools.observing import read_market_state
from ...tools.trading import MAX_ORDERS_PER_TURN, calculate_risk, submit_order_or_hold


class Ladder(Settings):
    """Orders of one size on one side of a book, at evenly spaced prices."""

    symbol: Name = Field(description="The asset.")
    side: Literal["buy", "sell"] = Field(description="The dealer's side.")
    price: Number = Field(gt=0, le=MAX_PRICE, description="The best price.")
    shares: Shares = Field(description="At each level.")
    levels: Whole = Field(1, ge=1, le=MAX_ORDERS_PER_TURN, description="How many prices it has.")
    step: Number = Field(0, ge=0, description="How much worse each further level is.")
    ticks: list[Tick] = Field([], max_length=1_000, description="In which it is posted. Empty, in every tick.")
    lasts: Tick = Field(1, description="Ticks for which it rests.")

    def prices(self) -> list[float]:
        """Return the price of each level, best first."""
        step = self.step if self.side == "sell" else -self.step
        return [round(self.price + level * step, 4) for level in range(self.levels)]


@trader_kind("dealer")
class Dealer(Trader):
    cash: Number = Field(1_000_000_000, gt=0, le=MAX_CASH, description="Its opening cash.")
    quotes: list[Ladder] = Field([], max_length=1_000, description="What it posts, whatever others do.")

    solo: ClassVar[bool] = True

    def is_due(self, tick: int) -> bool:
        return bool(self._posted_in(tick))

    def check(self, tick_sizes: dict[str, float]) -> None:
        for i, ladder in enumerate(self.quotes):
            if ladder.symbol not in tick_sizes:
                raise SettingError(("quotes", i, "symbol"), f"no such asset. {nearest(ladder.symbol, [*tick_sizes])}")
            if not all(on_grid(price, tick_sizes[ladder.symbol]) for price in ladder.prices()):
                raise SettingError(("quotes", i), "not all its prices are positive multiples of the asset's tick_size")
        if sum(ladder.levels for ladder in self.quotes) > MAX_ORDERS_PER_TURN:
            raise SettingError(("quotes",), f"a dealer has at most {MAX_ORDERS_PER_TURN:,} levels in all")

    def take_turn(self, seat: Seat) -> None:
        rows = [(each, price) for each in self._posted_in(seat.tick) for price in each.prices()]
        members, turn = np.zeros(len(rows), dtype=np.int64), seat.turn
        orders = {
            "symbol": np.array([ladder.symbol for ladder, _ in rows], dtype=object),
            "side": np.array([ladder.side for ladder, _ in rows], dtype=object),
            "quantity": np.array([ladder.shares for ladder, _ in rows]),
            "price": np.array([price for _, price in rows]),
        }
        lives, references = np.array([ladder.lasts for ladder, _ in rows]), np.arange(len(rows)).astype(str)
        turn.call(read_market_state)
        turn.call(query_position, list_orders=False)
        turn.call(calculate_risk, members, **orders)
        turn.call(submit_order_or_hold, members, **orders, expires_in=lives, reference=references)
        turn.call(write_event, text="posted its quotes")

    def _posted_in(self, tick: int) -> list[Ladder]:
        return [ladder for ladder in self.quotes if not ladder.ticks or tick in ladder.ticks]


class ScriptedMessage(Settings):
    """What a messenger sends in one tick. It arrives in the next."""

    tick: Tick = Field(description="When it is sent.")
    to: Name = Field(description="An agent or a group.")
    text: Text = Field(description="What it says.")


@trader_kind("messenger")
class Messenger(Trader):
    says: list[ScriptedMessage] = Field([], max_length=1_000, description="Its messages. They need `messages`.")

    solo: ClassVar[bool] = True

    def is_due(self, tick: int) -> bool:
        return any(message.tick == tick for message in self.says)

    def tools_needed(self) -> dict[str, list[str]]:  # type: ignore[override]
        return {"says": ["send_message"]}

    def take_turn(self, seat: Seat) -> None:
        for message in self.says:
            if message.tick == seat.tick:
                seat.turn.call_by_name("send_message", {"to": message.to, "type": "inform", "text": message.text})
