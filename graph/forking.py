"""What a fork of a market changes besides its settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..checkpoints.journal import EVERYONE
from ..runtime.fork import Fork
from ..scenarios.feature import features
from ..scenarios.schema import MarketScenario

if TYPE_CHECKING:
    from .context import RunContext


def limits_set_by(
    parent: "RunContext", fork: Fork, before: MarketScenario, after: MarketScenario
) -> dict[int, dict[str, Any]]:
    """Return the risk limits that the fork and its ancestors set, by tick. The others stay as events have left them."""
    first = fork.at + 1
    old, new = before.risk.model_dump(), after.risk.model_dump()
    named = [key for key in new if old[key] != new[key] or f"risk.{key}" in fork.overrides]
    limits = {
        tick: {key: value for key, value in change.note("limits").items() if tick < first or key not in named}
        for tick, change in parent.changes.items()
    }
    # Naming a limit that the scenario already has is no change, unless an event may have moved it.
    moved = any(due.event.risk for tick, events in parent.calendar.items() if tick < first for due in events)
    limits[first] = limits.get(first, {}) | {key: new[key] for key in named if moved or old[key] != new[key]}
    return limits


def reseated(child: "RunContext", parent: "RunContext", fork: Fork) -> Iterator[str]:
    """Yield the agents whose instructions, tools or model differ from the parent's in more than wording."""

    def common(era: MarketScenario) -> object:
        models = {alias: settings.identity() for alias, settings in era.all_models.items()}
        tools = [getattr(era, key) for feature in features() for key in feature.tool_keys]
        return models, tools, era.news, era.narrative, era.roles, [asset.name for asset in era.assets]

    pairs = zip(child.eras_from(fork.at + 1), parent.eras_from(fork.at + 1), strict=False)
    for new, old in [*pairs, (child.latest, parent.latest)]:
        if common(new) != common(old):
            yield EVERYONE
        for cohort, (place, group), (_, before) in zip(child.cohorts, new.groups(), old.groups(), strict=True):
            rereads = any(f"{place[0]}.{place[1]}.factory".startswith(key) for key in fork.overrides)
            if cohort.settings.waits and (rereads or group.model_dump() != before.model_dump()):
                yield from cohort.agents
