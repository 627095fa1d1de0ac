"""Limits on totals. Each key's range allows a sane value, but their products can come to gigabytes or minutes.

They are checked when a scenario is loaded or revised, and never by the schema, so a stored run opens whatever its size.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, chain

from ..runtime.code import Code
from ..runtime.settings.limits import BYTES, VALUES, Limit
from ..runtime.settings.refusals import KeyPath
from .events import Event
from .feature import features_in
from .schema import MarketScenario
from .traders import TRADER_SETTINGS, TraderSettings

NEWS_TICKS = 10
"""Ticks for which every turn is shown a headline."""
HEADLINE_CHARS = 200
"""A headline counts once more for each so many characters."""


EVENTS = Limit(200_000, "events in the scenario and its event files", "Use fewer.")
SCRIPT_LINES = Limit(200_000, "orders and cancels in all scripts", "Use fewer.")
PRICES = Limit(1_000_000, "days in all assets' price histories", "Cut the files to the days that you need.")
READING = (BYTES, VALUES, EVENTS, SCRIPT_LINES, PRICES)

HOLDINGS = Limit(6_000_000, "holdings (agents times assets)", "Use fewer agents or assets.")
QUOTES = Limit(
    500_000, "quotes in a tick (market makers times assets times levels times 2)", "Lower `count` or `levels`."
)
TURNS = Limit(12_000, "turns in a tick", "A group of rule traders takes one for all its members.")
MODEL_TURNS = Limit(2_000, "turns of model traders and own agents in a tick", "Lower their `count` or `activity`.")
SCRIPTED = Limit(20_000, "scripted orders and cancels in a tick, for all members", "Spread them over more ticks.")
SEARCHES = Limit(
    200_000_000,
    "pairs of an agent that looks up its open orders and any agent or quote",
    "Use fewer model traders, own agents, and rule traders or scripts that cancel.",
)
QUESTIONS = Limit(1_000, "events that ask for approval in a tick", "Put them in an event file, which asks once.")
HEADLINES = Limit(10_000, "headlines in a tick, weighted", "Spread them over more ticks.")
IN_FORCE = Limit(
    30_000, "events in force in a tick", "Spread them over more ticks, or shorten `duration` and `news_delay`."
)
RECENT = Limit(20_000, f"headlines in {NEWS_TICKS} ticks, weighted", "Spread them over more ticks.")
RECENT_BY_TURNS = Limit(
    500_000, f"pairs of a turn and a headline of the last {NEWS_TICKS} ticks", "Use fewer of either."
)
RECENT_BY_AGENTS = Limit(
    500_000_000, f"pairs of an agent and a headline of the last {NEWS_TICKS} ticks", "Use fewer of either."
)
PLAYING = (
    *(HOLDINGS, QUOTES, TURNS, MODEL_TURNS, SCRIPTED, SEARCHES, QUESTIONS),
    *(HEADLINES, IN_FORCE, RECENT, RECENT_BY_TURNS, RECENT_BY_AGENTS),
)

SWEPT_AGENTS = Limit(20_000_000, "agents in all", "Vary less, or split the sweep.")


def count_entries(data: Mapping[str, object]) -> dict[Limit, int]:
    """Return how many events and scripted lines a scenario has, before the far slower work of validating them."""

    def listed(parts: Sequence[object], *keys: str) -> list[list[object]]:
        found = (part.get(key) for part in parts if isinstance(part, Mapping) for key in keys)
        return [value for value in found if isinstance(value, list)]

    files = list(chain(*listed([data], "event_files")))
    groups = list(chain(*listed([data], "traders", "market_makers")))
    return {
        EVENTS: sum(map(len, listed([data, *files], "events"))),
        SCRIPT_LINES: sum(map(len, listed(groups, "orders", "cancels"))),
    }


def check_entries(data: Mapping[str, object], where: str, before: Mapping[Limit, int] | None = None) -> None:
    """Raise `InputError` if a scenario has too many entries. A fork may keep as many as it had `before`."""
    for limit, found in count_entries(data).items():
        if not before or found > before[limit]:
            limit.check(found, where)


def count_code(group: TraderSettings) -> int:
    """Return the size of the copies of code that a group's settings hold."""
    return sum(len(value.model_dump_json()) for _, value in group if isinstance(value, Code))


def check_totals(
    scenario: MarketScenario, locate: Callable[[KeyPath], str], before: MarketScenario | None = None
) -> None:
    """Raise `InputError` for the first total that is over its limit. A fork may keep any that it had `before`."""
    for limit, found, path, tick in _totals(scenario):
        if found > limit.most and not (before and any(t[0] is limit and t[1] >= found for t in _totals(before))):
            limit.check(found, locate(path) + (f", at tick {tick:,}" if tick else ""))


