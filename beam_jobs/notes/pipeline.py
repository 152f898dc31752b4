"""The Beam transforms that write a lake's notes. On Dataflow, batches of notes cross Beam's shuffle."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.runners import Runner
from beam_jobs.engine.steps import Section, Workers, count
from beam_jobs.files import absolute, is_url, visible_files
from beam_jobs.notes.diagnoses import coded_admissions, diagnosis_files
from beam_jobs.notes.listing import list_notes
from beam_jobs.notes.shards import LISTED, FileShare, NoteBatch, WrittenBatch, read_batches, write_batch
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

    @property
    def paths(self) -> list[str]:
        return [self.source, *([self.diagnoses] if self.diagnoses else [])]


def notes_section(request: NotesRequest, runner: Runner) -> Section:
    """Lists the notes first, so that mistakes show here and not minutes later in a worker's log."""
    if not (runner.dry_run and any(map(is_url, request.paths))):
        _parts(request)
    return Section("notes", request, request.paths, partial(_transforms, request))


def _transforms(request: NotesRequest, start: beam.PCollection, workers: Workers, draft: Draft) -> beam.PCollection:
    start |= "Ask for notes" >> beam.Map(lambda _: request)
    selection = start | "Choose admissions" >> workers.step(_selection)
    shares = workers.spread(start | "List notes" >> workers.step(_parts), "Spread files")
    batches = shares | "Read notes" >> workers.step(read_batches, AsSingleton(selection))
    written = workers.spread(batches, "Spread notes") | "Tokenize and write" >> workers.step(_write, draft)
    return start | "Summarise notes" >> workers.step(_summary, AsList(written))


def _parts(request: NotesRequest) -> list[FileShare]:
    """A table has one reader, as its notes span lines and it may be gzipped."""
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


def _selection(request: NotesRequest) -> list[Selection]:
    if not request.icd:
        return [Selection(request.all_categories, None, request.reading)]
    files = diagnosis_files(visible_files(request.source), request.diagnoses)
    return [Selection(request.all_categories, coded_admissions(files, request.icd, request.reading), request.reading)]


def _write(batch: NoteBatch, draft: Draft) -> list[WrittenBatch]:
    written = write_batch(batch, draft)
    count({"notes written": written.counts["notes"]})
    count({f"notes dropped: {cause}": notes for cause, notes in written.dropped.items()})
    return [written]


def _summary(request: NotesRequest, parts: list[WrittenBatch]) -> list[Notes]:
    parts, counts, dropped = sorted(parts, key=lambda part: part.place), Counter[str](), Counter[str]()
    for part in parts:
        counts.update(part.counts)
        dropped.update(part.dropped)
    if not (shards := [part.shard for part in parts if part.shard]):
        causes = "".join(f" {notes:,} left out: {cause}." for cause, notes in dropped.items())
        raise DataError(f"{request.source} gave no notes, so the lake is as it was.{causes}")
    fingerprint = hashlib.sha256(repr([(shard.size, shard.crc32c) for shard in shards]).encode()).hexdigest()[:16]
    settings = {"all_categories": request.all_categories, "icd": request.icd}
    unreadable = [fault for part in parts for fault in part.unreadable][:LISTED]
    return [Notes(settings, fingerprint, shards, dict(counts), dict(dropped), unreadable)]
