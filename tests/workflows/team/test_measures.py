"""Every measure, on a history that is small enough to count by eye."""

import pytest

from tickgraph.testbeds.team.measures import measures_of
from tickgraph.testbeds.team.project import Project
from tickgraph.testbeds.team.quality import severity
from tickgraph.testbeds.team.records import Bug, Commit, Defect, Issue, Release, Step


def commit(day, name, agent, issue, report, *steps, wrong=None, version=1):
    rows = [Commit(day, name, agent, issue, report, version, None, "")]
    rows += [Step(day, "", name, kind) for kind in steps]
    return rows + ([Defect(day, name, 0.1, *wrong)] if wrong else [])


HISTORY = [
    Issue(1, 1, "feature", "clean_orders", 1, ""),
    Issue(2, 2, "feature", "order_totals", 1, ""),
    *commit(1, "a", "ana", 1, "clean_orders", "ci failed", wrong=("critical", "x")),  # caught by CI
    *commit(2, "b", "ana", 1, "clean_orders", "ci flaked", wrong=("major", "y")),  # the same mistake as the next
    *commit(3, "c", "ana", 1, "clean_orders", "ci passed", "rejected", wrong=("major", "y")),  # caught in review
    *commit(4, "d", "ana", 1, "clean_orders", "ci passed", "approved", "merged", wrong=("minor", "z")),  # escapes
    *commit(4, "e", "bo", 1, "clean_orders", "ci passed", "approved", "conflict"),  # the same issue, done twice
    Release(5, "d", False),
    Release(6, "d", True),  # issue 1 took 5 days
    *commit(6, "f", "bo", 2, "order_totals", wrong=("minor", "v")),  # replaced by its author
    *commit(7, "g", "bo", 2, "order_totals", "ci passed", "approved", "merged", wrong=("minor", "w")),  # never noticed
    Release(10, "d g", True),  # issue 2 took 8 days
    Issue(9, 3, "bug", "clean_orders", 1, ""),
    Bug(9, 3, "d", 0.5, "major", 0),  # 3 days after its release
    Issue(11, 4, "change", "clean_orders", 2, ""),
    *commit(12, "h", "ana", 3, "clean_orders", "ci passed", "approved", "merged", version=2),
    Release(13, "h g", True),  # the bug took 4 days to repair, and the change 2 to deliver
    Issue(14, 5, "change", "order_totals", 2, ""),  # not delivered
]


def test_each_measure_is_what_the_history_shows():
    assert measures_of(Project(HISTORY), person_days=60) == {
        "delivered": 3,
        "median_ticks_to_delivery": 5,
        "escaped_bugs": 2,
        "bugs_introduced": 5,
        "bugs_introduced.critical": 1,
        "bugs_introduced.major": 2,
        "bugs_introduced.minor": 2,
        "caught_by.ci": 1,
        "caught_by.review": 1,
        "caught_by.author": 1,
        "caught_by.production": 1,
        "caught_by.nobody": 1,
        "median_ticks_to_detect": 3,
        "median_ticks_to_repair": 4,
        "rework": 4,
        "conflicts": 1,
        "duplicated_work": 1,
        "ci_runs": 7,
        "person_days": 60,
        "person_days_per_delivery": 20,
    }


def test_a_time_that_nothing_has_yet_taken_is_unknown():
    measures = measures_of(Project(HISTORY[:3]), person_days=5)
    assert [name for name, value in measures.items() if value is None] == [
        *(f"median_ticks_to_{what}" for what in ("delivery", "detect", "repair")),
        "person_days_per_delivery",
    ]


@pytest.mark.parametrize(
    ("wrong", "affected", "level"), [(0.2, 0, "minor"), (0.2, 1, "major"), (0.2, 4, "critical"), (1, 0, "critical")]
)
def test_severity_grows_with_the_wrong_rows_and_with_what_depends_on_them(wrong, affected, level):
    assert severity(wrong, affected) == level
