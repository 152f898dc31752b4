from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetev_core.errors import DataError
from tfrecords_spec.event_table import timelines_from_table
from tfrecords_spec.records import decode_timeline, encode_timeline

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
    st.sampled_from([-5, 0, 1, 2**55]),
    st.sampled_from(["a", "b", "é"]),
    st.sampled_from([None, "a", "z"]),
    st.sampled_from([None, 0.0, 1.5, 7.0]),
)


@given(st.lists(ROW, max_size=40))
def test_timelines_are_the_rows_sorted_by_content(rows):
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
    found = []
    for timeline in (decode_timeline(encode_timeline(timeline)) for timeline in timelines_from_table(table)):
        strings = [*timeline.strings, None]
        assert set(range(len(timeline.strings))) == {*timeline.code, *timeline.category[0]} - {-1}
        for time, code, text, value in zip(
            timeline.time, timeline.code, timeline.category[0], timeline.value[0], strict=True
        ):
            found.append((timeline.subject_id, time, strings[code], strings[text], None if np.isnan(value) else value))
    assert found == sorted(rows, key=lambda row: (*row[:3], row[3] or "", np.inf if row[4] is None else row[4]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"code": None}, "no column code"),
        ({"time": [1.5]}, "time holds numbers"),
        ({"time": ["soon"]}, "time cannot be read"),
        ({"subject_id": [1.5]}, "subject_id cannot be read"),
        ({"code": [" "]}, "code is empty in 1 rows"),
    ],
)
def test_a_table_that_cannot_be_read(change, message):
    columns = {"subject_id": [1], "time": [datetime(2024, 1, 1)], "code": ["HR"]} | change
    with pytest.raises(DataError, match=message):
        timelines_from_table(pa.table({name: column for name, column in columns.items() if column}))
