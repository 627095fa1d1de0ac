"""The narrative's sections on the market as a whole. Each is a list of Markdown blocks."""

from ..runtime.reports.text import as_text, bullets, counted
from .diagnostics.distribution import Distribution
from .diagnostics.halts import HaltPeriod
from .diagnostics.report import Diagnostics
from .diagnostics.stylised import INTERVAL, LAGS

MOST_TOLD = 10


def market_section(found: Diagnostics) -> list[str]:
    """Return the blocks on the market's quality, its stylised facts, and its bubbles, crashes and halts."""
    blocks = [
        "## The market",
        _quality(found),
        *_stylised_facts(found),
        "## Bubbles, crashes and halts",
        _counts(found),
    ]
    episodes = found.episodes()
    lists = [
        bullets(
            [f"{as_text(e.in_words())}." for _, e in episodes[:MOST_TOLD]], len(episodes), "More are in risk.json."
        ),
        bullets([_halt(halt) for halt in found.halts[:MOST_TOLD]], len(found.halts), "Later halts are in risk.json."),
    ]
    return blocks + (["\n".join(filter(None, lists))] if any(lists) else [])


def spread_of_profit(pnl: Distribution | None) -> list[str]:
    """Return a block on how profit was spread among the agents, or none if they are fewer than two."""
    if pnl is None or pnl.agents < 2:
        return []
    worst, median, best = (f"{pnl.quantiles[name]:+,.2f}" for name in ("min", "median", "max"))
    top = "" if pnl.top_tenth_share is None else f" The best tenth took {pnl.top_tenth_share:.0%} of the gains."
    return [
        f"Market makers aside, {pnl.share_in_profit:.0%} of the agents ended in profit. "
        f"The worst made {worst}, the median {median} and the best {best}.{top}"
    ]


def _quality(found: Diagnostics) -> str:
    market, herding = found.market, found.traders.herding
    sentences = [
        ("Volatility was {:,.1f} bps a tick,", market.volatility_bps),
        ("against {:,.1f} for true value.", market.value_volatility_bps),
        ("The close was {:,.1f} bps from true value on average.", market.mispricing_bps),
        ("The mean spread was {:,.1f} bps.", market.spread_bps),
        ("Depth averaged {:,.0f} shares.", market.depth),
        ("Net buying of 1,000 shares went with a move of {:+,.1f} bps.", market.impact_bps),
        ("Herding was {:.3f}, where independent traders give zero.", herding.lsv if herding else None),
    ]
    told = " ".join(sentence.format(figure) for sentence, figure in sentences if figure is not None)
    return told or "No tick was played."


def _stylised_facts(found: Diagnostics) -> list[str]:
    mid, value = found.facts("mid"), found.facts("value")
    if mid.excess_kurtosis is None:
        return []
    rows = {
        "excess kurtosis": (mid.excess_kurtosis, value.excess_kurtosis),
        "autocorrelation at lag 1": (mid.first_lag, value.first_lag),
        f"of absolute returns, mean to lag {LAGS}": (mid.clustering, value.clustering),
    }
    lines = [f"| {name} | {_cell(ours)} | {_cell(given)} |" for name, (ours, given) in rows.items()]
    count = next(iter(found.assets.values())).returns.count
    return [
        "\n".join([f"| {INTERVAL}-tick returns | mid price | true value |", "|---|--:|--:|", *lines]),
        f"These rest on {count:,} returns of each asset. What true value shows too was put in, not produced by agents.",
    ]


def _counts(found: Diagnostics) -> str:
    crashes, bubbles = counted(found.crashes.count, "crash", "crashes"), counted(found.bubbles.count, "bubble")
    forced = f" Forced orders traded {counted(found.forced_volume, 'share')}." if found.forced_volume else ""
    return f"The run had {crashes}, {bubbles} and {counted(len(found.halts), 'halt')}.{forced}"


def _halt(halt: HaltPeriod) -> str:
    ending = "was still halted at the end" if halt.reopened is None else f"reopened at tick {halt.reopened:,}"
    return f"{as_text(halt.symbol)} was halted at tick {halt.tick:,}, and {ending}."


def _cell(figure: float | None) -> str:
    return "none" if figure is None else f"{figure:+.2f}"
