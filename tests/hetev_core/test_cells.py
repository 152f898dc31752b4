"""What cells mean, alike in a file and in a data frame."""

import csv
import gzip
import io
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from beam_jobs.tables import table_files
from hetev_core import tables
from hetev_core.errors import DataError
from hetev_core.tables import (
    CODE,
    IDENTIFIER,
    NUMBER,
    TEXT,
    TIME,
    VERBATIM,
    Reading,
    TableReader,
    check_zones,
    delimited,
    is_in_memory,
    read_table,
    table_path,
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 300)


def cells(given, kind, **options):
    return read_table(given, {"x": kind}, Reading.of(**options))["x"].to_pylist()


@pytest.mark.parametrize(
    ("stored", "ids"),
    [
        (["0017", "17", " RX17 ", "12E45"], ["0017", "17", "RX17", "12E45"]),
        (["17.0", "18.000000000", "-3.0", "1e+05"], ["17", "18", "-3", "100000"]),
        (["12.000", "12.001", "12.1"], ["12.000", "12.001", "12.1"]),
        (["NULL", "NA", "", "nan", "None", "1"], [None] * 5 + ["1"]),
        ([17.0, float("nan"), 1e15], ["17", None, "1000000000000000"]),
        ([Decimal("17.000"), Decimal("123456789012345678901")], ["17", "123456789012345678901"]),
        ([-(2**63), 2**63 - 1], [str(-(2**63)), str(2**63 - 1)]),
    ],
)
def test_ids_stay_as_given(stored, ids):
    assert cells({"x": stored}, IDENTIFIER.or_empty) == ids


@pytest.mark.parametrize("stored", [["1.23457E+11"], [2.0**53], pa.array([2.0**24], pa.float32())])
def test_an_id_that_lost_digits_is_refused(stored):
    with pytest.raises(DataError, match="row 1: x is not a whole id"):
        cells({"x": stored}, IDENTIFIER)


def test_na_is_empty_as_a_value_and_sodium_as_a_code(saved):
    path = saved("x,y\nNA,1\nNa,1\nNULL,1\nNone,1\n")
    assert cells(path, TEXT.or_empty) == [None, "Na", None, "None"]
    assert cells(path, CODE.or_empty) == ["NA", "Na", None, "None"]


DAYS = [datetime(2024, 2, day) for day in (1, 2, 3)]
NOON = datetime(2024, 2, 1, 12)
PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    ("times", "codes", "dates"),
    [
        (["2024-02-01", "2024-02-01 00:00", "2024-02-01 08:00", None], "aaaa", [True, False, False, False]),
        (["13/02/2024", "13/02/2024 00:00", "20240213", "13 Feb 2024 8:00"], "aaaa", [True, False, True, False]),
        (["2024-02-01", "2024-02-01T00:00:00Z", "2024-02-01T08:00:00Z"], "aaa", [True, False, False]),
        ([date(2024, 2, 1), NOON], "aa", [True, False]),
        (pa.array([date(2024, 2, 1)]), "a", [True]),
        (pa.array(DAYS[:2]), "ab", [True, True]),
        (pa.array([*DAYS, *DAYS, NOON]), "aaabbbb", [True] * 3 + [False] * 4),
        (pa.array([DAYS[0]] * 3 + [NOON]), "aaab", [False] * 4),
        (pa.array([time.replace(tzinfo=PARIS) for time in [*DAYS, NOON]]), "aaab", [True] * 3 + [False]),
    ],
)
def test_dates_are_told_from_times(times, codes, dates):
    table = read_table({"x": times, "code": list(codes)}, {"x": TIME.or_empty.dated(by="code"), "code": CODE})
    assert table["x_is_date"].to_pylist() == dates


@pytest.mark.parametrize(
    "zoned",
    [
        ["2024-02-01 12:00:00 UTC"],
        ["2024-02-01T12:00Z"],
        ["2024-02-01 13:00:00+01"],
        ["1 Feb 2024 7:00 AM -0500"],
        pa.array([NOON.replace(tzinfo=UTC)]),
    ],
)
def test_a_zone_beside_none_is_refused(zoned):
    assert cells({"x": zoned}, TIME) == [NOON]
    reader = TableReader({"x": TIME})
    with table_path({"x": zoned}, "events") as events, table_path({"x": [NOON]}, "labels") as labels:
        reader.read(events)
        with pytest.raises(DataError, match="<events> has times with a zone, and <labels> has times without"):
            reader.read(labels)


