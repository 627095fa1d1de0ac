import contextlib
import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.runs import cli_here
from tickgraph import InputError, read_prices

DAYS = [("2024-01-12", 10.5), ("2024-01-15", 11.25), ("2024-01-16", 11.0)]


def saved(text):
    Path("acme.csv").write_text(text, encoding="utf-8")
    return "acme.csv"


def filled(header, row, footer=""):
    """`row` is written once for each of `DAYS`, with its day `d`, its close `c`, and twice that, `x`."""
    return saved(header + "\n" + "".join(row.format(d=d, c=c, x=2 * c) + "\n" for d, c in DAYS) + footer)


def readings(file, **options):
    series = read_prices(file, **options).series
    return {each.symbol: list(zip(map(str, each.dates), each.closes, strict=True)) for each in series}


def findings(*rows, header="Date,Close"):
    (series,) = read_prices(saved("\n".join([header, *rows]))).series
    return series, {finding.kind: finding.message for finding in series.findings}


def test_the_reference_files_read_as_expected():
    if not (data := os.environ.get("TICKGRAPH_REFERENCE_DATA")):
        pytest.skip("set TICKGRAPH_REFERENCE_DATA to a folder that holds prices/")
    expected = json.loads(Path(data, "prices", "expected.json").read_text(encoding="utf-8"))
    assert len(expected) == 10
    for name, right in expected.items():
        series = cli_here("prices", Path(data, "prices", name), "--json").json["series"]
        if "tickers" in right:
            assert {s["symbol"]: {key: s[key] for key in right["tickers"]["GE"]} for s in series} == right["tickers"]
        else:
            (read,), column = series, right.pop("close_column")
            assert {key: read[key] for key in right} == right
            assert read["column"] == (column if isinstance(column, str) else f"column {column + 1}")


@pytest.mark.parametrize(
    "parts",
    [
        ("Date,Open,Close,Volume", "{d},1,{c},20240105"),
        ("Close (USD),Prev Close,Trade Date", "{c},1,{d}"),
        ("timestamp,1. open,4. close,5. volume", "{d},1,{c},9"),
        ("Datum;Erster;Hoch;Tief;Schlusskurs", "{d};1;1;1;{c}"),
        ("Date,Bid,Ask,Last Price,Close Price", "{d},1,1,1,{c}"),
        ("Date,Close,% Close Change", "{d},{c},1"),
        (",date,price", "7,{d},{c}"),
        ("Date,Open,Close Close price adjusted for splits.", "{d},1,{c}"),
        ("Acme Motors\nFrom,2024-01-01\nExported,2024-02-01\n\nNote,Date,Close\n,,USD", "ok,{d},{c}"),
        ("2024-02-01\nDate,Close", "{d},{c}", "Average,10.9\nSource: a broker\n"),
        ("Date,Close", "{d},{c}\nDate,Close"),
        ("Date,Open,Close", "{d},1,{c}\n{d},0.24 Dividend"),
        ('"Open" "Close"', '"{d}" 1 {c}'),
        ("| Date | Close |\n|---|---|", "| {d} | {c} |"),
        ("", "{d},{c}"),
        ("Prices of Acme", "{d},{c}"),
        ("time,o,h,l,c", "{d},10.6,12,9,{c}"),
        ("Tarih;Yüksek;Kapan\u0131ş;Hacim", "{d};1;{c};9"),
        ("Date,Open,Ex-dividend date,Close", "{d},1,2023-11-10,{c}"),
        ("", "{d},00:00,10.6,12,9,{c},500"),
    ],
)
def test_one_series_is_found_in_any_ordinary_shape(parts):
    assert readings(filled(*parts)) == {"acme": DAYS}


