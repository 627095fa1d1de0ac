"""The ledger's last few ticks, stripped to what an exchange would know."""

from typing import TypeVar

import numpy as np

from ...agents import news_rules
from ...agents.signals import Company
from ...graph.context import RunContext
from ...market.exchange import Market
from ...market.orders import OrderType
from .detectors.record import Cancels, Fills, Headlines, Placed, Record

Rows = TypeVar("Rows", Placed, Cancels, Fills, Headlines)

# Ids rise with the ticks, so these read by primary key.
_IDS = "id > coalesce((select last_{} from ticks where tick = ?1 - 1), 0) and tick <= ?2"
_ORDERS = f"""select tick, id, agent, asset, side, price, quantity, type = {OrderType.LIMIT:d}, expires
    from order_rows where {_IDS.format("order")} and quantity > 0 order by id"""
_FILLS = f"""select tick, asset, price, quantity, buyer, seller, taker_order, maker_order
    from trade_rows where {_IDS.format("trade")} order by id"""
_CANCELS = "select tick, value from ticks, json_each(inputs, '$.cancels') where tick between ?1 and ?2 order by tick"
_HEADLINES = """select tick, json_extract(data, '$.agent'), json_extract(data, '$.text') from events
    where tick between ?1 and ?2 and kind = 'published' order by tick, number"""


class AuditTrail:
    """A cache of rows that never change once committed. After a crash it fills again with the same ones."""

    def __init__(self, run: RunContext) -> None:
        self._file = run.file
        self._accounts = {name: account for account, name in enumerate(run.agent_names)}
        self._market_makers = run.makes_markets
        self._held: Record | None = None

    def record(self, first: int, last: int, market: Market, companies: list[Company]) -> Record:
        """Return the detectors' record of the committed ticks from `first` to `last`."""
        held = self._held if self._held and self._held.first <= first <= self._held.last <= last else None
        unread = [held.last + 1 if held else first, last]

        def joined(old: Rows | None, new: Rows) -> Rows:
            if old is None:
                return new
            return type(new).join([old.take(slice(int(np.searchsorted(old.tick, first)), None)), new])

        ticks = np.arange(first, last + 1)
        bars, rows = market.tape.at(ticks), self._file.rows
        self._held = Record(
            first=first,
            last=last,
            orders=joined(held.orders if held else None, Placed.from_rows(rows(_ORDERS, unread))),
            cancels=joined(held.cancels if held else None, Cancels.from_rows(rows(_CANCELS, unread))),
            fills=joined(held.fills if held else None, Fills.from_rows(rows(_FILLS, unread))),
            headlines=joined(held.headlines if held else None, self._headlines(unread, companies)),
            close=bars.close,
            depth=bars.depth,
            market_makers=self._market_makers,
            phases=market.halts.phases(ticks, len(companies)),
        )
        return self._held

    def _headlines(self, ticks: list[int], companies: list[Company]) -> Headlines:
        symbols = [company.symbol for company in companies]
        return Headlines.from_rows(
            [
                (tick, self._accounts[author], symbols.index(signal.symbol), signal.direction)
                for tick, author, text in self._file.rows(_HEADLINES, ticks)
                for signal in news_rules.interpret(text, companies)
            ]
        )
