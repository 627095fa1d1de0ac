"""Finds where the risk gate treated the orders of two runs differently."""

from collections import defaultdict

from ...checkpoints.runfile import RunFile
from ...evals.compare.divergence import DifferentDecision, first_mismatch


def different_verdict(a: RunFile, b: RunFile, tick: int) -> DifferentDecision | None:
    """Return the first order of a tick that the gate passed, cut or rejected in one run and not in the other."""
    return first_mismatch(tick, "risk_gate", _verdicts(a, tick), _verdicts(b, tick), "no order")


def _verdicts(file: RunFile, tick: int) -> dict[str, list[str]]:
    verdicts = defaultdict(list)
    query = """select agent, side, symbol, requested, quantity, type, status, reason from orders
        where order_id > coalesce((select last_order from ticks where tick = ?1 - 1), 0)
        and order_id <= (select last_order from ticks where tick = ?1) order by agent, slot, order_id"""
    for agent, side, symbol, requested, quantity, kind, status, reason in file.rows(query, [tick]):
        cut = "rejected" if status == "rejected" else f"cut to {quantity}" if quantity != requested else "passed"
        verdict = ("forced" if kind == "forced" else cut) + (f" ({reason})" if reason else "")
        verdicts[agent].append(f"{side} {requested} {symbol}: {verdict}")
    return verdicts
