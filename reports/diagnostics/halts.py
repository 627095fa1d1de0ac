"""When circuit breakers stopped trading."""

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile


class HaltPeriod(BaseModel):
    """One halt of one asset, and its end."""

    symbol: str
    tick: int
    reopened: int | None = None
    """None if the run ended first."""


def halts(file: RunFile) -> list[HaltPeriod]:
    """Return a run's halts, earliest first."""
    found: list[HaltPeriod] = []
    latest: dict[str, HaltPeriod] = {}
    for tick, kind, symbol in file.stream(
        """select tick, kind, json_extract(data, '$.symbol') from events where kind in ('halt', 'reopen')
        order by tick, number"""
    ):
        if kind == "halt":
            latest[symbol] = HaltPeriod(symbol=symbol, tick=tick)
            found.append(latest[symbol])
        else:
            latest.pop(symbol).reopened = tick
    return found


def first_halt(file: RunFile) -> int | None:
    """Return the tick of the run's first halt, or None if it has had none."""
    tick: int | None = file.rows("select min(tick) from events where kind = 'halt'")[0][0]
    return tick
