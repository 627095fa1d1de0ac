"""When circuit breakers stopped trading."""

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile


class Halt(BaseModel):
    symbol: str
    tick: int
    reopened: int | None = None
    """None if the run ended first."""


def halts(file: RunFile) -> list[Halt]:
    found: list[Halt] = []
    latest: dict[str, Halt] = {}
    for tick, kind, symbol in file.stream(
        """select tick, kind, json_extract(data, '$.symbol') from events where kind in ('halt', 'reopen')
        order by tick, number"""
    ):
        if kind == "halt":
            latest[symbol] = Halt(symbol=symbol, tick=tick)
            found.append(latest[symbol])
        else:
            latest.pop(symbol).reopened = tick
    return found
