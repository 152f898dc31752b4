"""Gathers each admission's notes, which may lie anywhere in a source, and judges the case."""

import errno
import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import groupby
from pathlib import Path

import msgspec
import pyarrow as pa

from beam_jobs.notes.lab_results import LabResults
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.cases import NoteFindings, judge_case
from clinical_text.ami.evidence import YES
from hetev.extraction.reading import ReadBatch
from hetev.reporting.review import COLUMNS, ListedCase
from hetev_core.batching import by_size

WITH_LABS, IN_NO_ORDER = "with labs", "in no order"
_findings = msgspec.msgpack.Decoder(NoteFindings)


@contextmanager
def open_case_store(folder: Path | None) -> Iterator["CaseStore"]:
    """In a folder, the store is a file, so that memory stays flat. Without one, nothing touches the disk."""
    file = folder / "notes.sqlite" if folder else None
    try:
        with closing(sqlite3.connect(file or ":memory:")) as database:
            yield CaseStore(database)
    except sqlite3.OperationalError as error:
        raise OSError(errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO, "", file) from None
    if file:
        file.unlink()


class CaseStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.database.row_factory = sqlite3.Row
        self.database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE notes (first, doc_id, subject_id, hadm_id, addendum, time, digest, findings, batch, position);
            CREATE INDEX admissions ON notes (hadm_id, subject_id);
            CREATE INDEX cases ON notes (first, addendum, time);
            """
        )
        self.notes = self.batches = 0

    def add(self, batch: ReadBatch) -> None:
        """`first` is the number of the case's first note, so cases keep the order of the source."""
        for position, (note, digest, findings) in enumerate(batch.notes):
            known = self.database.execute(
                "SELECT first FROM notes WHERE hadm_id = ? AND subject_id IS ? LIMIT 1", (note.hadm_id, note.subject_id)
            ).fetchone()
            ids = (known["first"] if known else self.notes, note.doc_id, note.subject_id, note.hadm_id)
            time = note.time.isoformat() if note.time else None
            row = (*ids, note.addendum, time, digest, findings, self.batches, position)
            self.database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.notes += 1
        self.batches += 1

    def cases(self, labs: LabResults | None, limits: Limits) -> Iterator[tuple[ListedCase, list[str]]]:
        """Each case, and the names under which the totals count it."""
        rows = self.database.execute("SELECT * FROM notes ORDER BY first, addendum, time, rowid")
        for _, notes in groupby(rows, lambda row: row["first"]):
            yield _judged(list(notes), labs, limits)


def _judged(notes: list[sqlite3.Row], labs: LabResults | None, limits: Limits) -> tuple[ListedCase, list[str]]:
    traits = ["all"]
    if len(notes) > 1 and not all(note["time"] for note in notes):
        traits.append(IN_NO_ORDER)
        notes.sort(key=lambda note: (note["addendum"], note["batch"], note["position"]))
    first = notes[0]
    # An addendum may be written long after discharge.
    times = [note["time"] for note in notes if note["time"] and note["addendum"] == first["addendum"]]
    noted = datetime.fromisoformat(max(times)) if times else None
    results = labs.of(first["subject_id"], first["hadm_id"], noted) if labs and first["hadm_id"] else []
    case = judge_case([_findings.decode(note["findings"]) for note in notes], results, limits)
    traits.append(case.verdicts["whas"])
    if case.verdicts["ami"] == YES:
        traits.append("ami")
    if results:
        traits.append(WITH_LABS)
    key = hashlib.sha256(repr([(note["doc_id"], note["digest"]) for note in notes]).encode()).hexdigest()[:16]
    ids = {name: first[name] for name in ("doc_id", "subject_id", "hadm_id")}
    places = [(note["doc_id"], note["batch"], note["position"]) for note in notes]
    return ListedCase(key, ids | case.verdicts, case.citations, places), traits


def case_table(cases: Iterable[ListedCase]) -> pa.Table:
    """The rows of cases.csv as a table, in which an empty cell is null."""
    schema = pa.schema(dict.fromkeys(COLUMNS, pa.string()))
    rows = ({name: cell or None for name, cell in zip(COLUMNS, case.row(), strict=True)} for case in cases)
    batches = [pa.RecordBatch.from_pylist(some, schema) for some in by_size(rows, lambda row: 1, 10_000)]
    return pa.Table.from_batches(batches, schema)
