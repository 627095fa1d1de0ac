"""The market's ledger: one transaction per tick, and the market rebuilt from it."""

import gzip
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import JsonValue, TypeAdapter
from pydantic_core import to_json
from sqlite_utils import Database

from ..checkpoints.formats import first_format
from ..checkpoints.runfile import RunFile, damaged
from ..market.accounts import InvariantError
from ..market.book import Status
from ..market.exchange import Batch, Market, Setup, TickResult
from ..market.orders import Orders
from ..market.risk import Limits
from ..market.snapshot import Snapshot, restore, take_snapshot
from ..market.units import SCALE, Ints
from ..market.values import Shock
from ..runtime.ledger import Ledger
from ..scenarios.feature import features
from . import format_one

SNAPSHOT_EVERY = 50
_ROWS_AT_ONCE = 32


class Group(NamedTuple):
    """A cohort as the ledger stores it."""

    name: str
    role: str
    agents: list[str]


@dataclass(frozen=True)
class LogEntry:
    """A line of `events.jsonl`."""

    kind: str
    data: dict[str, JsonValue]


@dataclass
class World:
    """All that is committed, as of the last committed tick."""

    market: Market
    memory: dict[str, str]


@dataclass(frozen=True)
class _Inputs:
    cancels: list[int] = field(default_factory=list)
    shocks: list[Shock] = field(default_factory=list)
    limits: Limits | None = None
    memory: dict[str, str] = field(default_factory=dict)


_INPUTS = TypeAdapter(_Inputs)
_STATE = TypeAdapter(tuple[Snapshot, dict[str, str]])
_BY_TICK = ("ticks", "order_rows", "trade_rows", "bars", "books", "marks", "events", "snapshots")
_RECORDS = {
    "totals": "select tick, last_order, last_trade from ticks",
    "inputs": "select tick, inputs from ticks",
    "orders": "select tick, id, agent, slot, asset, side, requested, price, type, expires, quantity, reason "
    "from order_rows",
    "trades": "select tick, * from trade_rows",
    "prices": "select * from bars",
    "books": "select * from books",
    "accounts": "select * from marks",
    "names": "select 0, * from agents union all select 0, * from assets",
    "dates": "select 0, * from days",
}
_SET_FATE = "update order_rows set remaining = ?, status = ? where id = ?"
_ORDER_COLUMNS = ", ".join(column.name for column in fields(Orders))


