"""`narrative.md`: the run in words. Every number in it is read from the run file."""

from ..checkpoints.runfile import RunFile
from ..runtime.reports.summary import summarise
from ..runtime.reports.text import as_text, price
from ..runtime.reports.timeline import timeline
from ..scenarios.feature import features
from .narrative_events import events_section
from .narrative_sections import market_section, spread_of_profit
from .number_check import unsupported_numbers
from .risk import RiskReport
from .words import grounds


def narrative(file: RunFile, risk: RiskReport) -> str:
    """Return the plain narrative, under a model's summary of it if there is one whose numbers are all in it."""
    plain, written = plain_narrative(file, risk), file.fact("model_narrative")
    if written is None:
        return plain
    author, (title, _, body) = as_text(written["model"]), plain.partition("\n\n")
    invented = unsupported_numbers(written["text"], plain)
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
    """Return the run in words, as Markdown that no model has had a part in."""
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
        events_section(timeline(file)),
        *market_section(risk.diagnostics),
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
        *(block for feature in features() for block in feature.narrative(file)),
        "This market is synthetic. It predicts no real one, and nothing here is investment advice.",
    ]
    return "\n\n".join(sections) + "\n"


def _table(risk: RiskReport) -> str:
    rows = [
        f"| {as_text(name)} | {role.agents:,} | {role.pnl:+,.2f} | {role.max_drawdown:.2%} | "
        + ("no fills |" if role.slippage_bps is None else f"{role.slippage_bps:+.2f} |")
        for name, role in risk.roles.items()
    ]
    return "\n".join(["| role | agents | P&L | max drawdown | slippage (bps) |", "|---|--:|--:|--:|--:|", *rows])


def _counted(what: str, counts: dict[str, int]) -> str:
    reasons = ", ".join(f"{count:,} for {grounds(reason)}" for reason, count in counts.items())
    return f"{what}: {reasons or 'none'}."
