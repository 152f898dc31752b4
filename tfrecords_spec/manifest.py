"""The manifest: written last, it alone says which files make up a lake."""

from typing import Any, Literal

import pyarrow as pa
from msgspec import Struct

from hetev_core.cohorts import TaskSummary
from hetev_core.tables import UnreadableRow

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

CODE_SCHEMA = pa.schema([("code", pa.string()), ("source", pa.string()), ("description", pa.string())])


class StoredFile(Struct, frozen=True):
    path: str  # relative to the lake
    size: int
    crc32c: int


class EventShard(Struct, frozen=True):
    """Everything about a patient is in one shard."""

    timelines: StoredFile
    samples: StoredFile  # of every task; the only file that `hetev label` writes anew
    tables: dict[str, StoredFile] = {}  # those of Histories.to_tables


class Traits(Struct, frozen=True):
    """What tasks must know of the source."""

    stays: tuple[str, ...] = ()  # "admission" and "icu_stay", if it records them with their starts and ends
    adults_only: bool = False  # its makers have chosen the cohort, so an age limit of 18 or less is not applied again
    flags: bool = False  # the laboratory's verdict is a result's category "abnormal"
    readmissions: bool = True  # a patient's later admissions are on record, in their order
    dates: Literal["real", "shifted", "invented"] = "real"  # shifted for each patient, or made up from offsets
    revisions: bool = False  # a later result of the same code and draw time replaces the earlier one
    patchy: bool = False  # some of its hospitals send no records of some kinds
    summaries: tuple[str, ...] = ()  # codes that sum up a span, and so are no concept's results at any one time
    labels: tuple[str, ...] = ()  # the names of those that come with it


class SourceSummary(Struct):
    types: int
    events: int
    examples: list[str]  # the commonest types, by description


class Events(Struct):
    layout: str
    settings: dict[str, Any]
    fingerprint: str  # of the timelines and all samples: the same records and settings give the same one
    shards: list[EventShard]
    codes: StoredFile
    tasks: dict[str, TaskSummary]  # the first is the default for training
    rows_read: dict[str, int]  # by table
    rows_dropped: dict[str, dict[str, int]]  # by table, then rule
    patients: int = 0
    sources: dict[str, SourceSummary] = {}
    unreadable: list[UnreadableRow] = []  # the first of each file; rows_dropped counts them all
    empty_tasks: dict[str, str] = {}  # why the source gave no samples for them
    traits: Traits = Traits()
    text_ids: bool = False  # some id is not a plain whole number
    records_end: int = 0  # the last start or end of any stay, in microseconds
    zones: dict[str, str] = {}  # a file for each kind of time zone, which later labels must agree with
    timelines_digest: int = 0  # the sum of the records' checksums
    missing_tables: list[str] = []  # those that the layout can have and this source lacks
    unused_concept_codes: list[str] = []  # those of the --concepts file that the source lacks
    understanding: list[tuple[str, str, str]] = []  # table, column and meaning; column "" is the table itself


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
