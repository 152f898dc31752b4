from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetev_core.errors import DataError
from tfrecords_spec.event_table import timelines_from_table
from tfrecords_spec.example import RecordSchema
from tfrecords_spec.framing import frame
from tfrecords_spec.ids import output_ids
from tfrecords_spec.ragged import search_within
from tfrecords_spec.records import TIMELINE, decode_timelines, encode_timelines
from tfrecords_spec.timeline import Timeline, Timelines

SCHEMA = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "text_value": pa.string(),
        "numeric_value": pa.float32(),
    }
)
ROW = st.tuples(
    st.sampled_from([-1, 2, 2**62]),
    st.sampled_from([-5, 1, 2, 2**55]),
    st.sampled_from(["a", "b", "é"]),
    st.sampled_from([None, "a", "z"]),
    st.sampled_from([None, 0.0, 1.5, 7.0]),
)


@given(st.lists(ROW, min_size=1, max_size=40))
def test_timelines_are_the_rows_sorted_by_content(rows):
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
    found = []
    for timeline in timelines_from_table(table):
        strings = [*timeline.strings, None]
        assert set(range(len(timeline.strings))) == {*timeline.code, *timeline.category[0]} - {-1}
        for time, code, text, value in zip(
            timeline.time, timeline.code, timeline.category[0], timeline.value[0], strict=True
        ):
            found.append((timeline.subject_id, time, strings[code], strings[text], None if np.isnan(value) else value))
    assert found == sorted(rows, key=lambda row: (*row[:3], row[3] or "", np.inf if row[4] is None else row[4]))


def random_timeline(rng, subject_id):
    events = rng.choice([0, 1, 15, 16, 2100])  # Lengths that take one, two and three bytes to write.
    texts = np.array(["", "é", "x" * 200, *map(str, range(150))])[rng.integers(153, size=(3, events))]
    absent = rng.random((3, events)) < [[0], [0.5], [0.9]]
    strings = np.unique(texts[~absent])
    code, *category = np.where(absent, -1, strings.searchsorted(texts)).astype(np.int32)
    birth_time, sex = [None, -7][rng.integers(2)], ["", "F", "M"][rng.integers(3)]
    time, value = np.sort(rng.integers(2**60, size=events)), rng.normal(size=(2, events)).astype(np.float32)
    return Timeline(subject_id, birth_time, sex, strings.tolist(), time, code, np.stack(category), value)


@pytest.mark.parametrize("text_ids", [False, True])
def test_many_records_at_once_are_what_protobuf_writes_one_by_one(text_ids):
    rng = np.random.default_rng(0)
    patients = [random_timeline(rng, f"RX{number}" if text_ids else number) for number in range(-3, 200)]
    schema = TIMELINE if text_ids else RecordSchema(dict(list(TIMELINE.features.items())[:-1]))
    expected = b""
    for timeline in patients:
        ids = {"subject_id": [], "subject_text": [timeline.subject_id]} if text_ids else {}
        birth_time = [] if timeline.birth_time is None else [timeline.birth_time]
        expected += frame(schema.encode(vars(timeline) | ids | {"birth_time": birth_time, "sex": [timeline.sex]}))
    assert b"".join(chunk for chunk, _ in encode_timelines(Timelines.of(patients), text_ids=text_ids)) == expected
    some = np.arange(1, len(patients), 3)
    for timeline, row in zip(decode_timelines(expected, some).each(), some, strict=True):
        np.testing.assert_equal(vars(timeline), vars(patients[row]))


@given(st.lists(st.lists(st.integers(0, 9), max_size=20).map(sorted), min_size=1, max_size=5), st.integers(-1, 10))
def test_searching_within_each_patients_rows(patients, wanted):
    ends = np.cumsum([len(rows) for rows in patients])
    first = ends - [len(rows) for rows in patients]
    found = search_within(np.array([value for rows in patients for value in rows]), first, ends, np.array(wanted))
    assert (found - first).tolist() == [sum(value <= wanted for value in rows) for rows in patients]


def test_ids_are_numbers_only_where_all_would_be_written_back_the_same():
    plain = ["0", "-4", str(2**63 - 1)]
    assert output_ids(pa.array(plain)).to_pylist() == [0, -4, 2**63 - 1]
    for other in "0017", "+1", "-0", "1.0", "RX17", str(2**63):
        assert output_ids(pa.array([*plain, other])).to_pylist() == [*plain, other]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"code": None}, "either code or"),
        ({"time": [1.5]}, "time"),
        ({"time": ["soon"]}, "time is not a date"),
        ({"code": [" "]}, "code is empty"),
    ],
)
def test_a_table_that_cannot_be_read(change, message):
    columns = {"subject_id": [1], "time": [datetime(2024, 1, 1)], "code": ["HR"]} | change
    with pytest.raises(DataError, match=message):
        timelines_from_table(pa.table({name: column for name, column in columns.items() if column}))
