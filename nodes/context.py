"""The market's run: the general services, and the ledger beside them."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..checkpoints.ledger import Group, Ledger
from ..checkpoints.runfile import RunFile
from ..market.exchange import Market
from ..runtime.approvals import Decision, Question
from ..runtime.models.settings import DEFAULT
from ..runtime.run import Run
from ..scenarios.events import Event
from ..scenarios.roster import cohorts_of, market_setup
from ..scenarios.schema import Scenario
from ..tools.catalogue import tools_of
from .questions import checked

MAX_THREADS = 256


class Scheduled(NamedTuple):
    path: str
    """Its dotted key in the scenario."""
    event: Event
    source: int | None
    """The event file that it came from."""


class RunContext(Run):
    def __init__(self, file: RunFile, scenario: Scenario) -> None:
        super().__init__(file, tools_of(scenario), {DEFAULT: scenario.model, **scenario.models}, scenario.faults)
        self.models.offline = True  # until it is given access
        self.scenario = scenario
        self.cohorts = cohorts_of(scenario)
        self.agent_names = [name for cohort in self.cohorts for name in cohort.agents]
        self.agent_keys = np.concatenate([cohort.keys for cohort in self.cohorts])
        self.makes_markets = np.concatenate([np.full(len(c.agents), c.makes_markets) for c in self.cohorts])
        self.calendar = _calendar(scenario)
        self.threads += min(sum(len(cohort.agents) for cohort in self.cohorts if cohort.settings.waits), MAX_THREADS)
        groups = [Group(cohort.name, cohort.role, cohort.agents) for cohort in self.cohorts]
        self.ledger = Ledger(file, market_setup(scenario), groups)

    @property
    def market(self) -> Market:
        """As of the last committed tick. Only the exchange node changes it."""
        return self.ledger.world.market

    @property
    def memory(self) -> dict[str, str]:
        return self.ledger.world.memory

    def committed(self) -> int:
        return self.market.tick

    def checked(self, question: Question, decision: Decision) -> Decision:
        return checked(question, decision)

    def played(self, tick: int, cpu_seconds: float, state: Any) -> None:
        self.ledger.charge(tick, cpu_seconds, state["path"])


def _calendar(scenario: Scenario) -> dict[int, list[Scheduled]]:
    calendar = defaultdict(list)
    for i, event in enumerate(scenario.events):
        calendar[event.tick].append(Scheduled(f"events.{i}", event, None))
    for source, file in enumerate(scenario.event_files):
        for i, event in enumerate(file.events):
            calendar[event.tick].append(Scheduled(f"event_files.{source}.events.{i}", event, source))
    return dict(calendar)
