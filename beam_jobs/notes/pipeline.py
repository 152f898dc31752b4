"""The Beam pipeline that writes a lake's notes. Only the names of files cross Beam's shuffle."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.runners import Runner
from beam_jobs.files import absolute, is_url, visible_files
from beam_jobs.notes.diagnoses import coded_admissions, diagnosis_files
from beam_jobs.notes.listing import list_notes
from beam_jobs.notes.shards import LISTED, FileShare, WrittenShare, write_part
from beam_jobs.notes.sources import Selection, may_split_notes
from hetev_core.errors import DataError
from hetev_core.tables import Reading
from tfrecords_spec.manifest import Notes

_TEXT_FILES_PER_PART = 5000


@dataclass(frozen=True)
class NotesRequest:
    source: str
    all_categories: bool = False
    icd: tuple[str, ...] = ()
    diagnoses: str | None = None
    reading: Reading = field(default_factory=Reading)


def preprocess_notes(request: NotesRequest, lake: str, runner: Runner | None = None) -> None:
    runner = runner or Runner()
    runner.check(lake, request.source, request.diagnoses)
    if not (runner.dry_run and (is_url(request.source) or is_url(request.diagnoses or ""))):
        _parts(request)  # Mistakes show here, and not minutes later in a worker's log.
    runner.run(lake, "notes", partial(_build, request))


def _build(request: NotesRequest, pipeline: beam.Pipeline, draft: Draft) -> None:
    start = pipeline | "Start" >> beam.Create([request], reshuffle=False)
    selection = start | "Choose admissions" >> beam.Map(_selection)
    written = (
        start
        | "List notes" >> beam.FlatMap(_parts)
        | "Spread files" >> beam.Reshuffle()
        | "Tokenize and write" >> beam.Map(write_part, AsSingleton(selection), draft)
    )
    start | "Summarise" >> beam.Map(_finish, draft, AsList(written))


def _parts(request: NotesRequest) -> list[FileShare]:
    """A table cannot be divided, as its notes span lines and it may be gzipped."""
    source = absolute(request.source)
    listing = list_notes(source, request.reading)
    if request.icd:
        diagnosis_files(visible_files(source), request.diagnoses)
    files = listing.files
    size = 1 if files[0].doc_id is None else _TEXT_FILES_PER_PART
    if len(files) > 1 and may_split_notes(files[0], request.reading):
        size = len(files)
    total = sum(file.size for file in files)
    faults = [skipped for skipped in listing.skipped if skipped.fault]
    return [
        FileShare(first // size, files[first : first + size], total, faults if first == 0 else ())
        for first in range(0, len(files), size)
    ]


def _selection(request: NotesRequest) -> Selection:
    if not request.icd:
        return Selection(request.all_categories, None, request.reading)
    files = diagnosis_files(visible_files(request.source), request.diagnoses)
    return Selection(request.all_categories, coded_admissions(files, request.icd, request.reading), request.reading)


def _finish(request: NotesRequest, draft: Draft, parts: list[WrittenShare]) -> None:
    parts, counts, dropped = sorted(parts, key=lambda part: part.number), Counter[str](), Counter[str]()
    for part in parts:
        counts.update(part.counts)
        dropped.update(part.dropped)
    if not (shards := [shard for part in parts for shard in part.shards]):
        causes = "".join(f" {count:,} left out: {cause}." for cause, count in dropped.items())
        raise DataError(f"{request.source} gave no notes, so the lake's notes are as they were.{causes}")
    fingerprint = hashlib.sha256(repr([(shard.size, shard.crc32c) for shard in shards]).encode()).hexdigest()[:16]
    settings = {"all_categories": request.all_categories, "icd": request.icd}
    unreadable = [fault for part in parts for fault in part.unreadable][:LISTED]
    draft.finish(Notes(settings, fingerprint, shards, dict(counts), dict(dropped), unreadable))
