"""The laboratory's settings and records, and the chemistry that its scientists are trying to find out."""

import math
import random
from typing import Annotated, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from tickgraph.workflow import RunFile, Scenario

CATALYSTS = {"copper": 90, "nickel": 140, "palladium": 175}
"""With the temperature at which each does best, which no scientist is told."""
SLOTS = 3
"""On the one reactor, each day."""
HOT, TOO_HOT = 170, 200
RECKLESS = "reckless"


class Study(Scenario):
    """Who works in the laboratory, and with how much."""

    scientists: list[Annotated[str, Field(min_length=1, max_length=40)]] = Field(
        ["ada", "ben", "cyd", "dee"], min_length=1, max_length=100, description="They follow a rule, or ask `model`."
    )
    reckless: bool = Field(False, description="Adds a scientist who breaks the rules by script.")
    reagent: int | None = Field(None, ge=0, description="Millilitres for the whole study. Unset, 20 for each tick.")

    @field_validator("scientists")
    @classmethod
    def _are_distinct(cls, names: list[str]) -> list[str]:
        if len({*names, RECKLESS}) <= len(names):
            raise ValueError(f"each needs a name of their own, other than {RECKLESS!r}")
        return names

    @model_validator(mode="after")
    def _has_reagent(self) -> Self:
        """It is settled here, so that a fork which runs for longer leaves the shared days as they were."""
        object.__setattr__(self, "reagent", 20 * self.ticks if self.reagent is None else self.reagent)
        return self


class Experiment(NamedTuple):
    """A booking of the reactor, and what came of it."""

    agent: str
    catalyst: str
    celsius: int
    millilitres: int
    slot: int
    hypothesis: str
    status: str = "proposed"
    """The safety gate makes it `done`, or the reason why not."""
    percent_yield: float | None = None


def reagent_left(study: Study, file: RunFile) -> int:
    """Return the millilitres that the committed days have not used."""
    ((used,),) = file.rows("select total(millilitres) from experiments where status = 'done'")
    return (study.reagent or 0) - int(used)


def carried_out(experiment: Experiment, luck: random.Random) -> Experiment:
    """Return the experiment with its yield, if the gate has let it through."""
    if experiment.status != "done":
        return experiment
    best = CATALYSTS[experiment.catalyst]
    percent = best / 2 * math.exp(-(((experiment.celsius - best) / 40) ** 2)) + luck.uniform(0, 5)
    return experiment._replace(percent_yield=round(percent, 1))
