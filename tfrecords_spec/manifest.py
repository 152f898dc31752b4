"""The manifest: written last, it alone says which files make up a lake."""

from typing import Any

import pyarrow as pa
from msgspec import Struct

from hetev_core.cohorts import TaskSummary

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

SAMPLE_SCHEMA = pa.schema(
    [
        ("task", pa.string()),
        ("split", pa.string()),
        ("subject_id", pa.int64()),
        ("prediction_time", pa.timestamp("us")),  # events known at this very instant are included
        ("boolean_value", pa.bool_()),
    ]
)
CODE_SCHEMA = pa.schema([("code", pa.string()), ("source", pa.string()), ("description", pa.string())])


class StoredFile(Struct, frozen=True):
    path: str  # relative to the lake
    size: int
    crc32c: int


class EventShard(Struct, frozen=True):
    """A patient's timeline and all their samples are in one shard. Both files are sorted by subject_id."""

    timelines: StoredFile
    samples: StoredFile


class SourceSummary(Struct):
    types: int
    events: int
    examples: list[str]  # the commonest types, by description


class UnreadableRow(Struct, frozen=True, order=True):
    file: str
    row: int  # as a spreadsheet counts them
    cause: str


class Events(Struct):
    layout: str
    settings: dict[str, Any]
    fingerprint: str  # of the shards' content: the same records and settings give the same one
    shards: list[EventShard]
    codes: StoredFile
    tasks: dict[str, TaskSummary]  # the first is the default for training
    rows_read: dict[str, int]  # by table
    rows_dropped: dict[str, dict[str, int]]  # by table, then rule
    patients: int = 0
    sources: dict[str, SourceSummary] = {}
    unreadable: list[UnreadableRow] = []  # the first of each file; rows_dropped counts them all
    empty_tasks: dict[str, str] = {}  # why the source gave no samples for them


class Notes(Struct):
    settings: dict[str, Any]
    fingerprint: str
    shards: list[StoredFile]
    counts: dict[str, int]  # notes, addenda, sentences and tokens
    dropped: dict[str, int]  # by cause
    unreadable: list[tuple[str, str]]  # the first few: id and cause


class Manifest(Struct):
    format_version: int
    events: Events | None = None
    notes: Notes | None = None
