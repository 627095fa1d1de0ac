"""The services of any run, which nodes reach through `Runtime.context`, and what every node is wrapped in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.runtime import Runtime
from langgraph.types import RetryPolicy, interrupt

from ..checkpoints.errors import TransientError
from ..checkpoints.journal import Journal
from ..checkpoints.runfile import RunFile
from .approvals import Approvals, Decision, Question, with_plain_edits
from .budget import Budget
from .faults import Fault, Faults
from .gateway import Gateway
from .kept_code import CodeKeeper
from .models.pool import Models
from .models.settings import ModelSettings
from .tool import Tool
from .trace import Trace
from .tracing import as_agent, tool_spans

RETRY = RetryPolicy(retry_on=TransientError, initial_interval=0.05, max_attempts=6, jitter=False)
POINTS = ("tool", "request", "reply", "question", "decision")
"""The fault points that every workflow has, besides its nodes and its tools."""


@dataclass(init=False, eq=False)  # LangGraph's type for a context admits only dataclasses and the like
class Run(ABC):
    """All of it is stored in the run file or fixed when the run began, so a new process can build it again."""

    def __init__(
        self,
        file: RunFile,
        tools: Mapping[str, Tool[Any, Any]],
        models: Mapping[str, ModelSettings],
        faults: Sequence[Fault],
    ) -> None:
        self.file = file
        self.faults = Faults(faults, file)
        self.incidents = self.faults.incidents
        self.approvals = Approvals(file)
        self.gateway = Gateway(tools, Trace(file), self.faults, tool_spans)
        self.budget = Budget(file)
        self.models = Models(Journal(file), self.faults, self.budget, models)
        self.code = CodeKeeper(file, ())
        self.threads = 1
        """One for each turn that waits on a model. Turns that only compute would fight over the interpreter's lock."""
        self.exports_traces = True

    @abstractmethod
    def committed(self) -> int:
        """The last tick that is in the workflow's ledger."""

    def checked(self, question: Question, decision: Decision) -> Decision:
        """The decision as it is to be stored. Raise `InputError` for edits that make no sense."""
        return with_plain_edits(question, decision)

    def played(self, tick: int, cpu_seconds: float, state: Any) -> None:  # noqa: B027 - optional
        """Called with a tick's final state, just before its checkpoints are dropped."""

    def ask(self, question: Question) -> Decision:
        """Interrupt the graph. A node may ask once, and must have changed nothing before it does."""
        answer = interrupt(question.model_dump(), response_schema=Decision)
        # The driver stores a decision before it delivers it. Studio does not, so it is stored here if it is new.
        return self.approvals.decide(question, self.checked(question, answer))


def guarded(name: str, node: Callable[[Any, Runtime[Any]], Any]) -> Callable[[Any, Runtime[Any]], Any]:
    """Every node is a fault point, at its worst moment: its work is done, and no checkpoint says so yet."""

    def visit(state: Any, runtime: Runtime[Any]) -> Any:
        run: Run = runtime.context
        tick = state.get("tick") or run.committed() + 1
        if runtime.execution_info and (attempt := runtime.execution_info.node_attempt) > 1:
            run.incidents.record(tick, "retry", name, f"attempt {attempt}")
        update = as_agent(state.get("actor"), lambda: node(state, runtime))
        run.code.settle()
        return run.faults.trip(name, tick, update, agent=state.get("actor"))

    return visit
