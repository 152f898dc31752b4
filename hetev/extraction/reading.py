"""Reading batches of notes, in this process or in others. It imports little, so that workers start quickly."""

import os
import signal
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from clinical_text.ami.cases import NoteFindings
from clinical_text.ami.passage import Mention
from clinical_text.ami.rules import Rules
from clinical_text.brat import write_brat
from clinical_text.documents import Document, Note, text_digest

if TYPE_CHECKING:
    from clinical_text.tagging.base import Tagger

Terms = tuple[tuple[str, str], ...]
"""A lexicon's additions, each as its class and its words."""

cached_rules = cache(Rules)


@lru_cache(maxsize=1)
def cached_tagger(run: Path) -> "Tagger":
    from hetev.text.taggers import load_tagger

    return load_tagger(run)


class ReadBatch(NamedTuple):
    entities: bytes  # lines of entities.jsonl
    shown: bytes  # the notes and their spans as JSON, for the review page
    notes: list[tuple[Note, str, bytes]]  # without its text, the text's digest, and its findings


@dataclass(frozen=True)
class NoteReader:
    """Applies the rules to a batch of notes. With a `brat` folder, it also makes the files for their review."""

    terms: Terms
    limits: tuple[str, ...]
    troponin_unit: str | None
    model: Path | None
    brat: Path | None

    def __call__(self, notes: Sequence[Note]) -> ReadBatch:
        rules = cached_rules(self.terms, self.limits, self.troponin_unit)
        tagged = cached_tagger(self.model).tag([note.text for note in notes]) if self.model else None
        entities, shown, read = [], [], []
        for number, note in enumerate(notes):
            reading = rules.read(note.text, None if tagged is None else tagged[number])
            entities += [_entity(note, mention) for mention in reading.mentions]
            if self.brat:
                spans = reading.spans
                write_brat(self.brat, Document(note.doc_id, note.text, spans))
                shown.append((note.text, spans))
            findings = msgspec.msgpack.encode(NoteFindings.of(note.doc_id, note.text, reading))
            read.append((note._replace(text=""), text_digest(note.text), findings))
        return ReadBatch(msgspec.json.Encoder().encode_lines(entities), msgspec.json.encode(shown), read)


def _entity(note: Note, mention: Mention) -> dict[str, Any]:
    entity = {
        "doc_id": note.doc_id,
        "start": mention.start,
        "end": mention.end,
        "type": mention.type,
        "text": note.text[mention.start : mention.end],
        "assertion": mention.assertion,
    }
    details: dict[str, Any] = {"code": mention.code, "analyte": mention.analyte}
    if mention.results:
        details |= mention.results[0]._asdict()
    if len(mention.results) > 1:
        details["values"] = [result.value for result in mention.results]
    return entity | {name: value for name, value in details.items() if value is not None}


def start_worker() -> None:
    """A worker leaves Ctrl-C to its parent, and never outlives it."""

    def follow_parent(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, args=[os.getppid()], daemon=True).start()
