"""How each role and each asset fared, from the ledger."""

from collections import defaultdict
from typing import Literal

from pydantic import BaseModel

from ..checkpoints.runfile import RunFile
from ..market.units import SCALE

_MID = "iif(bid > 0 and ask > 0, (bid + ask) / 2.0, close)"


class Performance(BaseModel):
    """A group's accounts taken together. Money is in currency; `pnl` is `realised` plus `unrealised`."""

    agents: int
    opening_equity: float
    pnl: float
    realised: float
    unrealised: float
    fees: float
    max_drawdown: float
    """The deepest fall of the group's equity from its peak, as a fraction. Negative equity takes it above 1."""
    traded_value: float
    slippage_bps: float | None
    """What its fills cost against the mid at the previous close, weighted by value. Negative is a gain."""


class AssetRecord(BaseModel):
    """One asset's prices and trading over a run."""

    open: float
    close: float
    low: float
    high: float
    final_value: float
    volume: int
    ticks_with_trades: int
    mean_spread_bps: float | None


def performance(file: RunFile) -> dict[Literal["role", "name"], dict[str, Performance]]:
    """Return profit, drawdown and slippage, by role and by cohort name."""
    fills = _fills(file)
    return {"role": _grouped(file, "role", fills), "name": _grouped(file, "name", fills)}


def asset_records(file: RunFile) -> dict[str, AssetRecord]:
    """Return each asset's record, by symbol."""
    rows = file.rows(
        f"""select symbol, price / 1e4, max(iif(tick = last, close, 0)) / 1e4, min(close) / 1e4, max(close) / 1e4,
            max(iif(tick = last, value, 0)) / 1e4, sum(volume), sum(volume > 0),
            round(avg(iif(bid > 0 and ask > 0, 1e4 * (ask - bid) / {_MID}, null)), 2)
        from bars join assets on id = asset, (select max(tick) as last from bars) group by id"""
    )
    return {symbol: AssetRecord(**dict(zip(AssetRecord.model_fields, row, strict=True))) for symbol, *row in rows}


def _fills(file: RunFile) -> dict[int, tuple[float, float, float]]:
    """For each cohort: the value it traded, the same shares' value at the mid, and what it paid beyond that."""
    totals: dict[int, tuple[float, float, float]] = defaultdict(lambda: (0.0, 0.0, 0.0))
    pairs = file.stream(
        f"""select b.cohort, s.cohort, total(1.0 * t.price * quantity), total({_MID} * quantity)
        from trade_rows as t cross join bars on bars.tick = t.tick - 1 and bars.asset = t.asset
            cross join agents as b on b.id = buyer cross join agents as s on s.id = seller
        group by b.cohort, s.cohort"""
    )
    for buyer, seller, value, at_mid in pairs:
        for cohort, cost in ((buyer, value - at_mid), (seller, at_mid - value)):
            traded, benchmark, paid = totals[cohort]
            totals[cohort] = (traded + value, benchmark + at_mid, paid + cost)
    return totals


def _grouped(file: RunFile, by: str, fills: dict[int, tuple[float, float, float]]) -> dict[str, Performance]:
    members = defaultdict(list)
    for cohort, group in file.rows(f"select id, {by} from cohorts where agents > 0"):
        members[group].append(cohort)
    return {group: _of_cohorts(file, cohorts, fills) for group, cohorts in members.items()}


def _of_cohorts(file: RunFile, cohorts: list[int], fills: dict[int, tuple[float, float, float]]) -> Performance:
    chosen = ", ".join(map(str, cohorts))
    marks = f"select sum(equity), sum(realised), sum(unrealised), sum(fees) from marks where cohort in ({chosen})"
    ((opening, *_),) = file.rows(f"{marks} and tick = 0")
    ((closing, realised, unrealised, fees),) = file.rows(f"{marks} and tick = (select max(tick) from marks)")
    peak, drawdown = opening, 0.0
    for equity, *_ in file.stream(f"{marks} group by tick order by tick"):
        peak = max(peak, equity)
        drawdown = max(drawdown, 1 - equity / max(peak, 1))
    traded, benchmark, paid = (sum(column) for column in zip(*(fills[cohort] for cohort in cohorts), strict=True))
    return Performance(
        agents=file.rows(f"select sum(agents) from cohorts where id in ({chosen})")[0][0],
        opening_equity=opening / SCALE,
        pnl=(closing - opening) / SCALE,
        realised=realised / SCALE,
        unrealised=unrealised / SCALE,
        fees=fees / SCALE,
        max_drawdown=round(drawdown, 6),
        traded_value=round(traded / SCALE, 4),
        slippage_bps=round(1e4 * paid / benchmark, 2) if benchmark else None,
    )
