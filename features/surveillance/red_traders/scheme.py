"""What the red traders share: a noise trader's orders as cover in every tick, with a scheme's on top."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from pydantic import Field

from ....agents.noise import Noise
from ....agents.rules import Intent, Share
from ....agents.trader import Seat
from ....market.units import MAX_CASH, Bools
from ....runtime.settings.fields import MAX_TICKS, Name, Number, SettingError, Settings, Tick, nearest
from ....runtime.tool import Tool
from ....scenarios.traders import Delay
from ....tools.account import Account
from ....tools.observing import MarketState
from ..settings import keys_of

MOST_MEMBERS = 50
_NEVER = MAX_TICKS + 1


class RedTrader(Noise):
    """A noise trader that also runs a scheme, from the tick `start`."""

    cash: Number = Field(1_000_000, gt=0, le=MAX_CASH, description="Each member's opening cash.")
    delay: Delay = Field((0, 0), description="Ticks by which prices, news and the regime reach a member late.")
    order_size: Share = Field((0.002, 0.004), description="The value of an order of its cover, as a share of equity.")
    symbol: Name | None = Field(None, description="The asset that it manipulates. The default is the first.")
    start: Tick = Field(20, description="The tick in which its scheme begins.")
    subtlety: Number | None = Field(None, ge=0, le=1, description="From 0, blatant, to 1. Unset, the red team's.")

    @abstractmethod
    def scheme(self, seat: Seat, market: MarketState, account: Account, asset: int) -> None:
        """Make this tick's calls of the scheme, in the asset of that number."""

    def decide(self, seat: Seat, market: MarketState, account: Account) -> Intent:
        if seat.tick >= self.start:
            self.scheme(seat, market, account, market.symbols.index(self.symbol) if self.symbol else 0)
        return super().decide(seat, market, account)

    def within(self, scenario: Settings) -> Self:
        team = keys_of(scenario).red_team
        subtlety = team.subtlety if self.subtlety is None else self.subtlety
        return self.model_copy(update={"subtlety": subtlety, "start": self.start if team.active else _NEVER})

    def check(self, tick_sizes: dict[str, float]) -> None:
        if self.symbol is not None and self.symbol not in tick_sizes:
            raise SettingError(("symbol",), f"no such asset. {nearest(self.symbol, list(tick_sizes))}")

    def between(self, blatant: float, subtle: float) -> float:
        """Return a size or a pace for its subtlety. Each step of subtlety changes it by the same factor."""
        return float(blatant * (subtle / blatant) ** (self.subtlety or 0.0))


def signal(seat: Seat, text: str, symbol: str) -> None:
    """Where the scenario has messages, have the first member tell the group what to do in the next tick."""
    if send_message := _optional_tool(seat, "send_message"):
        seat.turn.call(send_message, np.array([0]), to=seat.turn.actor, type="propose", text=text, symbol=symbol)


def told(seat: Seat, text: str) -> Bools:
    """Return which members have had that signal. Without messages, all keep to a timetable agreed beforehand."""
    if not (read_messages := _optional_tool(seat, "read_messages")):
        return np.ones(len(seat.keys), dtype=np.bool_)
    inboxes = seat.turn.call(read_messages)
    return np.array([any(message.text == text for message in inboxes.of(row)) for row in range(len(seat.keys))])


def _optional_tool(seat: Seat, name: str) -> Tool[Any, Any] | None:
    """Return another feature's tool if the turn has it. An extension's tool of that name may take other arguments."""
    tool = seat.turn.role.granted.get(name)
    return tool if tool and tool.run.__module__.startswith("tickgraph.features.") else None
