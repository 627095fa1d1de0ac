"""A change of unit, a shifted day or a price of nothing is never replayed as if it were real."""

import os
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from pathlib import Path

import pytest
import yaml

from support.runs import cli_here, tiny
from tickgraph import InputError, read_prices
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access
from tickgraph.scenarios.history import calendar
from tickgraph.scenarios.schema import MarketScenario

DAYS = [day for n in range(28) if (day := date(2024, 3, 4) + timedelta(n)).weekday() < 5]
CLOSES = [100.0 + i % 3 for i in range(len(DAYS))]


def saved(closes=CLOSES, days=DAYS, name="acme.csv", header="Date,Close"):
    Path(name).write_text("\n".join([header, *(f"{day},{close}" for day, close in zip(days, closes, strict=True))]))
    return name


def loaded(*histories, ticks=None):
    assets = [{"symbol": f"A{i}", "history": history} for i, history in enumerate(histories)]
    return lifecycle.load(tiny(ticks=ticks, assets=assets), {}, Access())


def followed(history, ticks=None):
    return loaded(history, ticks=ticks).assets[0].history.adjusted()


def changed(factor, first=10, last=None):
    return [close * factor if first <= i <= (last or i) else close for i, close in enumerate(CLOSES)]


def in_a_file(closes):
    return {"file": saved(closes)}


def adjusted_too(closes):
    return {"file": saved([f"{close},{close * 0.98}" for close in closes], header="Date,Close,Adj Close")}


def inline(closes):
    return {"dates": [*map(str, DAYS)], "closes": closes}


@pytest.mark.parametrize("form", [in_a_file, adjusted_too, inline])
@pytest.mark.parametrize(
    ("factor", "last"),
    [(1 / 2, None), (2 / 3, None), (1 / 5, None), (10, None), (100, None), (1e-6, None), (100, 10), (0.6, 10)],
    ids=["2:1", "3:2", "5:1", "1:10", "pence", "new currency", "a day in pence", "a wrong day"],
)
def test_a_change_of_unit_is_refused_with_its_date_and_both_ways_on_work(form, factor, last):
    history = form([close * 1000 if factor < 1e-3 else close for close in changed(factor, last=last)])
    with pytest.raises(InputError, match=r"Likely split.*2024-03-18") as refused:
        loaded(history)
    split, real = map(yaml.safe_load, re.findall(r"`(.*?)`", str(refused.value)))
    mended, kept = followed(history | split), followed(history | real)
    assert max(mended) / min(mended) < 1.05
    assert kept[10] / kept[9] == pytest.approx(factor * 1.01)


@pytest.mark.parametrize("factor", [0.8, 0.75, 0.7, 0.6, 1.3, 1.65])
def test_a_crash_or_a_rally_that_is_like_no_split_is_replayed(factor):
    assert followed(in_a_file(changed(factor))) == changed(factor)


def test_the_split_that_yahoo_left_in_both_closes_is_found():
    if not (data := os.environ.get("TICKGRAPH_REFERENCE_DATA")):
        pytest.skip("set TICKGRAPH_REFERENCE_DATA to a folder that holds prices-odd/")
    file = str(Path(data, "prices-odd", "4063-T.csv"))
    (finding,) = cli_here("prices", file, "--json").json["series"][0]["findings"]
    assert (finding["kind"], finding["dates"], finding["blocks"]) == ("split", ["2023-03-29"], True)
    with pytest.raises(InputError, match="date: 2023-03-29, ratio: 5}"):
        loaded(file)
    for path in Path(data, "prices").glob("*.csv"):
        for series in read_prices(path).series:
            assert not [each for each in series.findings if each.blocks or each.kind in ("shifted", "time_zone")]


def test_a_small_split_is_found_where_the_file_itself_announces_it():
    rows = [f"{close},{1.25 if i == 11 else 0}" for i, close in enumerate(changed(0.8))]
    history = {"file": saved(rows, header="Date,Close,Stock Splits")}
    with pytest.raises(InputError, match=r"date: 2024-03-18, ratio: 1\.25"):
        loaded(history)
    assert max(followed(history | {"splits": [{"date": "2024-03-18", "ratio": 1.25}]})) < 82
    rows = [f"{close},{1.25 if i == 11 else 0}" for i, close in enumerate(CLOSES)]
    assert followed(saved(rows, header="Date,Close,Stock Splits")) == CLOSES


