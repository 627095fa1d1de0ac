"""Every tool, and which roles have it."""

from collections.abc import Iterable
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.gateway import Role
from ..runtime.tool import Tool
from ..scenarios.roster import Cohort
from ..scenarios.schema import Scenario
from .account import cancel_order, query_position, write_event
from .desk import Desk
from .observing import read_market_state, read_news
from .trading import calculate_risk, rebalance, submit_order_or_hold

_ALL: list[Tool[Desk, Any]] = [
    read_market_state,
    query_position,
    calculate_risk,
    submit_order_or_hold,
    write_event,
    read_news,
    cancel_order,
    rebalance,
]
TOOLS = {tool.name: tool for tool in _ALL}

FORBIDDEN = ("submit_order_without_risk_check", "mutate_price_directly")
"""Names with no code behind them. The gateway records an attempt and refuses it."""


def tools_of(scenario: Scenario) -> dict[str, Tool[Desk, Any]]:
    """The standard tools, and those of the scenario's extensions."""
    tools = dict(TOOLS)
    for tool in scenario.defined(Tool):
        if tools.setdefault(tool.name, tool) is not tool or tool.name in FORBIDDEN:
            raise InputError(f"extensions: the name {tool.name} is taken. Give the tool another.")
    return tools


def role_of(cohort: Cohort, tools: Iterable[str] = TOOLS) -> Role:
    forbidden = [*FORBIDDEN, *cohort.settings.forbidden_tools]
    withheld = forbidden + ([rebalance.name] if cohort.makes_markets else [])
    return Role(cohort.role, [name for name in tools if name not in withheld], forbidden)
