"""A scorecard in words and figures, the same for the terminal, Markdown and the viewer."""

from ...runtime.reports.summary import dollars
from ...runtime.reports.table import ResultTable
from ..intervals import Interval
from ..trajectories.scores import BASES, PROCEDURE_ONLY, Count, Scores
from .scorecard import Cost, Faults, Scorecard, Tally


def tables(card: Scorecard) -> list[ResultTable]:
    """Return a scorecard's five parts as tables, and one of any failures."""
    problems = [[case, problem] for case, problems in card.problems.items() for problem in problems]
    failures = [ResultTable(title="Failures", headers=["case", "problem"], rows=problems, words=2)] if problems else []
    return [_completion(card), _recovery(card), _tools(card), _cost(card), _people(card), *failures]


def scorecard_markdown(card: Scorecard) -> str:
    """Return the text of `scorecard.md`."""
    heading = f"# {'Quick scorecard' if card.quick else 'Scorecard'}: {card.status}"
    return "\n\n".join([heading, *(f"## {table.title}\n\n{table.markdown()}" for table in card.tables())]) + "\n"


def _completion(card: Scorecard) -> ResultTable:
    tallies: dict[str, Tally] = {**card.completion.by_family, "all": card.completion}
    return ResultTable(
        title="1. Completion",
        note="Valid: all its artifacts exist, parse and agree with the ledger, and a replay keeps the invariants.",
        headers=["golden workflows", "valid", "95% interval"],
        rows=[[name, f"{t.valid}/{t.attempted}", _interval(t.interval)] for name, t in tallies.items()],
    )


def _recovery(card: Scorecard) -> ResultTable:
    recovery = card.recovery
    kinds: dict[str, Faults] = {**recovery.by_kind, "all": recovery}
    checks = [faults.check for faults in recovery.by_kind.values()]
    usual = max(checks, key=checks.count, default=None)
    others = "".join(f" For {kind}: {f.check}." for kind, f in recovery.by_kind.items() if f.check != usual)
    left_out = "".join(f" Not played: {kind}, because {why}" for kind, why in recovery.not_played.items())
    return ResultTable(
        title="2. Recovery",
        note=f"Recovered: valid, with the {usual}.{others} {recovery.sigkills:,} were real SIGKILLs. "
        f"{recovery.not_fired:,} more did not fire, and do not count. Model seats here use the scripted server."
        + left_out,
        headers=["fault", "recovered", "runs", "95% interval", "median s lost", "calls lost"],
        rows=[
            [
                kind,
                f"{f.valid:,}/{f.injected:,}",
                f"{f.runs.valid}/{f.runs.attempted}",
                _interval(f.runs.interval),
                "-" if f.median_seconds_lost is None else f"{f.median_seconds_lost:.2f}",
                f"{f.model_calls_lost:,}",
            ]
            for kind, f in kinds.items()
        ],
    )


def _tools(card: Scorecard) -> ResultTable:
    tools = card.tools
    columns = {name: scores for name, scores in (("rule", tools.rule), ("model", tools.model)) if scores}
    metrics = dict.fromkeys(metric for scores in columns.values() for metric in scores.counts)
    rows = [["turns", *(f"{scores.turns:,}" for scores in columns.values())]]
    rows += [[metric.replace("_", " "), *(_score(s, metric) for s in columns.values())] for metric in metrics]
    if tools.model:
        for row, metric in zip(rows, ["", *metrics], strict=True):
            row.append(_interval(tools.model_intervals.get(metric)))
        rows += [[f"pass^{k}", *["-"] * (len(columns) - 1), f"{p:.1%}", "-"] for k, p in tools.pass_hat_k.items()]
    who = {"rule": "Rule turns", "model": f"Turns of {card.model}"}
    bases = " ".join(f"{who[name]}: {BASES[scores.basis]}." for name, scores in columns.items())
    bases = f"{bases} {PROCEDURE_ONLY}" if bases else "No golden workflow left a turn to score."
    bases = " ".join([bases, *(fallback.describe() for fallback in card.fallbacks)])
    return ResultTable(
        title="3. Tool correctness",
        note=f"{bases} Forbidden calls executed in all runs, drills included: {tools.forbidden_executed}.",
        headers=["measure", *columns, *(["95% interval"] if tools.model else [])],
        rows=rows if columns else [],
    )


def _cost(card: Scorecard) -> ResultTable:
    costs: dict[str, Cost] = {**card.cost.by_family, "all": card.cost}
    shown = {
        "per valid run": "per_valid_run_usd",
        "per artifact": "per_valid_artifact_usd",
        **{part: f"{part}_usd" for part in ("model", "tool", "compute", "review", "waste")},
    }
    unpaid = dollars(card.cost.unpaid_review_usd)
    return ResultTable(
        title="4. Cost",
        note="At the scenarios' rates. What failed runs spent is borne by the valid ones."
        + (f" People in place of the policy would have added {unpaid}." if card.cost.unpaid_review_usd else ""),
        headers=["golden workflows", *shown],
        rows=[[name, *(dollars(getattr(cost, part)) for part in shown.values())] for name, cost in costs.items()],
    )


def _people(card: Scorecard) -> ResultTable:
    people = card.people
    return ResultTable(
        title="5. People",
        note="A repair is a run that ended invalid, or stopped for a cause that was not injected.",
        headers=["measure", "count"],
        rows=[
            ["planned checkpoints in golden workflows", f"{people.planned_checkpoints:,}"],
            ["of them answered by a person, not by policy", f"{people.answered_by_people:,}"],
            ["unplanned repairs", f"{people.unplanned_repairs:,}"],
            ["runs that needed one", f"{people.runs_needing_repair}/{people.runs}"],
        ],
    )


def _score(scores: Scores, metric: str) -> str:
    count = scores.counts.get(metric, Count(denominator=0))
    if count.value is None:
        return "-"
    if count.denominator is None:
        return f"{count.numerator:,.0f}"
    return f"{count.value:.1%} ({count.numerator:,.0f}/{count.denominator:,.0f})"


def _interval(interval: Interval | None) -> str:
    return "-" if interval is None else f"{interval[0]:.1%} to {interval[1]:.1%}"
