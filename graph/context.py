"""The market's run: the general services, and the ledger beside them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from langgraph.graph import StateGraph

from ..checkpoints.runfile import RunFile
from ..market.exchange import Market
from ..runtime.approvals import Approver, Decision, Question
from ..runtime.fork import Fork
from ..runtime.run import Run
from ..runtime.workflow import Workflow
from ..scenarios.events import Event
from ..scenarios.feature import features_in
from ..scenarios.roster import cohorts_of, market_setup
from ..scenarios.schema import MarketScenario
from ..tools.bulletin import Bulletin
from ..tools.catalogue import roles_of
from ..tools.view import View
from .forking import limits_set_by, reseated
from .ledger import Group, MarketLedger
from .old_checkpoints import with_attachments

T = TypeVar("T")

MAX_THREADS = 256


class Scheduled(NamedTuple):
    """An event in a run's calendar."""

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
        self.names = frozenset([*self.agent_names, *(cohort.name for cohort in self.cohorts)])
        self.agent_keys = np.concatenate([cohort.keys for cohort in self.cohorts])
        self.makes_markets = np.concatenate([np.full(len(c.agents), c.makes_markets) for c in self.cohorts])
        self.calendar = _calendar(scenario)
        self._helpers: dict[object, object] = {}
        self._views: tuple[object, dict[int, View]] = None, {}
        # One thread for each turn that waits on a model. Turns that only compute would fight over the interpreter.
        self.threads = 1 + min(sum(len(cohort.agents) for cohort in self.cohorts if cohort.settings.waits), MAX_THREADS)
        groups = [Group(cohort.name, cohort.role, cohort.agents) for cohort in self.cohorts]
        self.ledger = MarketLedger(file, {first: market_setup(era) for first, era in self.eras.items()}, groups)

    def enter(self, tick: int) -> bool:
        if changed := super().enter(tick):
            self.cohorts = cohorts_of(self.scenario)
            self.roles = roles_of(self.cohorts, self.gateway.tools)
            self.features = features_in(*self.eras.values())
            """Those that any of its ticks uses, so that a fork which switches one on or off keeps one graph."""
        return changed

    @property
    def market(self) -> Market:
        """As of the last committed tick. Only the exchange node changes it."""
        return self.ledger.world.market

    @property
    def memory(self) -> dict[str, str]:
        """What every `Slot` holds, as of the last committed tick."""
        return self.ledger.world.memory

    @property
    def is_all_rules(self) -> bool:
        return self.threads == 1 and super().is_all_rules

    def views(self, bulletin: Bulletin) -> dict[int, View]:
        """Return the cache in which this tick's turns share their views of the market, by delay."""
        if self._views[0] != (moment := (self.market.tick, bulletin)):
            self._views = moment, {}
        return self._views[1]

    def helper(self, make: "Callable[[RunContext], T]") -> T:
        """Return what `make` builds from the run, building it once in each process. It may hold only caches."""
        if make not in self._helpers:
            self._helpers[make] = make(self)
        return cast(T, self._helpers[make])

    def graph(self) -> StateGraph[Any, Any, Any, Any]:
        from .splicing import build_graph

        return build_graph(self.scenario, self.features)

    def approver(self, given: Approver) -> Approver:
        def answer(question: Question) -> Decision | None:
            own = (feature.answer(question) for feature in self.features)
            return next(filter(None, own), None) or given(question)

        return answer

    def upgraded_fields(self, class_name: str, fields: dict[str, Any]) -> dict[str, Any]:
        return with_attachments(fields) if class_name == "Submission" else fields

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
