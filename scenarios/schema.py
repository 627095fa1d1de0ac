"""A market's scenario: everything that, with the journals, decides a run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import Field, SerializeAsAny, model_validator

from ..market.units import MAX_ASSETS, MAX_PRICE, SCALE, on_grid
from ..runtime.code import Code
from ..runtime.settings.fields import Name, Number, SettingError, Settings, Text, Whole, nearest
from ..runtime.settings.kinds import FAMILIES, of_its_kind
from ..runtime.settings.scenario import Scenario
from . import faults as faults  # importing it registers the market's faults
from .breakers import BreakerSwitch
from .events import MAX_EVENT_FILES, MAX_EVENTS, Event, EventFile
from .extensions import activated
from .feature import features
from .feature_keys import with_keys
from .history import History, calendar
from .models import ModelRole
from .risk import ApprovalSettings, Risk
from .roles import Expectations
from .traders import MAX_AGENTS, TRADER_SETTINGS, TraderSettings

if TYPE_CHECKING:
    from ..runtime.settings.loading import ScenarioSource

T = TypeVar("T")

MAX_GROUPS = 1_000
MAX_TOTAL_EQUITY = 10**14


class Asset(Settings):
    """One stock, and how its hidden value moves."""

    symbol: Name = Field(description="The name by which it is traded.")
    price: Number = Field(100.0, gt=0, le=MAX_PRICE, description="The opening price and value.")
    name: Text | None = Field(None, description="The company's name, by which headlines may refer to it.")
    tick_size: Number = Field(0.01, gt=0, le=MAX_PRICE, description="The price grid; at finest 0.0001.")
    volatility: Number = Field(0.0015, ge=0, le=1, description="Standard deviation of the value's return per tick.")
    history: History | None = Field(None, description="A price file that the value follows, a day for each tick.")

    @model_validator(mode="after")
    def _fits_the_grid(self) -> Self:
        if not on_grid(self.tick_size, 1 / SCALE):
            raise SettingError(("tick_size",), f"expected a multiple of {1 / SCALE:g}")
        if not on_grid(self.price, self.tick_size):
            raise SettingError(("price",), f"not a multiple of tick_size {self.tick_size:g}; round it or set tick_size")
        return self


class MarketSettings(Settings):
    """What the assets' values have in common, and the exchange's fees and capacity."""

    correlation: Number = Field(0.3, ge=0, le=1, description="Correlation between the returns of any two values.")
    volatility_of_volatility: Number = Field(0.5, ge=0, le=3, description="Standard deviation of log volatility.")
    jump_chance: Number = Field(0.004, ge=0, le=1, description="Each value's chance of a jump in a tick.")
    jump_size: Number = Field(6.0, ge=0, le=100, description="A jump's standard deviation, in ordinary returns.")
    taker_fee_bps: Number = Field(1.0, ge=0, le=1000, description="Paid by the incoming order, in basis points.")
    maker_fee_bps: Number = Field(0.0, ge=0, le=1000, description="Paid by the resting order, in basis points.")
    order_queue: Whole = Field(1_000_000, ge=1, description="Orders taken in a tick. Later arrivals are refused.")


class RegimeSettings(Settings):
    """The thresholds at which the market counts as volatile, illiquid or correlated."""

    volatile: Number = Field(3.0, gt=1, description="Volatile when recent volatility is this many times its norm.")
    illiquid: Number = Field(0.5, gt=0, lt=1, description="Illiquid when depth is this share of its norm.")
    correlated: Number = Field(0.7, gt=0, lt=1, description="Correlated when returns' mean correlation is above this.")
    min_ticks: Whole = Field(10, ge=1, description="The fewest ticks for which a flag stays up, or down.")


FAMILIES[TraderSettings] = TRADER_SETTINGS, "market_maker"
Trader = Annotated[SerializeAsAny[TraderSettings], of_its_kind(TRADER_SETTINGS)]
MarketMaker = Annotated[SerializeAsAny[TraderSettings], of_its_kind(TRADER_SETTINGS, "market_maker")]


@with_keys(feature.scenario_keys() for feature in features())
class MarketScenario(Scenario):
    """The assets, the agents, the rules and the events of one market."""

    timeless = Scenario.timeless | {"events", "event_files"}
    seat_advice = "Try: tickgraph run llm-desk --model NAME, or add a trader of `kind: model`."
    fault_points = ("order_queue", "acknowledgement")
    usual_points = {
        "kill": "tool",
        "crash": "exchange",
        "lock": "exchange",
        "disk_full": "risk_gate",
        "delay": "read_market_state",
    }

    assets: list[Asset] = Field(min_length=1, max_length=MAX_ASSETS, description="What is traded.")
    traders: list[Trader] = Field(
        min_length=1, max_length=MAX_GROUPS, description="Groups of traders, each of one kind."
    )
    market_makers: list[MarketMaker] = Field(
        [{}], max_length=MAX_GROUPS, validate_default=True, description="Groups that quote both sides; [] for none."
    )
    roles: dict[Name, Expectations] = Field({}, max_length=100, description="By kind of trader, or `market_maker`.")
    market: MarketSettings = Field(MarketSettings(), description="The values' process, the fees and the order queue.")
    regime: RegimeSettings = Field(RegimeSettings(), description="The regime detector's thresholds.")
    risk: Risk = Field(Risk(), description="The risk gate's limits.")
    breakers: BreakerSwitch = Field(None, description="They halt a symbol that moves too fast.")
    approvals: ApprovalSettings = Field(
        ApprovalSettings(), description="When a person is asked, besides at events and budgets."
    )
    events: list[Event] = Field([], max_length=MAX_EVENTS, description="What happens, and when.")
    event_files: list[EventFile] = Field([], max_length=MAX_EVENT_FILES, description="Further events, from files.")
    news: ModelRole = Field(ModelRole(), description="Who reads the headlines.")
    narrative: ModelRole = Field(ModelRole(), description="Who writes the narrative's summary.")
    extensions: list[Code] = Field([], description="Python files, relative to the scenario file. They are run.")

    @classmethod
    def from_source(cls, data: dict[str, Any], source: "ScenarioSource") -> "MarketScenario":
        from .loading import read_market

        return read_market(data, source)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Return the scenario that a run has stored. This runs the run's copies of its extensions."""
        activated(map(Code.model_validate, stored.get("extensions", ())))
        # The key of a feature that has since been removed is null in a run that did not use it.
        return super().from_stored({k: v for k, v in stored.items() if v is not None or k in cls.model_fields})

    def revised(self, overrides: Mapping[str, object], at: int) -> "MarketScenario":
        from .revising import revised

        return revised(self, overrides, at)

    def check_past(self, after: Self, at: int) -> None:
        from .revising import check_timetables

        super().check_past(after, at)
        check_timetables(self, after, at)

    def defined(self, kind: type[T]) -> list[T]:
        """Return the objects of a type that the extensions define or import, in order."""
        found = (value for code in self.extensions for value in vars(code.module()).values())
        return list({id(value): value for value in found if isinstance(value, kind)}.values())

    @property
    def symbols(self) -> list[str]:
        """The assets' symbols, in order."""
        return [asset.symbol for asset in self.assets]

    @property
    def histories(self) -> dict[int, History]:
        """Under the places of their assets."""
        return {i: asset.history for i, asset in enumerate(self.assets) if asset.history}

    def groups(self) -> list[tuple[tuple[str, int], TraderSettings]]:
        """Return every group of traders and market makers, with its place in the scenario."""
        return [((key, i), group) for key in ("traders", "market_makers") for i, group in enumerate(getattr(self, key))]

    def models_named(self, *, needed: bool = False) -> dict[tuple[str | int, ...], str]:
        """Return the models that may be asked, or are sure to be `needed`, each under the key that names it."""
        named: dict[tuple[str | int, ...], str] = {
            (*place, *key): alias
            for place, group in self.groups()
            if group.count and (group.needs_model() or not needed)
            for key, alias in group.models_named().items()
        }
        roles = {"news": self.news, "narrative": self.narrative}
        return named | {(key, "model"): role.model for key, role in roles.items() if role.model}

    @model_validator(mode="after")
    def _roles_exist(self) -> Self:
        for role in self.roles:
            if role not in TRADER_SETTINGS:
                advice = nearest(role, sorted(TRADER_SETTINGS))
                raise SettingError(("roles", role), f"a role is a kind of trader, and this is none. {advice}")
        return self

    @model_validator(mode="after")
    def _symbols_agree(self) -> Self:
        symbols = self.symbols
        for i, symbol in enumerate(symbols):
            if symbol.upper() in map(str.upper, symbols[:i]):
                raise SettingError(("assets", i, "symbol"), "this symbol is already taken")
        lists: list[tuple[tuple[str | int, ...], list[Event]]] = [(("events",), self.events)]
        lists += [(("event_files", i, "events"), source.events) for i, source in enumerate(self.event_files)]
        for path, events in lists:
            for i, event in enumerate(events):
                if event.symbol is not None and event.symbol not in symbols:
                    raise SettingError((*path, i, "symbol"), f"no such asset. {nearest(event.symbol, symbols)}")
        tick_sizes = {asset.symbol: asset.tick_size for asset in self.assets}
        for place, group in self.groups():
            try:
                group.check(tick_sizes)
            except SettingError as error:
                raise SettingError((*place, *error.path), str(error)) from None
        return self

    @model_validator(mode="after")
    def _history_lasts(self) -> Self:
        for i, history in self.histories.items():
            if not history.dates:
                raise SettingError(("assets", i, "history"), "a price file is read only when a run begins")
        if self.histories and self.ticks >= len(days := calendar(self.histories)):
            found = f"the price history has {len(days) - 1:,} days, from {days[1]} to {days[-1]}"
            raise SettingError(("ticks",), f"{found}; ask for no more ticks than that")
        return self

    @model_validator(mode="after")
    def _population_fits(self) -> Self:
        groups = [group for _, group in self.groups()]
        if not 0 < (agents := sum(group.count for group in groups)) <= MAX_AGENTS:
            raise SettingError(("traders",), f"{agents:,} agents in all; a run takes from 1 to {MAX_AGENTS:,}")
        basket = sum(asset.price for asset in self.assets)
        if sum(group.count * (group.cash + group.shares * basket) for group in groups) > MAX_TOTAL_EQUITY:
            raise SettingError(("traders",), f"opening cash and shares come to more than {MAX_TOTAL_EQUITY:,}")
        taken: set[str] = set()
        for place, group in self.groups():
            if group.name is not None:
                names = {group.name, *account_names(group.name, group)}
                if names & taken:
                    raise SettingError((*place, "name"), f"the name {min(names & taken)!r} is already taken")
                taken |= names
        return self


def account_names(cohort: str, group: TraderSettings) -> list[str]:
    """Return the names of a group's accounts. They are numbered, unless it is a named group of one."""
    if group.name is not None and group.count == 1:
        return [cohort]
    return [f"{cohort}-{member}" for member in range(1, group.count + 1)]
