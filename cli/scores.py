"""An evaluation in the terminal: totals, roles, agents, the worst turns and the thresholds."""

from pathlib import Path

from ..evals.analysis import Analysis
from ..evals.evaluators import KINDS, METRICS
from ..evals.trajectories.evaluation import Evaluation
from ..evals.trajectories.scores import BASES, PROCEDURE_ONLY, Count, Scores, Split
from ..runtime.reports.cuts import clipped
from ..runtime.reports.summary import FINISHED
from ..runtime.reports.text import counted
from .terminal import out, plain, print_table

MAX_AGENTS = 15
MAX_OWN_TOOLS = 30
MAX_NAME_CHARS = 60
MAX_REASONS = 4
MAX_REASON_CHARS = 200

_COLUMNS = {
    "tool_selection_accuracy": "tools",
    "tool_parameter_accuracy": "params",
    "trajectory_match_rate": "order",
    "clean_turn_rate": "clean",
    "forbidden_attempts": "forbidden",
}


def print_evaluation(result: Evaluation, analysis: Analysis) -> None:
    """Print a run's scores, and its thresholds and upload if it has any."""
    unfinished = "" if result.status in FINISHED else f" so far (the run is {result.status})"
    out.print(plain(f"{Path(result.run).name}: {result.scenario}, {counted(result.ticks, 'tick')}{unfinished}", "bold"))
    out.print(plain(PROCEDURE_ONLY, "dim"))
    for decider, scores in result.parts():
        _heading(f"{decider.capitalize()} turns: {scores.turns:,}, {scores.failed_turns:,} failed", BASES[scores.basis])
        rows = [[metric, _figure(count, metric in METRICS), _parts(count)] for metric, count in scores.counts.items()]
        print_table(["metric", "score", "counted"], rows)
    _print_untraced(result, analysis)
    if result.parts():
        _heading("By role")
        _print_rows("role", _rows(result.by_role))
        _print_agents(result)
        _print_own_tools(result)
        _print_worst(result)
    else:
        out.print("No agent has finished a turn.")
    _print_thresholds(result)
    if experiment := result.experiment:
        rest = f", leaving out {experiment.left_out:,}" if experiment.left_out else ""
        out.print(plain(f"\nUploaded {counted(experiment.examples, 'turn')} to LangSmith as {experiment.name}{rest}."))
        out.print(plain(experiment.url or ""))


def _heading(title: str, remark: str = "") -> None:
    out.print(plain(f"\n{title}", "bold") + plain(f" ({remark})" if remark else "", "dim"))


def _rows(splits: dict[str, Split]) -> list[tuple[str, str, Scores]]:
    every = ((name, decider, scores) for name, split in splits.items() for decider, scores in split.parts())
    return [row for row in every if _is_traced(row[2])]


def _is_traced(scores: Scores) -> bool:
    return "clean_turn_rate" in scores.counts


def _print_untraced(result: Evaluation, analysis: Analysis) -> None:
    """Print the rates of the roles that act without tools."""
    for role, split in result.by_role.items():
        for _, scores in split.parts():
            for metric, count in () if _is_traced(scores) else scores.counts.items():
                turns, unit = analysis.untraced_words.get(metric, (f"Turns of {role}", ""))
                _heading(f"{turns}: {scores.turns:,}, {scores.failed_turns:,} failed", BASES[scores.basis])
                out.print(plain(f"{metric}  {_figure(count, is_rate=True)}  {_parts(count)} {unit}".rstrip()))


def _print_rows(title: str, rows: list[tuple[str, str, Scores]]) -> None:
    own = {metric: metric for _, _, scores in rows for metric in scores.counts if metric not in METRICS}
    columns = _COLUMNS | own
    cells = [
        [
            name,
            decider,
            f"{scores.turns:,}",
            *(_figure(scores.counts.get(metric), metric in METRICS) for metric in columns),
        ]
        for name, decider, scores in rows
    ]
    print_table([title, "by", "turns", *(str(plain(header)) for header in columns.values())], cells, words=2)


def _print_agents(result: Evaluation) -> None:
    rows = [row for row in _rows(result.by_agent) if row[1] == "model" or row[2].value("clean_turn_rate") != 1]
    rows.sort(key=lambda row: (row[1] != "model", row[2].value("clean_turn_rate"), row[0]))
    if rows:
        shown = f"{min(len(rows), MAX_AGENTS)} of {len(result.by_agent):,}"
        _heading("By agent", f"{shown}: models, then rules at fault; --json has all")
        _print_rows("agent", rows[:MAX_AGENTS])
        if len(rows) > MAX_AGENTS:
            out.print(plain(f"and {len(rows) - MAX_AGENTS:,} more models or rules at fault", "dim"))


def _print_own_tools(result: Evaluation) -> None:
    rows = [
        [agent, clipped(" ".join(tool.split()), MAX_NAME_CHARS), f"{calls:,}"]
        for agent, tools in result.own_tools.items()
        for tool, calls in tools.items()
    ]
    if rows:
        _heading("Agents' own tools", "seen but not stopped, and scored only if expected or forbidden")
        print_table(["agent", "tool", "calls"], rows[:MAX_OWN_TOOLS], words=2)
        if len(rows) > MAX_OWN_TOOLS:
            out.print(plain(f"and {len(rows) - MAX_OWN_TOOLS:,} more; --json has all", "dim"))


def _print_worst(result: Evaluation) -> None:
    if not result.worst_turns:
        out.print(plain(f"\nNo violation by any of the {len(result.by_agent):,} agents.", "green"))
        return
    _heading("Worst turns", ", ".join(f"{kind} {count:,}" for kind, count in result.violations.items()))
    for turn in result.worst_turns:
        alike = f", and {turn.alike - 1:,} more like it" if turn.alike > 1 else ""
        out.print(plain(f"tick {turn.tick}, {turn.agent}: ") + plain(turn.kind, "red") + plain(alike, "dim"))
        hidden = len(turn.reasons) - MAX_REASONS
        for reason in [*turn.reasons[:MAX_REASONS], *([f"and {hidden} more"] if hidden > 0 else [])]:
            out.print(plain(f"  {clipped(' '.join(reason.split()), MAX_REASON_CHARS)}"))
    if rest := result.faulty_turns() - sum(turn.alike for turn in result.worst_turns if turn.kind in KINDS):
        out.print(plain(f"and {counted(rest, 'more turn')} with a violation, none graver than these", "dim"))


def _print_thresholds(result: Evaluation) -> None:
    if result.thresholds:
        _heading("Thresholds")
    for each in result.thresholds:
        verdict = plain("met    ", "green") if each.passed else plain("MISSED ", "bold red")
        found = "nothing to judge" if each.value is None else f"{each.value:.10g}"
        wanted = f"at {'least' if each.bound == 'min' else 'most'} {each.limit:.10g}"
        out.print(verdict + plain(f"{each.metric} {wanted}: {found} in {each.of}"))


def _figure(count: Count | None, is_rate: bool) -> str:
    return "-" if count is None else count.figure(is_rate=is_rate)


def _parts(count: Count) -> str:
    return "" if count.denominator is None else f"{count.numerator:,.12g} / {count.denominator:,.12g}"
