"""The rows of the team's tables. Nothing else outlasts a day."""

from typing import NamedTuple


class Issue(NamedTuple):
    """A `feature`, a `change` of requirement or a `bug`, for one version of a report's requirement."""

    day: int
    number: int
    kind: str
    report: str
    version: int
    text: str


class Claim(NamedTuple):
    """A developer takes an issue, or is given it. That opens their branch for it."""

    day: int
    agent: str
    issue: int


class Commit(NamedTuple):
    """A new query for the issue's report, on the agent's branch. `base` is what main had for that report."""

    day: int
    id: str
    agent: str
    issue: int
    report: str
    version: int
    base: str | None
    sql: str


class Test(NamedTuple):
    """A query that must give no rows. The latest for an issue is the one that counts."""

    day: int
    agent: str
    issue: int
    sql: str


class Step(NamedTuple):
    """What became of a commit: see `project.STEPS`."""

    day: int
    agent: str
    commit_id: str
    kind: str
    note: str = ""


class Message(NamedTuple):
    """From one member to another, or to a role."""

    day: int
    agent: str
    recipient: str
    kind: str
    issue: int | None
    text: str


class Release(NamedTuple):
    """A proposal to put main into production, with the answer. `commits` has main's, divided by spaces."""

    day: int
    commits: str
    approved: bool


class Defect(NamedTuple):
    """A commit whose query gives wrong rows on production's data. No tool shows these."""

    day: int
    commit_id: str
    wrong: float
    severity: str
    rows_digest: str


class Bug(NamedTuple):
    """A defect that production has noticed, and the issue that it filed."""

    day: int
    issue: int
    commit_id: str
    wrong: float
    severity: str
    affected: int
    """Further reports that are wrong because of it."""


Row = Issue | Claim | Commit | Test | Step | Message | Release | Defect | Bug

TABLES: dict[str, type[Row]] = {
    "issues": Issue,
    "claims": Claim,
    "commits": Commit,
    "tests": Test,
    "steps": Step,
    "team_messages": Message,
    "releases": Release,
    "defects": Defect,
    "bugs": Bug,
}
