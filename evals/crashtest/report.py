"""The result of a crash test, as it is returned, printed and stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from ...checkpoints.errors import DamagedRunError, InputError
from ...runtime.reports.result import Part, Passage, Result
from ...runtime.reports.text import counted
from .faults import Kind

REPORT = "crashtest.json"
FORMAT = 1

Outcome = Literal["passed", "failed", "raced", "unjudged", "unreached"]


class Finding(Result):
    """One cause of trouble, however many kills show it."""

    kind: Kind
    node: str
    effect: str
    detail: str
    path: str
    """The node's name after those of the nodes around it."""
    lines: list[str]
    """The user's code, as `file:line  text`, from the innermost call outwards."""
    kill: str | None
    """Where the first kill that shows it was made, or None if only the clean run does."""
    point: str | None
    """That kill's name."""
    kills: int
    fix: str
    command: str
    """It repeats just that kill."""

    def in_words(self) -> str:
        return f"{self.kind} in {self.path}: {self.effect}"

    def facts(self) -> list[tuple[str, str]]:
        """Return what there is to say of it, under short headings."""
        others = f", and {counted(self.kills - 1, 'other')}" if self.kills > 1 else ""
        kill = f"{self.kill}{others}" if self.kill else "none is needed"
        code = [("" if index else "code", line) for index, line in enumerate(self.lines)]
        return [("what", self.detail), *code, ("kill", kill), ("fix", self.fix), ("again", self.command)]


class Remark(Result):
    """A call that is no finding, but should be known of."""

    node: str
    effect: str
    line: str | None
    reason: str

    def in_words(self) -> str:
        return f"{self.effect}, in {self.node}{f' at {self.line}' if self.line else ''}, {self.reason}."


class Moment(Result):
    """A line of a timeline."""

    what: Literal["node", "call", "write", "saved", "question", "kill", "end", "cut"]
    node: str = ""
    text: str
    mark: Literal["repeated", "lost", "diverged", "stuck", "cost"] | None = None


class KillResult(Result):
    """One kill, and what came of it."""

    name: str
    where: str
    path: str
    outcome: Outcome
    findings: list[int] = []
    """Their places in the test's `findings`."""
    timeline: list[Moment] = Field([], repr=False)
    lost: list[int] = Field([], repr=False)
    """The places in the clean timeline of what this run lacks."""


class CrashTest(Result):
    """It is true if it `passed`, so `assert tickgraph.crashtest(...)` is a test."""

    format: int = FORMAT
    crashtest: str
    """Its folder."""
    target: str
    status: Literal["passed", "failed", "incomplete"]
    passed: bool
    points: int
    """The kills that were made."""
    possible_points: int
    durability: str
    live: bool
    seconds: float
    findings: list[Finding]
    races: list[Finding]
    """What goes wrong only if the checkpointer lags behind the graph. `durability="sync"` rules that out."""
    costs: list[Remark]
    unjudged: list[Remark]
    reason: str | None
    """Why it is incomplete."""
    watched: list[str]
    not_watched: list[str]
    kills: list[KillResult]
    timeline: list[Moment]
    """Of the clean run."""
    graph: dict[str, Any]

    def __bool__(self) -> bool:
        return self.passed

    def in_words(self) -> str:
        kills = self.extent()
        if self.findings:
            named = "; ".join(each.in_words() for each in self.findings[:3])
            return f"{self.target}: {counted(len(self.findings), 'finding')} in {kills}: {named}"
        return f"{self.target}: {'no finding' if self.passed else 'incomplete, with no finding'} in {kills}"

    def extent(self) -> str:
        """Return how many kills were made, and whether they are a sample."""
        of_all = f" of {self.possible_points:,} possible" if self.points < self.possible_points else ""
        return counted(self.points, "kill") + of_all

    def in_detail(self) -> Sequence[Part]:
        findings = [Passage(f.in_words(), "\n".join(f"{a:6}{b}" for a, b in f.facts())) for f in self.findings]
        remarks = [Passage(title, "\n".join(lines)) for title, lines in self.remarks().items()]
        return [*findings, self.reason or "", *remarks]

    def remarks(self) -> dict[str, list[str]]:
        """Return all that is no finding, under headings."""
        races = [f"{each.in_words()}, if it is killed {each.kill}." for each in self.races]
        sections = {
            'Races, which durability="sync" rules out': races,
            "Paid for again": [each.in_words() for each in self.costs],
            "Not judged": [each.in_words() for each in self.unjudged],
            "Watched": self.watched,
            "Not watched": self.not_watched,
        }
        return {title: lines for title, lines in sections.items() if lines}

    def without_timelines(self) -> dict[str, Any]:
        """Return it as JSON data, without what only the viewer needs."""
        unwanted: Any = {"timeline": True, "graph": True, "kills": {"__all__": {"timeline", "lost"}}}
        return self.model_dump(mode="json", exclude=unwanted)


def read_report(folder: Path) -> CrashTest:
    """Return the stored result in a folder."""
    try:
        report = CrashTest.model_validate_json((folder / REPORT).read_bytes())
    except (OSError, ValidationError) as error:
        raise DamagedRunError(f"{folder / REPORT} cannot be read as a crash test. Run the test again.") from error
    if report.format > FORMAT:
        raise InputError(f"{folder / REPORT} was written by a later version of tickgraph. Upgrade to open it.")
    return report
