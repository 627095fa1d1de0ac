"""The viewer's tab for a team: the board over time, and the story of each production bug."""

import difflib
from typing import Any

from tickgraph.workflow import Pages, Sections, Tab

from .measures import delivered_on
from .project import Project
from .records import Bug, Issue

MOST_DAYS = 60


def _show(request: Any, run: Any) -> Sections:
    project, last = Project.read(run.file), run.last_tick
    asked = request.query_params.get("until", "")
    until = min(int(asked), last) if asked.isdecimal() and len(asked) < 9 else last
    days = range(max(until - MOST_DAYS, 0) + 1, until + 1)
    rows = ((issue, _stages(project, issue, days)) for issue in project.issues.values() if issue.kind != "existing")
    chosen = next((bug for bug in project.bugs.values() if str(bug.issue) == request.query_params.get("bug")), None)
    values = {"project": project, "days": days, "board": [row for row in rows if any(row[1])], "MOST_DAYS": MOST_DAYS}
    return Sections("team.html", values | {"story": _story(project, chosen) if chosen else None})


def _stages(project: Project, issue: Issue, days: range) -> list[str]:
    """Return where an issue stood at the end of each day. Before it was opened and after it was delivered, nowhere."""
    changes = [
        (issue.day, "queued"),
        *((claim.day, "in work") for claim in project.claims if claim.issue == issue.number),
    ]
    stages = {"ci requested": "in CI", "ci passed": "in review", "approved": "in review", "merged": "merged"}
    for commit in (commit for commit in project.commits.values() if commit.report == issue.report):
        closes = commit.day >= issue.day and commit.version >= issue.version
        steps = (s for s in project.steps[commit.id] if commit.issue == issue.number or (closes and s.kind == "merged"))
        changes += [(step.day, stages.get(step.kind, "sent back")) for step in steps]
    merged = min((day for day, stage in changes if stage == "merged"), default=days.stop)
    changes = [*sorted((each for each in changes if each[0] < merged), key=lambda each: each[0]), (merged, "merged")]
    end = delivered_on(project, issue) or days.stop
    stood = (next((stage for since, stage in changes[::-1] if since <= day), "") for day in days)
    return ["" if day > end else "released" if day == end else stage for day, stage in zip(days, stood, strict=True)]


def _story(project: Project, bug: Bug) -> dict[str, Any]:
    commit = project.commits[bug.commit_id]
    before = project.commits[commit.base].sql if commit.base else ""
    lines = difflib.ndiff(before.splitlines(), commit.sql.splitlines())
    diff = [line for line in lines if not line.startswith("?")]
    return {"bug": bug, "commit": commit, "diff": diff, "released": project.released_on(commit.id)}


class TeamPages(Pages):
    """Adds the tab."""

    tabs = (Tab("Board", "board", _show, after="Overview"),)
    reasons = {"release": "The planner proposes to put what is on main into production."}
