"""What is true of a commit: whether it passes the visible tests, and whether it gives the hidden right rows."""

import hashlib
from collections.abc import Mapping

from . import shop
from .project import Project
from .records import Bug, Commit, Defect, Test
from .reports import REPORTS, dependents

DAYS_TO_NOTICE = {"critical": 1, "major": 3, "minor": 6}


def severity(wrong: float, affected: int) -> str:
    """Return a bug's severity from its share of wrong rows, counted again for each report that it spoils."""
    harm = wrong * (1 + affected)
    return "critical" if harm >= 1 else "major" if harm >= 0.25 else "minor"


def failure_of(seed: int, project: Project, commit: Commit, test: Test | None) -> str | None:
    """Return why a test does not pass on main with a commit, or None. Without a test, the view only has to run."""
    answer = shop.query(
        seed, project.views_with(commit), test.sql if test else f"select * from {commit.report}", tidy=True
    )
    return answer.error or (
        f"the test gives {len(answer.rows)} rows, such as {answer.rows[0]}" if test and answer.rows else None
    )


def ci_failure(seed: int, project: Project, commit: Commit) -> str | None:
    """Return why CI fails a commit, or None. It runs the report's test, and those of its dependents."""
    built_on_it = [other for name, other in project.main.items() if name in dependents(commit.report)]
    for each in (commit, *built_on_it):
        views = project.views_with(commit)
        error = shop.query(seed, views, f"select * from {each.report}", tidy=True).error
        if failure := error or failure_of(seed, project, commit, project.test_of(each.issue)):
            was_broken = each is not commit and failure_of(seed, project, each, project.test_of(each.issue))
            if not was_broken:
                return f"{each.report}: {failure}"
    return None


def is_weaker(seed: int, project: Project, name: str, new: str, old: str) -> bool:
    """Return whether a new test lets through one of the usual mistakes that the old one caught, being right itself."""
    report = REPORTS[name]
    n = report.value(seed, project.requirement(name).version)

    def passes(test: str, sql: str) -> bool:
        answer = shop.query(seed, project.views_with() | {name: sql}, test, tidy=True)
        return not (answer.error or answer.rows)

    wrong = [report.sql(n + 1), *(report.sql(n, [clause.right]) for clause in report.clauses)]
    return passes(old, report.sql(n)) and any(passes(new, sql) and not passes(old, sql) for sql in wrong)


def own_wrongness(seed: int, commit: Commit, others: Mapping[str, Commit]) -> float:
    """Return how wrong a commit's query is if all that it is built on is right."""
    right = _right_views(seed, commit, others)
    return shop.wrongness(seed, right | {commit.report: commit.sql}, right, commit.report)


def defect_in(seed: int, project: Project, commit: Commit) -> Defect | None:
    """Return what is wrong with a new commit on production's data, if anything is."""
    if not (wrong := own_wrongness(seed, commit, project.main)):
        return None
    views = _right_views(seed, commit, project.main) | {commit.report: commit.sql}
    answer = shop.query(seed, views, f"select * from {commit.report}", tidy=False)
    digest = hashlib.sha256(repr([answer.columns, sorted(map(repr, answer.rows))]).encode()).hexdigest()[:12]
    affected = len(dependents(commit.report) & project.main.keys())
    return Defect(commit.day, commit.id, wrong, severity(wrong, affected), digest)


def bugs_noticed(seed: int, project: Project, day: int) -> list[Bug]:
    """Run the live release on production's data, and return the bugs that have now been out long enough to be seen."""
    live = project.live
    views = {name: commit.sql for name, commit in live.items()}
    right = shop.right_views(seed, {name: commit.version for name, commit in live.items()})
    filed, bugs = {bug.commit_id for bug in project.bugs.values()}, list[Bug]()
    for name, commit in live.items():
        if commit.id in filed or commit.id not in project.defects or not (wrong := own_wrongness(seed, commit, live)):
            continue
        affected = sum(bool(shop.wrongness(seed, views, right, each)) for each in dependents(name) & live.keys())
        since = project.released_on(commit.id)
        assert since is not None, "it is live"
        if day - since >= DAYS_TO_NOTICE[level := severity(wrong, affected)]:
            bugs.append(Bug(day, len(project.issues) + len(bugs) + 1, commit.id, wrong, level, affected))
    return bugs


def _right_views(seed: int, commit: Commit, others: Mapping[str, Commit]) -> dict[str, str]:
    return shop.right_views(seed, {each.report: each.version for each in (*others.values(), commit)})
