"""The market's events and questions, in words."""

from typing import Any

from ...runtime.reports.text import counted, price
from ...viewer.additions import Lane
from ...viewer.events import listed
from ..words import grounds

NEWS = Lane("News", "", "circle", "--series-0")
LANES = {
    **dict.fromkeys(["news", "signal", "signal_dropped", "published"], NEWS),
    "shock": Lane("Shock", "", "diamond", "--series-3"),
    "regime": Lane("Regime", "", "square", "--warn"),
    **dict.fromkeys(
        ["rejected", "resized", "override", "risk_limits"], Lane("Risk", "warn", "triangle-down", "--series-1")
    ),
    "crash": Lane("Crash", "", "triangle-down", "--bad"),
    "bubble": Lane("Bubble", "", "triangle-up", "--series-3"),
    **dict.fromkeys(["halt", "reopen"], Lane("Halt", "warn", "hourglass")),
    "note": Lane("Log", in_overview=False),
}
REASONS = {
    "shock": "The scenario marks this event as needing an approval.",
    "risk_limits": "The event changes the risk limits.",
    "data_file": "The scenario marks this outside file as needing an approval.",
    "large_order": "The order is worth at least the scenario's approvals.large_order.",
    "runaway": "The price has moved by at least the scenario's approvals.runaway_move.",
}


def describe(kind: str, data: dict[str, Any]) -> str | None:
    """Return one of the market's events in words, or None for another kind."""
    match kind, data:
        case "news" | "note", {"text": text}:
            return f"“{text}”"
        case "published", {"text": text}:
            return f"Published “{text}”"
        case "signal", {"symbol": symbol, "direction": direction}:
            return f"Read as {'good' if direction > 0 else 'bad'} for {symbol}"
        case "shock", {"symbol": symbol, "value_change": change}:
            parts = [f"value {change:+.1%}"] if change else []
            parts += [f"{key} ×{data[key]:g}" for key in ("volatility", "liquidity") if data[key] != 1]  # noqa: RUF001
            parts += [] if data["correlation"] is None else [f"correlation {data['correlation']:g}"]
            return f"{symbol or 'Every asset'}: {', '.join(parts)}"
        case "regime", {"regime": regime}:
            return f"Turned {regime}"
        case "rejected" | "resized", {"reason": reason, "orders": orders}:
            return f"{counted(orders, 'order')} {kind} for {grounds(reason)}"
        case "override", {"reason": reason}:
            return f"Account overridden for {grounds(reason)}"
        case "risk_limits", {"changed": changed}:
            return f"Limits changed: {listed(changed)}"
        case "halt", {"symbol": symbol, "price": at, "low": low, "high": high, "auction_tick": until}:
            return f"{symbol} halted until tick {until:,}: {price(at)} is outside {price(low)} to {price(high)}"
        case "reopen", {"symbol": symbol, "price": at, "volume": volume}:
            return f"{symbol} reopened at {price(at)}, with {counted(volume, 'share')} in the auction"
    return None
