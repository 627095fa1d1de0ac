"""The market's run: the general services, and the ledger beside them."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..checkpoints.runfile import RunFile
from ..market.exchange import Market
from ..nodes.audit_trail import AuditTrail
from ..nodes.questions import checked
from ..runtime.approvals import Decision, Question
from ..runtime.models.pool import Models
from ..runtime.models.settings import DEFAULT, ModelSettings
from ..runtime.run import Run
from ..runtime.settings.changes import era_of, eras, stored_changes
from ..scenarios.events import Event
from ..scenarios.roster import cohorts_of, market_setup
from ..scenarios.schema import MarketScenario
from ..tools.bulletin import Bulletin
from ..tools.catalogue import tools_of
from ..tools.post import Post
from ..tools.view import View
from .ledger import Group, Ledger

MAX_THREADS = 256


class Scheduled(NamedTuple):
    path: str
    """Its dotted key in the scenario."""
    event: Event
    source: int | None
    """The event file that it came from."""


class RunContext(Run):
    def __init__(self, file: RunFile, scenario: MarketScenario) -> None:
        super().__init__(file, tools_of(scenario), models_of(scenario), scenario.faults)
        self.changes = {change.after + 1: change for change in stored_changes(file)}
        """What forks have changed, by the tick from which it holds."""
        self.settle(scenario, connected=None)
        self.agent_names = [name for cohort in self.cohorts for name in cohort.agents]
        self.agent_keys = np.concatenate([cohort.keys for cohort in self.cohorts])
        self.makes_markets = np.concatenate([np.full(len(c.agents), c.makes_markets) for c in self.cohorts])
        self.calendar = _calendar(scenario)
        self._views: tuple[object, dict[int, View]] = None, {}
        self.threads += min(sum(len(cohort.agents) for cohort in self.cohorts if cohort.settings.waits), MAX_THREADS)
        groups = [Group(cohort.name, cohort.role, cohort.agents) for cohort in self.cohorts]
        self.ledger = Ledger(file, {first: market_setup(era) for first, era in self.eras.items()}, groups)

    def settle(self, latest: MarketScenario, connected: Callable[[MarketScenario], Models] | None) -> None:
        """Until it is `connected`, the run has no model but its journal."""
        self.latest, self.eras, self._connected = latest, {1: latest}, connected
        committed = 0
        if self.changes:
            stored = eras(latest.model_dump(mode="json"), list(self.changes.values()))
            self.eras = {first: MarketScenario.model_validate(era) for first, era in stored.items()}
            ((committed,),) = self.file.rows("select coalesce(max(tick), 0) from ticks")
        self.enter(era_of(committed + 1, self.eras))

    def eras_from(self, tick: int) -> list[MarketScenario]:
        """Return the settings that hold in this tick, and all that follow them."""
        return [era for first, era in self.eras.items() if first >= era_of(tick, self.eras)]

    def enter(self, tick: int) -> None:
        """Take up the settings that begin at this tick, if any do."""
        if scenario := self.eras.get(tick):
            self.scenario, self.cohorts = scenario, cohorts_of(scenario)
            others = [first for first, era in self.eras.items() if first < tick and era.budget != scenario.budget]
            since = min(first for first in self.eras if first > max(others, default=0))
            since = max(since, self.file.fact("budget_since") or 1)  # a fork may name the same budget again
            self.budget.allow(scenario.budget.model_dump(exclude_none=True) if self._connected else {}, since)
            if self._connected and scenario.models_named():
                self.models = self._connected(scenario)
            else:
                self.models = Models(self.models.journal, self.faults, self.budget, models_of(scenario))
                self.models.offline = True

    @property
    def market(self) -> Market:
        """As of the last committed tick. Only the exchange node changes it."""
        return self.ledger.world.market

    @property
    def memory(self) -> dict[str, str]:
        return self.ledger.world.memory

    def views(self, bulletin: Bulletin) -> dict[int, View]:
        """Where the turns of this tick keep what they would otherwise each work out again."""
        if self._views[0] != (moment := (self.market.tick, bulletin)):
            self._views = moment, {}
        return self._views[1]

    @property
    def post(self) -> Post | None:
        return Post(self.scenario.messages, self._addresses, self.memory) if self.scenario.messages else None

    @cached_property
    def _addresses(self) -> frozenset[str]:
        return frozenset([*self.agent_names, *(cohort.name for cohort in self.cohorts)])

    @property
    def is_watched(self) -> bool:
        """Whether surveillance runs in any of its ticks."""
        return any(era.surveillance for era in self.eras.values())

    @cached_property
    def audit_trail(self) -> AuditTrail:
        return AuditTrail(self.file, self.agent_names, self.makes_markets)

    def committed(self) -> int:
        return self.market.tick

    def checked(self, question: Question, decision: Decision) -> Decision:
        return checked(question, decision)

    def played(self, tick: int, cpu_seconds: float, state: Any) -> None:
        self.ledger.charge(tick, cpu_seconds, state["path"])


def models_of(scenario: MarketScenario) -> dict[str, ModelSettings]:
    return {DEFAULT: scenario.model, **scenario.models}


def _calendar(scenario: MarketScenario) -> dict[int, list[Scheduled]]:
    calendar = defaultdict(list)
    for i, event in enumerate(scenario.events):
        calendar[event.tick].append(Scheduled(f"events.{i}", event, None))
    for source, file in enumerate(scenario.event_files):
        for i, event in enumerate(file.events):
            calendar[event.tick].append(Scheduled(f"event_files.{source}.events.{i}", event, source))
    return dict(calendar)
