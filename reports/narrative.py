"""`narrative.md`: the run in words. Every number in it is read from the run file."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from ..checkpoints.runfile import RunFile
from .figures import unsupported
from .findings import market_findings, messages_told, spread_of_profit, surveillance_told
from .risk import RiskReport
from .summary import price, summarise
from .timeline import timeline
from .wording import as_text, bullets

MAX_MOMENTS = 60


def narrative(file: RunFile, risk: RiskReport) -> str:
    """The plain narrative, under a model's summary of it if there is one whose numbers are all in it."""
    plain, written = plain_narrative(file, risk), file.fact("model_narrative")
    if written is None:
        return plain
    author, (title, _, body) = as_text(written["model"]), plain.partition("\n\n")
    invented = unsupported(written["text"], plain)
    problem = written["failure"] or (
        invented and f"it has numbers that are not in the ledger ({len(invented)} of them)"
    )
    if problem:
        return (
            f"{title}\n\nNote: the narrative by {author} was replaced by the plain one: {as_text(problem)}.\n\n{body}"
        )
    paragraphs = "\n>\n".join(f"> {as_text(line.strip())}" for line in written["text"].splitlines() if line.strip())
    return f"{title}\n\n{paragraphs}\n\nWritten by {author}. Each number in it is also in the record below.\n\n{body}"


def plain_narrative(file: RunFile, risk: RiskReport) -> str:
    run = summarise(file)
    agents = sum(role.agents for role in risk.roles.values())
    stopped = f" It was stopped before its planned {run.planned_ticks:,}." if run.ticks < run.planned_ticks else ""
    sections = [
        f"# {as_text(run.scenario)}",
        f"With seed {run.seed}, {agents:,} agents took {run.decisions:,} turns over {run.ticks:,} ticks.{stopped} "
        f"There were {run.orders:,} orders and {run.trades:,} trades.",
        "## Prices",
        "\n".join(
            f"- {as_text(symbol)} went from {price(a.open)} to {price(a.close)} ({a.close / a.open - 1:+.1%}), "
            f"with closes between {price(a.low)} and {price(a.high)}. Its hidden value ended at {price(a.final_value)}."
            for symbol, a in risk.assets.items()
        ),
        "## What happened",
        _moments(timeline(file)),
        *market_findings(risk.diagnostics),
        "## Profit and loss",
        _table(risk),
        *spread_of_profit(risk.diagnostics.traders.pnl),
        "## The risk gate",
        " ".join(
            [
                _counted("Orders rejected", risk.gate.rejected),
                _counted("Orders resized", risk.gate.resized),
                _counted("Accounts overridden", risk.gate.overrides),
            ]
        ),
        *surveillance_told(file, risk.surveillance),
        *messages_told(file),
        "This market is synthetic. It predicts no real one, and nothing here is investment advice.",
    ]
    return "\n\n".join(sections) + "\n"


def _moments(lines: Iterable[Any]) -> str:
    told = (f"Tick {line['tick']}: {words}" for line in lines if (words := _tell(line)))
    first = list(islice(told, MAX_MOMENTS + 1))
    return bullets(first, MAX_MOMENTS, "Later events are in events.jsonl.") or "No news, shock or change of regime."


def _tell(line: Any) -> str | None:
    match line["kind"]:
        case "news":
            return f'The headline "{as_text(line["text"])}" came out.'
        case "signal":
            return f"It was read as {'good' if line['direction'] > 0 else 'bad'} for {as_text(line['symbol'])}."
        case "shock":
            whose = as_text(line["symbol"] or "every asset")
            parts = [f"the value of {whose} moved {line['value_change']:+.1%}"] if line["value_change"] else []
            scaled = {f"the volatility of {whose}": line["volatility"], "liquidity": line["liquidity"]}
            parts += [f"{what} was scaled by {factor:g}" for what, factor in scaled.items() if factor != 1]
            parts += [f"correlation went to {line['correlation']:g}"] if line["correlation"] is not None else []
            return f"In a shock, {' and '.join(parts)}."
        case "regime":
            return f"The regime turned {line['regime']}."
        case "risk_limits":
            return f"The limits changed: {', '.join(f'{key} to {value:g}' for key, value in line['changed'].items())}."
        case "override":
            return f"The risk gate overrode {as_text(line['agent'])} for {line['reason'].replace('_', ' ')}."
        case "turn_failed":
            return f"The turn of {as_text(line['agent'])} failed: {as_text(line['cause'])}."
        case "approval":
            verdict = "edited and approved" if line["edits"] else "approved" if line["approved"] else "rejected"
            note = f' Note: "{as_text(line["note"])}"' if line["note"] else ""
            who = {"person": "A person", "simulation": "The simulated reviewer"}.get(line["by"], "Policy")
            return f"{who} {verdict} this: {as_text(line['question'])}{note}"
    return None


def _table(risk: RiskReport) -> str:
    rows = [
        f"| {as_text(name)} | {role.agents:,} | {role.pnl:+,.2f} | {role.max_drawdown:.2%} | "
        + ("no fills |" if role.slippage_bps is None else f"{role.slippage_bps:+.2f} |")
        for name, role in risk.roles.items()
    ]
    return "\n".join(["| role | agents | P&L | max drawdown | slippage (bps) |", "|---|--:|--:|--:|--:|", *rows])


def _counted(what: str, counts: dict[str, int]) -> str:
    reasons = ", ".join(f"{count:,} for {reason.replace('_', ' ')}" for reason, count in counts.items())
    return f"{what}: {reasons or 'none'}."
