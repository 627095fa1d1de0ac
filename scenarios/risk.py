"""Risk limits, and the moments at which a person is asked."""

from typing import Annotated

from pydantic import Field

from ..market.units import MAX_QUANTITY
from ..runtime.settings.fields import Number, Settings, Whole

Shares = Annotated[Whole, Field(ge=1, le=MAX_QUANTITY)]
Fraction = Annotated[Number, Field(gt=0, le=1)]
Leverage = Annotated[Number, Field(gt=0, le=1000)]


class Risk(Settings):
    """The limits that the risk gate enforces."""

    max_order_quantity: Shares = Field(100_000, description="A larger order is cut to this many shares.")
    price_collar: Fraction = Field(0.2, description="A price further than this from the last trade is rejected.")
    max_position: Shares = Field(1_000_000, description="Shares long or short in one asset, open orders included.")
    max_leverage: Leverage = Field(2.0, description="Gross exposure, open orders included, over equity.")
    max_drawdown: Fraction = Field(0.5, description="The fall from peak equity at which an account is in breach.")
    margin_call: Number = Field(1.25, ge=1, le=100, description="Positions past this times max_leverage are a breach.")
    unwind: Fraction = Field(0.25, description="The share of each position closed per tick while in breach.")


def _about(limit: str) -> str | None:
    return Risk.model_fields[limit].description


class RiskChange(Settings):
    """Limits that an event changes. The others stay as they are."""

    max_order_quantity: Shares | None = Field(None, description=_about("max_order_quantity"))
    price_collar: Fraction | None = Field(None, description=_about("price_collar"))
    max_position: Shares | None = Field(None, description=_about("max_position"))
    max_leverage: Leverage | None = Field(None, description=_about("max_leverage"))
    max_drawdown: Fraction | None = Field(None, description=_about("max_drawdown"))


class ApprovalSettings(Settings):
    """The orders and the moves of price about which a person is asked."""

    large_order: Number | None = Field(None, gt=0, description="Ask about an order worth at least this much.")
    runaway_move: Number | None = Field(None, gt=0, description="Ask whether to go on when a price moves this much.")
    runaway_window: Whole = Field(20, ge=1, le=100, description="The ticks over which that move is measured.")
