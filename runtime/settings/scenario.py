"""The keys that the scenarios of every workflow have."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator
from pydantic_core import to_jsonable_python

from .. import fault_kinds as fault_kinds  # importing it registers the faults that any workflow can be given
from ..faults import FAULT_KINDS, Fault
from ..installed import DEFAULT_WORKFLOW
from ..models.settings import DEFAULT, ModelSettings
from .changes import differences
from .fields import Name, SettingError, Settings, Tick, Whole, is_unset, nearest
from .kinds import of_its_kind
from .limits import VALUES, count_values
from .overrides import apply_overrides
from .problems import validate_located
from .refusals import KeyPath, dotted, refusal
from .seat import seats_in, with_code
from .sitting import Sitting
from .spending import Budget, Rates

if TYPE_CHECKING:
    from .loading import ScenarioSource

AnyFault = Annotated[SerializeAsAny[Fault], of_its_kind(FAULT_KINDS)]


class Scenario(Settings):
    """Everything that, with the journals, decides a run. A workflow adds its own keys as pydantic fields."""

    fixed: ClassVar[Mapping[str, str]] = {}
    """The keys that a fork may not change, each with the reason."""
    timeless: ClassVar[frozenset[str]] = frozenset({"name", "description", "ticks", "faults", "rates"})
    """A fork's value of these holds for the whole run: they say nothing of the shared ticks, or the same as before."""
    fault_points: ClassVar[tuple[str, ...]] = ()
    """The names under which the workflow's own code calls `run.faults.trip`."""
    usual_points: ClassVar[Mapping[str, str]] = {}
    """Where a fault of each kind strikes if it names no point. Otherwise that is the last node, or the first tool."""

    seat_advice: ClassVar[str] = "Name it in the scenario's `models`."
    """What to tell a user who chose a model that nobody would ask."""

    workflow: str = Field(DEFAULT_WORKFLOW, description="The installed workflow that plays it.")
    name: str = Field("scenario", max_length=200, description="The default is the file's name.")
    description: str = Field("", max_length=2_000, description="A line for people. It changes nothing.")
    seed: Whole = Field(0, ge=0, lt=2**63, description="Decides every random draw.")
    ticks: Tick = Field(200, description="How many are played.")
    model: ModelSettings = Field(ModelSettings(), description="The model named `default`, which --model sets.")
    models: dict[Name, ModelSettings] = Field({}, max_length=100, description="Further models, by a name of yours.")
    budget: Budget = Field(Budget(), description="What models may spend before the run asks.")
    rates: Rates = Field(Rates(), description="The prices of all but models, for cost.json.")
    faults: list[AnyFault] = Field([], max_length=10_000, description="Faults to inject.")
    exam: Sitting | None = Field(None, exclude_if=is_unset, description="Filled in for an episode of an exam.")

    @classmethod
    def from_source(cls, data: dict[str, Any], source: "ScenarioSource") -> "Scenario":
        """Return the scenario that a user wrote, or raise `InputError`. Override this to read the files it names."""
        scenario = validate_located(cls, data, source.locate)
        return with_code(scenario, source.folder, source.locate)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Return the scenario that a run has stored as JSON, or raise pydantic's `ValidationError`."""
        return cls.model_validate(stored)

    @classmethod
    def own_choices(cls, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keys of a stored scenario that are its workflow's own, where they are not at their defaults."""
        defaults = to_jsonable_python(dict(cls.model_construct()), fallback=repr)
        own = stored.keys() - Scenario.model_fields.keys()
        return {key: stored[key] for key in own if key not in defaults or defaults[key] != stored[key]}

    def check_can_be_stored(self) -> None:
        """Raise `InputError` for a key that would come back from the run file as something else, as a secret does."""
        again = self.from_stored(self.model_dump(mode="json"))
        for key in (key for key, value in self if getattr(again, key) != value):
            raise refusal(
                f"{key}: a run stores its settings as JSON, and this would not survive. "
                "If it is a secret, read it from the environment."
            )

    def revised(self, overrides: Mapping[str, object], at: int) -> "Scenario":
        """Return the scenario with a fork's overrides, for the ticks after `at`, or raise `InputError`."""
        VALUES.check(count_values(overrides), "overrides")
        data = self.model_dump(mode="json")
        apply_overrides(type(self), data, overrides)

        def locate(path: KeyPath) -> str:
            return f"override {dotted(path)}".strip()

        return with_code(validate_located(type(self), data, locate), Path(), locate, kept=self)

    def check_past(self, after: Self, at: int) -> None:
        """Raise `InputError` if going on under the settings `after` would rewrite the ticks up to `at`."""
        if after.ticks < at:
            raise refusal(f"ticks: the fork shares {at:,} ticks, so it cannot end at {after.ticks:,}.")
        fixed = {"workflow": "it played the shared ticks", "seed": "every draw so far came from it", **self.fixed}
        before, now = (each.model_dump(mode="json", include=set(fixed)) for each in (self, after))
        for key, *_ in differences(before, now):
            reason = fixed[key.partition(".")[0]]
            raise refusal(f"{key}: this would rewrite the past, since {reason}. Start a new run to change it.")

    @property
    def all_models(self) -> dict[str, ModelSettings]:
        """The default model and the further ones, by alias."""
        return {DEFAULT: self.model, **self.models}

    def models_named(self, *, needed: bool = False) -> dict[KeyPath, str]:
        """Return the aliases of the models that may be asked, or are sure to be `needed`, under their keys."""
        further: dict[KeyPath, str] = {("models", alias): alias for alias in self.models}
        seats = dict(seats_in(self))
        further |= {(*path, "model"): seat.model for path, seat in seats.items() if seat.model}
        candidate = self.exam.candidate if self.exam else None
        may_ask = not needed and any(each.is_own for each in (candidate, *seats.values()) if each)
        return {("model",): DEFAULT, **further} if self.model.name or may_ask else further

    @field_validator("faults")
    @classmethod
    def _at_their_usual_points(cls, faults: list[Fault]) -> list[Fault]:
        return [fault.placed(cls.usual_points.get(fault.kind, "")) for fault in faults]

    @model_validator(mode="after")
    def _models_exist(self) -> Self:
        for reserved in {DEFAULT, "rule"} & set(self.models):
            raise SettingError(
                ("models", reserved), "this name is reserved; the default model's settings go in `model`"
            )
        for path, alias in self.models_named().items():
            if alias not in (aliases := [DEFAULT, *self.models]):
                raise SettingError(path, f"no such entry in `models`. {nearest(alias, aliases)}")
        return self
