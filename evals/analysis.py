"""What a workflow may add to summaries, comparisons, sweeps and the bench.

`tickgraph status` imports this, so it loads neither LangGraph nor numpy.
"""

import json
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import JsonValue

from ..checkpoints.runfile import RunFile
from ..runtime.approvals import BUDGET, Question
from ..runtime.installed import MissingWorkflowError
from ..runtime.reports.cuts import clipped
from ..runtime.reports.summary import RunSummary
from ..runtime.reports.table import ResultTable
from ..runtime.workflow import Measures, Workflow

if TYPE_CHECKING:
    from .bench.suite import BenchSuite
    from .compare.divergence import DifferentDecision

MAX_EVIDENCE_CHARS = 500


class Topic(NamedTuple):
    """One table of a comparison: its title, and the function that formats each figure in it."""

    title: str
    format: Callable[[float], str]


class NextStep(NamedTuple):
    """A command to suggest, the path that it takes, and what it is for."""

    command: str
    path: Path
    purpose: str


class View(NamedTuple):
    """A table for `tickgraph.open`: what it has a row for, with its units, and a query whose rows have a `tick`."""

    about: str
    query: str


def number(value: float) -> str:
    """Return a measure as text, with at most four decimals unless it is too small for that."""
    return f"{value:.4g}" if abs(value) < 1 else f"{value:,.4f}".rstrip("0").rstrip(".")


def assignments_text(values: Mapping[str, JsonValue]) -> str:
    """Return a mapping as `a=1, b=2`."""
    return ", ".join(f"{key}={value}" for key, value in values.items())


class Analysis:
    """How the runs of one workflow are summarised, compared, swept and benched.

    The defaults need nothing but `Workflow.measures`. To change one, subclass this and name the subclass:

        class Refunds(Workflow):
            analysis = "refunds.analysis:RefundAnalysis"

    No member may run a scenario's own code, since people compare runs that they have been sent.
    """

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow

    # In the terminal

    invariants = ""
    """What a replay checks besides the digest, as a clause such as "conserving cash"."""
    untraced_words: Mapping[str, tuple[str, str]] = {}
    """For each of its rubric's `rates`: what `eval` calls the turns, and what the rate counts."""

    def results(self, run: RunSummary) -> Sequence[ResultTable | str]:
        """Return the tables and lines that follow a run's status. By default that is a table of its measures."""
        rows = [[name, number(value)] for name, value in run.measures.items() if name not in self.workflow.totals]
        return [ResultTable(headers=["measure", "value"], rows=rows)] if rows and run.ticks else []

    def next_steps(self, folder: Path) -> Sequence[NextStep]:
        """Return what to suggest for the finished run in a folder, ahead of `eval` and `verify`."""
        return [NextStep("tickgraph view", folder, "what happened")]

    def evidence(self, question: Question) -> str:
        """Return a line to show under a question, or nothing. By default it holds the question's details."""
        details = json.dumps(question.details, ensure_ascii=False)
        return clipped(details, MAX_EVIDENCE_CHARS) if question.details and question.kind != BUDGET else ""

    # In a notebook

    views: Mapping[str, View] = {}
    """Further tables, by name. One may replace a table or a view that the run file has."""

    # In a comparison

    ledger_words = "the ledger"
    """What the digest covers, as it reads after "No difference in"."""
    topics: Mapping[str, Topic] = {"measures": Topic("Measures", number)}
    """The tables that come before the scores and the cost, by the keys of `figures`."""

    def figures(self, file: RunFile, run: RunSummary) -> Mapping[str, Measures]:
        """Return the figures of a run under each of the `topics`."""
        return {"measures": run.measures}

    def settings_reset(self, file: RunFile) -> Mapping[int, Mapping[str, JsonValue]]:
        """Return, by tick and dotted key, any settings that a fork reset without changing its scenario."""
        return {}

    def describe_call(self, tool: str, arguments: Mapping[str, JsonValue]) -> str | None:
        """Return a tool call in words, or None if it decides nothing and so is not compared."""
        return f"{tool}({assignments_text(arguments)})"

    def precedes_turns(self, kind: str, same_question: bool) -> bool:
        """Return whether differing answers to a question of this kind come before differing turns in their tick.

        By default they do if both runs asked the very same question, since no turn can then have led to them.
        """
        return same_question

    def decision_after_turns(self, a: RunFile, b: RunFile, tick: int) -> "DifferentDecision | None":
        """Return a decision in a tick that differs between two runs and is neither a turn nor an approval."""
        return None

    # In a sweep

    swept_scores: Sequence[str] = ()
    """The trajectory scores that become measures of a sweep. If none is named, all do."""
    pooled_group = ""
    """The key of `sweep_figures`' returns that ranks the arms if no group is chosen. If empty, none are ranked."""
    preloaded: Sequence[str] = ()
    """Slow modules that a worker imports once, so that the process that it forks for each run need not."""

    def sweep_figures(self, file: RunFile) -> tuple[Measures, Mapping[str, float]]:
        """Return a finished run's measures, and the return of each of its `groups`.

        Nothing may depend on the machine or the clock, or a busy node would look like an effect.
        """
        return self.workflow.measures(file), {}

    def groups(self, scenario: Any) -> Mapping[str, str]:
        """Return the names that `--rank` takes, each under the key of the scenario that defines it."""
        return {}

    def check_arms(self, scenario: Any, arms: int) -> None:
        """Raise `InputError` if a sweep of so many arms, each the size of this scenario, is too large."""

    def why_outdated(self, file: RunFile) -> str | None:
        """Return why a run that an earlier version played must be played again, or None if it still holds."""
        return None

    # In the bench

    def bench_suite(self) -> "BenchSuite":
        """Return its golden cases and fault drills. By default they are made from its bundled scenarios."""
        from .bench.suite import BenchSuite

        return BenchSuite(self.workflow)


@cache
def analysis_of(workflow: Workflow) -> Analysis:
    """Return the analysis that a workflow names, or else the default. Raise `MissingWorkflowError` for a wrong name."""
    if workflow.analysis is None:
        return Analysis(workflow)
    about = f"The workflow {workflow.name!r} names the analysis {workflow.analysis}"
    try:
        kind = pkgutil.resolve_name(workflow.analysis)
    except Exception as error:
        raise MissingWorkflowError(f"{about}, which cannot be imported. {type(error).__name__}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Analysis)):
        raise MissingWorkflowError(f"{about}, which is no subclass of Analysis.")
    return kind(workflow)
