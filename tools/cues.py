"""Why a turn may be more than routine. It rests only on what the agent's own tools would show it."""

import numpy as np

from ..market.units import SCALE
from .account import account_of
from .desk import Desk


def cues(desk: Desk, last_turn: int, near: float) -> list[str]:
    """Return a lone agent's cues since its `last_turn`. `near` is the share of a limit that counts as near."""
    delay, limits = int(desk.delay[0]), desk.limits
    heard, known = desk.tick - delay, last_turn - delay
    account = account_of(desk, np.zeros(1, dtype=np.int64))
    equity, peak = account.equity[0], desk.market.accounts.peak_equity[desk.agents[0]] / SCALE
    found = {
        "news": any(story.tick > known for story in desk.bulletin.stories_at(heard)),
        "regime": desk.bulletin.regime_at(heard).flags != desk.bulletin.regime_at(known).flags,
        "limit": account.buying_power[0] <= (1 - near) * limits.max_leverage * equity
        or equity <= peak * (1 - near * limits.max_drawdown)
        or np.abs(account.position).max() >= near * limits.max_position,
    }
    return [cue for cue, present in found.items() if present]
