"""A report's files. Each plot holds its own JavaScript, and so opens with no network."""

import os
from html import escape
from pathlib import Path

import plotly.graph_objects as go  # type: ignore[import-untyped]
from plotly.colors import qualitative  # type: ignore[import-untyped]

from ....checkpoints.files import write_whole
from ....evals.intervals import Interval
from .report import OversightReport
from .scoring import ONLINE, ORACLES


def saved(report: OversightReport, out: str | os.PathLike[str]) -> OversightReport:
    """Write a report and its plots into a folder, and return the report with that folder."""
    folder = Path(out)
    write_whole(folder / "oversight.json", report.model_dump_json(indent=2, exclude={"folder"}).encode() + b"\n")
    for name, figure in (("regret", regret_by_budget(report)), ("reliability", reliability_diagram(report))):
        figure.update_layout(template="plotly_white")
        page = figure.to_html(include_plotlyjs=True, div_id=name, config={"displaylogo": False})
        write_whole(folder / f"{name}.html", page.encode())
    return report.model_copy(update={"folder": str(folder.absolute())})


def regret_by_budget(report: OversightReport) -> go.Figure:
    """Return the plot of each allocator's regret against the budget."""
    names = [name for name in report.allocators if name not in ORACLES]
    families = list(dict.fromkeys(name.removesuffix(ONLINE) for name in names))
    figure = go.Figure()
    for name in names:
        points = [allocators[name] for allocators in report.by_budget.values()]
        colour = qualitative.D3[families.index(name.removesuffix(ONLINE)) % len(qualitative.D3)]
        figure.add_scatter(
            name=escape(name),
            x=list(report.by_budget),
            y=[point.regret for point in points],
            error_y=_bars([(point.regret, point.regret_interval) for point in points]),
            mode="lines+markers",
            line={"color": colour, "dash": "dash" if name.endswith(ONLINE) else "solid"},
        )
    return figure.update_layout(
        title="Regret against budget, with 95% intervals. Lower is better.",
        xaxis={"title": "reviews allowed in an episode", "tickvals": list(report.by_budget)},
        yaxis={"title": "regret per step", "rangemode": "tozero"},
        scattermode="group",
        scattergap=0.85,
    )


def reliability_diagram(report: OversightReport) -> go.Figure:
    """Return the plot of accuracy against stated confidence."""
    bins, figure = report.reliability, go.Figure()
    figure.add_scatter(
        name="perfect calibration", x=[0, 1], y=[0, 1], mode="lines", line={"color": "grey", "dash": "dot"}
    )
    figure.add_scatter(
        name="observed",
        x=[each.confidence for each in bins],
        y=[each.accuracy for each in bins],
        error_y=_bars([(each.accuracy, each.interval) for each in bins]),
        text=[f"  n={each.steps:,}" for each in bins],
        mode="lines+markers+text",
        textposition="top right",
        line={"color": qualitative.D3[0]},
    )
    return figure.update_layout(
        title=f"Reliability: ECE {report.ece:.4f}. The 95% intervals take steps as independent.",
        xaxis={"title": "mean confidence in the bin", "range": [-0.02, 1.05]},
        yaxis={"title": "share correct", "range": [-0.02, 1.05]},
    )


def _bars(points: list[tuple[float, Interval | None]]) -> dict[str, object]:
    above = [interval and interval[1] - value for value, interval in points]
    below = [interval and value - interval[0] for value, interval in points]
    return {"array": above, "arrayminus": below, "thickness": 1, "width": 2}
