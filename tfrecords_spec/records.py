"""A timeline as one record of the lake."""

from tfrecords_spec.example import STRINGS, RecordSchema
from tfrecords_spec.timeline import SLOTS, Timeline

TIMELINE = RecordSchema(
    {
        "subject_id": "int64",
        "birth_time": "int64",  # empty where unknown
        "sex": STRINGS,
        "strings": STRINGS,
        "time": "int64",
        "code": "int32",
        "category": "int32",  # slot by slot
        "value": "float32",  # slot by slot
    }
)


def encode_timeline(timeline: Timeline) -> bytes:
    birth_time = [] if timeline.birth_time is None else [timeline.birth_time]
    return TIMELINE.encode(vars(timeline) | {"birth_time": birth_time, "sex": [timeline.sex]})


def decode_timeline(record: bytes) -> Timeline:
    columns = TIMELINE.decode(record)
    return Timeline(
        subject_id=int(columns["subject_id"][0]),
        birth_time=next(iter(columns["birth_time"].tolist()), None),
        sex=columns["sex"][0],
        strings=columns["strings"],
        time=columns["time"],
        code=columns["code"],
        category=columns["category"].reshape(SLOTS, -1),
        value=columns["value"].reshape(SLOTS, -1),
    )