def test_a_nominal_zone_is_ignored():
    reader = TableReader({"x": TIME.ignoring_zones(tables.UTC)})
    with table_path({"x": ["2024-02-01 12:00:00 UTC", "2024-02-01 12:00"]}, "events") as path:
        assert reader.read(path)["x"].to_pylist() == [NOON, NOON]
    check_zones(reader.zones)


def numbers_file(saved, first, last):
    return saved("x;y\n" + "".join(f"{cell};1\n" for cell in [*first, *["5"] * 400, *last]))


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (["7.350", "36,5"], []),
        (["7.350"], ["36,5"]),
        (["36,5"], ["7.350"]),
        (["36.5", "36,5"], ["7.350"]),
        (["36.5"], ["7,350"]),
        (["7,350"], []),
        (["7.350"], ["1.234.567"]),
        (["1.234,5", "36.5"], ["7.350"]),
    ],
)
def test_a_number_with_two_readings_is_refused_anywhere_in_a_file(saved, small_blocks, first, last):
    with pytest.raises(DataError, match=r"x has 7[.,]350.*could mean 7\.35 or 7350"):
        cells(numbers_file(saved, first, last), NUMBER)


@pytest.mark.parametrize(
    ("first", "last", "value"),
    [
        (["36.5"], ["7.350"], 7.35),
        ([], ["7.350"], 7.35),
        (["36,5"], ["7,350"], 7.35),
        (["1.234,5"], ["7.350"], 7350),
        (["1,234.5"], ["7,350"], 7350),
        (["36.5"], ["36,5"], 36.5),
    ],
)
def test_a_number_that_the_file_settles(saved, small_blocks, first, last, value):
    assert cells(numbers_file(saved, first, last), NUMBER)[-1] == value


def test_every_spelling_of_random_numbers():
    rng = random.Random(0)
    values = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), rng.randint(0, 4)) for _ in range(300)]
    for thousands, mark in [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]:
        texts = [f"{value:,}".translate({ord(","): thousands, ord("."): mark}) for value in values]
        assert cells({"x": texts}, NUMBER) == values


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("later", ['needle 1"', '"clotted, again"', '"two\nlines"'])
@pytest.mark.parametrize("between", [0, 1, 200])
def test_a_stray_quote_swallows_no_events(saved, small_blocks, between, later, line_end):
    texts = ['"a real\ncell"', "", '"haemolysed', *[""] * between, later, ""]
    rows = [f"{number},2024-01-01 10:00,K,4.1,{text}" for number, text in enumerate(texts)]
    path = saved(line_end.join(["id,time,x,value,comment", *rows, ""]))
    with pytest.raises(DataError, match="row 4: a cell starts with a quotation mark that would swallow") as error:
        cells(path, CODE)
    assert "haemolysed" not in str(error.value)


def test_a_stray_quote_gives_no_note_to_another_patient(saved):
    path = saved('id\tx\na1\t"Feels fine. Routine visit\nb2\tAcute STEMI.\nc3\tWound is 2" wide\n', "t.tsv")
    with pytest.raises(DataError, match=r"row 2: .* swallow the 2 lines below it"):
        cells(path, VERBATIM)


@pytest.mark.parametrize("delimiter", ",\t;")
def test_real_notes_of_many_lines_are_read(saved, delimiter):
    notes = [
        "Chest pain\nresolved, then recurred",
        "Labs:\nNa\t140\nK\t4.1",
        'Plan:\n1, aspirin\n2, "metoprolol"',
        "Vitals\nBP 120/80,HR 70",
        "Meds\n1; aspirin\n2; heparin",
    ]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "x"), *enumerate(notes)])
    assert cells(saved(content.getvalue()), VERBATIM) == notes


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_another_encoding_is_named_and_never_guessed(saved, small_blocks, encoding, name):
    content = ("x,y\n" + "5,1\n" * 200 + "µmol,1\n").encode(encoding)
    path = saved(gzip.compress(content) if name.endswith("gz") else content, name)
    assert cells(path, TEXT, encoding=encoding) == ["5"] * 200 + ["µmol"]
    with pytest.raises(DataError, match=r"is not UTF-8 text.*--encoding windows-1252"):
        cells(path, TEXT)
    with pytest.raises(DataError, match="is not ASCII text"):
        cells(path, TEXT, encoding="ascii")


