"""Finds rows that are dated a day off, as when midnight in Berlin is written as 23:00 UTC of the evening before."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from ...runtime.tables.dates import TimeOfDay

_MONDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 4, 5, 6
_HOUR = 60
_EARLIEST_IN_UTC, _EARLIEST_ELSEWHERE = 13 * _HOUR, 18 * _HOUR
_HALF_HOUR_MIDNIGHTS = (18 * _HOUR + 30, 20 * _HOUR + 30)
"""Those of Mumbai and Tehran, in UTC."""
_EUROPES_MIDNIGHTS = (22 * _HOUR, 23 * _HOUR)
_LAST_CLOSE = 16 * _HOUR
"""The markets that do trade from Sunday to Thursday have closed by then, in UTC."""
_AFTERNOON_MIDNIGHTS = ({13 * _HOUR, 14 * _HOUR}, {15 * _HOUR}, {16 * _HOUR})
"""Those of Sydney, Tokyo and Shanghai, in UTC."""
_THREE_WEEKS = 15
_RARE = 25
"""Weekend rows are strays if there is under one in so many rows."""

Stamp = tuple[date, TimeOfDay | None]


class ShiftedWeeks(NamedTuple):
    """Weeks whose trading days suggest that their dates are a day off."""

    since: date
    """The first day on a weekend that tells of them."""
    why: str


def may_be_midnight(time: TimeOfDay | None) -> bool:
    """Return whether the time could be the start of the next day, in a time zone further east."""
    if time is None or (_in_utc(time) % _HOUR and _in_utc(time) not in _HALF_HOUR_MIDNIGHTS):
        return False
    if time.offset is None or time.offset > 0:
        return time.minutes >= _EARLIEST_ELSEWHERE
    return _in_utc(time) >= _EARLIEST_IN_UTC


def stamped_a_day_early(rows: Iterable[Stamp]) -> bool:
    """Return whether the rows that may be midnights are: they fall on Sundays, not Fridays, and fit no closing time."""
    late = [(day.weekday(), time) for day, time in rows if time and may_be_midnight(time)]
    weekdays, times = [weekday for weekday, _ in late], {time for _, time in late}
    daily = len(times) <= 4  # summer and winter time, in the market's zone and the writer's
    return daily and weekdays.count(_SUNDAY) > 4 * weekdays.count(_FRIDAY) and not _may_be_closes(times)


def _may_be_closes(times: Collection[TimeOfDay]) -> bool:
    """Return whether a market that does trade on Sundays could have stamped its closes with these times."""
    if any(time.minutes not in _EUROPES_MIDNIGHTS if time.offset is None else time.offset > 0 for time in times):
        return True  # they may be in its own zone
    in_utc = set(map(_in_utc, times))
    return min(in_utc) <= _LAST_CLOSE and not any(in_utc <= zone for zone in _AFTERNOON_MIDNIGHTS)


def _in_utc(time: TimeOfDay) -> int:
    return time.minutes - (time.offset or 0)


def doubt_about_times(rows: Sequence[Stamp]) -> str | None:
    """Return why the rows may be a day early, if they may be midnights and their weekdays do not rule it out."""
    late = [(day, time) for day, time in rows if time and may_be_midnight(time)]
    if 2 * len(late) <= len(rows):
        return None
    (day, time), weekdays = late[0], [day.weekday() for day, _ in late]
    if len(set(weekdays)) == 7 and time.offset:
        return None  # a market that never shuts, sampled by a local clock
    in_europe = time.offset == 0 and time.minutes in _EUROPES_MIDNIGHTS
    if _RARE * weekdays.count(_SUNDAY) < len(late) and not (in_europe and _FRIDAY not in weekdays):
        return None
    clock = "{:02}:{:02}".format(*divmod(time.minutes, _HOUR)) + (" UTC" if time.offset == 0 else "")
    return f"Rows such as {day} are stamped {clock}, which further east is midnight of the next day"


def dates_around(dates: Sequence[date], first: date, last: date) -> Sequence[date]:
    """Return the dates from `first` to `last`, and more if they are too few to show how their weeks run."""
    start, end = bisect_left(dates, first), bisect_right(dates, last)
    if end - start < _THREE_WEEKS and not {_MONDAY, _FRIDAY} <= {day.weekday() for day in dates[start:end]}:
        end = min(start + _THREE_WEEKS, len(dates))
        start = max(end - _THREE_WEEKS, 0)
    return dates[start:end]


def shifted_weeks(dates: Sequence[date], among: Sequence[date] = ()) -> ShiftedWeeks | None:
    """Return the weeks of `dates` that may be a day off, such as Sunday to Thursday. `among` is their whole series."""
    have = {day.toordinal() for day in among or dates}
    for weekday, inwards, week, off in (
        (_SUNDAY, 1, "Sunday to Thursday", "early"),
        (_SATURDAY, 1, "Saturday to Wednesday", "early"),
        (_SATURDAY, -1, "Tuesday to Saturday", "late"),
    ):
        days = [day for day in dates if day.weekday() == weekday]
        # A Sunday that stands in for a Friday has a Monday after it, and a Thursday but no Friday before it.
        odd = [
            day
            for day in days
            if [day.toordinal() + inwards * step in have for step in (1, -2, -3)] == [True, False, True]
        ]
        if 2 * len(odd) >= len(days) > 0 and _RARE * len(odd) >= len(dates):
            why = f"Weeks such as that of {odd[0]} run from {week}, as if another time zone had dated them a day {off}"
            # The first such week may follow an ordinary one, and so not look odd itself.
            return ShiftedWeeks(next(day for day in days if (odd[0] - day).days <= 7), why)
    return None
