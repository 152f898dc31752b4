"""Tokenizing notes and writing them as shards of the lake."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from beam_jobs.engine.publishing import Draft
from beam_jobs.notes.listing import NoteFile
from beam_jobs.notes.skipped import Skipped
from beam_jobs.notes.sources import Selection, read_files
from clinical_text.documents import Note
from clinical_text.sections import find_sections
from clinical_text.sentences import sentence_starts
from clinical_text.tokens import tokenize
from hetev_core import progress
from tfrecords_spec.framing import frame
from tfrecords_spec.manifest import StoredFile
from tfrecords_spec.notes import NOTE

SHARD_BYTES = 16 << 20  # of text. With its tokens, a shard takes about four times that
_BYTES_BESIDE_TEXT = 500  # so that very short notes fill a shard too
LISTED = 100  # of the unreadable notes


@dataclass(frozen=True)
class FileShare:
    """The files that one worker reads."""

    number: int
    files: Sequence[NoteFile]
    source_bytes: int  # of all the shares
    passed_over: Sequence[Skipped] = ()  # the files of the source that could not be read


@dataclass
class NoteBatch:
    """The notes of one shard, and those that were left out among them."""

    place: tuple[int, int]  # its share's number, and its own in that share
    notes: list[Note] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    unreadable: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class WrittenBatch:
    place: tuple[int, int]
    shard: StoredFile | None  # None where all its notes were left out
    counts: Counter[str]
    dropped: Counter[str]
    unreadable: list[tuple[str, str]]


def read_batches(share: FileShare, selection: Selection) -> Iterator[NoteBatch]:
    """Reading is quick and tokenizing slow, so one worker reads a file and many may write its batches."""

    def on_bytes(count: int) -> None:
        if count:
            progress.advance("Writing notes", count / share.source_bytes)

    batch, size = NoteBatch((share.number, 0)), 0
    for found in chain(share.passed_over, read_files(share.files, selection, on_bytes)):
        if isinstance(found, Skipped):
            batch.dropped[found.cause] += 1
            if found.fault and len(batch.unreadable) < LISTED:
                batch.unreadable.append((found.doc_id, found.cause))
            continue
        batch.notes.append(found)
        size += len(found.text) + _BYTES_BESIDE_TEXT
        if size >= SHARD_BYTES:
            yield batch
            batch, size = NoteBatch((share.number, batch.place[1] + 1)), 0
    yield batch


def write_batch(batch: NoteBatch, draft: Draft) -> WrittenBatch:
    """A repeat writes the same bytes under the same name."""
    counts = Counter[str]()
    records = (frame(_record(note, counts)) for note in batch.notes)
    shard = draft.store("notes-{:05}-{:04}.tfrecord".format(*batch.place), records) if batch.notes else None
    return WrittenBatch(batch.place, shard, counts, batch.dropped, batch.unreadable)


def _record(note: Note, counts: Counter[str]) -> bytes:
    tokens, sections = tokenize(note.text), find_sections(note.text)
    firsts = sentence_starts(note.text, tokens, sections)
    counts.update(notes=1, addenda=int(note.addendum), sentences=len(firsts), tokens=len(tokens.words))
    return NOTE.encode(
        {
            "doc_id": [note.doc_id],
            "text": [note.text],
            "subject_id": filter(None, [note.subject_id]),
            "hadm_id": filter(None, [note.hadm_id]),
            "addendum": [note.addendum],
            "time": np.array([note.time] if note.time else [], "datetime64[us]").view(np.int64),
            "column_name": [name for name, _ in note.columns],
            "column_value": [value for _, value in note.columns],
            "tokens": tokens.words,
            "token_start": tokens.starts,
            "token_end": tokens.ends,
            "sentence_first_token": firsts,
            "section_name": [section.name for section in sections],
            "section_start": [section.start for section in sections],
        }
    )