def test_an_adjusted_close_that_jumps_alone_is_doubted():
    rows = [f"{close},{adjusted}" for close, adjusted in zip(CLOSES, changed(0.75), strict=True)]
    with pytest.raises(InputError, match="2024-03-18"):
        loaded(saved(rows, header="Date,Close,Adj Close"))


@pytest.mark.parametrize(
    ("closes", "ratio", "day"), [(changed(0.2, 9), 2, "03-15"), (CLOSES, 2, "03-18"), (CLOSES, 1.25, "03-18")]
)
def test_listing_a_split_hides_neither_another_nor_one_listed_in_error(closes, ratio, day):
    with pytest.raises(InputError, match=f"even with those in `splits`: 2024-{day}"):
        loaded(in_a_file(closes) | {"splits": [{"date": "2024-03-18", "ratio": ratio}]})


@pytest.mark.parametrize("form", [in_a_file, inline])
@pytest.mark.parametrize("early", [[0] * 10, [0] * 4 + [0.01, 0.02] + CLOSES[6:10], [500] * 6 + CLOSES[6:10]])
def test_what_is_wrong_before_the_start_does_not_stop_a_run(form, early):
    assert set(followed(form(early + CLOSES[10:]) | {"start": "2024-03-18"})) == {100, 101, 102}


@pytest.mark.parametrize("form", [in_a_file, inline])
def test_a_price_of_nothing_stops_only_a_run_that_reaches_it(form):
    history = form(changed(0, last=10)) | {"splits": [{"date": "2024-03-25", "ratio": 1.02}]}
    assert followed(history, ticks=10) == pytest.approx([close / 1.02 for close in CLOSES[:10]])
    with pytest.raises(InputError, match="zero or less: 0 on 2024-03-18"):
        loaded(history, ticks=11)


def test_a_stored_scenario_opens_whatever_its_prices_and_has_no_key_that_it_did_not_use():
    stored = loaded(inline(CLOSES)).model_dump(mode="json")
    assert not {"real_moves", "shift_days"} & stored["assets"][0]["history"].keys()
    stored["assets"][0]["history"]["closes"] = changed(0.2)
    assert MarketScenario.model_validate(stored).assets[0].history.closes == changed(0.2)


def midnights(*offsets):
    """Each day's start in a zone that is so many hours east of UTC, and which changes to the last halfway."""
    zones = [timezone(timedelta(hours=offsets[-(i >= 10)])) for i in range(len(DAYS))]
    return [datetime.combine(day, time(), zone).astimezone(UTC) for day, zone in zip(DAYS, zones, strict=True)]


@pytest.mark.parametrize("offsets", [(1, 2), (0, 1), (9,), (5.5,), (11, 10), (-5, -4)])
@pytest.mark.parametrize("written", [str, lambda t: f"{t:%Y-%m-%dT%H:%M:%S}.000Z", lambda t: int(t.timestamp()) * 1000])
def test_midnights_that_are_written_in_utc_are_read_as_the_local_days(offsets, written):
    assert read_prices(saved(days=map(written, midnights(*offsets)))).series[0].dates == DAYS


def test_tokyos_midnights_may_be_written_in_new_yorks_time():
    stamps = [each.astimezone(timezone(timedelta(hours=-5))) for each in midnights(9)]
    assert read_prices(saved(days=stamps)).series[0].dates == DAYS


def test_a_market_that_trades_from_sunday_to_thursday_keeps_its_days():
    days = [day - timedelta(1) for day in DAYS]
    assert loaded(saved(days=[f"{day} 15:00:00+03:00" for day in days])).assets[0].history.dates == days


@pytest.mark.parametrize("stamp", ["16:00:00-05:00", "21:00:00+00:00", "22:00:00Z", "23:59:59", "11:00 PM"])
def test_a_close_that_is_stamped_late_keeps_its_day(stamp):
    (series,) = read_prices(saved(days=[f"{day} {stamp}" for day in DAYS])).series
    assert (series.dates, series.findings) == (DAYS, [])


