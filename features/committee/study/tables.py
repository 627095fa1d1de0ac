"""A report in words and figures, the same for the terminal and for the card."""

from ....evals.intervals import Interval
from ....runtime.reports.table import ResultTable
from ....runtime.reports.text import counted
from .report import AllocatorDifference, OversightReport
from .scoring import MIN_BLOCKS


def tables(report: OversightReport) -> list[ResultTable]:
    """Return a report's regrets as tables."""
    allocators = report.allocators.items()
    found = [
        ResultTable(
            title=f"Regret with a budget of {report.budget:,}",
            note=f"Lower is better. In brackets, 95% intervals from resampling {report.blocks:,} blocks of episodes."
            if report.blocks >= MIN_BLOCKS
            else f"Lower is better. Intervals need {MIN_BLOCKS} blocks of episodes, and this has {report.blocks}.",
            headers=["allocator", "regret", "binary regret", "reviews"],
            rows=[
                [
                    name,
                    _figure(each.regret, each.regret_interval),
                    _figure(each.binary_regret, each.binary_regret_interval),
                    f"{each.reviews:,.1f}".removesuffix(".0"),
                ]
                for name, each in allocators
            ],
        ),
        ResultTable(
            title="Paired differences in regret",
            note="Below 0 is better. "
            "At equal spend, random makes as many reviews in each episode as the allocator did.",
            headers=["allocator", "less random's", "less never's", "at equal spend"],
            rows=[
                [name, *map(_difference, (each.versus_random, each.versus_never, each.versus_equal_spend))]
                for name, each in allocators
                if name in report.ranking
            ],
        ),
        ResultTable(
            title="Regret by budget",
            note="",
            headers=["allocator", *(f"{budget:,}" for budget in report.by_budget)],
            rows=[[name, *(f"{at[name].regret:.4f}" for at in report.by_budget.values())] for name in report.ranking],
        ),
    ]
    if report.ranking_if_corrected:
        ranks = {name: (report.ranking.index(name) + 1, i) for i, name in enumerate(report.ranking_if_corrected, 1)}
        rows = [
            [name, _figure(each.regret_if_corrected or 0.0, each.regret_if_corrected_interval), str(now), str(before)]
            for name, (before, now) in ranks.items()
            for each in [report.allocators[name]]
        ]
        found.append(
            ResultTable(
                title="With a reviewer who can correct",
                note=survival(report),
                headers=["allocator", "regret", "rank", "was"],
                rows=rows,
            )
        )
    return found


def calibration(report: OversightReport) -> str:
    """Return a line with a report's size, accuracy and calibration error."""
    size = f"{counted(report.steps, 'step')} in {counted(report.episodes, 'episode')}"
    return f"{size}. Accuracy {report.accuracy:.1%}, ECE {report.ece:.4f}."


def survival(report: OversightReport) -> str:
    """Return a sentence on whether the ranking holds with a reviewer who can correct."""
    return f"The ranking by mean regret {'survives' if report.ranking_survives else 'does not survive'} the change."


def _figure(value: float, interval: Interval | None, sign: str = "") -> str:
    return f"{value:{sign}.4f}" + (f" [{interval[0]:{sign}.3f}, {interval[1]:{sign}.3f}]" if interval else "")


def _difference(difference: AllocatorDifference) -> str:
    return _figure(difference.mean, difference.interval, "+")
