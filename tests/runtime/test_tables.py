import gzip
import os
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickgraph import InputError
from tickgraph.runtime.tables.dates import read_dates
from tickgraph.runtime.tables.numerals import CellError, UnclearError, read_numbers
from tickgraph.runtime.tables.reading import MAX_BYTES, read_table

ROWS = [["café", "cost"], ["a", "1"], ["b", "2"]]
TEXT = "café,cost\na,1\nb,2\n"


def table(content):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table("t.csv")


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        *(TEXT.replace(",", mark) for mark in (";", "\t", "|", "   ", " , ")),
        *(TEXT.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", "\n,\n")),
        "sep=~\n" + TEXT.replace(",", "~"),
        TEXT.replace("1", '"=""1"""').replace("2", "'2"),
        '"café,cost"\n"a,1"\n"b,2"\n',
        gzip.compress(TEXT.encode(), mtime=0),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert [row.cells for row in table(content).rows] == ROWS


@pytest.mark.parametrize(("saved_as", "named"), [("ascii", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16")])
def test_a_table_names_its_encoding(saved_as, named):
    assert table("Date,Close\n2024-01-02,5".encode(saved_as)).encoding == named


def test_a_workbook_is_read_from_its_first_sheet():
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    related = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'.format
    cells = '<c r="A2" t="inlineStr"><is><t>a</t></is></c><c r="B2"><v>45293</v></c><c r="C2"><v>1.234</v></c>'
    with zipfile.ZipFile("t.xlsx", "w") as book:
        sheets = '<sheets><sheet name="s" sheetId="1" r:id="r"/></sheets>'
        book.writestr("_rels/.rels", related(links, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f'<workbook {space} xmlns:r="{links}">{sheets}</workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", related(links, "worksheet", "worksheets/s.xml"))
        book.writestr(
            "xl/worksheets/s.xml", f'<worksheet {space}><sheetData><row r="2">{cells}</row></sheetData></worksheet>'
        )
    read = read_table("t.xlsx")
    assert read.rows == [(2, ["a", "45293", "1.234"])]
    assert read.numbers(read.rows, 2) == [1.234]


def test_the_header_is_found_below_titles_and_lines_keep_their_numbers():
    header, body = table("Costs\n\n" + TEXT + "café,cost\nc,3\n").split_at_header(["CAFE", "Cost"])
    assert (header.line, [row.line for row in body]) == (3, [4, 5, 7])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n ,\n", "is empty"),
        ('café,cost\na,"1\nb,2\n', "line 2: a quote is never closed"),
        ("café,cost\na,1,250.5\n", "line 2: 3 cells, where the table has 2"),
        ("café,price\na,1\n", "line 1: no column cost"),
        ('{"Note": "too many requests"}', "JSON or a web page"),
        (bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04 and no more", "cannot be opened as a workbook"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "damaged"),
    ],
)
def test_what_is_no_table_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        table(content).split_at_header(["café", "cost"])


def test_a_pipe_and_an_oversized_file_are_refused_unread():
    os.mkfifo("pipe")
    with Path("huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for name, cause in (("pipe", "a pipe"), ("huge", "100 MB"), ("absent", "cannot be read")):
        with pytest.raises(InputError, match=cause):
            read_table(name)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,234.50", "US$ 7", "12.5 USD", "£.5", "1'000.25"], [1234.5, 7, 12.5, 0.5, 1000.25]),
        (["1.234,5 €", "1\xa0234,5", "1.234", "12,10"], [1234.5, 1234.5, 1234, 12.1]),
        (["1,234", "1,23,456.7"], [1234, 123456.7]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["(0.2)", "\N{MINUS SIGN}3", "4-", "-$5", "$(6.00)", "+7"], [-0.2, -3, -4, -5, -6, 7]),
        (["45%", "1.5E-3", "1e2"], [0.45, 0.0015, 100]),
        (["", "-", "null", "#N/A", "NaN", "."], [None] * 6),
    ],
)
def test_numbers_are_read_as_their_column_writes_them(cells, numbers):
    assert read_numbers(cells) == numbers


@pytest.mark.parametrize("cell", ["inf", "1e999", "1.2.3", "12 34", "about 3", "#REF!", "1_000", "2024-01-02", "5K"])
def test_what_is_no_number_is_not_taken_for_one(cell):
    with pytest.raises(CellError, match="not a number"):
        read_numbers(["1", cell])


def test_a_mark_that_nothing_settles_is_not_guessed():
    with pytest.raises(UnclearError, match=r"1\.234 or 1234"):
        read_numbers(["987", "1,234"])
    assert read_numbers(["987", "1,234"], "comma") == [987, 1.234]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-05", "2024/3/5", "2024.03.05", "20240305", "05.03.2024", "5. März 2024", "2024年3月5日"),
        *("Mar 05, 2024", "5-Mar-24", "05MAR2024", "Tuesday, March 5th, 2024", "5 de marzo de 2024"),
        *(
            "2024-03-05T23:00:00-05:00",
            "2024-03-05 4:00 PM",
            "Tue Mar 05 16:00:00 EST 2024",
            "2024-03-05T00:00:00.000Z",
        ),
        *("2024-03-05 4:00:00\u202fPM", "05.03.2024 17.30.00", "5.3.2024 klo 17.30.00", "2024. 3. 5 오후 3:30:00"),
        *("20240305 16:00:00 US/Eastern", "2024/03/05(火)", "2024년 3월 5일", "mardi 5 mars 2024", "Di., 05.03.2024"),
        *("5. Mrz 24", "5 mrt 2024", "terça-feira, 5 de março de 2024", "Tues 5 Mar 2024"),
        *("45356", "45356.66", "1709596800", "1709596800000"),
    ],
)
def test_a_date_is_read_as_written(cell):
    assert read_dates([cell])[0] == [date(2024, 3, 5)]


@given(st.dates(date(1951, 1, 1), date(2048, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%y/%m/%d"]))
def test_a_month_of_days_settles_their_order(first, style):
    days = [first + timedelta(n) for n in range(31)]
    assert read_dates([day.strftime(style) for day in days])[0] == days


def test_dates_in_two_orders_are_refused():
    with pytest.raises(CellError, match="in the order dmy, as '13/01/2024' is"):
        read_dates(["13/01/2024", "01/14/2024"])


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize(
    ("header", "price", "code_page"),
    [
        ("Dato;Åpning;Høy;Lav;Siste;Volum", "1", "cp1252"),
        ("Datum;Eröffnung;Hoch;Tief;Schluss", "1", "cp1252"),
        ("Date;Ouverture;Clôture", "1\xa0234,5 €", "cp1252"),
        ("Fecha;Último;Máximo;Mínimo", "1", "cp1252"),
        ("Pvm;Päätös", "1", "cp1252"),
        ("Date;Close", "£100", "cp1252"),
        ("Дата;Цена закрытия", "1", "cp1251"),
        ("日期;收盘", "1", "gbk"),
        ("日付;終値", "1", "cp932"),
        ("날짜;종가", "1", "cp949"),
    ],
)
def test_a_few_words_among_many_numbers_are_decoded_as_they_were_saved(header, price, code_page, rows):
    text = header + f"\r\n2024-01-02;{price}" * rows
    for encoding in (code_page, "utf-8", "utf-16"):
        read = table(text.encode(encoding)).rows
        assert (read[0].cells, read[-1].cell(1)) == (header.split(";"), price)