@pytest.mark.parametrize(
    "parts",
    [
        ("Date,AA,LOW", "{d},{c},{x}"),
        ("Date,AA,LOW\n,USD,USD", "{d},{c},{x}"),
        ("Ticker,Date,Close", "AA,{d},{c}\nLOW,{d},{x}"),
        ("date,open,close,Name", "{d},1,{c},AA\n{d},1,{x},LOW"),
        ("when,what,how much", "{d},AA,{c}\n{d},LOW,{x}"),
        ("", "AA,{d},{c}\nLOW,{d},{x}"),
        ("Date,AA.Open,AA.Close,LOW.Open,LOW.Close", "{d},1,{c},1,{x}"),
        ("Date,AA.Close,AA.Volume,LOW.Close", "{d},{c},20240105,{x}"),
        ("Date,Close_AA,Close_LOW,Volume_AA", "{d},{c},{x},1"),
        ("Price,Close,Close,Open,Open\nTicker,AA,LOW,AA,LOW\nDate,,,,", "{d},{c},{x},1,1"),
        ("Ticker,AA,AA,LOW,LOW\nPrice,Open,Close,Open,Close\nDate,,,,", "{d},1,{c},1,{x}"),
        (",AA,,LOW,\nDate,Open,Close,Open,Close", "{d},1,{c},1,{x}"),
        (",Close,,Open,\nDate,AA,LOW,AA,LOW", "{d},{c},{x},1,1"),
    ],
)
def test_several_series_are_found_in_wide_and_long_tables(parts):
    assert readings(filled(*parts)) == {"AA": DAYS, "LOW": [(day, 2 * close) for day, close in DAYS]}
    assert readings("acme.csv", symbol="aa") == {"AA": DAYS}


@pytest.mark.parametrize(
    ("text", "option", "value", "first"),
    [
        ("Date,Close\n01/02/2024,5\n01/03/2024,6", "--date-order", "dmy", ("2024-02-01", 5)),
        ("Date,Close\n01/02/2024,5\n01/03/2024,6", "--date-order", "mdy", ("2024-01-02", 5)),
        ("Date,Bid,Ask\n2024-01-02,5,6", "--column", "ask", ("2024-01-02", 6)),
        ("Date,Close,Close\n2024-01-02,5,6", "--column", "3", ("2024-01-02", 6)),
        ("Date,Volume\n2024-01-02,5", "--column", "Volume", ("2024-01-02", 5)),
        ("2024-01-02,5,6", "--column", "2", ("2024-01-02", 5)),
        ("Date;Close\n2024-01-02;1.234", "--decimal", "comma", ("2024-01-02", 1234)),
    ],
)
def test_what_is_unclear_names_the_option_that_settles_it(text, option, value, first):
    refused = cli_here("prices", saved(text), "--json")
    assert refused.code == 2
    assert option in refused.json["error"]
    (series,) = cli_here("prices", "acme.csv", option, value, "--json").json["series"]
    assert (series["first_date"], series["first_close"]) == first


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("2024-01-02,5\n2024-02-30,6\n2024-03-01,7", "line 3: '2024-02-30' is not a date"),
        ("2024-02-30,6\n2024-03-01,7", "line 2: '2024-02-30' is not a date"),
        ("########,6\n2024-03-01,7", "line 2: '########' is not a date"),
        ("2024-01-02,5\n,6\n2024-03-01,7", "line 3: '' is not a date"),
        ("2024-01-02,999\n2024-01-03,1,001", "line 3: 3 cells"),
        ("", "no column of dates"),
    ],
)
def test_a_row_that_cannot_be_read_is_named_and_not_dropped(rows, cause):
    with pytest.raises(InputError, match=cause):
        read_prices(saved(f"Date,Close\n{rows}"))


def test_gaps_blanks_repeats_and_disorder_are_reported_and_nothing_is_filled_in():
    series, found = findings("2024-01-03,6", "2024-01-02,5", "2024-01-04,null", "2024-01-12,7", "2024-01-12,7")
    series.check()
    assert series.closes == [5, 6, 7]
    assert found.keys() == {"gap", "missing", "duplicate", "order"}
    assert "6 weekdays between 2024-01-03 and 2024-01-12" in found["gap"]
    assert "2024-01-04 (line 4)" in found["missing"]
    assert "lines 5 and 6" in found["duplicate"]


def test_one_assets_prices_under_unknown_headings_are_not_taken_for_four_assets():
    file = filled("Pvm;Avaus;Ylin;Alin;Päätös;Vaihto", "{d};10.8;11.3;10.45;{c};900")
    with pytest.raises(InputError, match="--column"):
        read_prices(file)
    assert readings(file, column="Päätös") == {"acme": DAYS}
    assert len(readings(filled("Date,Apple,Nvidia,Ford,Intel", "{d},20,90,2,{c}"))) == 4


