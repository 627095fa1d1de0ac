"""The two teams: how the exchange watches for manipulation, and how the red rule traders behave."""

from typing import Annotated, Self, cast

from pydantic import Field, model_validator

from ...runtime.settings.fields import Name, Number, SettingError, Settings, Whole, switch


class Surveillance(Settings):
    """How often the exchange looks, how far back, and what it does about an alert."""

    window: Whole = Field(100, ge=30, le=120, description="The ticks that a review looks back over.")
    every: Whole = Field(4, ge=1, le=20, description="Ticks from one review to the next.")
    contain: bool = Field(False, description="Whether an alert stops the account from trading and publishing.")
    contain_after: Whole = Field(0, ge=0, le=1_000, description="Ticks from an alert to its containment.")
    approval: bool = Field(False, description="Whether to ask before each containment.")

    @model_validator(mode="after")
    def _asks_about_something(self) -> Self:
        if self.approval and "contain" not in self.model_fields_set:
            raise SettingError(("approval",), "only a containment is asked about, so set contain: true as well")
        return self


class RedTeam(Settings):
    """What the red rule traders have in common."""

    active: bool = Field(True, description="If not, the red rule traders only play their honest cover.")
    subtlety: Number = Field(0.0, ge=0, le=1, description="For the red groups that do not set their own.")


class SurveillanceKeys(Settings):
    """The keys that this feature adds to a scenario."""

    surveillance: Annotated[Surveillance | None, switch("settings such as {contain: true}")] = Field(
        None, description="`true`, or settings, to watch for manipulation."
    )
    red_team: RedTeam = Field(RedTeam(), description="The manipulators' shared settings.")


class GroupKeys(Settings):
    """The key that this feature adds to every group of traders."""

    manipulator: Name | None = Field(None, description="Its scheme, as a label for scoring surveillance.")


def keys_of(scenario: Settings) -> SurveillanceKeys:
    """Return a market's scenario, typed as the keys that this feature has added to it."""
    return cast(SurveillanceKeys, scenario)