def test_a_table_is_read_once(saved, tmp_path):
    plain = saved("x\n1\n")
    saved(gzip.compress(b"x\n1\n"), "t.csv.gz")
    assert list(table_files(f"{tmp_path}/t.*")) == [plain]
    pq.write_table(pa.table({"x": [1]}), tmp_path / "t.parquet")
    with pytest.raises(DataError, match="one table twice"):
        table_files(f"{tmp_path}/t.*")


def test_columns_are_named_by_the_user():
    table = {"MRN": ["a"], "x": ["b"]}
    assert cells(table, TEXT, column="x=mrn") == cells(table, TEXT, column={"x": "MRN"}) == ["a"]
    assert cells(table, TEXT, column="x=elsewhere") == ["b"]
    assert cells(table, TEXT.optional, column="x=") == [None]
    for option, message in [("x=elsewhere", "no table has"), ("z=MRN", "names no role")]:
        with pytest.raises(DataError, match=message):
            tables.check_named_columns(Reading.of(column=option), ["x"], [list(table)])


ROWS = {"id": ["0017", "RX"], "time": [NOON, NOON + timedelta(1)], "value": [7.351, None], "code": ["NA", "K"]}
KINDS = {"id": IDENTIFIER, "time": TIME, "value": NUMBER.or_empty, "code": CODE}


@pytest.mark.parametrize(
    "frame",
    [
        lambda: ROWS,
        lambda: pa.table(ROWS),
        lambda: pd.DataFrame(ROWS).astype({"code": "category"}).set_index("id"),
        lambda: pd.DataFrame(ROWS | {"value": ["7.351", float("nan")], "other": [1, "a"]}, dtype=object),
        lambda: pl.DataFrame(ROWS).with_columns(pl.col("code").cast(pl.Categorical)),
    ],
)
def test_any_frame(frame):
    assert read_table(frame(), KINDS).to_pydict() == ROWS


def test_a_frame_is_let_go():
    with table_path(ROWS, "events") as first, table_path(ROWS, "events") as second:
        assert (first, second) == ("<events>", "<events 2>")
    assert not is_in_memory(first)
    with pytest.raises(DataError, match="The labels must be a path, a pandas"):
        read_table([1, 2], KINDS, what="labels")


def test_a_workbook(tmp_path, saved):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    for name in ("Labs", "Vitals"):
        sheet = book.create_sheet(name)
        for row in [["Ward 3"], [], list(ROWS), *zip(*ROWS.values(), strict=True)]:
            sheet.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert read_table(tmp_path / "Labs.xlsx", KINDS).to_pydict() == ROWS
    assert read_table(f"{tmp_path}/Vitals.xlsx#Vitals", KINDS).to_pydict() == ROWS
    with pytest.raises(DataError, match="in the sheets Labs, Vitals"):
        read_table(tmp_path / "Vitals.xlsx", KINDS)
    with pytest.raises(DataError, match="is damaged"):
        read_table(saved("id,time\n", "t.xlsx"), KINDS)


def test_a_time_of_day_in_a_column_of_its_own():
    given = {"day": ["2024-02-01"] * 4, "clock": ["12:00", "12:00:00 AM", None, "unknown"]}
    table = read_table(given, {"clock": TEXT.or_empty, "day": TIME.with_clock("clock").dated()})
    assert table["day"].to_pylist() == [NOON, *[DAYS[0]] * 3]
    assert table["day_is_date"].to_pylist() == [False, False, True, True]


def test_tabs_without_quoting(saved):
    path = saved('x\ty\n"a\t1\nb"\t2\n')
    assert read_table(path, {"x": VERBATIM}, Reading(quoted_tabs=False))["x"].to_pylist() == ['"a', 'b"']
