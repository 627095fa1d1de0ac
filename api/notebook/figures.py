"""The figures that no page of the viewer has: any workflow's tables over its ticks, a sweep's arms, an exam's tasks."""

import statistics
from collections.abc import Mapping, Sequence

from tickgraph.checkpoints.runfile import RunFile
from tickgraph.evals.exam.report import Figures
from tickgraph.runtime.reports.summary import committed_ticks
from tickgraph.runtime.settings.refusals import shorten
from tickgraph.viewer.charts import Figure, escaped, line, stacked
from tickgraph.viewer.ledger import quoted

MAX_POINTS = 2_000
MAX_PANELS = 4

_ROW_PIXELS = 36


def calls_figure(file: RunFile) -> Figure:
    """Return a run's tool calls in each committed tick, above its requests to models if it made any."""
    last, panels = committed_ticks(file), list[tuple[int, Figure, list[Figure]]]()
    step = last // MAX_POINTS + 1
    for title, table, count in (("Tool calls", "trace", "total(calls)"), ("Model calls", "model_calls", "count(*)")):
        query = f"select (tick - 1) / ?1 * ?1 + 1, {count} from {table} where tick between 1 and ?2 group by 1"
        if (counts := dict(file.rows(query, [step, last]))) or not panels:
            ticks = list(range(1, last + 1, step))
            trace = line(title, ticks, [counts.get(tick, 0) for tick in ticks], f"--series-{len(panels)}")
            trace |= {"mode": "lines+markers" if len(ticks) < 50 else "lines", "showlegend": False}
            panels.append((120, {"title": {"text": title}, "rangemode": "tozero"}, [trace]))
    return stacked(last, *panels) | {"cuts": [f"Each point is the sum of {step:,} ticks."] if step > 1 else []}


def numeric_columns(file: RunFile, table: str, columns: Sequence[str]) -> list[str]:
    """Return the columns of a workflow's table that hold a number in any of its first rows."""
    tests = ", ".join(f"max(typeof({quoted(column)}) in ('integer', 'real'))" for column in columns)
    (found,) = file.rows(f"select {tests} from (select * from {quoted(table)} limit ?)", [MAX_POINTS])
    return [column for column, is_numeric in zip(columns, found, strict=True) if is_numeric]


def ledger_figure(file: RunFile, table: str, columns: Sequence[str]) -> Figure:
    """Return a panel for each of a table's first numeric `columns`, with a point for each row if they are few."""
    last, panels = committed_ticks(file), []
    ((rows,),) = file.rows(f"select count(*) from {quoted(table)}")
    step = 2 * last // MAX_POINTS + 1
    for i, column in enumerate(columns[:MAX_PANELS]):
        numbers = f"from {quoted(table)} where typeof({quoted(column)}) in ('integer', 'real')"
        if rows <= MAX_POINTS:
            points = file.rows(f"select tick, {quoted(column)} {numbers}")
        else:
            ends = (f"select tick, {end}({quoted(column)}) {numbers} group by tick / ?1" for end in ("min", "max"))
            points = file.rows(" union ".join(ends), [step])
        trace = {"x": [tick for tick, _ in points], "y": [value for _, value in points], "name": escaped(column)}
        look = {"mode": "markers", "marker": {"color": f"--series-{i}", "size": 6}, "showlegend": False}
        panels.append((110, {"title": {"text": escaped(shorten(column, 16))}}, [trace | look]))
    cuts = [f"Of {rows:,} rows, the highs and lows are drawn."] if rows > MAX_POINTS else []
    cuts += [f"The first {MAX_PANELS} of {len(columns):,} numeric columns are drawn."] * (len(columns) > MAX_PANELS)
    figure = stacked(last, *panels)
    figure["layout"] |= {"hovermode": "closest", "hoverdistance": 20}
    return figure | {"cuts": cuts}


def arms_figure(measure: str, by_arm: Mapping[str, Mapping[int, float]]) -> Figure:
    """Return a row for each arm, with a measure's value at each seed and its mean."""
    rows = dict(enumerate(by_arm.values()))
    points = [(value, row, f"seed {seed}") for row, own in rows.items() for seed, value in own.items()]
    means = {row: statistics.fmean(own.values()) for row, own in rows.items() if own}
    seeds: Figure = {key: [point[i] for point in points] for i, key in enumerate(("x", "y", "text"))}
    seeds |= {"name": "A seed", "marker": {"color": "--series-0", "opacity": 0.5, "size": 8}, "hoverinfo": "x+text"}
    mark = {"symbol": "line-ns-open", "color": "--text", "size": 18, "line": {"width": 2}}
    mean = {"name": "Mean", "x": list(means.values()), "y": list(means), "marker": mark, "hoverinfo": "x+name"}
    return _rows_figure(list(by_arm), [seeds, mean], {"title": {"text": escaped(measure)}})


def scores_figure(by_task: Mapping[str, Figures]) -> Figure:
    """Return a row for each task that has a score, with its interval."""
    scored = {task: (each.score, *each.interval) for task, each in by_task.items() if each.interval}
    traces: list[Figure] = [
        {"x": ends, "y": [row, row], "mode": "lines", "line": {"color": "--fill", "width": 4}, "hoverinfo": "x"}
        | {"name": "95% interval", "showlegend": not row}
        for row, (_, *ends) in enumerate(scored.values())
    ]
    scores = {"name": "Score", "x": [score for score, *_ in scored.values()], "y": list(range(len(scored)))}
    traces.append(scores | {"marker": {"color": "--accent", "size": 10}, "hoverinfo": "x+name"})
    return _rows_figure(list(scored), traces, {"title": {"text": "Score"}, "range": [-0.02, 1.02]})


def _rows_figure(names: Sequence[str], traces: list[Figure], scale: Figure) -> Figure:
    """Return traces on a row for each name, in the look of the viewer's other charts."""
    labels = {"tickvals": list(range(len(names))), "ticktext": [escaped(shorten(name)) for name in names]}
    rows = labels | {"range": [len(names) - 0.5, -0.5], "automargin": True}
    figure = stacked(0, (_ROW_PIXELS * (len(names) + 1), rows, [{"mode": "markers"} | trace for trace in traces]))
    across = {"gridcolor": "--grid", "zeroline": False, "automargin": True, **scale}
    figure["layout"] |= {"xaxis": across, "hovermode": "closest", "hoverdistance": 20}
    return figure
