"""One tick of the ledger. Its orders and trades are found by their range of ids, so a long run is as quick."""

import json
from typing import NamedTuple

from ...checkpoints.runfile import RunFile
from ...market.orders import OrderType
from ...market.units import SCALE
from ...runtime.reports.turns import TurnIndex

_VERDICT = """case when type = 'forced' then 'forced' when status = 'rejected' then 'rejected'
    when reason is not null then 'resized' else 'passed' end"""
VERDICTS = ("passed", "resized", "rejected", "forced")

_AGENTS = """(select name from agents
    where (?3 = '' or name = ?3 or cohort in (select id from cohorts where name = ?3))
    and (?4 = '' or cohort in (select id from cohorts where role = ?4))
    and (?7 is null or name in (select value from json_each(?7))))"""


def _matches(order: str) -> str:
    """Return SQL for whether the order with this id is one of the agents', and has the verdict."""
    return f"""exists(select 1 from orders where order_id = {order}
        and agent in {_AGENTS} and ?6 in ('', {_VERDICT}))"""


class OrderLine(NamedTuple):
    """An order as a page lists it, with the risk gate's verdict."""

    order_id: int
    agent: str
    symbol: str
    side: str
    type: str
    price: float
    requested: int
    quantity: int
    filled: int
    status: str
    """As of the last committed tick."""
    reason: str | None
    verdict: str


class FillLine(NamedTuple):
    """A trade as a page lists it."""

    tick: int
    symbol: str
    price: float
    quantity: int
    buyer: str
    seller: str
    taker_side: str
    taker_order: int
    maker_order: int


class Mover(NamedTuple):
    """An agent whose orders took shares from the book, which is what moves a price."""

    agent: str
    role: str
    symbol: str
    side: str
    shares: int
    worth: float
    forced: bool
    """Whether the risk gate sent those orders in its name."""


class BookLevels(NamedTuple):
    """The best levels at the close, as price and shares."""

    symbol: str
    bids: list[tuple[float, int]]
    asks: list[tuple[float, int]]
    halted_until: int | None
    """The tick of the auction, if the symbol is halted. Its book may then be crossed."""


class OrderFilter(NamedTuple):
    """Which orders are wanted. An empty string matches all. An `agent` may be a cohort."""

    agent: str = ""
    role: str = ""
    symbol: str = ""
    verdict: str = ""
    tool: str = ""
    """A tool that the agent called in the tick."""


class TickTrading:
    """Reads the books, orders and trades of one committed tick."""

    def __init__(self, file: RunFile, tick: int) -> None:
        self._file, self._tick = file, tick
        self._orders = self._range("last_order")
        self._trades = self._range("last_trade")

    def books(self) -> list[BookLevels]:
        """Return each asset's best levels at the close."""
        query = "select symbol, bids, asks from books join assets on id = asset where tick = ? order by id"
        halts = """select json_extract(data, '$.symbol'), json_extract(data, '$.auction_tick') as auction from events
            where kind = 'halt' and tick <= ?1 and ?1 < auction"""
        rows, halted = self._file.rows(query, [self._tick]), dict(self._file.rows(halts, [self._tick]))
        return [BookLevels(symbol, _levels(bids), _levels(asks), halted.get(symbol)) for symbol, bids, asks in rows]

    def orders(self, only: OrderFilter) -> list[OrderLine]:
        """Return the matching orders: first those that the risk gate acted on, and then all in order of arrival."""
        rows = self._file.rows(
            f"""select {", ".join(OrderLine._fields[:-1])}, {_VERDICT} as verdict from orders
            where order_id between ?1 and ?2 and agent in {_AGENTS} and ?5 in ('', symbol) and ?6 in ('', verdict)
            order by verdict = 'passed', order_id""",
            [*self._orders, *self._parameters(only)],
        )
        return [OrderLine(*row) for row in rows]

    def fills(self, only: OrderFilter) -> list[FillLine]:
        """Return the trades in which either order matches."""
        rows = self._file.rows(
            f"""select {", ".join(FillLine._fields)} from trades where trade_id between ?1 and ?2
            and ?5 in ('', symbol) and ({_matches("taker_order")} or {_matches("maker_order")}) order by trade_id""",
            [*self._trades, *self._parameters(only)],
        )
        return [FillLine(*row) for row in rows]

    def fills_of(self, orders: list[OrderLine]) -> list[FillLine]:
        """Return the fills of some of this tick's orders, then or later."""
        owed = sum(order.filled for order in orders)
        ids = ", ".join(str(order.order_id) for order in orders if order.filled)
        later = f"select id from trade_rows where id >= ? and (taker_order in ({ids}) or maker_order in ({ids}))"
        found, fills = self._file.stream(later, [self._trades[0]]) if owed else iter(()), []
        while owed > 0 and (trade := next(found, None)):
            (row,) = self._file.rows(f"select {', '.join(FillLine._fields)} from trades where trade_id = ?", trade)
            fills.append(FillLine(*row))
            owed -= fills[-1].quantity
        return fills

    def movers(self, only: OrderFilter) -> list[Mover]:
        """Return everyone whose matching orders took shares, the greatest worth first."""
        rows = self._file.rows(
            f"""select agents.name, role, symbol, iif(taker_side = 1, 'buy', 'sell'), sum(t.quantity),
                total(1.0 * t.price * t.quantity) / 1e4, min(o.type = {int(OrderType.FORCED)})
            from trade_rows as t cross join order_rows as o on o.id = taker_order cross join agents on agents.id = agent
                cross join cohorts on cohorts.id = cohort cross join assets on assets.id = t.asset
            where t.id between ?1 and ?2 and ?5 in ('', symbol) and {_matches("taker_order")}
            group by 1, 3, 4 order by 6 desc, 1""",
            [*self._trades, *self._parameters(only)],
        )
        return [Mover(*row) for row in rows]

    def _parameters(self, only: OrderFilter) -> list[str | None]:
        named = json.dumps(TurnIndex(self._file).callers(self._tick, only.tool)) if only.tool else None
        return [only.agent, only.role, only.symbol, only.verdict, named]

    def _range(self, column: str) -> tuple[int, int]:
        query = f"select coalesce((select {column} from ticks where tick = ?), 0)"
        return self._file.rows(query, [self._tick - 1])[0][0] + 1, self._file.rows(query, [self._tick])[0][0]


def _levels(side: str) -> list[tuple[float, int]]:
    return [(price / SCALE, shares) for price, shares in json.loads(side)]
