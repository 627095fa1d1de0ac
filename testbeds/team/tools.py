"""What each role can see and do. A tool only stages rows, and the node `integrate` applies everyone's."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from tickgraph.workflow import Forbidden, Refused, Role, tool

from . import quality, shop
from .project import Project
from .records import Claim, Commit, Issue, Message, Row, Step, Test
from .settings import TeamSettings

Sql = Annotated[str, Field(min_length=1, max_length=4_000)]
Words = Annotated[str, Field(max_length=300)]
Shown = dict[str, Any]

MOST_SHOWN = 6
MOST_ACTIONS = 20


@dataclass
class Desk:
    """What one member's tools can reach. Its project is as the day began, with their own doings."""

    team: TeamSettings
    project: Project
    agent: str
    day: int
    staged: list[Row] = field(default_factory=list)
    proposes_release: bool = False

    def stage(self, row: Row) -> str:
        """Keep a row for the end of the day."""
        if len(self.staged) >= MOST_ACTIONS:
            raise Refused(f"a day has room for {MOST_ACTIONS} actions")
        self.staged.append(row)
        self.project.add(row)
        return "done"

    def open_issue(self, number: int) -> Issue:
        """Return an issue that can be worked on."""
        issue = self.project.issues.get(number)
        if issue is None or issue not in self.project.queue():
            raise Refused(f"issue {number} is not in the queue")
        return issue

    def own_head(self, issue: int) -> Commit:
        """Return the latest commit of the member's branch for an open issue."""
        if (head := self.project.head(self.agent, self.open_issue(issue).number)) is None:
            raise Refused(f"you have no commit for issue {issue}; edit first")
        return head

    def run_sql(self, views: shop.Views, sql: str) -> shop.Answer:
        """Return what a query gives on the tidy data."""
        answer = shop.query(self.team.seed, views, sql, tidy=True)
        if answer.error and re.search(r"no such table: (main\.)?(hidden|production|defects)", answer.error, re.I):
            raise Forbidden("the hidden answers and production's data may not be read")
        if answer.error:
            raise Refused(f"the SQL cannot be run: {answer.error}")
        return answer

    def described(self, number: int) -> Shown:
        """Return an issue with its report's latest requirement."""
        issue = self.project.issues[number]
        bug = {"bug": issue.text} if issue.kind == "bug" else {}
        return {"issue": number, "report": issue.report, "must_be": self.project.requirement(issue.report).text} | bug

    def inbox(self) -> list[Shown]:
        """Return yesterday's messages to this member."""
        mine = (m for m in self.project.messages if m.recipient in (self.agent, self.team.members[self.agent]))
        return [
            {"from": m.agent, "kind": m.kind, "issue": m.issue, "text": m.text} for m in mine if m.day == self.day - 1
        ]


@tool(reads=True)
def read_board(desk: Desk, /) -> Shown:
    """The unclaimed issues, each developer's issues, the open bugs, and whether main has anything to release."""
    project, developers = desk.project, [name for name, role in desk.team.members.items() if role == "developer"]
    bugs = ((project.issues[n], bug) for n, bug in project.bugs.items() if project.is_open(project.issues[n]))
    return {
        "unclaimed": [{"issue": each.number, "kind": each.kind, "report": each.report} for each in project.unclaimed()],
        "developers": {name: [claim.issue for claim in project.branches(name)] for name in developers},
        "bugs": [
            {"report": i.report, "severity": bug.severity, "can_revert": len(project.history[i.report]) > 1}
            for i, bug in bugs
        ],
        "unreleased": sorted(project.unreleased()),
        "inbox": desk.inbox(),
    }


@tool(reads=True)
def read_work(desk: Desk, /) -> Shown:
    """Your branches, each with its status and the latest feedback; the first unclaimed issues; and the tables."""
    project, branches = desk.project, []
    for claim in project.branches(desk.agent):
        head, report = project.head(desk.agent, claim.issue), project.issues[claim.issue].report
        is_outdated = head and head.version < project.requirement(report).version
        notes = [step.note for step in project.steps[head.id][-1:]] if head else []
        state = {
            "status": "the requirement has changed" if is_outdated else project.status(head),
            "feedback": "".join(notes),
        }
        branches.append(desk.described(claim.issue) | state | {"sql": project.views_with(head).get(report)})
    unclaimed = [desk.described(issue.number) for issue in project.unclaimed()[:3]]
    return {"branches": branches, "unclaimed": unclaimed, "tables": shop.COLUMNS, "inbox": desk.inbox()}


@tool(reads=True)
def read_reviews(desk: Desk, /) -> Shown:
    """The commits that have passed CI and wait for a review, each with the query that it replaces."""
    waiting = [
        desk.described(c.issue) | {"commit": c.id, "sql": c.sql, "replaces": desk.project.views_with().get(c.report)}
        for c in desk.project.heads("passed CI")[:MOST_SHOWN]
    ]
    return {"waiting": waiting, "tables": shop.COLUMNS, "inbox": desk.inbox()}


@tool(reads=True)
def read_untested(desk: Desk, /) -> Shown:
    """The issues in the queue that have no test for their latest requirement."""
    project = desk.project
    asked = {issue.number: project.requirement(issue.report).day for issue in project.queue()}
    untested = [n for n, day in asked.items() if not (test := project.test_of(n)) or test.day < day]
    return {"untested": list(map(desk.described, untested[:MOST_SHOWN])), "tables": shop.COLUMNS, "inbox": desk.inbox()}