def _totals(scenario: MarketScenario) -> Iterator[tuple[Limit, int, KeyPath, int | None]]:
    """Yield each limit with the scenario's figure, the key to blame, and the busiest tick. Cheap ones come first."""
    assets, groups = len(scenario.assets), scenario.groups()
    agents = sum(group.count for _, group in groups)
    yield PRICES, sum(len(history.dates) for history in scenario.histories.values()), ("assets",), None
    yield HOLDINGS, agents * assets, ("traders",), None
    quotes = {place: _active(group) * assets * 2 * _levels(group, place[0]) for place, group in groups}
    yield QUOTES, *_blamed(quotes), None

    turns, scripted = _scripts(scenario)
    usual = {place: _turns(group) for place, group in groups if group.timetable() is None}
    most_turns = sum(usual.values()) + _peak(turns)[0]
    yield TURNS, most_turns, max(groups, key=lambda each: _turns(each[1]))[0], None
    seats, seated = _blamed({place: _turns(group) for place, group in groups if group.solo and group.models_named()})
    yield MODEL_TURNS, seats, seated, None
    yield SCRIPTED, _peak(scripted)[0], ("traders",), _peak(scripted)[1]
    searchers, searching = _blamed({place: _active(group) for place, group in groups if _searches_the_book(group)})
    yield SEARCHES, searchers * (agents + sum(quotes.values())), searching, None
    for feature in features_in(scenario):
        yield from ((limit, found, (key,), None) for limit, found, key in feature.totals(scenario, seats))
    yield from _event_totals(scenario, most_turns, agents)


def _event_totals(
    scenario: MarketScenario, turns: int, agents: int
) -> Iterator[tuple[Limit, int, KeyPath, int | None]]:
    outside = [event for file in scenario.event_files for event in file.events]
    path = ("event_files",) if len(outside) > len(scenario.events) else ("events",)
    events = [event for event in (*scenario.events, *outside) if event.tick <= scenario.ticks]
    asking, tick = _peak(Counter(event.tick for event in events if event.needs_approval))
    yield QUESTIONS, asking, path, tick

    headlines = _headlines(scenario, events)
    publishers = sum(_turns(group) for _, group in scenario.groups() if group.publishes)
    most, tick = _peak(headlines)
    yield HEADLINES, most + publishers, path, tick
    most, tick = _most_at_once([(event.tick, _lasts(event), 1) for event in events])
    yield IN_FORCE, most, path, tick
    recent, tick = _most_at_once([(due, NEWS_TICKS, weight) for due, weight in headlines.items()])
    published = publishers * min(NEWS_TICKS, scenario.ticks - 1)
    for limit, readers in ((RECENT, 1), (RECENT_BY_TURNS, turns), (RECENT_BY_AGENTS, agents)):
        yield limit, readers * (recent + published), ("traders",) if published > recent else path, tick


def _active(group: TraderSettings) -> int:
    """Return how many members take a turn in an average tick."""
    return round(group.count * group.activity)


def _turns(group: TraderSettings) -> int:
    return _active(group) if group.solo else min(group.count, 1)


def _levels(group: TraderSettings, section: str) -> int:
    """Return the quotes that a member rests on each side of each book, itself or by the rule that it routes to."""
    if routing := group.kind == "model" and getattr(group, "routing", None):
        usual = TRADER_SETTINGS["market_maker"](kind="market_maker") if section == "market_makers" else group
        group = routing.policy or usual
    return getattr(group, "levels", 0) if group.kind == "market_maker" else 0


def _searches_the_book(group: TraderSettings) -> bool:
    """Return whether its members list their open orders, which takes a pass over every resting order."""
    return group.lists_orders or bool(getattr(group, "cancels", None))


def _scripts(scenario: MarketScenario) -> tuple[Counter[int], Counter[int]]:
    """Return, by tick, the turns of the groups that keep to a timetable, and their orders and cancels."""
    turns: Counter[int] = Counter()
    lines: Counter[int] = Counter()
    for _, group in scenario.groups():
        for tick, count in (group.timetable() or {}).items():
            if tick <= scenario.ticks:
                turns[tick] += _turns(group)
                lines[tick] += _active(group) * count
    return turns, lines


def _headlines(scenario: MarketScenario, events: list[Event]) -> Counter[int]:
    """Return the weight of each tick's headlines. One that names many assets gives a signal for each."""
    assets_called: Counter[str] = Counter()
    for asset in scenario.assets:
        name = [word for word in _words(asset.name or "") if word != "the"]
        assets_called.update({*_words(asset.symbol)[:1], *name[:1]})
    weights: Counter[int] = Counter()
    for event in events:
        if event.news and (due := event.tick + event.news_delay) <= scenario.ticks:
            named = sum(assets_called[word] for word in assets_called.keys() & _words(event.news))
            weights[due] += min(max(named, 1), len(scenario.assets)) + len(event.news) // HEADLINE_CHARS
    return weights


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _lasts(event: Event) -> int:
    """Return the ticks for which a run carries an event along, as a shock or as a headline that is yet to appear."""
    return max(event.duration if event.is_shock else 1, event.news_delay + 1 if event.news else 1)


def _most_at_once(spans: list[tuple[int, int, int]]) -> tuple[int, int | None]:
    """Return the greatest weight that overlaps, and its tick. A span is a first tick, a length and a weight."""
    changes: Counter[int] = Counter()
    for first, length, weight in spans:
        changes[first] += weight
        changes[first + length] -= weight
    ticks = sorted(changes)
    return _peak(dict(zip(ticks, accumulate(changes[tick] for tick in ticks), strict=True)))


def _peak(by_tick: Mapping[int, int]) -> tuple[int, int | None]:
    tick = max(by_tick, key=by_tick.__getitem__, default=None)
    return (0, None) if tick is None else (by_tick[tick], tick)


def _blamed(by_group: Mapping[tuple[str, int], int]) -> tuple[int, KeyPath]:
    """Return the total, and the place of the group that adds most to it."""
    return sum(by_group.values()), max(by_group, key=by_group.__getitem__, default=())
