"""A sweep in words and figures."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from ...runtime.models.fallbacks import pooled
from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import counted
from ..evaluators import METRICS
from ..trajectories.scores import PROCEDURE_ONLY
from .paired import ALPHA, Difference
from .report import Sweep, SweepRun
from .selection import FEWEST_SEEDS, Best

MOST_FAILURES = 20
MOST_MEANS = 4
"""The table of arms that are not ranked shows the means of so many measures."""


def tables(sweep: Sweep) -> list[ResultTable]:
    """Return a sweep's arms, findings, best arm and failures as tables."""
    several = len(sweep.arms) > 1
    found = [_arms(sweep), _findings(sweep) if several else _spread(sweep.runs)]
    if any(name.partition(".")[0] in METRICS for run in sweep.runs for name in run.measures):
        found[1].note += f" {PROCEDURE_ONLY}"
    found += [_best(sweep.best, sweep.ranked)] if sweep.best else []
    return found + ([_failures(failed)] if (failed := [run for run in sweep.runs if run.error]) else [])


def difference_table(differences: Sequence[Difference], comparisons: int) -> ResultTable:
    """Return a table of the measures in which two arms are not identical."""
    changed = [each for each in differences if each.finding != "identical"]
    identical = [each.measure for each in differences if each.finding == "identical"]
    return ResultTable(
        title="Paired differences",
        note=_correction(comparisons) + (f" Identical in every pair: {', '.join(identical)}." if identical else ""),
        headers=["measure", "finding", "pairs", "A", "B", "B - A", "interval"],
        words=2,
        rows=[[each.measure, each.finding, str(each.pairs), *_figures(each)] for each in changed],
    )


def figure(value: float | None) -> str:
    """Return a number with three significant digits, and every digit before the point."""
    if value is None:
        return "-"
    if not round(value, 10):
        return "0"
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"


def _arms(sweep: Sweep) -> ResultTable:
    if sweep.ranked:
        note, headers = f"Returns are those of {sweep.ranked}, over a whole run.", ["mean return", "Sharpe"]
        figures = {arm.name: [_percent(arm.mean_return), figure(arm.sharpe)] for arm in sweep.arms}
        if len(sweep.arms) > 1 and not sweep.best:
            note += f" No best arm is named: that takes {FEWEST_SEEDS} seeds finished in every arm."
    else:
        note = "Means over the finished runs. results.csv has every measure of every run."
        headers, figures = _means(sweep)
    if short := sum(run.status == "stopped" for run in sweep.runs):
        note += f" The figures include {counted(short, 'run')} that stopped early."
    if any(run.scripted for run in sweep.runs):
        note += " Replies came from a scripted server, not from a model."
    for arm in sweep.arms:
        fallbacks = pooled(run.fallbacks for run in sweep.runs if run.arm == arm.name)
        note += "".join(f" In {arm.name}, {fallback.describe()}" for fallback in fallbacks)
    rows = [[arm.name, f"{arm.finished:,}/{sweep.seeds:,}", *figures[arm.name]] for arm in sweep.arms]
    return ResultTable(title="Arms", note=note, headers=["arm", "finished", *headers], rows=rows)


def _means(sweep: Sweep) -> tuple[list[str], dict[str, list[str]]]:
    """Return the names of the first few measures, and by arm the mean of each."""
    names = list(dict.fromkeys(name for run in sweep.runs for name in run.measures))[:MOST_MEANS]
    values: dict[str, dict[str, list[float]]] = {arm.name: {name: [] for name in names} for arm in sweep.arms}
    for run in sweep.runs:
        for name in names:
            if (value := run.measures.get(name)) is not None:
                values[run.arm][name].append(value)
    return names, {
        arm: [figure(statistics.fmean(each) if each else None) for each in own.values()] for arm, own in values.items()
    }


