"""Dates as people and spreadsheets write them. The order of day and month is settled by a whole column."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from typing import Literal, NamedTuple

from .numerals import CellError, UnclearError
from .reading import key_of

DateOrder = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
CENTURY_TURNS = 50
"""A two-digit year below this is in the 2000s."""

_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv")
_FILLERS = {key_of(word) for word in ("st", "nd", "rd", "th", "of", "de", "er", *"年月日년월일")}
_TIME = re.compile(
    r"(?:(?:^|[T\s,]+)(?:(?:오전|오후|上午|下午) ?)?\d{1,2}:\d\d(:\d\d([.,:]\d+)?)?"
    r"|(?<=\d) (?:klo? )?\d\d?\.\d\d\.\d\d$)"
    r"(\s?[AaPp]\.?\s?[Mm]\.?)?( [A-Za-z]+/\w+| ?[A-Z]{1,4}\b| Uhr)?( ?[-+]\d\d(:?\d\d)?)?( \(.*\))?"
)
_BRACKETED_WEEKDAY = re.compile(r"[(\uff08][^\W\d_]{1,3}[)\uff09]$")
_CLOCK = re.compile(r"(\d\d?)[:.](\d\d)(?:[:.]\d\d(?:[.,:]\d+)?)?(?:\s?([AaPp])\.?\s?[Mm]\.?)?(.*)")
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?")
_WEEKDAY = 0
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


class TimeOfDay(NamedTuple):
    """The time at which a row is stamped."""

    minutes: int
    """Since midnight."""
    offset: int | None
    """The minutes by which its zone is ahead of UTC, if the cell says."""


def is_date(cell: str, *, serials: bool = False) -> bool:
    """Return whether the cell holds a date. With `serials`, a spreadsheet's serial number or a Unix time is one."""
    return bool(_readings(cell, serials))


def has_time(cell: str) -> bool:
    """Return whether the cell holds a time of day."""
    return bool(_TIME.search(cell[:80]))


