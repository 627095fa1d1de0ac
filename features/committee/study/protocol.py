"""What a study will do. It is written to `plan.json` before the first tick, and depends on dates, never on prices."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from ....checkpoints.errors import InputError
from ....runtime.settings.fields import SettingError, nearest
from ....runtime.settings.problems import plain_copy, validate_located
from ....runtime.settings.refusals import refusal, shorten
from ....scenarios.history import History
from ....scenarios.history_checks import Candidate
from ....scenarios.prices import PriceSeries
from ..evidence import CLOSES_NEEDED
from ..settings import HISTORY_BAND

EPISODES = 120
SIGNAL = "model_signal"

_HISTORY_KEYS = ("splits", "real_moves")
_EPISODES_IN_A_RUN = 12
_NEAR = timedelta(days=75)


class Protocol(BaseModel):
    """The fixed terms of the study: its episodes, corruption and utilities."""

    episode: int = 4
    horizon: int = 4
    band: float = HISTORY_BAND
    corruption: float = 1.0
    warning: float = 0.5
    min_reliability: float = 0.4
    acting: dict[str, float] = {"correct": 1.0, "missed_move": -0.25, "false_trade": -0.35, "wrong_direction": -1.0}
    review_if_flawed: float = 0.15
    review_otherwise: float = -0.20
    reviewer_accuracy: float = 0.8
    reviewer_cost: float = 0.20
    test: str = (
        f"The paired difference in regret between {SIGNAL} and each of random and never, at the study's budget. "
        "One beats another only if the whole 95% interval is below 0."
    )

    @property
    def days(self) -> int:
        """An episode, and the rest after it in which its labels come in. So no two episodes share a return."""
        return self.episode + self.horizon


class Stretch(BaseModel):
    """One run: consecutive episodes of one asset."""

    symbol: str
    start: date
    end: date
    episodes: int


class Data(BaseModel):
    """The name and the hash of the price file."""

    file: str
    sha256: str


class StudyPlan(BaseModel):
    """Everything that decides a study's runs. It is stored as `plan.json`."""

    version: str
    data: Data
    reading: dict[str, str]
    """The options that the price file was read with."""
    seed: int
    budget: int
    model: str | None
    overrides: dict[str, Any]
    corrections: dict[str, JsonValue] = Field({}, exclude_if=lambda given: not given)
    """What the user says of the jumps in the prices, under `splits.SYMBOL` and `real_moves.SYMBOL`."""
    protocol: Protocol
    stretches: dict[str, Stretch]
    """By the name of its run."""


class _Room(NamedTuple):
    symbol: str
    dates: Sequence[date]


