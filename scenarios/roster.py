"""From a scenario's settings to who trades, and the market they trade in."""

from dataclasses import dataclass
from datetime import date
from itertools import count

import numpy as np

from ..checkpoints.errors import InputError
from ..market.accounts import Fees
from ..market.breaker import Breaker
from ..market.draws import Keys, Traits, member_keys
from ..market.exchange import Setup
from ..market.history import Closes, PriceHistory
from ..market.risk import Limits
from ..market.units import Floats, Ints, to_units
from ..market.values import Dynamics
from ..runtime.settings.fields import nearest
from .history import calendar
from .schema import Asset, MarketScenario, account_names
from .traders import TraderSettings


@dataclass(frozen=True)
class Cohort:
    """One entry of `traders` or `market_makers`. Its members' accounts are consecutive, from `first`."""

    name: str
    settings: TraderSettings
    makes_markets: bool
    first: int
    agents: list[str]
    keys: Keys
    traits: Traits
    delay: Ints
    research_delay: Ints

    @property
    def role(self) -> str:
        """The name under which its turns are scored and its profit is pooled."""
        return "market_maker" if self.makes_markets else self.settings.kind


def whole_numbers(uniform: Floats, span: tuple[int, int]) -> Ints:
    """Return for each draw a number from the inclusive range."""
    low, high = span
    return low + (uniform * (high - low + 1)).astype(np.int64)


def cohorts_of(scenario: MarketScenario) -> list[Cohort]:
    """Return the scenario's groups with their names, accounts and members' traits, in the order of their accounts."""
    groups = scenario.groups()
    taken = {name for _, g in groups if g.name is not None for name in (g.name, *account_names(g.name, g))}
    cohorts: list[Cohort] = []
    first = 0
    for (section, _), group in groups:
        name = group.name or _free_name(group, taken)
        agents, keys = account_names(name, group), member_keys(name, group.count)
        traits = Traits(scenario.seed, keys)
        delay = whole_numbers(traits["delay"], group.delay)
        research_delay = whole_numbers(traits["research delay"], group.research_delay)
        role = scenario.roles.get("market_maker" if section == "market_makers" else group.kind)
        settings = group.under(role).within(scenario)
        makes_markets = section == "market_makers"
        cohorts.append(Cohort(name, settings, makes_markets, first, agents, keys, traits, delay, research_delay))
        taken |= {name, *agents}
        first += group.count
    return cohorts


def market_setup(scenario: MarketScenario) -> Setup:
    """Return what the exchange needs to open the scenario's market, in integer units."""
    groups = [group for _, group in scenario.groups()]
    counts = [group.count for group in groups]
    market = scenario.market
    shares = np.repeat([group.shares for group in groups], counts)
    prices = np.array([to_units(asset.price) for asset in scenario.assets])
    cash = [cohort.settings.opening_cash(cohort.traits, int(prices.sum())) for cohort in cohorts_of(scenario)]
    return Setup(
        seed=scenario.seed,
        symbols=scenario.symbols,
        prices=prices,
        tick_size=np.array([to_units(asset.tick_size) for asset in scenario.assets]),
        volatility=np.array([asset.volatility for asset in scenario.assets]),
        dynamics=Dynamics(market.correlation, market.volatility_of_volatility, market.jump_chance, market.jump_size),
        fees=Fees.of_bps(market.taker_fee_bps, market.maker_fee_bps),
        limits=Limits(**scenario.risk.model_dump()),
        cash=np.concatenate(cash),
        position=np.repeat(shares[:, None], len(scenario.assets), axis=1),
        history=_past(scenario) if scenario.histories else None,
        breaker=Breaker(**scenario.breakers.model_dump()) if scenario.breakers else None,
    )


def _past(scenario: MarketScenario) -> PriceHistory:
    days = calendar(scenario.histories)
    return PriceHistory([day.isoformat() for day in days], [_closes(asset, days[0]) for asset in scenario.assets])


def _closes(asset: Asset, opening: date) -> Closes | None:
    """A `price` that is more than the opening close on the grid scales the whole series."""
    if asset.history is None:
        return None
    close = asset.history.close_on(opening)
    scale = 1.0 if abs(asset.price - close) <= asset.tick_size * 0.501 else asset.price / close
    return Closes([day.isoformat() for day in asset.history.dates], np.array(asset.history.adjusted()) * scale)


def _free_name(group: TraderSettings, taken: set[str]) -> str:
    """`noise`, then `noise2`, and so on."""
    names = (group.kind if n == 1 else f"{group.kind}{n}" for n in count(1))
    return next(name for name in names if name not in taken and taken.isdisjoint(account_names(name, group)))


def check_fault_agents(scenario: MarketScenario) -> None:
    """Raise `InputError` if a fault is aimed at an agent or a cohort that takes no turns under that name."""
    aimed = {i: fault.agent for i, fault in enumerate(scenario.faults) if fault.agent is not None}
    cohorts = cohorts_of(scenario) if aimed else []
    actors = [name for cohort in cohorts for name in (cohort.agents if cohort.settings.solo else [cohort.name])]
    for i, agent in aimed.items():
        if agent not in actors:
            raise InputError(f"faults.{i}.agent: nobody takes turns as {agent!r}. {nearest(agent, actors[:50])}")
