"""The repository and the issue queue, as they follow from the rows so far."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from tickgraph.workflow import RunFile

from .records import TABLES, Bug, Claim, Commit, Defect, Issue, Message, Release, Row, Step, Test
from .reports import REPORTS

STEPS = {
    "ci requested": "waits for CI",
    "ci passed": "passed CI",
    "ci failed": "failed CI",
    "ci flaked": "failed CI",  # nobody on the team can tell which it was
    "approved": "approved",
    "rejected": "changes requested",
    "conflict": "conflicts with main",
    "merged": "merged",
    "reverted": "reverted",
}
"""What can become of a commit, with its status as the team sees it."""


class Project:
    """Each node reads its own from the run file, and adds the day's rows to it."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.issues: dict[int, Issue] = {}
        self.claims: list[Claim] = []
        self.commits: dict[str, Commit] = {}
        self.tests: dict[int, list[Test]] = defaultdict(list)
        self.steps: dict[str, list[Step]] = defaultdict(list)
        self.history: dict[str, list[Commit]] = defaultdict(list)
        """For each report, the commits that main has had and that are not reverted."""
        self.messages: list[Message] = []
        self.releases: list[Release] = []
        self.defects: dict[str, Defect] = {}
        self.bugs: dict[int, Bug] = {}
        self.add(*rows)

    @classmethod
    def read(cls, file: RunFile) -> Self:
        """Return the project after the last committed day."""
        tables = TABLES.items()
        return cls(
            kind._make(row[1:]) for name, kind in tables for row in file.rows(f"select * from {name} order by rowid")
        )

    def add(self, *rows: Row) -> None:
        """Take in further rows."""
        for row in rows:
            match row:
                case Issue():
                    self.issues[row.number] = row
                case Claim():
                    self.claims.append(row)
                case Commit():
                    self.commits[row.id] = row
                case Test():
                    self.tests[row.issue].append(row)
                case Step():
                    self._add_step(row)
                case Message():
                    self.messages.append(row)
                case Release():
                    self.releases += [row] if row.approved else []
                case Defect():
                    self.defects[row.commit_id] = row
                case Bug():
                    self.bugs[row.issue] = row

    @property
    def main(self) -> dict[str, Commit]:
        """The commit that main has for each report."""
        return {report: commits[-1] for report, commits in self.history.items() if commits}

    @property
    def live(self) -> dict[str, Commit]:
        """The commit that production has for each report."""
        return self.released(self.releases[-1]) if self.releases else {}

    def unreleased(self) -> list[str]:
        """Return the reports for which main has another commit than production."""
        live = self.live
        return [name for name, commit in self.main.items() if live.get(name) != commit]

    def released_on(self, commit_id: str) -> int | None:
        """Return the day on which a commit first reached production."""
        return next((release.day for release in self.releases if commit_id in release.commits.split()), None)

    def released(self, release: Release) -> dict[str, Commit]:
        """Return a release's commit for each report."""
        return {commit.report: commit for commit in map(self.commits.__getitem__, release.commits.split())}

    def views_with(self, commit: Commit | None = None) -> dict[str, str]:
        """Return main's views, with a commit's in place of the one for its report."""
        return {each.report: each.sql for each in (*self.main.values(), commit) if each}

    def requirement(self, report: str) -> Issue:
        """Return the latest issue that says what a report must be."""
        return [each for each in self.issues.values() if each.report == report and each.kind != "bug"][-1]

    def is_open(self, issue: Issue) -> bool:
        """Return whether main still lacks what an issue asks for."""
        current = self.main.get(issue.report)
        if issue.kind == "bug":
            return current is not None and current.id == self.bugs[issue.number].commit_id
        return current is None or current.version < issue.version

    def queue(self) -> list[Issue]:
        """Return the open issues whose reports can be built now, the bugs first."""
        ready = (each for each in self.issues.values() if set(REPORTS[each.report].needs) <= self.main.keys())
        return sorted(filter(self.is_open, ready), key=lambda issue: issue.kind != "bug")

    def branches(self, agent: str | None = None) -> list[Claim]:
        """Return the claims on open issues: everyone's, or one developer's."""
        return [each for each in self.claims if agent in (None, each.agent) and self.is_open(self.issues[each.issue])]

    def unclaimed(self) -> list[Issue]:
        """Return the queue without the issues that somebody has."""
        return [issue for issue in self.queue() if all(claim.issue != issue.number for claim in self.claims)]

    def head(self, agent: str, issue: int) -> Commit | None:
        """Return the latest commit on a branch."""
        return next((c for c in reversed(self.commits.values()) if (c.agent, c.issue) == (agent, issue)), None)

    def status(self, commit: Commit | None) -> str:
        """Return where a branch with this latest commit stands."""
        return "claimed" if commit is None else STEPS[steps[-1].kind] if (steps := self.steps[commit.id]) else "edited"

    def heads(self, status: str) -> list[Commit]:
        """Return the latest commits of the open branches that have a status, the longest waiting first."""
        heads = (self.head(claim.agent, claim.issue) for claim in self.branches())
        waiting = (head for head in heads if head and self.status(head) == status)
        return sorted(waiting, key=lambda commit: self.steps[commit.id][-1].day)

    def test_of(self, issue: int) -> Test | None:
        """Return an issue's test. A bug that has none yet has that of its report on main."""
        if self.tests[issue]:
            return self.tests[issue][-1]
        return self.test_of(self.commits[self.bugs[issue].commit_id].issue) if issue in self.bugs else None

    def _add_step(self, step: Step) -> None:
        self.steps[step.commit_id].append(step)
        commit = self.commits[step.commit_id]
        if step.kind == "merged":
            self.history[commit.report].append(commit)
        elif step.kind == "reverted":
            self.history[commit.report].remove(commit)
