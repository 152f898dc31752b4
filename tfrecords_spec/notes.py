"""A note as one record of the lake. Offsets count characters of `text`, and ends are exclusive."""

from collections.abc import Iterator
from typing import Any

from hetev_core.errors import DataError
from tfrecords_spec.example import STRINGS, RecordSchema
from tfrecords_spec.lake import Lake

NOTE = RecordSchema(
    {
        "doc_id": STRINGS,
        "text": STRINGS,  # as it was in the source
        "subject_id": STRINGS,  # this, hadm_id and time are empty lists where unknown
        "hadm_id": STRINGS,
        "addendum": "uint8",
        "time": "int64",  # microseconds since 1970
        "column_name": STRINGS,  # the source's other columns
        "column_value": STRINGS,
        "tokens": STRINGS,
        "token_start": "int32",
        "token_end": "int32",
        "sentence_first_token": "int32",
        "section_name": STRINGS,
        "section_start": "int32",  # each runs to the next, and the last to the end of the text
    }
)


def note_records(lake: Lake, *features: str) -> Iterator[dict[str, Any]]:
    """Those features of each note."""
    notes = lake.manifest.notes
    if notes is None:
        raise DataError(f"The lake at {lake.path} holds no notes. Add them with `hetev preprocess NOTES`.")
    schema = RecordSchema({name: NOTE.features[name] for name in features})
    for shard in notes.shards:
        yield from map(schema.decode, lake.records(shard))


def stored_notes(lake: Lake) -> Iterator[dict[str, Any]]:
    """Each note's doc_id, text, subject_id, hadm_id, addendum, time and columns, as plain Python values."""
    features = ("doc_id", "text", "subject_id", "hadm_id", "addendum", "time", "column_name", "column_value")
    for note in note_records(lake, *features):
        fields = {name: next(iter(note[name]), None) for name in ("doc_id", "text", "subject_id", "hadm_id")}
        fields["addendum"] = bool(note["addendum"][0])
        fields["time"] = next(iter(note["time"].astype("datetime64[us]").tolist()), None)
        fields["columns"] = tuple(zip(note["column_name"], note["column_value"], strict=True))
        yield fields