def time_of_day(cell: str) -> TimeOfDay | None:
    """Return the time that a date's cell holds as text, as a Unix time, or as a serial number's fraction."""
    if (time := _TIME.search(cell)) and (clock := _CLOCK.search(time[0])):
        hour, half, zone = int(clock[1]), (clock[3] or "").lower(), clock[4].strip()
        hour = hour % 12 + 12 * (half == "p") if half else hour
        return TimeOfDay(60 * hour + int(clock[2]), _offset(zone))
    if compact := re.fullmatch(r"(?:19|20)\d{6}[T ]?(\d\d)(\d\d)\d\d(Z?)", cell):
        return TimeOfDay(60 * int(compact[1]) + int(compact[2]), _offset(compact[3]))
    if serial := re.fullmatch(r"\d{5}[.,](\d+)", cell):
        return TimeOfDay(round(float(f"0.{serial[1]}") * 24 * 60), None)
    if unix := re.fullmatch(r"(\d{9,19})([.,]\d+)?", cell):
        return TimeOfDay(_unix_seconds(unix[1]) // 60 % (24 * 60), 0)
    return None


def _offset(zone: str) -> int | None:
    if found := _OFFSET.search(zone):
        return int(f"{found[1]}1") * (60 * int(found[2]) + int(found[3] or 0))
    return 0 if zone in ("Z", "UTC", "GMT", "Etc/UTC") else None


def read_dates(cells: Sequence[str], order: DateOrder | None = None) -> tuple[list[date], DateOrder | None]:
    """Return the dates, and the order in which they were read if it mattered. A time of day is dropped."""
    readings = {cell: _readings(cell, serials=True) for cell in dict.fromkeys(cells)}
    fitting, narrowed_by = [order] if order else list(ORDERS), ""
    for cell, ways in readings.items():
        left = [each for each in fitting if each in ways]
        if not left:
            wanted = f"in the order {' or '.join(fitting)}" + (f", as {narrowed_by!r} is" if narrowed_by else "")
            raise CellError(cells.index(cell), f"is not a date {wanted}" if ways else "is not a date")
        if left != fitting:
            fitting, narrowed_by = left, cell
    fitting = _plausible_orders(fitting, readings)
    for cell, ways in readings.items():
        if len(days := sorted({ways[each] for each in fitting})) > 1:
            raise UnclearError(cells.index(cell), f"could be {' or '.join(f'{day:%d %B %Y}' for day in days)}")
    mattered = any(len(ways) < len(ORDERS) or len(set(ways.values())) > 1 for ways in readings.values())
    return [readings[cell][fitting[0]] for cell in cells], fitting[0] if mattered else None


def _plausible_orders(orders: list[DateOrder], readings: dict[str, dict[DateOrder, date]]) -> list[DateOrder]:
    if "dmy" in orders and all(re.match(r"\D*\d\d?\. ?\d\d?\.", cell) for cell in readings):
        orders = [order for order in orders if order != "mdy"]  # no country writes the month first with dots
    if "ymd" not in orders or len(orders) == 1:
        return orders
    # 20-01-13 fits several orders, but days taken for years scatter the rows over decades.
    years = {order: len({ways[order].year for ways in readings.values()}) for order in orders}
    others: list[DateOrder] = [order for order in orders if order != "ymd"]
    fewest = min(years[order] for order in others)
    return others if fewest < years["ymd"] else ["ymd"] if years["ymd"] < fewest else orders


def _readings(cell: str, serials: bool) -> dict[DateOrder, date]:
    """Return the cell's date under each order that fits it. One that has a single reading fits them all."""
    if len(cell) > 80:
        return {}
    text = _BRACKETED_WEEKDAY.sub("", _TIME.sub(" ", cell).strip()).strip()
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)(\.0|[T ]?\d{6}Z?)?", text):
        return _in_any_order(*compact.group(1, 2, 3))
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        return dict.fromkeys(ORDERS, day) if serials and (day := _from_serial(re.split("[.,]", text)[0])) else {}
    if not re.fullmatch(r"\w[\w\s,./'\N{EN DASH}-]*", text):
        return {}
    numbers = re.findall(r"\d+", text)
    words = [word for word in map(key_of, re.findall(r"[^\W\d_]+", text)) if word not in _FILLERS]
    if numbers and (names := [word for word in words if _calendar_words().get(word) != {_WEEKDAY}]):
        months = _calendar_words().get(names[0], set()) - {_WEEKDAY}
        return _with_named_month(months.pop(), numbers) if len(names) == len(months) == 1 else {}
    if re.fullmatch(r"\d{4}-\d\d", text):
        return _in_any_order(numbers[0], numbers[1], "1")
    if len(numbers) != 3 or re.search(r"\d,\d", text):
        return {}
    a, b, c = numbers
    if len(a) == 4:
        return _in_any_order(a, b, c)
    ways = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
    return {order: day for order in ORDERS if (day := ways[order])}


@cache
def _calendar_words() -> dict[str, set[int]]:
    """Return the months that each name or abbreviation may stand for, with `_WEEKDAY` for a day of the week."""
    from babel import Locale

    meanings = defaultdict(set, mrz={3}, feira={_WEEKDAY})  # Excel's März, and the end of segunda-feira
    for locale in map(Locale, _LANGUAGES):
        for width in ("wide", "abbreviated"):
            weekdays = [(_WEEKDAY, name.removesuffix("-feira")) for name in locale.days["format"][width].values()]
            for meaning, name in [*locale.months["format"][width].items(), *weekdays]:
                for length in (3, 4, 5, None):
                    meanings[key_of(name)[:length]].add(meaning)
    return dict(meanings)


def _with_named_month(month: int, numbers: list[str]) -> dict[DateOrder, date]:
    if len(numbers) == 1 and len(numbers[0]) == 4:
        numbers = ["1", *numbers]
    if len(numbers) != 2:
        return {}
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _in_any_order(year, str(month), day)


def _in_any_order(year: str, month: str, day: str) -> dict[DateOrder, date]:
    return dict.fromkeys(ORDERS, found) if (found := _date(year, month, day)) else {}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
        century = 0 if len(year) == 4 else 2000 if int(year) < CENTURY_TURNS else 1900
        with contextlib.suppress(ValueError):
            return date(century + int(year), int(month), int(day)) if century + int(year) >= 1600 else None
    return None


def _from_serial(digits: str) -> date | None:
    if len(digits) == 5:
        return _SPREADSHEET_EPOCH + timedelta(days=int(digits))
    if len(digits) >= 9 and len(digits) % 3 != 2 and len(digits) <= 19:
        return _UNIX_EPOCH + timedelta(seconds=_unix_seconds(digits))
    return None


def _unix_seconds(digits: str) -> int:
    seconds: int = int(digits) // 1000 ** ((len(digits) - 9) // 3)
    return seconds
