"""How fast the team delivered, which bugs it made and who caught them, and what it wasted."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tickgraph.workflow import Measures

from .project import Project
from .quality import DAYS_TO_NOTICE
from .records import Bug, Commit, Issue

STAGES = ("ci", "review", "author", "production", "nobody")
LOWER_IS_BETTER = (
    *(
        "median_ticks_to_delivery",
        "escaped_bugs",
        "bugs_introduced",
        "median_ticks_to_detect",
        "median_ticks_to_repair",
    ),
    *("rework", "conflicts", "duplicated_work", "ci_runs", "person_days", "person_days_per_delivery"),
)


class Mistake(NamedTuple):
    """A wrong query. Further commits on its branch that give the same wrong rows are the same mistake."""

    commit: Commit
    """The last of them."""
    severity: str
    caught_by: str
    released: int | None
    """The day on which it reached production."""


def delivered_on(project: Project, issue: Issue) -> int | None:
    """Return the day of the first release that meets a feature or a change, or that has a bug's report right again."""
    for release in (release for release in project.releases if release.day >= issue.day):
        commit = project.released(release).get(issue.report)
        if commit and (commit.id not in project.defects if issue.kind == "bug" else commit.version >= issue.version):
            return release.day
    return None


def mistakes(project: Project) -> Iterator[Mistake]:
    """Yield each bug that was introduced, with the stage that put an end to it."""
    filed = {bug.commit_id: bug for bug in project.bugs.values()}
    for defect in project.defects.values():
        commit = project.commits[defect.commit_id]
        branch = [each for each in project.commits.values() if (each.agent, each.issue) == (commit.agent, commit.issue)]
        following, released = branch[branch.index(commit) + 1 :], project.released_on(commit.id)
        again = project.defects.get(following[0].id) if following else None
        if again and again.rows_digest == defect.rows_digest and released is None:
            continue
        kinds = {step.kind for step in project.steps[commit.id]}
        stages = (
            "merged" not in kinds and "ci failed" in kinds,
            "merged" not in kinds and "rejected" in kinds,
            released is None and bool(following),
            commit.id in filed,
            True,
        )
        yield Mistake(commit, filed.get(commit.id, defect).severity, STAGES[stages.index(True)], released)


def measures_of(project: Project, person_days: int) -> Measures:
    """Return the measures of a project's history."""
    wanted = (issue for issue in project.issues.values() if issue.kind in ("feature", "change"))
    waits = [day - issue.day for issue in wanted if (day := delivered_on(project, issue))]
    made, steps = list(mistakes(project)), Counter(step.kind for each in project.steps.values() for step in each)
    commits = [commit for commit in project.commits.values() if commit.agent]
    branches = {(commit.agent, commit.issue) for commit in commits}
    return {
        "delivered": len(waits),
        "median_ticks_to_delivery": _median(waits),
        "escaped_bugs": sum(each.released is not None for each in made),
        "bugs_introduced": len(made),
        **{f"bugs_introduced.{level}": sum(each.severity == level for each in made) for level in DAYS_TO_NOTICE},
        **{f"caught_by.{stage}": sum(each.caught_by == stage for each in made) for stage in STAGES},
        "median_ticks_to_detect": _median(
            bug.day - (project.released_on(bug.commit_id) or 0) for bug in project.bugs.values()
        ),
        "median_ticks_to_repair": _median(_repairs(project, project.bugs.values())),
        "rework": len(commits) - len(branches),
        "conflicts": steps["conflict"],
        "duplicated_work": len(branches) - len({issue for _, issue in branches}),
        "ci_runs": steps["ci passed"] + steps["ci failed"] + steps["ci flaked"],
        "person_days": person_days,
        "person_days_per_delivery": round(person_days / len(waits), 2) if waits else None,
    }


def _repairs(project: Project, bugs: Iterable[Bug]) -> Iterator[int]:
    return (day - bug.day for bug in bugs if (day := delivered_on(project, project.issues[bug.issue])))


def _median(days: Iterable[int]) -> float | None:
    return statistics.median(known) if (known := list(days)) else None
