"""Plays fixed orders through the same tools as everyone else."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, cast

from pydantic import Field, model_validator

from ..market.units import MAX_PRICE, on_grid
from ..runtime.settings.fields import Name, Number, SettingError, Settings, Tick, nearest
from ..scenarios.risk import Shares
from ..tools.account import Account, cancel_order, query_position, write_event
from ..tools.observing import read_market_state
from ..tools.trading import MAX_ORDERS_PER_TURN, calculate_risk, submit_order_or_hold
from .trader import Seat, Trader, trader_kind

MAX_SCRIPTED = 100_000


class ScriptedOrder(Settings):
    tick: Tick = Field(description="When it is sent.")
    symbol: Name = Field(description="The asset.")
    side: Literal["buy", "sell"] = Field(description="To buy or to sell.")
    quantity: Shares = Field(description="Shares.")
    price: Number | None = Field(None, gt=0, le=MAX_PRICE, description="The limit. A market order has none.")
    order_type: Literal["limit", "ioc", "market"] = Field("limit", description="An IOC order never rests.")
    expires_in: Tick | None = Field(None, description="Ticks for which it rests. Unset, until it fills.")

    @model_validator(mode="after")
    def _priced_as_its_type_needs(self) -> Self:
        if self.price is None and self.order_type != "market":
            raise SettingError((), "give it a price, or set order_type: market")
        if self.price is not None and self.order_type == "market":
            raise SettingError(("price",), "a market order takes no price; for a bounded one use order_type: ioc")
        return self


class ScriptedCancel(Settings):
    tick: Tick = Field(description="When it cancels.")
    symbol: Name | None = Field(None, description="Cancel its open orders in this asset. Unset, in all.")


@trader_kind("script")
class Script(Trader):
    orders: list[ScriptedOrder] = Field([], max_length=MAX_SCRIPTED, description="The orders that it sends.")
    cancels: list[ScriptedCancel] = Field([], max_length=MAX_SCRIPTED, description="When it cancels its open orders.")

    solo: ClassVar[bool] = True

    def is_due(self, tick: int) -> bool:
        return tick in self._by_tick

    def timetable(self) -> Counter[int]:
        return Counter(order.tick for order in self.orders) + Counter(cancel.tick for cancel in self.cancels)

    def check(self, tick_sizes: dict[str, float]) -> None:
        for key in ("orders", "cancels"):
            for i, line in enumerate(getattr(self, key)):
                if line.symbol is not None and line.symbol not in tick_sizes:
                    raise SettingError((key, i, "symbol"), f"no such asset. {nearest(line.symbol, list(tick_sizes))}")
        per_tick: Counter[int] = Counter()
        for i, order in enumerate(self.orders):
            if order.price is not None and not on_grid(order.price, tick_sizes[order.symbol]):
                problem = f"not a multiple of the asset's tick_size, {tick_sizes[order.symbol]:g}"
                raise SettingError(("orders", i, "price"), problem)
            per_tick[order.tick] += 1
            if per_tick[order.tick] > MAX_ORDERS_PER_TURN:
                raise SettingError(("orders", i, "tick"), f"one tick takes at most {MAX_ORDERS_PER_TURN} orders")

    def take_turn(self, seat: Seat) -> None:
        turn, lines = seat.turn, self._by_tick[seat.tick]
        cancels = [line for line in lines if isinstance(line, ScriptedCancel)]
        orders = [line for line in lines if isinstance(line, ScriptedOrder)]
        turn.call(read_market_state)
        for order_id in _doomed(turn.call(query_position, list_orders=bool(cancels)), cancels):
            turn.call(cancel_order, order_id=order_id)
        for number, order in enumerate(orders, 1):
            ticket = order.model_dump(include={"symbol", "side", "quantity", "price"})
            turn.call(calculate_risk, **ticket)
            how = {"order_type": order.order_type, "expires_in": order.expires_in, "reference": str(number)}
            turn.call(submit_order_or_hold, **ticket, **how)
        turn.call(write_event, text="played the script")

    @cached_property
    def _by_tick(self) -> dict[int, list[ScriptedOrder | ScriptedCancel]]:
        lines: dict[int, list[ScriptedOrder | ScriptedCancel]] = defaultdict(list)
        for cancel in self.cancels:
            lines[cancel.tick].append(cancel)
        for order in self.orders:
            lines[order.tick].append(order)
        return dict(lines)


def _doomed(account: Account, cancels: list[ScriptedCancel]) -> list[int]:
    resting = cast("list[dict[str, Any]]", account.open_orders[0] if account.open_orders else [])
    symbols = {cancel.symbol for cancel in cancels}
    return [order["order_id"] for order in resting if None in symbols or order["symbol"] in symbols]
