"""What the market made of a tick, and of one agent's turn."""

from starlette.requests import Request

from ...viewer.additions import Sections
from ...viewer.open_run import OpenRun
from ...viewer.query import ROWS, filters, paged
from .. import series
from .trading import VERDICTS, OrderFilter, TickTrading

MAX_MOVERS = 8
MAX_BOOKS = 6


def trading_in_tick(request: Request, run: OpenRun, tick: int) -> Sections:
    """Return a tick's date and, once it is committed, its quotes, books, orders and fills, as they are filtered."""
    values: dict[str, object] = {"tick": tick, "date": series.dates(run.file).get(tick), "quotes": []}
    if tick <= run.summary.ticks:
        trading, only = TickTrading(run.file, tick), OrderFilter(**filters(request, OrderFilter._fields))
        books = [book for book in trading.books() if only.symbol in ("", book.symbol)]
        values |= {
            "quotes": series.quotes(run.file, tick, since=tick - 1),
            "verdicts": VERDICTS,
            "movers": paged(request, trading.movers(only), "movers", MAX_MOVERS),
            "books": paged(request, books, "books", MAX_BOOKS),
            "orders": paged(request, trading.orders(only), "orders", ROWS),
            "fills": paged(request, trading.fills(only), "fills", ROWS),
        }
    return Sections("market_tick.html", values)


def orders_of_turn(run: OpenRun, tick: int, agent: str) -> Sections:
    """Return an agent's orders in a tick, and their fills. The orders are None until the tick is committed."""
    if tick > run.summary.ticks:
        return Sections("market_turn.html", {"orders": None})
    trading = TickTrading(run.file, tick)
    orders = [order for order in trading.orders(OrderFilter(agent=agent)) if order.agent == agent]
    return Sections("market_turn.html", {"orders": orders, "fills": trading.fills_of(orders)})
