"""Tokenizing notes and writing them as shards of the lake."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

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

SHARD_BYTES = 64 << 20
LISTED = 100  # of the unreadable notes


@dataclass(frozen=True)
class FileShare:
    """The files that one worker reads."""

    number: int
    files: Sequence[NoteFile]
    source_bytes: int  # of all the shares
    passed_over: Sequence[Skipped] = ()  # the files of the source that could not be read


@dataclass
class WrittenShare:
    number: int
    shards: list[StoredFile] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    unreadable: list[tuple[str, str]] = field(default_factory=list)


def write_part(given: FileShare, selection: Selection, draft: Draft) -> WrittenShare:
    """A repeat writes the same bytes under the same names."""
    part = WrittenShare(given.number)

    def on_bytes(count: int) -> None:
        if count:
            progress.advance("Writing notes", count / given.source_bytes)

    def records() -> Iterator[bytes]:
        for found in chain(given.passed_over, read_files(given.files, selection, on_bytes)):
            if isinstance(found, Skipped):
                part.dropped[found.cause] += 1
                if found.fault and len(part.unreadable) < LISTED:
                    part.unreadable.append((found.doc_id, found.cause))
            else:
                yield frame(_record(found, part.counts))

    stream = records()
    for shard, first in zip(count(), stream):
        name = f"notes-{part.number:05}-{shard:04}.tfrecord"
        part.shards.append(draft.store(name, _one_shard(chain([first], stream))))
    return part


def _one_shard(records: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    while size < SHARD_BYTES and (record := next(records, None)):
        size += len(record)
        yield record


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