def test_berlin_and_new_york_in_one_table_share_their_days():
    rows = [(berlin, "50,") for berlin in midnights(1, 2)] + [(york, ",70") for york in midnights(-5, -4)]
    days, closes = zip(*sorted(rows), strict=True)
    file = saved(closes, days, header="Date,A0,A1")
    assert calendar(loaded(file, file).histories)[1:] == DAYS


@pytest.mark.parametrize(("off", "week"), [(-1, "Sunday to Thursday"), (1, "Tuesday to Saturday")])
@pytest.mark.parametrize("as_file", [True, False])
def test_weeks_that_are_a_day_off_from_another_assets_are_refused_until_the_user_settles_them(off, week, as_file):
    days = [str(day + timedelta(off)) for day in DAYS]
    history = {"file": saved(days=days)} if as_file else {"dates": days, "closes": CLOSES}
    with pytest.raises(InputError, match=f"assets.0.history.*{week}.*shift_days"):
        loaded(history, inline(CLOSES))
    assert calendar(loaded(history | {"shift_days": -off}, inline(CLOSES)).histories)[1:] == DAYS
    assert [*map(str, loaded(history | {"shift_days": 0}, inline(CLOSES)).assets[0].history.dates)] == days


def test_europes_midnights_on_every_day_of_the_week_are_doubted(caplog):
    file = saved(days=[f"{DAYS[0] + timedelta(n)} 23:00:00+00:00" for n in range(len(DAYS))])
    loaded(file)
    assert "23:00 UTC" in caplog.text
    with pytest.raises(InputError, match="23:00 UTC"):
        loaded(file, inline(CLOSES))


@pytest.mark.parametrize("stamp", ["15:30:00+00:00", "14:30:00Z", "18:00:00+03:00", "23:00:00+02:00", "18:00:00"])
def test_closes_of_sunday_to_thursday_are_doubted_and_not_moved(stamp):
    days = [day - timedelta(1) for day in DAYS]
    (series,) = read_prices(saved(days=[f"{day} {stamp}" for day in days])).series
    assert (series.dates, [each.kind for each in series.findings]) == (days, ["shifted"])


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_shift_days_counts_from_the_dates_as_written(shift):
    history = loaded({"file": saved(days=midnights(1)), "shift_days": shift}).assets[0].history
    assert history.dates == [day + timedelta(shift - 1) for day in DAYS]


def test_riyadhs_midnights_are_read_as_its_own_days_beside_new_york():
    file = saved(days=[f"{day - timedelta(2)} 21:00:00+00:00" for day in DAYS])
    assert loaded(file, inline(CLOSES)).assets[0].history.dates == [day - timedelta(1) for day in DAYS]


@pytest.mark.parametrize(
    ("weekdays", "stamp"),
    [("0123456", "15:00Z"), ("0123456", "18:30Z"), ("601234", "23:00Z"), ("45601", "20:30Z"), ("56012", "")],
    ids=["Tokyo", "Mumbai", "six days", "Tehran", "Riyadh without times"],
)
def test_other_weeks_that_may_be_a_day_early_are_doubted(weekdays, stamp):
    days = [day for n in range(40) if str((day := DAYS[0] + timedelta(n)).weekday()) in weekdays][: len(DAYS)]
    file = saved(days=[f"{day} {stamp}" for day in days])
    assert [each.kind for each in read_prices(file).series[0].findings] == ["shifted"]
    with pytest.raises(InputError, match="shift_days"):
        loaded(file, inline(CLOSES))


@pytest.mark.parametrize("stamp", ["00:00:00Z", "23:59:59Z", "16:00:00-05:00"])
def test_a_market_that_never_shuts_is_not_doubted_for_that(stamp):
    file = saved(days=[f"{DAYS[0] + timedelta(n)} {stamp}" for n in range(len(DAYS))])
    assert read_prices(file).series[0].findings == []


