import csv
import gzip
import io
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_jobs.tables import TableReader
from hetev_core.errors import DataError
from hetev_core.tables import BOOLEAN, CODE, ID, NUMBER, TEXT, TIME, VERBATIM, Reading, delimited

COLUMNS = {"subject_id": ID, "time": TIME, "value": NUMBER.or_empty, "text": CODE.optional}
CLEAN = "subject_id,time,value,text\n1,2024-01-31 14:05:00,1250.5,café\n2,2024-02-01 00:30:00,-2,NA\n"
ROWS = [(1, datetime(2024, 1, 31, 14, 5), 1250.5, "café"), (2, datetime(2024, 2, 1, 0, 30), -2, "NA")]


def read(path, content=None, columns=COLUMNS, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [
        tuple(row.values())
        for batch in TableReader(columns, Reading.of(**options)).batches(str(path))
        for row in batch.to_pylist()
    ]


def dated(first, second):
    return CLEAN.replace("2024-01-31 14:05:00", first).replace("2024-02-01 00:30:00", second)


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "title": "Export of 2024, ward 3\n\n" + CLEAN.replace("subject_id", "Subject ID"),
    "empty rows": CLEAN.replace("café\n", "café\n\n  \n,,,\n") + ",,,\n",
    "decimal comma": CLEAN.replace(",", ";").replace("1250.5", "1.250,5"),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"').replace(",-2", ",\u22122"),
    "ids with a point": CLEAN.replace("\n1,", "\n1.0,"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "month first": dated("1/31/2024 2:05 PM", "2/1/2024 12:30 AM"),
    "day first": dated("31/01/2024 14:05", "01/02/2024 00:30"),
    "dots": dated("31.01.2024 14:05", "1.2.2024 0:30"),
    "month names": dated("31-Jan-2024 14:05", '"Feb 1, 2024 00:30"'),
    "UTC after any spelling": dated("31 Jan 2024 14:05 UTC", "2024/02/01 00:30 UTC"),
    "HL7": dated("202401311405", "20240201T003000"),
    "zones": dated("2024-01-31T15:05:00+01:00", "2024-02-01 00:30:00 UTC"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == ROWS


REFUSED = {
    "t.csv has no column time": CLEAN.replace("time", "when"),
    "more than one column value": CLEAN.replace("text", "Value"),
    "day or the month first.*--date-order": dated("01/02/2024", "03/04/2024"),
    "row 2: time is not a date and time with a four-digit year": dated("1/31/24 14:05", "45323.5"),
    "value has 1,250, which could mean 1.25 or 1250": CLEAN.replace("1250.5", '"1,250"'),
    "row 2: subject_id is not a whole number": CLEAN.replace("\n1,", "\n1.23457E+11,"),
    "t.csv is cut short": CLEAN[:-12],
    "ends inside quotation marks": CLEAN.replace("café", '"café'),
    "t.csv is not UTF-8": CLEAN.encode("cp1252"),
    "is not UTF-8": CLEAN.encode("utf-16"),
    "t.csv is empty": "",
}


@pytest.mark.parametrize(("message", "content"), REFUSED.items(), ids=REFUSED)
def test_the_cause_is_named(tmp_path, message, content):
    with pytest.raises(DataError, match=message):
        read(tmp_path / "t.csv", content)


def test_the_date_order_can_be_given(tmp_path):
    times = [
        read(tmp_path / "t.csv", dated("01/02/2024", "03/04/2024"), date_order=order)[0][1] for order in ("dmy", "mdy")
    ]
    assert times == [datetime(2024, 2, 1), datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-3], lambda b: b[: len(b) // 2], lambda b: b[:20] + b"xx" + b[22:], lambda b: b[2:]]
)
@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_damaged_files_are_named(tmp_path, name, damage):
    content = gzip.compress(CLEAN.encode())
    if name == "t.parquet":
        pq.write_table(pa.table({"subject_id": [1], "time": [ROWS[0][1]], "value": [1.0]}), tmp_path / name)
        content = (tmp_path / name).read_bytes()[:-1]
    with pytest.raises(DataError, match=name):
        read(tmp_path / name, damage(content))


def test_parquet_types(tmp_path):
    zoned = pa.array([1_500, 0], pa.timestamp("ns", "Europe/Paris"))
    table = {
        "ID": pa.array([1, 2], pa.int32()),
        "a": zoned,
        "b": [date(2024, 1, 2)] * 2,
        "n": [3, 4],
        "y": [1, 0],
        "t": [5, None],
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    columns = {"id": ID, "a": TIME, "b": TIME, "n": NUMBER, "y": BOOLEAN, "t": TEXT.or_empty}
    first, second = read(tmp_path / "t.parquet", columns=columns)
    assert first == (1, datetime(1970, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 2), 3, True, "5")
    assert second[-2:] == (False, None)


def test_spellings_carry_from_the_start_of_a_file_to_its_end(tmp_path):
    content = "subject_id;time;value\n" + "1;31/01/2024;1.000,5\n" * 9000 + "1;01/02/2024;1.250"
    assert read(tmp_path / "t.csv", content)[-1] == (1, datetime(2024, 2, 1), 1250, None)


@pytest.fixture(scope="module")
def tiny_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "HEAD_BYTES", 200)
        patch.setattr(delimited, "BLOCK_BYTES", 97)
        yield


def test_unreadable_rows_are_counted_and_listed_by_row(tmp_path, tiny_blocks):
    rows = ["subject_id,time,value,text", *(f'{row},2024-01-01,1,"a\nsecret"' for row in range(2, 402))]
    rows[9], rows[99], rows[100], rows[101], rows[299] = (
        "",
        "7,secret,1,",
        "7,2024-01-01",
        ",2024-01-01,1,",
        "7,2024-01-01,inf,",
    )
    path = tmp_path / "t.csv"
    path.write_text("\n".join(rows))
    reader = TableReader(COLUMNS, Reading(max_unreadable=2))
    assert sum(map(len, reader.batches(str(path)))) == 395
    assert (reader.rows_read, reader.rows_unreadable) == (399, 4)
    assert [(fault.row, fault.cause.split()[0]) for fault in reader.unreadable] == [
        (100, "time"),
        (101, "has"),
        (102, "subject_id"),
        (300, "value"),
    ]
    with pytest.raises(DataError, match="4 of 399 rows cannot be read, over the limit of 1%") as error:
        read(path)
    assert "secret" not in str(error.value)


@given(
    st.lists(st.text('a",\n\r é', min_size=1, max_size=30), min_size=20, max_size=40), st.sampled_from(["\n", "\r\n"])
)
def test_blocks_never_cut_a_quoted_field(tmp_path_factory, tiny_blocks, texts, line_end):
    content = io.StringIO()
    content.write("id,text\n")
    for row, text in enumerate(texts):
        if text[0] != '"' and not set(text) & set(",\r\n"):
            content.write(f"{row},{text}{line_end}")  # A quote within a bare field is plain text.
        else:
            csv.writer(content, quoting=csv.QUOTE_ALL, lineterminator=line_end).writerow([row, text])
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    assert read(path, content.getvalue(), {"id": ID, "text": VERBATIM}) == list(enumerate(texts))