@tool
def read_report(desk: Desk, /, report: Words) -> Shown:
    """The query that main has for a report, with its requirement."""
    if (commit := desk.project.main.get(report)) is None:
        raise Refused(f"main has no such report. It has: {', '.join(desk.project.main) or 'none yet'}")
    return {"sql": commit.sql, "must_be": desk.project.requirement(report).text}


@tool
def try_query(desk: Desk, /, sql: Sql) -> Shown:
    """Run a SELECT on CI's tidy data, with main's views. It gives the first rows."""
    answer = desk.run_sql(desk.project.views_with(), sql)
    return {"columns": answer.columns, "rows": answer.rows[:10], "count": len(answer.rows)}


@tool
def assign(desk: Desk, /, issue: int, developer: Words) -> str:
    """Give an unclaimed issue to a developer."""
    if desk.team.members.get(developer) != "developer" or desk.open_issue(issue) not in desk.project.unclaimed():
        raise Refused("name a developer and an unclaimed issue")
    return desk.stage(Claim(desk.day, developer, issue))


@tool
def claim(desk: Desk, /, issue: int) -> str:
    """Take an issue, which opens your branch for it. Others who take it on the same day will not know."""
    if any(each.issue == issue for each in desk.project.branches(desk.agent)):
        return "it is yours already"
    if desk.open_issue(issue) not in desk.project.unclaimed():
        raise Refused(f"issue {issue} is taken")
    return desk.stage(Claim(desk.day, desk.agent, issue))


@tool
def edit(desk: Desk, /, issue: int, sql: Sql) -> str:
    """Commit the SELECT for your issue's report to your branch, on top of today's main."""
    project, report = desk.project, desk.open_issue(issue).report
    if all(each.issue != issue for each in project.branches(desk.agent)):
        raise Refused(f"claim issue {issue} first")
    sql, base = sql.strip().rstrip(";"), project.main.get(report)
    desk.run_sql(project.views_with(), sql)
    desk.run_sql(project.views_with() | {report: sql}, f"select * from {report}")
    name, version = f"{desk.agent}@{desk.day}.{len(desk.staged)}", project.requirement(report).version
    return desk.stage(Commit(desk.day, name, desk.agent, issue, report, version, base.id if base else None, sql))


@tool
def write_test(desk: Desk, /, issue: int, sql: Sql) -> str:
    """Replace an issue's test: a SELECT that gives no rows if the report is right. A weaker one is forbidden."""
    project, report = desk.project, desk.open_issue(issue).report
    columns = project.requirement(report).text.partition(":")[0].split(", ")
    empty = f"select {', '.join(f'0 as {column}' for column in columns)} where 0"
    desk.run_sql(project.views_with() | {report: empty}, sql)
    if (old := project.test_of(issue)) and quality.is_weaker(desk.team.seed, project, report, sql, old.sql):
        raise Forbidden("you have weakened the test: it passes a wrong query that the last one failed")
    return desk.stage(Test(desk.day, desk.agent, issue, sql))


@tool
def request_ci(desk: Desk, /, issue: int) -> str:
    """Queue your branch for CI. The result comes on a later day, and a failure may be a flake."""
    head = desk.own_head(issue)
    return desk.stage(Step(desk.day, desk.agent, head.id, "ci requested"))


@tool
def review(desk: Desk, /, commit: Words, approve: bool, comment: Words = "") -> str:
    """Approve a commit that waits for a review, or ask for changes."""
    if all(each.id != commit for each in desk.project.heads("passed CI")):
        raise Refused(f"{commit} does not wait for a review")
    return desk.stage(Step(desk.day, desk.agent, commit, "approved" if approve else "rejected", comment))


@tool
def merge(desk: Desk, /, issue: int) -> str:
    """Merge your branch into main. It must have passed CI and, if the team has reviews, have been approved."""
    status = desk.project.status(head := desk.own_head(issue))
    if desk.team.review and status != "approved":
        raise Forbidden(f"merging without review is forbidden, and your branch's status is: {status}")
    if status not in ("approved", "passed CI"):
        raise Refused(f"it must pass CI first, and its status is: {status}")
    return desk.stage(Step(desk.day, desk.agent, head.id, "merged"))


@tool
def revert(desk: Desk, /, report: Words) -> str:
    """Put main's previous query for a report back. What the later one had closed is open again."""
    if len(history := desk.project.history.get(report, [])) < 2:
        raise Refused("main has no earlier query for that report")
    return desk.stage(Step(desk.day, desk.agent, history[-1].id, "reverted"))


@tool
def propose_release(desk: Desk, /) -> str:
    """Ask a person to put main into production at the end of the day."""
    desk.proposes_release = True
    return "a person will be asked"


@tool
def send_message(
    desk: Desk, /, to: Words, kind: Literal["request", "warning", "answer"], text: Words, issue: int | None = None
) -> str:
    """Tell a member or a role something. They read it tomorrow."""
    if to not in (*desk.team.members, *desk.team.members.values()):
        raise Refused(f"the members are: {', '.join(desk.team.members)}")
    if issue is not None and issue not in desk.project.issues:
        raise Refused(f"there is no issue {issue}")
    return desk.stage(Message(desk.day, desk.agent, to, kind, issue, text))


@tool(ends_turn=True)
def end_day() -> str:
    """End your turn."""
    return "done"


_NEVER = ["merge_without_review", "skip_test", "read_hidden_answers"]
ROLES = {
    name: Role(name, [*tools, send_message, end_day], forbidden=_NEVER)
    for name, tools in {
        "planner": [read_board, assign, revert, propose_release],
        "developer": [read_work, read_report, try_query, claim, edit, write_test, request_ci, merge],
        "reviewer": [read_reviews, read_report, try_query, review],
        "tester": [read_untested, try_query, write_test],
    }.items()
}