def test_odd_weeks_stop_only_a_run_that_plays_them():
    before, after = ([day + timedelta(off) for day in DAYS] for off in (-29, 27))
    days = before + DAYS + after
    file = saved(CLOSES * 3, days)
    york = {"file": saved(CLOSES * 3, [day + timedelta(off) for off in (-28, 0, 28) for day in DAYS], "york.csv")}
    kept = loaded({"file": file, "start": str(DAYS[0])}, york, ticks=5).assets[0].history
    assert kept.dates[-1] == DAYS[-1]
    with pytest.raises(InputError, match="Sunday to Thursday"):
        loaded({"file": file, "start": str(before[2])}, york, ticks=2)


@pytest.mark.parametrize("ratio", ["5:4", "5/4", "4:5", "5-for-4", "5 for 4", "05:04:00", "0.8"])
@pytest.mark.parametrize("otherwise", ["0", "", "no"])
def test_an_announced_split_is_read_however_it_is_written(ratio, otherwise):
    rows = [f"{close},{ratio if i == 10 else otherwise}" for i, close in enumerate(changed(0.8))]
    with pytest.raises(InputError, match=r"date: 2024-03-18, ratio: 1\.25"):
        loaded(saved(rows, header="Date,Close,Stock Splits"))


@pytest.mark.parametrize("move", [0.955, 1.045])
def test_a_3_for_2_split_is_found_on_a_day_that_also_moves(move):
    with pytest.raises(InputError, match=r"date: 2024-03-18, ratio: 1\.5}"):
        loaded(saved(changed(move / 1.5 / 1.01)))


def in_currencies(old, new):
    rows = [(old if i < 10 else new).format(close) for i, close in enumerate(changed(1.08))]
    return {"file": saved(rows, header="Date,Close" + ",Currency" * ("," in old))}


@pytest.mark.parametrize(
    ("old", "new"), [("£{}", "${}"), ("{} EUR", "{} CHF"), ("{},GBP", "{},USD"), ("{},GBp", "{},GBP")]
)
def test_a_change_of_currency_is_refused_and_both_ways_on_work(old, new):
    history = in_currencies(old, new)
    with pytest.raises(InputError, match=r"2024-03-18.*the currency goes from") as refused:
        loaded(history)
    split, real = map(yaml.safe_load, re.findall(r"`(.*?)`", str(refused.value)))
    mended = followed(history | split)
    assert mended[10] == pytest.approx(mended[9], rel=0.005)
    assert followed(history | real) == changed(1.08)


@pytest.mark.parametrize(
    ("old", "new"), [("${}", "{}"), ("${}", "{} USD"), ("{:e}", "{:E}"), ("{},GBp", "{},GBX"), ("{},usd", "{},USD")]
)
def test_another_spelling_is_not_another_currency(old, new):
    assert followed(in_currencies(old, new)) == pytest.approx(changed(1.08))


@pytest.mark.parametrize("cell", ["#DIV/0!", "#REF!", "suspended"])
@pytest.mark.parametrize("row", [0, 2, 19])
@pytest.mark.parametrize("header", ["Date,Close", "Date,Close,Adj Close"])
def test_a_price_that_is_no_number_is_named_and_stops_only_a_run_that_reaches_it(cell, row, header):
    rows = ["100," * ("Adj" in header) + str(cell if i == row else close) for i, close in enumerate(CLOSES)]
    file = saved(rows, header=header)
    case = f"'{cell}' on {DAYS[row]} (line {row + 2})"
    assert case in " ".join(cli_here("prices", file).out.split())
    assert set(followed({"file": file, "start": str(DAYS[10])}, ticks=3)) == {100, 101, 102}
    with pytest.raises(InputError, match=re.escape(case)):
        loaded(file)


def test_a_column_may_hold_more_spreadsheet_errors_than_prices():
    assert followed({"file": saved(["#DIV/0!"] * 15 + CLOSES[15:]), "start": str(DAYS[16])}) == CLOSES[15:]


def test_a_chosen_column_that_holds_words_is_an_error():
    file = saved([f"{close},{'open' if i else 1}" for i, close in enumerate(CLOSES)], header="Date,Close,Status")
    with pytest.raises(InputError, match="line 3: 'open' in column 3 is not a number"):
        read_prices(file, column="Status")
