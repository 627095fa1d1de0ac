"""A run as its nodes see it, through `runtime.context`."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from langgraph.errors import GraphInterrupt
from langgraph.graph import StateGraph
from langgraph.types import interrupt

from ..checkpoints.errors import RunError
from ..checkpoints.journal import Journal
from ..checkpoints.runfile import RunFile
from .answers import checked_answer
from .approvals import Approvals, Approver, Decision, Question
from .budget import BudgetGate
from .effects import Effects
from .faults import Faults
from .gateway import Gateway, Role
from .kept_code import CodeKeeper, stored_code, stored_programs
from .ledger import Ledger, RowLedger
from .lone_turn import TurnBlock
from .models.pool import Models
from .reports.summary import committed_ticks
from .seats.client_turn import Connection
from .settings.changes import era_of, eras, stored_changes
from .settings.scenario import Scenario
from .trace import Trace
from .tracing import tool_spans
from .visit import current_visit
from .workflow import Workflow

if TYPE_CHECKING:
    from .fork import Fork

ScenarioT = TypeVar("ScenarioT", bound=Scenario)


@dataclass(init=False, eq=False)  # LangGraph's type for a context admits only dataclasses and the like
class Run(Generic[ScenarioT]):
    """The scenario, the run file and the services of one run. A new process builds the same from the run file alone.

    A node needs `tick`, `scenario`, `file`, `random`, `turn` and `ask`. The rest is the engine's.
    """

    tick: int
    """The tick that is being played, from 1."""
    scenario: ScenarioT
    """The settings that hold in this tick."""
    file: RunFile
    """`file.rows(sql, parameters)` reads the workflow's tables, as of the last committed tick."""

    def __init__(self, workflow: Workflow, file: RunFile, scenario: ScenarioT) -> None:
        self.workflow, self.file, self.tick = workflow, file, 0
        self.ledger: Ledger = RowLedger(file, workflow.tables)
        self.faults = Faults(scenario.faults, file)
        self.incidents = self.faults.incidents
        self.approvals = Approvals(file)
        self.gateway = Gateway(workflow.tools(scenario), Trace(file), self.faults, tool_spans)
        self.budget = BudgetGate(file)
        self.effects = Effects(file, self.faults, self.redact)
        self.code = CodeKeeper(file, ())
        self.threads = 16
        """How many nodes run at once."""
        self.is_replay = False
        """If so, it sends no trace and makes no outside call."""
        self.exports_traces = True
        """A bench turns this off for the many runs that ask no model of the user's."""
        self.is_driven = False
        """Whether the driver plays it, and so stores each answer before delivering it. Studio does not."""
        self.client: Connection | None = None
        """The MCP client that takes one of its seats, while one is connected."""
        self.changes = {change.after + 1: change for change in stored_changes(file)}
        """What forks have changed, by the tick from which it holds."""
        self.settle(scenario, connected=None)

    def random(self, *purpose: object) -> random.Random:
        """Return a generator that depends only on the seed, the tick and `purpose`, such as an agent's name."""
        return random.Random("/".join(map(str, (self.scenario.seed, self.tick, *purpose))))

    def turn(self, role: Role, agent: str, scope: object = None) -> TurnBlock:
        """Give an agent its one turn of this tick. Every call in it is authorised, validated and traced.

        `scope` is passed to the tools that take one. If the turn fails, that is recorded and the node goes on.
        """
        return TurnBlock(self, role, agent, scope)

    def ask(self, question: Question) -> Decision:
        """Return the answer of a person or a policy. Until there is one, the graph is interrupted.

        The node then runs again from its start, so all that it does before asking must be safe to repeat.
        """
        if not self.is_driven:
            answer = interrupt(question.model_dump(), response_schema=Decision)
            return self.approvals.decide(question, checked_answer(self.workflow, question, answer))
        if question.tick != self.tick:
            raise RunError(f"A question about tick {question.tick} was asked in tick {self.tick}. Give it run.tick.")
        visit = current_visit("run.ask")
        # The answer is read from the run file, so that one which was delivered to another question is passed over.
        while (decision := self.approvals.decision(asked := self.approvals.distinct(question))) is None:
            try:
                interrupt(asked.model_dump(), response_schema=Decision)
            except GraphInterrupt as pause:
                visit.drop(pause)  # a node that caught this would go on unasked
                raise
        return decision

    def redact(self, text: str) -> str:
        """Return the text without any API key that this process knows."""
        return self.models.redact(text)

    def committed(self) -> int:
        """Return the last tick that is in the ledger."""
        return committed_ticks(self.file)

    def settle(self, latest: ScenarioT, connected: Callable[[ScenarioT], Models] | None) -> None:
        """Take `latest` as the run's last settings. Until it is `connected`, the run has no model but its journal."""
        self.latest, self.eras, self._connected = latest, {1: latest}, connected
        if self.changes:
            stored = eras(latest.model_dump(mode="json"), list(self.changes.values()))
            self.eras = {first: type(latest).model_validate(era) for first, era in stored.items()}
        self.enter(era_of(self.committed() + 1, self.eras))

    def eras_from(self, tick: int) -> list[ScenarioT]:
        """Return the settings that hold in this tick, and all that follow them."""
        return [era for first, era in self.eras.items() if first >= era_of(tick, self.eras)]

    def enter(self, tick: int) -> bool:
        """Take up the settings that begin at this tick, and return whether any do."""
        if not (scenario := self.eras.get(tick)):
            return False
        self.scenario = scenario
        if scenario.exam and scenario.exam.candidate:  # the others must act alike, whichever model is examined
            self.scenario = scenario.model_copy(update={"model": scenario.model.model_copy(update={"name": None})})
        others = [first for first, era in self.eras.items() if first < tick and era.budget != scenario.budget]
        since = min(first for first in self.eras if first > max(others, default=0))
        since = max(since, self.file.fact("budget_since") or 1)  # a fork may name the same budget again
        self.budget.allow(scenario.budget.model_dump(exclude_none=True) if self._connected else {}, since)
        if self._connected and scenario.models_named():
            self.models = self._connected(scenario)
            self.models.is_examined = scenario.exam is not None
        else:
            self.models = Models(Journal(self.file), self.faults, self.budget, scenario.all_models)
            self.models.offline = True
        return True

    # A workflow with a subclass of its own may override the rest.

    @property
    def is_all_rules(self) -> bool:
        """Whether its ticks run only tickgraph's own rules, which cost little to play again and never wait."""
        scenario = self.scenario
        if self.workflow.package != "tickgraph" or scenario.models_named() or self.workflow.client_tools(scenario):
            return False
        stored = scenario.model_dump(exclude=set(scenario.timeless))
        return not (stored_code(stored) or stored_programs(stored))

    def graph(self) -> StateGraph[Any, Any, Any, Any]:
        """Return the graph for the settings that hold now."""
        return self.workflow.graph(self.scenario)

    def approver(self, given: Approver) -> Approver:
        """Return who answers the run's questions, when the user has chosen `given`."""
        return given

    def finish(self) -> None:
        """Do what is left once the last tick is played, before the artifacts are written."""

    def upgraded_fields(self, class_name: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of an object in a checkpoint as its class takes them today."""
        return fields

    def fork_notes(self, fork: "Fork", before: ScenarioT, after: ScenarioT) -> Mapping[int, Mapping[str, Any]]:
        """Return what else a fork's record of changes must say, by the tick from which it holds."""
        return {}

    def reseated(self, parent: Any, fork: "Fork") -> Iterator[str]:
        """Yield the agents that a fork tells something else than its parent did, or `*` for all of them.

        The others may be given a reply of the parent's whose prompt differs only in wording.
        """
        yield "*"