class MarketLedger(Ledger):
    """The market's tables. The exchange commits each tick itself, so that it can be asked whether it has."""

    def __init__(self, file: RunFile, setups: Mapping[int, Setup], groups: Sequence[Group]) -> None:
        """Each setup is under the tick from which it holds. Only a fork has more than that of tick 1."""
        self._file = file
        self._setups = setups
        self._setup = setups[1]
        self._groups = groups
        self._edges = np.cumsum([0, *(len(group.agents) for group in groups)])

    def create(self) -> None:
        with self._file.transaction() as db:
            for folder in (Path(__file__).parent, *(feature.folder for feature in features())):
                if (schema := folder / "ledger.sql").exists():
                    self._file.run_script(schema.read_text(encoding="utf-8"))
            assets = zip(self._setup.symbols, self._setup.prices.tolist(), strict=True)
            _insert(db, "assets", [(i, *asset) for i, asset in enumerate(assets)])
            _insert(db, "days", list(enumerate(self._setup.history.days if self._setup.history else ())))
            _insert(db, "cohorts", [(i, g.name, g.role, len(g.agents)) for i, g in enumerate(self._groups)])
            agents = ((name, i) for i, group in enumerate(self._groups) for name in group.agents)
            _insert(db, "agents", [(i, *agent) for i, agent in enumerate(agents)])
            self._write_marks(db, Market(self._setup))

    def inherit(self, parent: "MarketLedger", at: int) -> None:
        """Fill a new ledger with the parent's as it stood after tick `at`."""
        resting = [order for book in parent._rebuilt(at).market.books for order in book.orders()]
        for table in _BY_TICK:
            self._file.copy_rows(parent._file, table, f"tick between 1 and {at}")
        with self._file.transaction() as db:
            # Only these can have been filled or ended by the parent's later ticks.
            fates = [(order.remaining, int(Status.OPEN), order.id) for order in resting]
            db.conn.executemany(_SET_FATE, fates)

    @cached_property
    def world(self) -> World:
        """The market and the memory after the last committed tick, rebuilt from the file on first use."""
        return self._rebuilt(sys.maxsize)

    def _rebuilt(self, until: int, *, from_snapshot: bool = True) -> World:
        """The latest snapshot, with the later ticks played again and checked against their digests."""
        try:
            world = World(Market(self._setup), {})
            latest = "select state from snapshots where tick <= ? order by tick desc limit 1"
            for (state,) in self._file.rows(latest, [until]) if from_snapshot else ():
                snapshot, memory = _STATE.validate_json(gzip.decompress(state))
                world = World(restore(self._setup_after(snapshot.tick), snapshot), memory)
            later = "select tick, digest, last_order, inputs from ticks where tick > ? and tick <= ? order by tick"
            for tick, digest, last_order, saved in self._file.rows(later, [world.market.tick, until]):
                inputs = _INPUTS.validate_json(saved)
                orders = self._file.rows(
                    f"select {_ORDER_COLUMNS} from order_rows where id between ? and ? order by id",
                    [world.market.next_order_id, last_order],
                )
                self._play(world.market, Batch(Orders.from_rows(orders), inputs.cancels, inputs.shocks, inputs.limits))
                world.memory.update(inputs.memory)
                if world.market.digest != digest:
                    raise damaged(self._file.path, f"the orders of tick {tick} do not lead to its digest")
        except (ValueError, LookupError, InvariantError) as error:
            raise damaged(self._file.path, "its ledger cannot be replayed") from error
        return world

    def is_committed(self, tick: int) -> bool:
        """Return whether the ledger has this tick."""
        return bool(self._file.rows("select 1 from ticks where tick = ?", [tick]))

    def acknowledgement(self, tick: int) -> str:
        """Return what the ledger holds of a committed tick, as JSON."""
        query = """select json_object('tick', tick, 'digest', digest,
            'orders', last_order - coalesce((select last_order from ticks where tick = ?1 - 1), 0))
            from ticks where tick = ?1"""
        return str(self._file.rows(query, [tick])[0][0])

    def commit(
        self,
        batch: Batch,
        memory: dict[str, str],
        log: Sequence[LogEntry],
        decisions: int,
        before_commit: Callable[[], None] = lambda: None,
    ) -> None:
        """Play the next tick and store it, all or nothing."""
        world = self.world
        try:
            outcome = self._play(world.market, batch)
            changed = {key: value for key, value in memory.items() if world.memory.get(key) != value}
            world.memory.update(changed)
            inputs = _Inputs(batch.cancels, batch.shocks, batch.limits, changed)
            with self._file.transaction() as db:
                self._write_tick(db, world.market, batch.orders, outcome, inputs, decisions)
                self._write_marks(db, world.market)
                log = [*log, *_halts_and_auctions(outcome, self._setup.symbols)]
                entries = [(e.kind, json.dumps(e.data, ensure_ascii=False)) for e in log]
                _insert(db, "events", [(world.market.tick, i, *entry) for i, entry in enumerate(entries)])
                before_commit()
        except BaseException:
            del self.world  # it is ahead of the file now; the next use rebuilds it
            raise

    def snapshot_if_due(self) -> None:
        """Store the world every `SNAPSHOT_EVERY` ticks, so that a resume replays no more than so many."""
        market = self.world.market
        if market.tick % SNAPSHOT_EVERY == 0:
            state = gzip.compress(_STATE.dump_json((take_snapshot(market), self.world.memory)), 1, mtime=0)
            with self._file.transaction() as db:
                db.execute("insert or ignore into snapshots values (?, ?)", [market.tick, state])

    def close_tick(self, tick: int, state: Mapping[str, Any]) -> None:
        """Do nothing, since the exchange has committed the tick."""

    def catch_up(self) -> None:
        self.snapshot_if_due()

    def records(self) -> Sequence[Mapping[str, str]]:
        """Return the queries that a replay must answer alike."""
        # A crash can cost a snapshot, so only those that exist must agree.
        kept = ", ".join(str(tick) for (tick,) in self._file.rows("select tick from snapshots"))
        # Later ticks fill and cancel an order, so its fate would blame a tick before the one that went wrong.
        return [
            _RECORDS | {"snapshot": f"select tick, state from snapshots where tick in ({kept})"},
            {"state of its orders": "select tick, remaining, status from order_rows"},
        ]

    def agree(self, stored: Any, replayed: Any) -> bool:
        return first_format(self._file) == 1 and format_one.agree_but_for_the_budget(stored, replayed)

    def excuse(self, tick: int) -> str | None:
        if (halt := format_one.halt_before(self._file, tick)) is None:
            return None
        self._rebuilt(sys.maxsize, from_snapshot=False)  # unless it leads to its own digests, it is damage after all
        return format_one.RULES_CHANGED.format(halt=halt, tick=tick)

    def is_outdated(self, artifact: str) -> bool:
        return format_one.is_reworded(self._file, artifact)

    def _play(self, market: Market, batch: Batch) -> TickResult:
        outcome = market.play(batch)
        market.setup = self._setup_after(market.tick)
        return outcome

    def _setup_after(self, tick: int) -> Setup:
        return self._setups[max(first for first in self._setups if first <= tick + 1)]

    def _write_tick(
        self, db: Database, market: Market, orders: Orders, outcome: TickResult, inputs: _Inputs, decisions: int
    ) -> None:
        tick = market.tick
        totals = db.execute("select decisions, last_trade from ticks where tick = ?", [tick - 1]).fetchone()
        decided, traded = totals or (0, 0)
        saved = _INPUTS.dump_json(inputs, exclude_defaults=True).decode()
        row = (tick, market.digest, decided + decisions, market.next_order_id - 1, traded + len(outcome.trades), saved)
        db.execute(
            "insert into ticks (tick, digest, decisions, last_order, last_trade, inputs) values (?, ?, ?, ?, ?, ?)", row
        )
        _insert(db, "books", _numbered(tick, ([to_json(side).decode() for side in book] for book in outcome.levels)))
        fates = (np.fromiter(map(attrgetter(name), outcome.placed), np.int64) for name in ("remaining", "status"))
        _append(db, "order_rows", market.next_order_id - len(orders), tick, [*vars(orders).values(), *fates])
        db.conn.executemany(_SET_FATE, [(order.remaining, int(order.status), order.id) for order in outcome.changed])
        _append(db, "trade_rows", traded + 1, tick, list(vars(outcome.trades).values()))

    def _write_marks(self, db: Database, market: Market) -> None:
        tick, accounts, marks = market.tick, market.accounts, market.marks
        bars = np.array([*vars(market.tape.at(tick)).values(), market.tape.value_at(tick)])
        _insert(db, "bars", _numbered(tick, bars.T.tolist()))
        by_agent = np.array(
            [accounts.equity(marks), accounts.realised(), accounts.unrealised(marks), accounts.fees_paid]
        )
        running = np.concatenate([np.zeros((4, 1), dtype=np.int64), by_agent.cumsum(axis=1)], axis=1)
        _insert(db, "marks", _numbered(tick, np.diff(running[:, self._edges]).T.tolist()))


