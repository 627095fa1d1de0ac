"""A run in a few lines, ending with what to do next."""

import json
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tickgraph import Question, RunSummary

from ..reports.alerts import evidence_in_words
from ..runtime.reports.summary import FINISHED, ModelUsage, dollars, price
from ..runtime.reports.text import counted
from ..runtime.trust import listed
from .terminal import indented, out, plain, print_json, print_table, short

_COLOURS = {"completed": "green", "running": "cyan", "failed": "red"}


def status_text(run: RunSummary) -> Text:
    return Text(run.status, style=f"bold {_COLOURS.get(run.status, 'yellow')}")


def print_summary(run: RunSummary, as_json: bool) -> None:
    if as_json:
        print_json(run.model_dump(mode="json"))
        return
    out.print(plain(f"{run.scenario}, seed {run.seed}: ") + status_text(run))
    totals = {"tick": run.planned_ticks, "decision": run.decisions, "order": run.orders, "trade": run.trades}
    done = ", ".join(counted(number, noun) for noun, number in totals.items())
    out.print(f"{run.ticks:,} of {done}. Digest {run.digest[:16] or 'none yet'}.")
    if origin := run.forked_from:
        reused = "" if origin.fresh else " Its later replies and answers are reused where the same is asked."
        out.print(plain(f"Forked from {short(origin.run)} at tick {origin.tick:,}.{reused}"))
    if run.model.attempts or run.model.failed_turns or run.model.unmetered:
        _print_usage(run.model)
    if run.status in FINISHED:
        _print_results(Path(run.run))
    if run.error:
        out.print(indented(run.error, "red"))
    for warning in run.warnings:
        out.print(plain(warning, "yellow"))
    if run.pending:
        print_question(run.pending, out)
    if run.stakes and run.stakes.all():
        out.print()
        out.print(indented(f"Going on would:\n{listed(run.stakes.all())}", "dim" if run.stakes.trusted else "yellow"))
        if not run.stakes.trusted:
            out.print("You have not agreed to this. If you do, add --trust to the command.", style="yellow")
    out.print()
    steps = _next_steps(run)
    width = max(len(command) for command, _ in steps)
    for command, purpose in steps:
        out.print(plain(f"  {command:<{width}}") + plain(f"  # {purpose}", "dim"))


def print_question(question: Question, console: Console) -> None:
    console.print(plain(f"\nTick {question.tick} needs an approval ({question.kind.replace('_', ' ')})", "bold"))
    console.print(plain(question.summary.strip()))
    if question.kind == "containment" and isinstance(evidence := question.details.get("evidence"), dict):
        console.print(plain(f"Evidence: {evidence_in_words(evidence)}."))
    console.print(plain(f"If rejected: {question.if_rejected}", "dim"))
    if question.editable:
        console.print(plain(f"You can edit: {', '.join(question.editable)}", "dim"))


def _print_usage(model: ModelUsage) -> None:
    known = model.input_tokens is not None and model.output_tokens is not None
    tokens = f"{model.input_tokens:,} tokens in and {model.output_tokens:,} out" if known else "tokens unknown"
    who = "Scripted server (not a model)" if model.scripted else "Models"
    calls, failed = counted(model.calls, "call"), counted(model.failed_turns, "failed turn")
    out.print(f"{who}: {calls}, {tokens}, cost {dollars(model.cost_usd)}, {failed}.")
    unknowns = [counted(model.unanswered, "attempt") + " got no answer and may be billed"] if model.unanswered else []
    unknowns += ["your own code may have used a client of its own"] if model.unmetered else []
    if unknowns:
        replies = f" The replies cost {dollars(model.replies_cost_usd)}." if model.replies_cost_usd else ""
        out.print(f"The cost is unknown because {', and '.join(unknowns)}.{replies}")
    if model.inherited_calls:
        cost = dollars(model.inherited_cost_usd)
        out.print(
            f"Of those, {model.inherited_calls:,} calls (cost {cost}) were the parent's, and were not made again."
        )


def _print_results(folder: Path) -> None:
    """From the artifact as plain JSON: its model would load numpy and the agents, and `status` must be quick."""
    try:
        risk = json.loads((folder / "risk.json").read_bytes())
        assets = [
            [symbol, price(a["open"]), price(a["close"]), price(a["final_value"]), f"{a['volume']:,}"]
            for symbol, a in risk["assets"].items()
        ]
        roles = [
            [name, f"{r['agents']:,}", f"{r['pnl']:+,.2f}", f"{r['max_drawdown']:.2%}", _signed(r["slippage_bps"])]
            for name, r in risk["roles"].items()
        ]
        rejected, resized, overrides = (sum(risk["gate"][key].values()) for key in ("rejected", "resized", "overrides"))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        out.print("risk.json is missing or unreadable. Delete it, and resume writes it again.")
        return
    out.print()
    print_table(["asset", "open", "close", "true value", "volume"], assets)
    out.print()
    print_table(["role", "agents", "P&L", "max drawdown", "slippage (bps)"], roles)
    out.print(f"\nRisk gate: {rejected:,} rejected, {resized:,} resized, {overrides:,} overridden.")


def _signed(number: float | None) -> str:
    return "-" if number is None else f"{number:+.1f}"


def _next_steps(run: RunSummary) -> list[tuple[str, str]]:
    folder = short(run.run)
    if run.status in FINISHED:
        story = short(Path(run.run) / "narrative.md")
        parents = [short(run.forked_from.run)] if run.forked_from and Path(run.forked_from.run).is_dir() else []
        return [
            *((f"tickgraph compare {parent} {folder}", "what the change did") for parent in parents),
            (f"cat {story}", "what happened"),
            (f"tickgraph eval {folder}", "score the agents"),
            (f"tickgraph verify {folder}", "replay it and compare"),
        ]
    if run.status == "running":
        return [(f"tickgraph status {folder}", "look again")]
    if run.pending:
        approve = f"tickgraph approve {folder}"
        edit = [(f"{approve} --set KEY=VALUE", "approve with an edit")] if run.pending.editable else []
        return [(approve, "approve and carry on"), *edit, (f"{approve} --reject", "add --note TEXT to say why")]
    return [(f"tickgraph resume {folder}", "carry on from where it stopped")]
