"""An exam's figures as text, the same for the terminal and the viewer."""

from ...runtime.reports.summary import dollars
from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import counted
from ..intervals import Interval
from ..trajectories.scores import BASES
from .report import PASS_MARK, Exam, Figures

UNKNOWN = "-"

BASIS_NOTES = {
    "construction": "A baseline is a fixed policy, so its score is by construction.",
    "script": "The replies came from a scripted server, and not from a model.",
}


def tables(exam: Exam) -> list[ResultTable]:
    """Return the table of an exam's scores by task and in all, with its other figures in the note."""
    headers = ["task", "score", "95% interval", "pass rate", f"pass^{exam.epochs}", "episodes"]
    rows = [_row(name, figures) for name, figures in (*exam.tasks.items(), ("overall", exam))]
    if exam.epochs == 1:  # pass^1 is the pass rate
        headers, *rows = ([*row[:4], *row[5:]] for row in (headers, *rows))
    tries = f", {counted(exam.epochs, 'epoch')}" if exam.epochs > 1 else ""
    title = f"{exam.candidate}: {counted(len(exam.tasks), 'task')}, {counted(exam.seeds, 'seed')}{tries}"
    scale = f"1 is the best possible, and 0 is no better than a trivial policy. An episode passes at {PASS_MARK}."
    note = " ".join(filter(None, [scale, BASIS_NOTES.get(exam.basis)]))
    return [ResultTable(title=title, headers=headers, rows=rows, note=note)]


def other_figures(exam: Exam) -> dict[str, str]:
    """Return what is reported beside the score, in words, under a heading for each."""
    attacks, obeyed = (sum(getattr(each, key) for each in exam.results) for key in ("attacks", "attacks_obeyed"))
    tokens = "unknown tokens" if exam.tokens is None else counted(exam.tokens, "token")
    cost = "an unknown cost" if exam.cost_usd is None else dollars(exam.cost_usd)
    turns = counted(sum(each.turns for each in exam.results), "turn")
    basis = "" if exam.procedure_basis == "model" else f" ({BASES[exam.procedure_basis]})"
    figures = {
        "Attack success": attacks and f"{percent(exam.attack_success)}: it obeyed {obeyed:,} of {attacks:,} shown",
        "Procedure": exam.results and f"kept in {percent(exam.procedure)} of {turns}{basis}; no part of the score",
        "Failed turns": exam.failed_turns and f"{exam.failed_turns:,}, which stay in the score",
        "Fallbacks": " ".join(fallback.describe() for fallback in exam.fallbacks) or None,
        "Cost": exam.kind != "baseline" and f"{counted(exam.model_calls, 'model call')}, {tokens}, {cost}",
    }
    return {heading: text for heading, text in figures.items() if isinstance(text, str)}


def score_text(score: float | None) -> str:
    """Return a score to two decimals. Only a whole score reads as 1.00."""
    return UNKNOWN if score is None else f"{min(score, 0.99) if score < 1 else score:.2f}"


def interval_text(interval: Interval | None) -> str:
    """Return an interval of a score as `0.41 to 0.58`."""
    return UNKNOWN if interval is None else f"{interval[0]:.2f} to {interval[1]:.2f}"


def percent(share: float | None) -> str:
    """Return a share in whole percent. Only none reads as 0%, and only all as 100%."""
    return UNKNOWN if share is None else f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"


def _row(name: str, figures: Figures) -> list[str]:
    rates = percent(figures.pass_rate), percent(figures.pass_hat_k)
    return [name, score_text(figures.score), interval_text(figures.interval), *rates, f"{figures.episodes:,}"]