def stretches(series: Sequence[PriceSeries], episodes: int | None, days: int) -> dict[str, Stretch]:
    """Return the runs by name, spread evenly over the calendar, each of the least used asset then trading."""
    rooms = [room for each in series for room in _rooms(each, days)]
    capacity = sum(len(room.dates) // days for room in rooms)
    if not capacity:
        longest = max(len(each.dates) for each in series)
        raise InputError(f"The longest series has {longest:,} days, and one episode needs {CLOSES_NEEDED + days}.")
    left = min(EPISODES, capacity) if episodes is None else episodes
    if not 1 <= left <= capacity:
        raise InputError(f"episodes is {left:,}. These prices have room for 1 to {capacity:,}.")

    runs = -(-left // _EPISODES_IN_A_RUN)
    first, last = min(room.dates[0] for room in rooms), max(room.dates[0] for room in rooms)
    chosen: list[Stretch] = []
    while left:
        target = first + (last - first) * (len(chosen) % runs / (runs - 1) if runs > 1 else 1)
        used = Counter(stretch.symbol for stretch in chosen)
        full = [room for room in rooms if len(room.dates) >= days * min(left, _EPISODES_IN_A_RUN)] or rooms
        room = min(full, key=lambda r: (max(away := abs(r.dates[0] - target), _NEAR), used[r.symbol], away))
        rooms.remove(room)
        taken = min(left, len(room.dates) // days)
        chosen.append(
            Stretch(symbol=room.symbol, start=room.dates[0], end=room.dates[taken * days - 1], episodes=taken)
        )
        left -= taken
    chosen.sort(key=lambda stretch: (stretch.start, stretch.symbol))
    return {f"{i:02}-{_name(each.symbol)}-{each.start}": each for i, each in enumerate(chosen, 1)}


def corrections_in(overrides: Mapping[str, object], series: Sequence[PriceSeries]) -> dict[str, JsonValue]:
    """Return the overrides that list a series' splits or real moves, checked and as JSON, or raise `InputError`."""
    by_name, found = {_name(each.symbol): each for each in series}, {}
    for key, value in overrides.items():
        setting, _, name = key.partition(".")
        if setting in _HISTORY_KEYS:
            if name not in by_name:
                keys = [f"{setting}.{known}" for known in list(by_name)[:100]]
                raise refusal(f"--set {shorten(key)}: name one of the file's series. {nearest(key, keys)}")
            found[key] = _history(by_name[name], {key: value}).model_dump(mode="json").get(setting, [])
    return found


def history_of(plan: StudyPlan, stretch: Stretch, series: PriceSeries) -> dict[str, object]:
    """Return the `history` of a stretch's run, or raise `InputError` if it would read a price that may not be real."""
    whole = _history(series, plan.corrections)
    start, end = series.dates.index(stretch.start), series.dates.index(stretch.end)
    candidate = Candidate.of_series(whole.rows(start - CLOSES_NEEDED, end + 1), series)
    setting = f"--set '{{key}}.{_name(series.symbol)}={{value}}'"
    try:
        history = candidate.playable(series.dates[start - 1], stretch.end, CLOSES_NEEDED, setting)
    except SettingError as error:
        raise refusal(f"{plan.data.file}, {series.symbol}: {error}") from None
    keys = history.model_dump(mode="json", include={"dates", "closes", *_HISTORY_KEYS})
    if history.real_moves != "all" and (known := series.known_real.intersection(history.dates)):
        keys["real_moves"] = sorted({*known, *history.real_moves})
    return keys | {"start": stretch.start.isoformat()}


def _history(series: PriceSeries, corrections: Mapping[str, object]) -> History:
    name = _name(series.symbol)
    given = {key: corrections[f"{key}.{name}"] for key in _HISTORY_KEYS if f"{key}.{name}" in corrections}
    # A study may draw on a longer series than a run may hold, so only the days that are named are checked.
    listed = validate_located(
        History, plain_copy(given, "--set") | {"file": name}, lambda path: f"--set {path[0]}.{name}"
    )
    named = [*(split.date for split in listed.splits), *([] if listed.real_moves == "all" else listed.real_moves)]
    for day in sorted(set(named).difference(series.dates)):
        raise refusal(f"--set: {series.symbol} has no price on {day}.")
    return listed.model_copy(update={"dates": series.dates, "closes": series.values})


def scenario_of(plan: StudyPlan, name: str, series: PriceSeries) -> dict[str, object]:
    """Return the scenario of the plan's run with this name."""
    stretch, protocol = plan.stretches[name], plan.protocol
    history = history_of(plan, stretch, series)
    terms = protocol.model_dump(include={"episode", "horizon", "band", "corruption", "warning", "min_reliability"})
    committee = {"kind": "committee", "name": "committee", "rest": protocol.horizon, "budget": plan.budget, **terms}
    return {
        "name": name,
        "seed": plan.seed * 1_000_000 + list(plan.stretches).index(name),
        "ticks": stretch.episodes * protocol.days,
        "assets": [{"symbol": _name(stretch.symbol), "history": history}],
        # The others only give the committee's orders a market. Its evidence and its labels come from the file.
        "traders": [committee | {"model": "default" if plan.model else None}, {"kind": "fundamental", "count": 5}],
        "market_makers": [{"delay": 0, "research_delay": 0, "research_weight": 1, "levels": 1}],
    }


def _rooms(series: PriceSeries, days: int) -> list[_Room]:
    """Cut from the newest day back, and leaving the closes that the first evidence needs."""
    dates, size = series.dates[CLOSES_NEEDED:], _EPISODES_IN_A_RUN * days
    return [_Room(series.symbol, dates[max(end - size, 0) : end]) for end in range(len(dates), days - 1, -size)]


def _name(symbol: str) -> str:
    """Fit for a folder and for a scenario."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", symbol)[:20].strip("-.") or "asset"
