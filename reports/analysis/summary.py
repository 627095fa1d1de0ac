"""A finished market's results, for the terminal."""

import json
from pathlib import Path

from ...runtime.reports.table import ResultTable
from ...runtime.reports.text import price


def result_tables(folder: Path) -> list[ResultTable | str]:
    """Return a table of the assets, one of the roles, and a line about the risk gate, for the run in a folder.

    They come from `risk.json` as plain JSON: its model would load numpy and the agents, and `status` must be quick.
    """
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
        return ["risk.json is missing or unreadable. Delete it, and resume writes it again."]
    return [
        ResultTable(headers=["asset", "open", "close", "true value", "volume"], rows=assets),
        ResultTable(headers=["role", "agents", "P&L", "max drawdown", "slippage (bps)"], rows=roles),
        f"Risk gate: {rejected:,} rejected, {resized:,} resized, {overrides:,} overridden.",
    ]


def _signed(number: float | None) -> str:
    return "-" if number is None else f"{number:+.1f}"
