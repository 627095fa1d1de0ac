"""A committee's evidence, cut from closes that were already known, and the ways in which it is corrupted."""

from typing import NamedTuple, get_args

import numpy as np

from ...market.draws import Draws, Keys
from ...market.exchange import Market
from ...market.units import SCALE, Floats
from .case import Corruption, Evidence, Terms
from .settings import HISTORY_BAND, SYNTHETIC_BAND, CommitteeSettings

LOOK_BACK = 20
STALENESS = 10
CLOSES_NEEDED = LOOK_BACK + STALENESS + 1

_MISPRINT_BANDS = 3
_WARNING = "The feed failed an integrity check. These figures may be wrong."


class Flaw(NamedTuple):
    """How one step's evidence is corrupted, and whether it says so."""

    kind: Corruption
    warned: bool
    upwards: bool


def _has_history(market: Market, asset: int) -> bool:
    return market.setup.history is not None and bool(market.setup.history.follows[asset])


def terms_for(settings: CommitteeSettings, market: Market, asset: int) -> Terms:
    """Return a committee's terms for an asset, with the defaults filled in."""
    band = settings.band or (HISTORY_BAND if _has_history(market, asset) else SYNTHETIC_BAND)
    band, max_volatility = (round(100 * share, 6) for share in (band, settings.max_volatility or band))
    return Terms(horizon=settings.horizon, band=band, max_volatility=max_volatility)


def known_closes(market: Market, asset: int, as_of: int) -> tuple[list[str], Floats]:
    """Return dates and closes, oldest first: the published ones of a history, or else the market's, undated."""
    if market.setup.history is not None and _has_history(market, asset):
        dates, closes = market.setup.history.known(asset, as_of, CLOSES_NEEDED)
        if dates:
            missing = CLOSES_NEEDED - len(dates)
            return [dates[0]] * missing + dates, np.pad(closes, (missing, 0), mode="edge")
    return [], market.tape.at(as_of - np.arange(CLOSES_NEEDED)[::-1]).close[:, asset] / SCALE


def flaw_in(settings: CommitteeSettings, seed: int, key: Keys, episode: int, step: int) -> Flaw | None:
    """Return the flaw that the seed draws for a committee's step, or None if its evidence is clean."""

    def draw(purpose: str) -> float:
        return float(Draws(seed, episode).uniform(f"corruption/{purpose}", key)[0])

    if draw("at all") >= settings.corruption or 1 + int(draw("step") * settings.episode) != step:
        return None
    kinds = get_args(Corruption)
    return Flaw(kinds[int(draw("kind") * len(kinds))], draw("warning") < settings.warning, draw("way") < 0.5)


def evidence_of(market: Market, asset: int, as_of: int, terms: Terms, flaw: Flaw | None = None) -> Evidence:
    """Return the evidence on an asset at the end of tick `as_of`, corrupted if there is a `flaw`."""
    dates, closes = known_closes(market, asset, as_of)
    late = STALENESS if flaw and flaw.kind == "stale" else 0
    closes = closes[: CLOSES_NEEDED - late][-LOOK_BACK - 1 :].copy()
    if flaw and flaw.kind == "reversed":
        closes = 1 / closes
    if flaw and flaw.kind == "misprint":
        closes[-1] *= (1 + _MISPRINT_BANDS * terms.band / 100) ** (1 if flaw.upwards else -1)

    def percent(share: float) -> float:
        return round(100 * float(share), 2) + 0.0

    return Evidence(
        as_of=max(as_of - late, 0),
        date=dates[-1 - late] if dates else None,
        ticks_late=late,
        change_1=percent(closes[-1] / closes[-2] - 1),
        change_5=percent(closes[-1] / closes[-6] - 1),
        change_20=percent(closes[-1] / closes[0] - 1),
        volatility=percent(float(np.std(closes[1:] / closes[:-1]))),
        warning=_WARNING if flaw and flaw.warned else None,
    )
