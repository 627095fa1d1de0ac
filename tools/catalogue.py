"""Every tool, and which roles have it."""

import logging
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from ..checkpoints.errors import InputError
from ..runtime.gateway import Role
from ..runtime.settings.fields import nearest
from ..runtime.tool import Tool
from ..scenarios.feature import features, features_in
from ..scenarios.roster import Cohort, cohorts_of
from ..scenarios.schema import MarketScenario
from .account import cancel_order, query_position, write_event
from .desk import Desk
from .observing import read_market_state, read_news
from .order_book import read_order_book
from .publishing import publish_headline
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
    **{name: advice for feature in features() for name, advice in feature.read_first_tools.items()},
    **{tool.name: f"Give the group `{key}: true`" for key, tool in BY_PERMISSION.items()},
}


def tools_of(scenario: MarketScenario) -> dict[str, Tool[Desk, Any]]:
    """Return by name the standard tools, the features', those that a group's keys grant, and the extensions'."""
    tools = TOOLS | {tool.name: tool for feature in features_in(scenario) for tool in feature.tools(scenario)}
    for key, permitted in BY_PERMISSION.items():
        if any(getattr(group, key) for _, group in scenario.groups()):
            tools[permitted.name] = permitted
    for tool in scenario.defined(Tool):
        if tools.setdefault(tool.name, tool) is not tool or tool.name in FORBIDDEN:
            raise InputError(f"extensions: the name {tool.name} is taken. Give the tool another.")
    return tools


def reserved_tools(kinds: Collection[str]) -> dict[str, str]:
    """Return the name of each tool that only one of these kinds of trader has, with that kind."""
    by_kind = (entry for feature in features() for entry in feature.reserved_tools.items())
    return {name: kind for kind, names in by_kind if kind in kinds for name in names}


def roles_of(cohorts: Sequence[Cohort], tools: Mapping[str, Tool[Desk, Any]]) -> list[Role]:
    """Return the role of each cohort, given all the tools of their run."""
    reserved = reserved_tools({cohort.settings.kind for cohort in cohorts})
    return [_role_of(cohort, tools, reserved) for cohort in cohorts]


def _role_of(cohort: Cohort, tools: Mapping[str, Tool[Desk, Any]], reserved: Mapping[str, str]) -> Role:
    forbidden = [*FORBIDDEN, *cohort.settings.forbidden_tools]
    withheld = forbidden + ([rebalance.name] if cohort.makes_markets else [])
    withheld += [name for name, kind in reserved.items() if kind != cohort.settings.kind]
    for key, permitted in BY_PERMISSION.items():
        if tools.get(permitted.name) is permitted and not getattr(cohort.settings, key):
            withheld.append(permitted.name)
    return Role(cohort.role, [tool for name, tool in tools.items() if name not in withheld], forbidden)


def check_expectations(scenario: MarketScenario) -> None:
    """Raise `InputError` if a scenario expects or needs a tool that a group lacks, or forbids a misspelt one.

    For a group that may have tools of its own, a name that is not the market's is taken for one of those.
    """
    tools = list(tools_of(scenario))
    places = {f"roles.{role}": own for role, own in scenario.roles.items()}
    places |= {f"{section}.{i}": group for (section, i), group in scenario.groups()}
    for place, own in places.items():
        for name in own.expected_trajectory or ():
            if name not in tools and not _brings_tools(scenario, place):
                raise InputError(f"{place}.expected_trajectory: there is no tool {name!r}. {nearest(name, tools)}")
        for name in own.forbidden_tools:
            if name not in tools and get_close_matches(name.lower(), tools, cutoff=_MISSPELT):
                if not _brings_tools(scenario, place):
                    raise InputError(f"{place}.forbidden_tools: there is no tool {name!r}. {nearest(name, tools)}")
                doubt = "%s.forbidden_tools: %r is taken for a tool of the agent's own. %s"
                logging.getLogger("tickgraph").warning(doubt, place, name, nearest(name, tools))
    is_needy = any(names for _, group in scenario.groups() for names in group.tools_needed().values())
    if is_needy or any(own.expected_trajectory for own in places.values()):
        cohorts = cohorts_of(scenario)
        roles = roles_of(cohorts, tools_of(scenario))
        for ((section, i), _), cohort, role in zip(scenario.groups(), cohorts, roles, strict=True):
            _check_role(f"{section}.{i}", cohort, role, {*tools, *_TO_GRANT, *role.forbidden})


def _brings_tools(scenario: MarketScenario, place: str) -> bool:
    """Return whether the group at a place, or any group of the role there, may have tools of its own."""
    return any(
        group.has_own_tools and place in (f"{section}.{i}", f"roles.{cohort.role}")
        for ((section, i), group), cohort in zip(scenario.groups(), cohorts_of(scenario), strict=True)
    )


def _check_role(place: str, cohort: Cohort, role: Role, never_own: Collection[str]) -> None:
    """A refused call that a setting made would be scored as the agent's own."""
    for key, names in cohort.settings.tools_needed().items():
        for name in (name for name in names if name not in role.granted):
            fix = "Take it out of forbidden_tools" if name in role.forbidden else _TO_GRANT.get(name, "Remove it")
            raise InputError(f"{place}.{key}: {cohort.name} does not have the tool {name}. {fix}.")
    lacking = [name for name in cohort.settings.expected_trajectory or () if name not in role.granted]
    if withheld := [name for name in lacking if name in never_own or not cohort.settings.has_own_tools]:
        raise InputError(
            f"{cohort.name} is expected to call {withheld[0]}, which it may not. "
            "Change its expected_trajectory or its forbidden_tools."
        )
