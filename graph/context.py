"""The market's run: the general services, and the ledger beside them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from langgraph.graph import StateGraph

from ..checkpoints.runfile import RunFile
from ..market.exchange import Market
from ..nodes.audit_trail import AuditTrail
from ..nodes.escalations import with_simulated_reviewer
from ..runtime.approvals import Approver
from ..runtime.fork import Fork
from ..runtime.run import Run
from ..runtime.workflow import Workflow
from ..scenarios.events import Event
from ..scenarios.roster import cohorts_of, market_setup
from ..scenarios.schema import MarketScenario
from ..tools.bulletin import Bulletin
from ..tools.post import Post
from ..tools.view import View
from .forking import limits_set_by, reseated
from .ledger import Group, MarketLedger

MAX_THREADS = 256


class Scheduled(NamedTuple):
    path: str
    """Its dotted key in the scenario."""
    event: Event
    source: int | None
    """The event file that it came from."""


class RunContext(Run[MarketScenario]):
    """A market's run. Its nodes find the committed `market` and `memory` here."""

    ledger: MarketLedger

    def __init__(self, workflow: Workflow, file: RunFile, scenario: MarketScenario) -> None:
        super().__init__(workflow, file, scenario)
        self.agent_names = [name for cohort in self.cohorts for name in cohort.agents]
        self.agent_keys = np.concatenate([cohort.keys for cohort in self.cohorts])
        self.makes_markets = np.concatenate([np.full(len(c.agents), c.makes_markets) for c in self.cohorts])
        self.calendar = _calendar(scenario)
        self._views: tuple[object, dict[int, View]] = None, {}
        # One thread for each turn that waits on a model. Turns that only compute would fight over the interpreter.
        self.threads = 1 + min(sum(len(cohort.agents) for cohort in self.cohorts if cohort.settings.waits), MAX_THREADS)
        groups = [Group(cohort.name, cohort.role, cohort.agents) for cohort in self.cohorts]
        self.ledger = MarketLedger(file, {first: market_setup(era) for first, era in self.eras.items()}, groups)

    def enter(self, tick: int) -> bool:
        if changed := super().enter(tick):
            self.cohorts = cohorts_of(self.scenario)
        return changed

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

    def graph(self) -> StateGraph[Any, Any, Any, Any]:
        from .splicing import build_graph

        return build_graph(self.scenario, watched=self.is_watched)

    def approver(self, given: Approver) -> Approver:
        return with_simulated_reviewer(given)

    def finish(self) -> None:
        from .narrating import narrate_run

        narrate_run(self)

    def fork_notes(self, fork: Fork, before: MarketScenario, after: MarketScenario) -> dict[int, dict[str, Any]]:
        return {tick: {"limits": limits} for tick, limits in limits_set_by(self, fork, before, after).items()}

    def reseated(self, parent: "RunContext", fork: Fork) -> Iterator[str]:
        return reseated(self, parent, fork)


def _calendar(scenario: MarketScenario) -> dict[int, list[Scheduled]]:
    calendar = defaultdict(list)
    for i, event in enumerate(scenario.events):
        calendar[event.tick].append(Scheduled(f"events.{i}", event, None))
    for source, file in enumerate(scenario.event_files):
        for i, event in enumerate(file.events):
            calendar[event.tick].append(Scheduled(f"event_files.{source}.events.{i}", event, source))
    return dict(calendar)
