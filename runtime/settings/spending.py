"""What a run may spend on models, and the rates at which the rest is costed."""

from pydantic import Field

from .fields import Number, Settings, Whole


class Budget(Settings):
    """A cap that only a person can raise. No attempt is sent once a limit is reached."""

    usd: Number | None = Field(None, gt=0, description="Ask before going on once models have cost this much.")
    tokens: Whole | None = Field(None, ge=1, description="The same for input and output tokens together.")
    calls: Whole | None = Field(None, ge=1, description="The same for attempts to ask a model, answered or not.")


class Rates(Settings):
    """The prices by which `cost.json` turns work into dollars."""

    million_tool_calls: Number = Field(0.20, ge=0, description="Dollars for a million tool calls.")
    cpu_hour: Number = Field(0.05, ge=0, description="Dollars for an hour of CPU time.")
    review: Number = Field(1.00, ge=0, description="Dollars for one decision by a person.")
