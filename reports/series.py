"""A run over time, thinned to what a chart can show. Thinning keeps the highs and lows, so a crash stays in sight."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..checkpoints.runfile import RunFile

MAX_POINTS = 2_000


class PricePoint(NamedTuple):
    """One asset in one tick."""

    tick: int
    close: float
    value: float
    volume: int
    spread_bps: float | None


class ClosingQuote(NamedTuple):
    """An asset at the close of a tick."""

    symbol: str
    close: float
    change: float
    """Against the close that it is compared with, as a fraction."""
    value: float
    volume: int


@dataclass
class RoleProfit:
    """A role's accounts taken together, tick by tick. Money is in currency."""

    agents: int
    ticks: list[int] = field(default_factory=list)
    pnl: list[float] = field(default_factory=list)
    drawdown: list[float] = field(default_factory=list)


def quotes(file: RunFile, tick: int, since: int) -> list[ClosingQuote]:
    """Return every asset's quote in a tick, with its change from the tick `since`."""
    rows = file.rows(
        """select symbol, now.close / 1e4, 1.0 * now.close / past.close - 1, now.value / 1e4, now.volume
        from assets join bars as now on now.tick = ? and now.asset = id
            join bars as past on past.tick = ? and past.asset = id order by id""",
        [tick, since],
    )
    return [ClosingQuote(*row) for row in rows]


def prices(file: RunFile, symbol: str) -> list[PricePoint]:
    """Return an asset's close, value, volume and spread over the run, thinned to about `MAX_POINTS`."""
    rows = file.rows(
        """select tick, close / 1e4, value / 1e4, volume,
            iif(bid > 0 and ask > 0, round(2e4 * (ask - bid) / (ask + bid), 2), null)
        from bars where asset = (select id from assets where symbol = ?) order by tick""",
        [symbol],
    )
    return [PricePoint(*rows[i]) for i in _extremes([row[1] for row in rows])]


def dates(file: RunFile) -> dict[int, str]:
    """Return the date of each tick, where the run follows real history."""
    return dict(file.rows("select tick, date from days"))


def profit_by_role(file: RunFile) -> dict[str, RoleProfit]:
    """Return the profit and drawdown of each role over the run."""
    equities = defaultdict(list)
    for role, equity in file.stream(
        "select role, sum(equity) / 1e4 from marks join cohorts on id = cohort group by tick, role order by tick"
    ):
        equities[role].append(equity)
    roles = file.rows("select role, sum(agents) from cohorts where agents > 0 group by role order by min(id)")
    return {role: _profit(agents, equities[role]) for role, agents in roles}


def sharpest_moves(file: RunFile, symbol: str, limit: int) -> list[tuple[int, float]]:
    """Return the ticks in which an asset's close changed most, each with the change as a fraction."""
    return file.rows(
        """select now.tick, 1.0 * now.close / past.close - 1 as move
        from bars as now join bars as past on past.tick = now.tick - 1 and past.asset = now.asset
        where now.asset = (select id from assets where symbol = ?) and move != 0 order by abs(move) desc limit ?""",
        [symbol, limit],
    )


def _profit(agents: int, equities: list[float]) -> RoleProfit:
    peak, drawdowns = 0.0, []
    for equity in equities:
        peak = max(peak, equity)
        drawdowns.append(round(1 - equity / peak, 6) if peak else 0.0)
    kept = _extremes(drawdowns)
    return RoleProfit(agents, kept, [round(equities[i] - equities[0], 4) for i in kept], [drawdowns[i] for i in kept])


def _extremes(values: Sequence[float]) -> list[int]:
    """The places of the first and last values, and of the lowest and highest in each stretch."""
    if len(values) <= MAX_POINTS + 1:
        return list(range(len(values)))
    step, kept = 2 * len(values) // MAX_POINTS + 1, {0, len(values) - 1}
    for start in range(0, len(values), step):
        stretch = range(start, min(start + step, len(values)))
        kept |= {min(stretch, key=values.__getitem__), max(stretch, key=values.__getitem__)}
    return sorted(kept)