def _findings(sweep: Sweep) -> ResultTable:
    rows = []
    for arm in sweep.arms[1:]:
        findings = Counter(each.finding for each in arm.differences)
        detected = [each for each in arm.differences if each.is_detected]
        rows += [[arm.name, each.measure, each.finding, *_figures(each)] for each in detected]
        rest = {finding: findings[finding] for finding in ("no detectable difference", "too few seeds")}
        rows += [[arm.name, counted(n, "measure"), finding, *[""] * 4] for finding, n in rest.items() if n]
        if findings.keys() <= {"identical"}:
            same = "no detectable difference: identical" if findings else "no seed finished in both"
            rows.append([arm.name, "every measure", same, *[""] * 4])
    return ResultTable(
        title=f"Differences from {sweep.arms[0].name}",
        note=_correction(sweep.comparisons),
        headers=["arm", "measure", "finding", "first arm", "this arm", "difference", "interval"],
        words=3,
        rows=rows,
    )


def _spread(runs: Sequence[SweepRun]) -> ResultTable:
    columns: dict[str, list[float]] = {}
    for run in runs:
        for measure, value in run.measures.items():
            columns.setdefault(measure, []).extend([] if value is None else [value])
    summaries = (statistics.fmean, min, statistics.median, max)
    finished = sum(bool(run.measures) for run in runs)
    zero = [name for name, values in columns.items() if len(values) == finished and not any(values)]
    shown = {name: values for name, values in columns.items() if values and name not in zero}
    return ResultTable(
        title="Measures",
        note="Over the finished runs that have each." + (f" Zero in every run: {', '.join(zero)}." if zero else ""),
        headers=["measure", "runs", "mean", "lowest", "median", "highest"],
        rows=[[name, f"{len(values):,}", *(figure(of(values)) for of in summaries)] for name, values in shown.items()],
    )


def _best(best: Best, ranked: str) -> ResultTable:
    earns = "is" if best.deflated_sharpe >= 1 - ALPHA else "is not"
    note = f"Its Sharpe ratio {earns} detectably above the luck of {best.trials:,} trials. "
    if best.reality_check_p is not None:
        note += f"{'Some arm' if best.reality_check_p <= ALPHA else 'No arm detectably'} beats {best.baseline}."
    return ResultTable(
        title=f"Best for {ranked}: {best.arm}",
        note=note + (best.missing or ""),
        headers=["check", "value", "convincing if"],
        rows=[
            ["trials", f"{best.trials:,}", ""],
            ["seeds", f"{best.seeds:,}", ""],
            ["Sharpe ratio", figure(best.sharpe), ""],
            ["expected of the best by luck", figure(best.sharpe_by_luck), ""],
            ["deflated Sharpe ratio", f"{best.deflated_sharpe:.3f}", f"at least {1 - ALPHA:g}"],
            ["probability of backtest overfitting", f"{best.overfitting_probability:.3f}", "near 0"],
            [
                "White's Reality Check, p",
                "not computed" if best.reality_check_p is None else f"{best.reality_check_p:.3f}",
                f"at most {ALPHA:g}",
            ],
        ],
    )


def _failures(failed: Sequence[SweepRun]) -> ResultTable:
    more = f"results.csv has all {len(failed):,}. " if len(failed) > MOST_FAILURES else ""
    return ResultTable(
        title="Failures",
        note=f"{more}They are in no figure. The same command tries them again.",
        headers=["run", "problem"],
        words=2,
        rows=[[f"{run.arm}/seed-{run.seed}", str(run.error)] for run in failed[:MOST_FAILURES]],
    )


def _figures(difference: Difference) -> list[str]:
    interval = " to ".join(map(figure, difference.interval)) if difference.interval else "-"
    return [figure(difference.mean_a), figure(difference.mean_b), figure(difference.difference), interval]


def _correction(comparisons: int) -> str:
    if not comparisons:
        return "Paired by seed."
    return f"Paired by seed. The intervals are {1 - ALPHA:.0%}, corrected for {counted(comparisons, 'comparison')}."


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{figure(100 * share)}%"
