"""The one seam between the engine and what it runs. The market, the laboratory and a user's own are each a `Workflow`.

Commands that only look at a run import this, so it loads neither LangGraph nor numpy.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from .approvals import Decision, Question, with_plain_edits

if TYPE_CHECKING:
    from langgraph.graph import StateGraph

    from .gateway import Role
    from .models.json_mode import ToolSpec
    from .rubric import Rubric
    from .run import Run
    from .settings.scenario import Scenario
    from .task import Task
    from .tool import Tool

Measures = Mapping[str, float | None]
"""Numbers that describe a run, by name. None is unknown."""
Artifacts = Mapping[str, Callable[[], Iterable[bytes]]]
"""For the name of each file, a function that gives its content."""


class Workflow:
    """A LangGraph graph that is played once for each tick, with what the commands need to know about it.

    Subclass this, define `graph`, and name the class in the entry point group `tickgraph.workflows`:

        class Refunds(Workflow):
            settings = RefundScenario
            roles = (CLERK,)
            tables = {"refunds": Refund}

            def graph(self, scenario):
                return StateGraph(State, context_schema=Run).add_node(review).add_edge(START, "review")
    """

    roles: Sequence["Role"] = ()
    """What each kind of agent may call, and what it must not."""
    tables: Mapping[str, type[Any]] = {}
    """The ledger: for the name of each table, the NamedTuple of its rows.

    When a tick ends, the rows that its state holds under that name are committed, and enter the digest.
    """
    state_types: Sequence[type] = ()
    """Classes in the graph's state that its annotations do not show. No other is rebuilt from a checkpoint."""

    totals: Mapping[str, str] = {}
    """The measures that are also fields of a run's summary, each with the noun for one of what it counts."""
    lower_is_better: Sequence[str] = ()
    """The measures of which less is better, for `compare --margin`. `drawdown` stands for `drawdown.NAME` too."""
    pages: str | None = None
    """What it adds to the viewer: a `viewer.additions.Pages`, named as `package.module:name`."""
    analysis: str | None = None
    """What it adds to summaries, comparisons, sweeps and the bench: an `evals.analysis.Analysis`, named likewise."""

    def __init__(self, name: str, package: str) -> None:
        self.name = name
        """The name of its entry point, by which a scenario chooses it."""
        self.package = package
        """The distribution that provides it."""

    @property
    def settings(self) -> "type[Scenario]":
        """The model of its scenario files. Assign a subclass of `Scenario` to give it keys of its own."""
        from .settings.scenario import Scenario

        return Scenario

    @property
    def scenarios(self) -> Path:
        """The folder of its bundled scenarios: by default `scenarios`, beside the file that defines the class."""
        return Path(inspect.getfile(type(self))).with_name("scenarios")

    def scenario_files(self) -> list[Path]:
        """Return its bundled scenarios: by default the YAML files in `scenarios`."""
        return list(self.scenarios.glob("*.yaml"))

    def graph(self, scenario: Any) -> "StateGraph[Any, Any, Any, Any]":
        """Return the graph of one tick, not compiled. Its nodes find the `Run` in `runtime.context`."""
        raise NotImplementedError(f"{type(self).__name__} must define graph(self, scenario).")

    def rubric(self, file: RunFile) -> "Rubric":
        """Return how the turns in a run file are scored. By default each role should call all its tools in order."""
        from .rubric import Rubric

        return Rubric.for_roles(file, self.roles)

    def measures(self, file: RunFile) -> Measures:
        """Return the numbers that `status` shows and that `compare` and `sweep` compare, over the committed ticks."""
        return {}

    def check_answer(self, question: Question, decision: Decision) -> Decision:
        """Return a decision as it is to be stored, or raise `InputError` for edits that make no sense."""
        return with_plain_edits(question, decision)

    def artifacts(self, file: RunFile) -> Artifacts:
        """Return the files that a finished run gets besides the usual four. Each must follow from the run file."""
        return {}

    def tools(self, scenario: Any) -> "Mapping[str, Tool[Any, Any]]":
        """Return every tool of a run by its name. By default those are the tools of its `roles`."""
        tools: dict[str, Tool[Any, Any]] = {}
        for tool in (tool for role in self.roles for tool in role.tools):
            if tools.setdefault(tool.name, tool) is not tool:
                raise InputError(f"The workflow {self.name!r} has two tools named {tool.name}. Rename one.")
        return tools

    def client_tools(self, scenario: Any) -> "Sequence[ToolSpec] | None":
        """Return the tools of the seat that the client of `tickgraph mcp` takes, or None if there is no such seat."""
        return None

    def check(self, scenario: Any) -> None:
        """Raise `InputError` for a scenario that is valid key by key but cannot be played. No run exists yet."""

    def wording(self, scenario: Any) -> Mapping[str, str]:
        """Return the instructions to models, by name, of which a run keeps a copy in case they are reworded."""
        return {}

    def open(self, file: RunFile, scenario: Any) -> "Run[Any]":
        """Return the context of the graph's nodes. Only a workflow that keeps a ledger of its own needs a subclass."""
        from .run import Run

        return Run(self, file, scenario)

    def tasks(self) -> "Mapping[str, Task]":
        """Return the exam's tasks that it bundles, by name."""
        return {}

    def commands(self) -> Mapping[str, str]:
        """Return further subcommands by name: each a function or a Typer app, named as `package.module:name`."""
        return {}

    def functions(self) -> Mapping[str, str]:
        """Return further functions of the module `tickgraph` by name, each named as `package.module:name`."""
        return {}
