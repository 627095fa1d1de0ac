"""Every tool, and which roles have it."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.gateway import Role
from ..runtime.settings.fields import nearest
from ..runtime.tool import Tool
from ..scenarios.committee import CommitteeSettings
from ..scenarios.roster import Cohort, cohorts_of
from ..scenarios.schema import MarketScenario
from .account import cancel_order, query_position, write_event
from .committee import COMMITTEE_TOOLS
from .desk import Desk
from .messaging import publish_headline, read_messages, send_message
from .observing import read_market_state, read_news
from .order_book import read_order_book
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

BY_PERMISSION: dict[str, Tool[Desk, Any]] = {"publishes": publish_headline, "reads_book": read_order_book}
"""Tools that a group has only if it sets the key."""

FORBIDDEN = ("submit_order_without_risk_check", "mutate_price_directly")
"""Names with no code behind them. The gateway records an attempt and refuses it."""

_MISSPELT = 0.85
_TO_GRANT = {
    send_message.name: "Set `messages: true`",
    read_messages.name: "Set `messages: true`",
    **{tool.name: f"Give the group `{key}: true`" for key, tool in BY_PERMISSION.items()},
}


def tools_of(scenario: MarketScenario) -> dict[str, Tool[Desk, Any]]:
    """The standard tools, those that the scenario's settings call for, and those of its extensions."""
    has_committee = any(isinstance(group, CommitteeSettings) for _, group in scenario.groups())
    tools = TOOLS | (COMMITTEE_TOOLS if has_committee else {})
    if scenario.messages:
        tools |= {send_message.name: send_message, read_messages.name: read_messages}
    for key, permitted in BY_PERMISSION.items():
        if any(getattr(group, key) for _, group in scenario.groups()):
            tools[permitted.name] = permitted
    for tool in scenario.defined(Tool):
        if tools.setdefault(tool.name, tool) is not tool or tool.name in FORBIDDEN:
            raise InputError(f"extensions: the name {tool.name} is taken. Give the tool another.")
    return tools


def role_of(cohort: Cohort, tools: Mapping[str, Tool[Desk, Any]] = TOOLS) -> Role:
    forbidden = [*FORBIDDEN, *cohort.settings.forbidden_tools]
    withheld = forbidden + ([rebalance.name] if cohort.makes_markets else [])
    if not isinstance(cohort.settings, CommitteeSettings):
        withheld += [name for name, tool in COMMITTEE_TOOLS.items() if tools.get(name) is tool]
    for key, permitted in BY_PERMISSION.items():
        if tools.get(permitted.name) is permitted and not getattr(cohort.settings, key):
            withheld.append(permitted.name)
    return Role(cohort.role, [tool for name, tool in tools.items() if name not in withheld], forbidden)


def check_expectations(scenario: MarketScenario) -> None:
    """A misspelt tool would fail every turn, or forbid nothing. A name that is like no tool's may be forbidden."""
    tools = list(tools_of(scenario))
    places = {f"roles.{role}": own for role, own in scenario.roles.items()}
    places |= {f"{section}.{i}": group for (section, i), group in scenario.groups()}
    for place, own in places.items():
        for name in own.expected_trajectory or ():
            if name not in tools:
                raise InputError(f"{place}.expected_trajectory: there is no tool {name!r}. {nearest(name, tools)}")
        for name in own.forbidden_tools:
            if name not in tools and get_close_matches(name.lower(), tools, cutoff=_MISSPELT):
                raise InputError(f"{place}.forbidden_tools: there is no tool {name!r}. {nearest(name, tools)}")
    _check_needs(scenario)
    for cohort in cohorts_of(scenario) if any(own.expected_trajectory for own in places.values()) else ():
        granted = role_of(cohort, tools_of(scenario)).granted
        if withheld := [name for name in cohort.settings.expected_trajectory or () if name not in granted]:
            raise InputError(
                f"{cohort.name} is expected to call {withheld[0]}, which it may not. "
                "Change its expected_trajectory or its forbidden_tools."
            )


def _check_needs(scenario: MarketScenario) -> None:
    """A refused call that a setting made would be scored as the agent's own."""
    groups, tools = scenario.groups(), tools_of(scenario)
    if not any(names for _, group in groups for names in group.tools_needed().values()):
        return
    for ((section, i), group), cohort in zip(groups, cohorts_of(scenario), strict=True):
        role = role_of(cohort, tools)
        for key, names in group.tools_needed().items():
            for name in (name for name in names if name not in role.granted):
                fix = "Take it out of forbidden_tools" if name in role.forbidden else _TO_GRANT.get(name, "Remove it")
                raise InputError(f"{section}.{i}.{key}: {cohort.name} does not have the tool {name}. {fix}.")
