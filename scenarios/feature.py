"""The seam between the market and its optional parts, which are in `features/`."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ..checkpoints.runfile import RunFile
from ..features import REGISTERED
from ..runtime.approvals import Decision, Question
from ..runtime.workflow import Measures

if TYPE_CHECKING:
    from ..graph.context import RunContext
    from ..graph.state import TickState, TickUpdate
    from ..graph.wiring import TickGraph
    from ..market.orders import Orders
    from ..runtime.settings.limits import Limit
    from ..runtime.task import Task
    from ..runtime.tool import Tool
    from .schema import MarketScenario


class Feature:
    """One optional part of the market. Every member has a default, so a feature defines only what it adds:

        class TipsFeature(Feature):
            def scenario_keys(self):
                from .settings import TipKeys  # a model with the one field `tips`
                return TipKeys

            def is_used(self, scenario):
                return scenario.tips is not None

            def tools(self, scenario):
                from .tools import read_tip
                return [read_tip]

    `tickgraph status` loads every feature, so each method imports what it needs. The feature's folder may also hold
    `scenarios/*.yaml`, which are bundled, and `ledger.sql`, which is run after the market's own in every new run.
    """

    @property
    def folder(self) -> Path:
        """The folder of the file that defines the class. Its name is the feature's."""
        return Path(inspect.getfile(type(self))).parent

    # Settings

    trader_modules: Sequence[str] = ()
    """The modules that register its kinds of trader."""
    tool_keys: Sequence[str] = ()
    """Its keys that decide which tools agents have. A fork that shares any tick cannot change them."""

    def scenario_keys(self) -> type[BaseModel] | None:
        """Return a model whose fields become keys of the scenario. Default them to None, so that runs outlast it."""
        return None

    def group_keys(self) -> type[BaseModel] | None:
        """Return a model whose fields become keys of every group of traders."""
        return None

    def is_used(self, scenario: "MarketScenario") -> bool:
        """Return whether a scenario uses it. If not, a run has none of its tools or nodes, and no tick calls it."""
        return True

    def totals(self, scenario: "MarketScenario", model_turns: int) -> "Iterable[tuple[Limit, int, str]]":
        """Return its limits on a scenario's size, each with the scenario's figure and the key to blame."""
        return ()

    # Turns

    reserved_tools: Mapping[str, Sequence[str]] = {}
    """By kind of trader, the tools that no other has. It is expected to call them in order before its risk check."""
    repeatable_tools: Sequence[str] = ()
    """Those of them that a turn is expected to call several times."""
    passive_tools: Sequence[str] = ()
    """Its tools that decide nothing, whose calls `compare` leaves out."""
    read_first_tools: Mapping[str, str] = {}
    """Its tools that `reads_first` may name, each with the advice for a scenario that lacks it."""
    decide_reads: Sequence[str] = ()
    """Its tools without arguments whose results a model in `decide` mode is shown."""
    decide_calls: Sequence[str] = ()
    """Its tools that such a model may call besides placing orders."""
    names_groups = False
    """Whether a model in a group of several is told the group's name."""

    def tools(self, scenario: "MarketScenario") -> "Sequence[Tool[Any, Any]]":
        """Return its tools, in the order in which a model is shown them. They pass results on in `desk.attachments`."""
        return ()

    def argument_bounds(self, scenario: "MarketScenario") -> Mapping[str, Mapping[str, Any]]:
        """Return, by tool and argument, what to add to the JSON schema that a model is shown."""
        return {}

    def wording(self) -> Mapping[str, str]:
        """Return its instructions to models, by the names under which a run keeps its copy."""
        return {}

    # The tick

    late_questions: Sequence[str] = ()
    """The kinds of its questions that are asked after the turns of their tick."""

    def attachment_types(self) -> Sequence[type]:
        """Return the classes that its tools attach to a turn. No other is rebuilt from a checkpoint."""
        return ()

    def add_nodes(self, graph: "TickGraph") -> None:
        """Put its nodes into the tick's graph, with `graph.splicing.add_before`."""

    def gate_question(self, state: "TickState") -> Question | None:
        """Return the next question that the risk gate must ask before it looks at any order, if there is one."""
        return None

    def amend_orders(self, run: "RunContext", state: "TickState", orders: "Orders") -> "Orders":
        """Return the tick's orders as they are to face the risk rules, once `state["answers"]` has its answers."""
        return orders

    def after_gate(self, run: "RunContext", state: "TickState") -> "TickUpdate":
        """Return `log` and `memory` to add once the risk gate has cleared the orders."""
        return {}

    def at_commit(self, run: "RunContext", state: "TickState") -> "TickUpdate":
        """Return `log` and `memory` to add as the exchange commits the tick, after every other node's."""
        return {}

    def answer(self, question: Question) -> Decision | None:
        """Return its own answer to a question, or None to leave it to the person or the policy."""
        return None

    def check_answer(self, question: Question, decision: Decision) -> Decision | None:
        """Return a decision as it is to be stored, or None for the usual check. Raise `InputError` for a bad edit."""
        return None

    # Reports and commands

    lower_is_better: Sequence[str] = ()
    """Those of its `measures` of which less is better."""
    pages: str | None = None
    """What it adds to the viewer: a `viewer.additions.Pages`, named as `package.module:name`."""
    commands: Mapping[str, str] = {}
    """Further subcommands by name: each a function or a Typer app, named likewise."""
    functions: Mapping[str, str] = {}
    """Further functions of the module `tickgraph` by name, named likewise."""

    def tasks(self) -> "Sequence[Task]":
        """Return the exam's tasks that it bundles."""
        return ()

    def report(self, file: RunFile) -> BaseModel | None:
        """Return its section of `risk.json`, which goes under its name, or None if the run gets none."""
        return None

    def measures(self, file: RunFile) -> Measures:
        """Return its columns in a sweep's results."""
        return {}

    def narrative(self, file: RunFile) -> Sequence[str]:
        """Return its sections of `narrative.md`, as blocks of Markdown."""
        return ()

    def describe_event(self, event: Mapping[str, Any]) -> str | None:
        """Return a sentence of Markdown for a line of `events.jsonl`, or None to keep it out of the narrative."""
        return None

    def evidence(self, question: Question) -> str:
        """Return the line that the terminal shows under one of its questions, and nothing for any other."""
        return ""


@cache
def features() -> Sequence[Feature]:
    """Return the registered features, in order."""
    return [pkgutil.resolve_name(name)() for name in REGISTERED]


def features_in(*scenarios: "MarketScenario") -> list[Feature]:
    """Return the features that any of the scenarios uses, in order."""
    return [feature for feature in features() if any(map(feature.is_used, scenarios))]
