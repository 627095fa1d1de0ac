"""The services that nodes reach through `Runtime[RunContext]`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..checkpoints.incidents import Incidents
from ..checkpoints.journal import Journal
from ..checkpoints.ledger import Group, Ledger
from ..checkpoints.runfile import RunFile
from ..market.exchange import Market
from ..runtime.approvals import Approvals
from ..runtime.faults import Faults
from ..runtime.gateway import Gateway
from ..runtime.models.pool import Models
from ..runtime.models.settings import DEFAULT
from ..runtime.trace import Trace
from ..scenarios.events import Event
from ..scenarios.roster import cohorts_of, market_setup
from ..scenarios.schema import Scenario
from ..tools.catalogue import TOOLS


class Scheduled(NamedTuple):
    path: str
    """Its dotted key in the scenario."""
    event: Event
    source: int | None
    """The event file that it came from."""


@dataclass(init=False)
class RunContext:
    """Everything here is fixed by the scenario or stored in the run file, so a new process can build it again."""

    def __init__(self, file: RunFile, scenario: Scenario) -> None:
        self.file = file
        self.scenario = scenario
        self.cohorts = cohorts_of(scenario)
        self.agent_names = [name for cohort in self.cohorts for name in cohort.agents]
        self.agent_keys = np.concatenate([cohort.keys for cohort in self.cohorts])
        self.makes_markets = np.concatenate([np.full(len(c.agents), c.makes_markets) for c in self.cohorts])
        self.calendar = _calendar(scenario)

        groups = [Group(cohort.name, cohort.role, cohort.agents) for cohort in self.cohorts]
        self.ledger = Ledger(file, market_setup(scenario), groups)
        self.gateway = Gateway(TOOLS, Trace(file))
        self.models = Models(Journal(file), {DEFAULT: scenario.model, **scenario.models}, offline=True)
        self.approvals = Approvals(file)
        self.incidents = Incidents(file)
        self.faults = Faults(scenario.faults, self.incidents)

    @property
    def market(self) -> Market:
        """As of the last committed tick. Only the exchange node changes it."""
        return self.ledger.world.market

    @property
    def memory(self) -> dict[str, str]:
        return self.ledger.world.memory


def _calendar(scenario: Scenario) -> dict[int, list[Scheduled]]:
    calendar = defaultdict(list)
    for i, event in enumerate(scenario.events):
        calendar[event.tick].append(Scheduled(f"events.{i}", event, None))
    for source, file in enumerate(scenario.event_files):
        for i, event in enumerate(file.events):
            calendar[event.tick].append(Scheduled(f"event_files.{source}.events.{i}", event, source))
    return dict(calendar)
