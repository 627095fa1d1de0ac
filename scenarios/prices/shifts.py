"""Finds rows that are dated a day off, as when midnight in Berlin is written as 23:00 UTC of the evening before."""

from collections.abc import Iterable, Sequence
from datetime import date

from ...runtime.tables.dates import TimeOfDay

_FRIDAY, _SATURDAY, _SUNDAY = 4, 5, 6
_EARLIEST_IN_UTC, _EARLIEST_ELSEWHERE = 13 * 60, 18 * 60
"""The markets that do trade from Sunday to Thursday have closed by then."""
_EUROPES_MIDNIGHTS = (TimeOfDay(22 * 60, offset=0), TimeOfDay(23 * 60, offset=0))


def may_be_midnight(time: TimeOfDay | None) -> bool:
    """Return whether the time could be the start of the next day, in a time zone further east."""
    if time is None or time.minutes % 30:
        return False
    if time.offset is None or time.offset > 0:
        return time.minutes >= _EARLIEST_ELSEWHERE
    return time.minutes - time.offset >= _EARLIEST_IN_UTC


def stamped_a_day_early(rows: Iterable[tuple[date, TimeOfDay | None]]) -> bool:
    """Return whether the rows that may be midnights are: they fall on Sundays, and hardly ever on Fridays."""
    late = [(day.weekday(), time) for day, time in rows if may_be_midnight(time)]
    weekdays = [weekday for weekday, _ in late]
    daily = len({time for _, time in late}) <= 4  # summer and winter time, in the market's zone and the writer's
    return daily and weekdays.count(_SUNDAY) > 4 * (weekdays.count(_FRIDAY) + weekdays.count(_SATURDAY))


def doubt_about_times(rows: Sequence[tuple[date, TimeOfDay | None]]) -> str | None:
    """Return why the rows may be a day early, if they are stamped at Europe's midnight and their weekdays allow it."""
    days = [day for day, time in rows if time in _EUROPES_MIDNIGHTS]
    weekdays = {day.weekday() for day in days}
    if 2 * len(days) <= len(rows) or (_FRIDAY in weekdays and _SATURDAY not in weekdays):
        return None
    return f"Rows such as {days[0]} are stamped 22:00 or 23:00 UTC, which in Europe is midnight of the next day"


def doubt_about_weekdays(dates: Sequence[date]) -> str | None:
    """Return why the dates may be a day off, if their weeks run from Sunday to Thursday or Tuesday to Saturday."""
    have = {day.toordinal() for day in dates}
    for weekday, inwards, week, off in (
        (_SUNDAY, 1, "Sunday to Thursday", "early"),
        (_SATURDAY, -1, "Tuesday to Saturday", "late"),
    ):
        days = [day for day in dates if day.weekday() == weekday]
        # A Sunday that stands in for a Friday has a Monday after it, and a Thursday but no Friday before it.
        odd = [
            day
            for day in days
            if [day.toordinal() + inwards * step in have for step in (1, -2, -3)] == [True, False, True]
        ]
        if 2 * len(odd) >= len(days) > 0 and 25 * len(odd) >= len(dates):
            return f"Weeks such as that of {odd[0]} run from {week}, as if another time zone had dated them a day {off}"
    return None
