"""The steps of one day."""

import operator
from typing import Annotated, Any, TypedDict, cast

from langgraph.runtime import Runtime
from langgraph.types import Send

from tickgraph.workflow import Question, Run

from . import quality
from .members import INSTRUCTIONS, RULES
from .project import Project
from .records import TABLES, Bug, Claim, Commit, Defect, Issue, Message, Release, Row, Step, Test
from .reports import REPORTS, order_of_arrival
from .settings import TeamSettings
from .shop import right_views
from .tools import ROLES, Desk, end_day

Context = Runtime[Run[TeamSettings]]


class Day(TypedDict, total=False):
    """The state of one tick: what the members have staged, and the rows for each table."""

    member: str
    staged: Annotated[list[Row], operator.add]
    proposes_release: Annotated[bool, operator.or_]
    issues: Annotated[list[Issue], operator.add]
    claims: Annotated[list[Claim], operator.add]
    commits: Annotated[list[Commit], operator.add]
    tests: Annotated[list[Test], operator.add]
    steps: Annotated[list[Step], operator.add]
    team_messages: Annotated[list[Message], operator.add]
    releases: Annotated[list[Release], operator.add]
    defects: Annotated[list[Defect], operator.add]
    bugs: Annotated[list[Bug], operator.add]


def open_issues(state: Day, runtime: Context) -> Day:
    """File the bugs that production has noticed, and what the shop newly wants."""
    run, team = runtime.context, runtime.context.scenario
    project, luck, rows = Project.read(run.file), run.random("issues"), list[Row]()

    def add(*new: Row) -> None:
        rows.extend(new)
        project.add(*new)

    def ask_for(report: str, kind: str, version: int) -> None:
        text = REPORTS[report].words.format(n=REPORTS[report].value(team.seed, version))
        add(Issue(run.tick, len(project.issues) + 1, kind, report, version, text))

    for bug in quality.bugs_noticed(team.seed, project, run.tick):
        commit = project.commits[bug.commit_id]
        text = f"{bug.severity}: {bug.wrong:.0%} of its rows are wrong in production."
        add(bug, Issue(run.tick, bug.issue, "bug", commit.report, commit.version, text))
    asked = [name for name in REPORTS if any(issue.report == name for issue in project.issues.values())]
    if luck.random() < team.change_rate and asked:
        ask_for(changed := luck.choice(asked), "change", project.requirement(changed).version + 1)
    new = team.existing + team.backlog if run.tick == 1 else int(run.random("feature").random() < team.feature_rate)
    for report in order_of_arrival(team.seed)[len(asked) :][:new]:
        ask_for(report, "existing" if len(project.issues) < team.existing else "feature", 1)
        if len(project.issues) <= team.existing:
            sql = right_views(team.seed, {report: 1})[report]
            add(Commit(1, report, "", len(project.issues), report, 1, None, sql), Step(1, "", report, "merged"))
    return _by_table(rows)


def everyone(state: Day, runtime: Context) -> list[Send]:
    """Give each member a turn. All see the morning's project, and none sees what another does today."""
    return [Send("member", state | Day(member=name)) for name in runtime.context.scenario.members]


def member(state: Day, runtime: Context) -> Day:
    """Take one member's turn, and pass on what they staged."""
    run, team, name = runtime.context, runtime.context.scenario, state["member"]
    role, desk = team.members[name], Desk(team, _project(state, run), name, run.tick)
    with run.turn(ROLES[role], name, desk) as turn:
        if seat := team.seat_of(name):
            reviews = "A merge needs a review." if team.review else "The team has no reviews."
            turn.hand_to(seat, INSTRUCTIONS[role], f"You are {name}. It is day {run.tick}. {reviews}")
        else:
            RULES[role](turn, desk, run.random(name))
            turn.call(end_day)
    return {"staged": desk.staged, "proposes_release": desk.proposes_release}


def integrate(state: Day, runtime: Context) -> Day:
    """Apply what each member staged, in a seeded order. A merge conflicts if its report has changed on main."""
    run = runtime.context
    project, rows = _project(state, run), list[Row]()
    for row in sorted(state["staged"], key=lambda row: run.random(getattr(row, "agent", "")).random()):
        if isinstance(row, Claim) and any(row[1:] == claim[1:] for claim in project.claims):
            continue  # the planner has assigned what the developer took anyway
        if isinstance(row, Step) and row.kind in ("merged", "reverted"):
            commit = project.commits[row.commit_id]
            current = project.main.get(commit.report)
            if row.kind == "reverted" and current != commit:
                continue
            if row.kind == "merged" and commit.base != (current.id if current else None):
                row = row._replace(kind="conflict", note=f"{commit.report} has changed on main; edit it again")
        defect = quality.defect_in(run.scenario.seed, project, row) if isinstance(row, Commit) else None
        project.add(row)
        rows += [row, defect] if defect else [row]
    return _by_table(rows)


def run_ci(state: Day, runtime: Context) -> Day:
    """Run as many of the queued branches as there are slots."""
    run, team = runtime.context, runtime.context.scenario
    project, steps = _project(state, run), []
    for commit in project.heads("waits for CI")[: team.ci_slots]:
        if run.random(commit.id, "flake").random() < team.flaky:
            steps.append(Step(run.tick, "ci", commit.id, "ci flaked", f"{commit.report}: the test timed out"))
        else:
            failure = quality.ci_failure(team.seed, project, commit)
            steps.append(Step(run.tick, "ci", commit.id, "ci failed" if failure else "ci passed", failure or ""))
    return {"steps": steps}


def release(state: Day, runtime: Context) -> Day:
    """Ask a person whether main may go into production."""
    run, project = runtime.context, _project(state, runtime.context)
    if not (changed := project.unreleased()):
        return {}
    summary = f"Release {', '.join(changed)}?"
    question = Question(
        tick=run.tick, kind="release", subject="main", summary=summary, if_rejected="Production stays as it is."
    )
    return {"releases": [Release(run.tick, " ".join(c.id for c in project.main.values()), run.ask(question).approved)]}


def _project(state: Any, run: Run[TeamSettings]) -> Project:
    """Return the project with today's rows so far."""
    project = Project.read(run.file)
    project.add(*(row for table in TABLES for row in state.get(table, ())))
    return project


def _by_table(rows: list[Row]) -> Day:
    return cast(Day, {table: [row for row in rows if isinstance(row, kind)] for table, kind in TABLES.items()})
