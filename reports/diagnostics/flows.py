"""All that the diagnostics need of the trades, from one pass that holds a bounded number of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from itertools import accumulate, chain

import numpy as np

from ...checkpoints.runfile import RunFile
from ...market.accounts import Accounts, Fees
from ...market.orders import OrderType, Trades
from ...market.units import BUY, SELL, Ints
from ...runtime.reports.summary import committed_ticks
from ...runtime.settings.changes import era_of, stored_eras
from .herding import FEWEST_TRADERS, PERIOD, Sample, samples

_CHUNK = 20_000
_COLUMNS = ["tick", *(column.name for column in fields(Trades))]


class Flows:
    """What each agent bought and sold, as the ledger's trades give it."""

    def __init__(self, file: RunFile) -> None:
        self._file, self._ticks = file, committed_ticks(file)
        cohorts = file.rows("select name, role, agents from cohorts order by id")
        sizes = [agents for *_, agents in cohorts]
        ends = accumulate(sizes)
        self.groups = {name: slice(end - n, end) for (name, _, n), end in zip(cohorts, ends, strict=True) if n}
        self.is_trader = np.repeat([role != "market_maker" for _, role, _ in cohorts], sizes)

        eras = stored_eras(file)
        rates = {first: era["market"] for first, era in eras.items()}
        self._fees = {first: Fees.of_bps(r["taker_fee_bps"], r["maker_fee_bps"]) for first, r in rates.items()}
        shares = np.repeat([group["shares"] for group in (*eras[1]["traders"], *eras[1]["market_makers"])], sizes)
        opening = self._closes(0)
        self._accounts = Accounts.opened(np.zeros_like(shares), np.outer(shares, np.ones_like(opening)), opening)
        forced = "select id from order_rows where type = ? and remaining < quantity"
        self._forced = np.fromiter(chain.from_iterable(file.stream(forced, [int(OrderType.FORCED)])), np.int64)

        self.net_buying = np.zeros((self._ticks + 1, len(opening)), dtype=np.int64)
        """By tick and asset: the shares that takers bought, less those that they sold."""
        self.forced_volume = np.zeros_like(opening)
        """By asset."""
        self.sides = Counter[Sample]()
        """How often so many of so many traders were net buyers of an asset in a period."""
        self.sides_by_group = {
            name: Counter[Sample]()
            for name, members in self.groups.items()
            if self.is_trader[members].sum() >= FEWEST_TRADERS
        }
        for first in range(1, self._ticks + 1, PERIOD):
            self._read_period(first, min(first + PERIOD - 1, self._ticks))

    def pnl(self) -> Ints:
        """Return each agent's profit. The ledger keeps only each cohort's sum, so the trades were settled again."""
        return self._accounts.equity(self._closes(self._ticks)) - self._accounts.opening_equity

    def _read_period(self, first: int, last: int) -> None:
        chosen = np.zeros_like(self._accounts.position)
        starts = [first, *(tick for tick in self._fees if first < tick <= last)]
        for start, after in zip(starts, [*starts[1:], last + 1], strict=True):
            for ticks, trades in self._trades(start, after - 1):
                self._accounts.settle(trades, self._fees[era_of(start, self._fees)])
                self._count(ticks, trades, chosen)
        self.sides.update(samples(chosen[self.is_trader]))
        for name, seen in self.sides_by_group.items():
            seen.update(samples(chosen[self.groups[name]]))

    def _count(self, ticks: Ints, trades: Trades, chosen: Ints) -> None:
        """`chosen` gains what each agent bought, net, of its own will."""
        np.add.at(self.net_buying, (ticks, trades.asset), trades.taker_side * trades.quantity)
        forced = np.zeros(len(trades), dtype=bool)
        for side, agent in ((BUY, trades.buyer), (SELL, trades.seller)):
            order = np.where(trades.taker_side == side, trades.taker_order, trades.maker_order)
            made_to = np.searchsorted(self._forced, order) != np.searchsorted(self._forced, order, "right")
            np.add.at(chosen, (agent, trades.asset), side * trades.quantity * ~made_to)
            forced |= made_to
        np.add.at(self.forced_volume, trades.asset[forced], trades.quantity[forced])

    def _trades(self, first: int, last: int) -> Iterator[tuple[Ints, Trades]]:
        """A column comes as one text, which is twice as fast as a Python object for each cell."""
        ends = "select coalesce((select last_trade from ticks where tick = ?), 0)"
        ((after,),), ((end,),) = (self._file.rows(ends, [tick]) for tick in (first - 1, last))
        query = (
            f"select {', '.join(f'group_concat({name})' for name in _COLUMNS)} from trade_rows where id > ? and id <= ?"
        )
        for start in range(after, end, _CHUNK):
            (texts,) = self._file.rows(query, [start, min(start + _CHUNK, end)])
            ticks, *columns = (np.fromstring(text or "", np.int64, sep=",") for text in texts)
            yield ticks, Trades(*columns)

    def _closes(self, tick: int) -> Ints:
        return np.array(self._file.rows("select close from bars where tick = ? order by asset", [tick])).ravel()