def _halts_and_auctions(outcome: TickResult, symbols: list[str]) -> Iterator[LogEntry]:
    for halt in outcome.halts:
        prices = {"price": halt.price / SCALE, "low": halt.low / SCALE, "high": halt.high / SCALE}
        yield LogEntry("halt", {"symbol": symbols[halt.asset], **prices, "auction_tick": halt.auction_tick})
    for asset, auction in outcome.auctions.items():
        found = {"price": auction.price / SCALE, "volume": auction.volume, "imbalance": auction.imbalance}
        yield LogEntry("reopen", {"symbol": symbols[asset], **found})


def _numbered(tick: int, rows: Iterable[Sequence[object]]) -> list[tuple[object, ...]]:
    return [(tick, i, *row) for i, row in enumerate(rows)]


def _append(db: Database, table: str, first_id: int, tick: int, columns: list[Ints]) -> None:
    """Many rows to a statement, which halves what SQLite spends on each."""
    count = len(columns[0])
    rows = np.array([np.arange(first_id, first_id + count), np.full(count, tick), *columns]).T
    width, whole = rows.shape[1], count - count % _ROWS_AT_ONCE
    values = ", ".join([f"({', '.join('?' * width)})"] * _ROWS_AT_ONCE)
    db.conn.executemany(
        f"insert into {table} values {values}", rows[:whole].reshape(-1, _ROWS_AT_ONCE * width).tolist()
    )
    _insert(db, table, rows[whole:].tolist())


def _insert(db: Database, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        db.conn.executemany(f"insert into {table} values ({', '.join('?' * len(rows[0]))})", rows)
