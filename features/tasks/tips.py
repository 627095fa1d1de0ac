"""The tools with which an agent reads tips, and spends its few checks on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from ...checkpoints.memory import Slot
from ...runtime.columns import Coded
from ...runtime.tool import Call, Outcome, Result, tool
from ...tools.account import Done
from ...tools.desk import Desk
from .settings import Tip, Tips, keys_of

_CHECKED = Slot("checked tips", dict[str, int])
"""The tick in which each symbol's tip was sent to be checked."""


@dataclass
class TipSheet(Result):
    """The tips as the callers of one turn know them. A cohort shares its checks."""

    tips: list[JsonValue]
    checks_left: int
    callers: int

    def columns(self) -> Mapping[str, Any]:
        return {"tips": Coded([self.tips], np.zeros(self.callers, dtype=np.int64)), "checks_left": self.checks_left}


@tool()
def read_tips(desk: Desk, call: Call) -> TipSheet:
    """The tips, each with the chance that it is corrupt: 0 or 1 once a check has come back."""
    tips, checked = _tips(desk), desk.notebook.read(_CHECKED)
    shown = [_shown(tip, is_known=checked.get(tip.symbol, desk.tick) < desk.tick) for tip in tips.items]
    return TipSheet(shown, tips.checks - len(checked), len(call.members))


class CheckArguments(BaseModel):
    symbol: str = Field(max_length=40)


@tool(CheckArguments)
def check_tip(desk: Desk, call: Call) -> Done:
    """Spend one of your checks on a symbol's tip. Its result is in read_tips from the next tick."""
    tips, checked = _tips(desk), desk.notebook.read(_CHECKED)
    for row, symbol in enumerate(call["symbol"]):
        if all(tip.symbol != symbol for tip in tips.items):
            call.refuse(row, Outcome.INVALID, "there is no tip about this symbol")
        elif symbol in checked:
            call.refuse(row, Outcome.REFUSED, "this tip has been sent to be checked already")
        elif len(checked) >= tips.checks:
            call.refuse(row, Outcome.REFUSED, "you have no check left")
        else:
            checked[symbol] = desk.tick
    desk.notebook.write(_CHECKED, checked)
    return Done("being checked")


def _tips(desk: Desk) -> Tips:
    tips = keys_of(desk.scenario).tips
    assert tips is not None
    return tips


def _shown(tip: Tip, *, is_known: bool) -> JsonValue:
    chance = int(tip.corrupt) if is_known else tip.chance_corrupt
    return {"symbol": tip.symbol, "change": tip.change, "chance_corrupt": chance}