def test_a_company_named_like_a_price_does_not_hide_the_others():
    assert list(readings(filled("Date,Apple,T. Rowe Price,Ford", "{d},1,2,3"))) == ["Apple", "T. Rowe Price", "Ford"]


def test_series_side_by_side_keep_their_own_dates():
    rows = "2024-01-12,1,2024-01-11,5\n2024-01-16,2,2024-01-12,6\n,,2024-01-15,7"
    longer = [("2024-01-11", 5), ("2024-01-12", 6), ("2024-01-15", 7)]
    shorter = [("2024-01-12", 1), ("2024-01-16", 2)]
    assert readings(saved(f"Date,AA,Date,BB\n{rows}")) == {"AA": shorter, "BB": longer}
    assert readings(saved(f"Date,Close,Date,Close\n{rows}"), column=2) == {"acme": shorter}


def test_a_date_may_have_a_column_for_each_part():
    rows = "".join(f"{day[8:]},{int(day[5:7])},{day[:4]},{close}\n" for day, close in DAYS)
    assert readings(saved(f"Day,Month,Year,Close\n{rows}")) == {"acme": DAYS}


def test_a_long_weekend_is_no_gap():
    assert findings("2024-03-28,5", "2024-04-02,6")[1] == {}


@pytest.mark.parametrize(("row", "kind"), [("2024-01-02,6", "duplicate"), ("2024-01-03,0", "non_positive")])
def test_two_prices_for_a_day_or_a_price_of_nothing_block_a_replay(row, kind):
    series, found = findings("2024-01-02,5", row)
    assert found.keys() == {kind}
    with pytest.raises(InputError, match="cannot be replayed"):
        series.check()


def test_a_split_is_followed_where_the_adjusted_close_allows_for_it_and_else_is_doubted():
    header = "Date,Close,Adj Close"
    split, found = findings("2024-01-02,100,25", "2024-01-03,26,26", header=header)
    assert (split.closes, split.values) == ([100, 26], [25, 26])
    assert "about 4 for 1" in found["split"]
    assert findings("2024-01-02,100,100", "2024-01-03,26,26", header=header)[1]["split"].startswith("Likely split")
    unadjusted, found = findings("2024-01-02,100", "2024-01-03,26")
    assert unadjusted.values == [100, 26]
    assert found["split"].startswith("Likely split")


def test_the_sample_has_five_stocks_and_its_three_splits():
    series = read_prices("sample").series
    splits = {s.symbol: f.message.count("2 for 1") for s in series for f in s.findings if f.kind == "split"}
    assert ([s.symbol for s in series], splits) == (["AAPL", "FB", "GOOG", "IBM", "MSFT"], {"AAPL": 2, "MSFT": 1})


def test_without_the_extra_the_sample_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh_sampledata", None)
    with pytest.raises(InputError, match=r"pip install .*\[history\]"):
        read_prices("sample")


def test_a_symbol_is_one_however_it_is_cased():
    assert readings(saved("Symbol,Date,Close\nAA,2024-01-02,5\naa,2024-01-03,6")).keys() == {"AA"}


def test_a_files_text_cannot_drive_the_terminal():
    shown = cli_here("prices", filled("Date,\x1b[2JAA", "{d},{c}"))
    assert "\\x1b[2JAA" in shown.out
    assert "\x1b" not in shown.out


CELLS = ["Date", "Close", "Adj Close", "Ticker", "AA", "", '"', "0", "-1", "5", "1,234", "1e308", "1e-320", "45293"]
CELLS += ["2024-01-02", "2024-01-03", "01/02/03", "9999-12-31", "9" * 19, "\N{SUPERSCRIPT TWO}", "null"]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=6), st.sampled_from(",;\t "))
def test_any_table_is_read_or_refused_and_never_crashes(rows, separator):
    with contextlib.suppress(InputError):
        for series in read_prices(saved("\n".join(map(separator.join, rows)))).series:
            assert series.dates == sorted(set(series.dates))
            assert len(series.closes) == len(series.values) == series.rows
