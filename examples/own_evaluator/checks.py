"""Two evaluators of one's own: tickgraph eval RUN --evaluator examples/own_evaluator/checks.py:small_orders"""

from typing import Any

from agentevals.trajectory.match import create_trajectory_match_evaluator  # type: ignore[import-untyped]


def small_orders(outputs: dict[str, Any]) -> dict[str, Any] | None:
    """No order is for more than 500 shares. A turn with no order is not judged."""
    orders = [call for call in outputs["calls"] if call["tool"] == "submit_order_or_hold" and call["outcome"] == "ok"]
    sizes = [float(order["arguments"]["quantity"]) for order in orders if order["arguments"]["side"] != "hold"]
    if not sizes:
        return None
    return {"score": max(sizes) <= 500, "comment": f"its largest order was for {max(sizes):g} shares"}


no_extra_calls = create_trajectory_match_evaluator(trajectory_match_mode="subset", tool_args_match_mode="ignore")
