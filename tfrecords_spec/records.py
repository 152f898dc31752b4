"""Timelines as the lake's TFRecord files hold them: one tf.train.Example for each patient."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec import wire
from tfrecords_spec.byte_strings import content_of, cut, packed
from tfrecords_spec.coded import MISSING, sorted_distinct
from tfrecords_spec.example import STRINGS, RecordSchema
from tfrecords_spec.framing import frame_all, record_bounds
from tfrecords_spec.ids import plain_numbers
from tfrecords_spec.ragged import bounds_of, pieces
from tfrecords_spec.timeline import NO_CATEGORY, SEXES, SLOTS, Timelines

TIMELINE = RecordSchema(
    {
        "subject_id": "int64",  # empty where the id is not a plain whole number
        "birth_time": "int64",  # empty where unknown
        "sex": STRINGS,
        "strings": STRINGS,
        "time": "int64",
        "code": "int32",
        "category": "int32",  # slot by slot
        "value": "float32",  # slot by slot
        "subject_text": STRINGS,  # left out in a lake whose ids are all plain whole numbers
    }
)


def encode_timelines(timelines: Timelines, *, text_ids: bool) -> Iterator[tuple[bytes, int]]:
    """A TFRecord file in chunks, each with the sum of its records' checksums."""
    for first, end in pieces(timelines.bounds):
        yield frame_all(_examples(timelines.slice(first, end), text_ids))


def _examples(timelines: Timelines, text_ids: bool) -> pa.LargeBinaryArray:
    def optional(numbers: NDArray[np.int64]) -> list[pa.LargeBinaryArray]:
        present = numbers != MISSING
        return wire.one_value(packed(numbers[present], bounds_of(present)))

    def by_event(*columns: NDArray[Any]) -> list[pa.LargeBinaryArray]:
        return wire.one_value(*(packed(column, timelines.bounds) for column in columns))

    one_each = np.arange(len(timelines) + 1)
    strings, string_bounds, code, category = timelines.own_strings()
    features = {
        "subject_id": optional(plain_numbers(timelines.subject_id).fill_null(MISSING).to_numpy()),
        "birth_time": optional(timelines.birth_time),
        "sex": wire.string_list(pa.array(SEXES).take(timelines.sex), one_each),
        "strings": wire.string_list(timelines.strings.take(strings), string_bounds),
        "time": by_event(timelines.time),
        "code": by_event(code),
        "category": by_event(*category),
        "value": by_event(*timelines.value),
    }
    if text_ids:
        features["subject_text"] = wire.string_list(timelines.subject_id, one_each)
    return wire.encode(features)


def decode_timelines(file: bytes, rows: NDArray[Any] | None = None) -> Timelines:
    """The patients of a whole, verified TFRecord file: all, or those at the ascending `rows`."""
    content = np.frombuffer(file, np.uint8)
    start, end = record_bounds(file)
    if rows is not None:
        start, end = start[rows], end[rows]
    features = wire.find_features(content, (start, end), list(TIMELINE.features))

    def optional(name: str) -> NDArray[np.int64]:
        first, stop = wire.value_span(content, features[name])
        numbers = np.full(len(first), MISSING)
        numbers[stop > first] = content_of(cut(content, first, stop), "<i8")
        return numbers

    def by_event(name: str, slots: int = 1) -> NDArray[Any]:
        first, stop = wire.value_span(content, features[name])
        size, dtype = (stop - first) // slots, TIMELINE.features[name]
        parts = [cut(content, first + slot * size, first + (slot + 1) * size) for slot in range(slots)]
        return np.stack([content_of(part, dtype) for part in parts])

    subject_id, _ = wire.read_strings(content, features["subject_text"])
    if not len(subject_id):
        subject_id = pa.array(optional("subject_id")).cast(pa.string())
    sexes, _ = wire.read_strings(content, features["sex"])
    own_strings, string_bounds = wire.read_strings(content, features["strings"])
    strings, shared = sorted_distinct(own_strings)
    first, stop = wire.value_span(content, features["time"])
    events = (stop - first) // 8
    offset = np.repeat(string_bounds[:-1], events)
    category = by_event("category", SLOTS)
    slot, event = np.nonzero(category != NO_CATEGORY)
    category[slot, event] = shared[offset[event] + category[slot, event]]
    return Timelines(
        subject_id=subject_id,
        birth_time=optional("birth_time"),
        sex=pc.index_in(sexes, pa.array(SEXES)).to_numpy().astype(np.int8),
        bounds=bounds_of(events),
        strings=strings,
        time=by_event("time")[0],
        code=shared[offset + by_event("code")[0]],
        category=category,
        value=by_event("value", SLOTS),
    )
