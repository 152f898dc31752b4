"""Gathers each admission's notes, which may lie anywhere in a source, on disk: memory stays flat."""

import errno
import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import groupby
from pathlib import Path

import msgspec

from beam_jobs.biomarkers import Biomarkers
from cli.extraction_workers import ReadBatch
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.cases import NoteFindings, judge_case
from hetev.reporting.review import ListedCase

_findings = msgspec.msgpack.Decoder(NoteFindings)


@contextmanager
def open_case_store(path: Path) -> Iterator["CaseStore"]:
    try:
        with closing(sqlite3.connect(path)) as database:
            yield CaseStore(database)
    except sqlite3.OperationalError as error:
        raise OSError(errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO, "", path) from None
    path.unlink()


class CaseStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE notes (first, doc_id, subject_id, hadm_id, addendum, time, digest, findings, batch, position);
            CREATE INDEX admissions ON notes (hadm_id, subject_id);
            CREATE INDEX cases ON notes (first, addendum, time);
            """
        )
        self.count = 0

    def add(self, batch: int, read: ReadBatch) -> None:
        """`first` is the number of the case's first note, so cases keep the order of the source."""
        for position, (note, digest, findings) in enumerate(read.notes):
            known = self.database.execute(
                "SELECT first FROM notes WHERE hadm_id = ? AND subject_id IS ? LIMIT 1", (note.hadm_id, note.subject_id)
            ).fetchone()
            ids = (known[0] if known else self.count, note.doc_id, note.subject_id, note.hadm_id)
            time = note.time and note.time.isoformat()
            row = (*ids, note.addendum, time, digest, findings, batch, position)
            self.database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.count += 1

    def cases(self, labs: Biomarkers | None, limits: Limits) -> Iterator[tuple[ListedCase, list[str]]]:
        """Each case, and what the summary counts of it."""
        self.database.row_factory = sqlite3.Row
        rows = self.database.execute("SELECT * FROM notes ORDER BY first, addendum, time, rowid")
        for _, group in groupby(rows, lambda row: row["first"]):
            notes = list(group)
            unordered = len(notes) > 1 and not all(note["time"] for note in notes)
            if unordered:
                notes.sort(key=lambda note: (note["addendum"], note["batch"], note["position"]))
            subject, admission = notes[0]["subject_id"], notes[0]["hadm_id"]
            # An addendum may be written long after discharge.
            times = [note["time"] for note in notes if note["time"] and note["addendum"] == notes[0]["addendum"]]
            noted = datetime.fromisoformat(max(times)) if times else None
            results = labs.of(subject, admission, noted) if labs and admission else []
            case = judge_case([_findings.decode(note["findings"]) for note in notes], results, limits)
            key = hashlib.sha256(repr([(note["doc_id"], note["digest"]) for note in notes]).encode()).hexdigest()[:16]
            cells = {"doc_id": notes[0]["doc_id"], "subject_id": subject or "", "hadm_id": admission or ""}
            places = [(note["doc_id"], note["batch"], note["position"]) for note in notes]
            traits = ["with labs"] * bool(results) + ["in no order"] * unordered
            yield ListedCase(key, cells | case.verdicts, case.citations, places), traits
