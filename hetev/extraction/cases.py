"""Gathers each admission's notes, which may lie anywhere in a source, and judges the case."""

import errno
import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from beam_jobs.notes.lab_results import LabResults
from beam_jobs.notes.rows import UNREAD_DATE
from clinical_text import case_lists
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.cases import MET, LabResult, NoteFindings, judge_case
from clinical_text.ami.evidence import YES
from hetev.extraction.reading import ReadBatch
from hetev.reporting.review import ListedCase
from hetev_core.batching import by_size
from hetev_core.tables import plain_name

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
            CREATE TABLE notes (
                first, doc_id, subject_id, hadm_id, addendum, time, own, digest, findings, batch, position
            );
            CREATE INDEX admissions ON notes (hadm_id, subject_id);
            CREATE INDEX cases ON notes (first, addendum, time);
            """
        )
        self.notes = self.batches = 0
        self._own_names: dict[str, None] = {}

    @property
    def own_columns(self) -> dict[str, str]:
        """The name in cases.csv of each of the source's own columns. One of ours gets the prefix source_."""
        taken = set(map(plain_name, case_lists.COLUMNS + case_lists.REVIEW_COLUMNS))
        columns = {}
        for name in self._own_names:
            columns[name] = name
            while plain_name(columns[name]) in taken:
                columns[name] = f"source_{columns[name]}"
            taken.add(plain_name(columns[name]))
        return columns

    @property
    def columns(self) -> list[str]:
        return [*case_lists.COLUMNS, *self.own_columns.values()]

    def add(self, batch: ReadBatch) -> None:
        """`first` is the number of the case's first note, so cases keep the order of the source."""
        for position, (note, digest, findings) in enumerate(batch.notes):
            known = self.database.execute(
                "SELECT first FROM notes WHERE hadm_id = ? AND subject_id IS ? LIMIT 1", (note.hadm_id, note.subject_id)
            ).fetchone()
            ids = (known["first"] if known else self.notes, note.doc_id, note.subject_id, note.hadm_id)
            time = note.time.isoformat() if note.time else None
            row = (
                *ids,
                note.addendum,
                time,
                msgspec.msgpack.encode(note.columns),
                digest,
                findings,
                self.batches,
                position,
            )
            self.database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.notes += 1
            self._own_names.update((name, None) for name, _ in note.columns)
        self.batches += 1

    def cases(self, labs: LabResults | None, limits: Limits) -> Iterator[tuple[ListedCase, list[str]]]:
        """Each case, and the names under which the totals count it."""
        rows = self.database.execute("SELECT * FROM notes ORDER BY first, addendum, time, rowid")
        own_columns = self.own_columns
        for _, group in groupby(rows, lambda row: row["first"]):
            notes = list(group)
            in_no_order = len(notes) > 1 and not all(note["time"] for note in notes)
            if in_no_order:
                notes.sort(key=lambda note: (note["addendum"], note["batch"], note["position"]))
            results = _lab_results(notes, labs) if labs else []
            case = _listed(notes, results, limits, own_columns)
            yield case, _traits(case, with_labs=bool(results), in_no_order=in_no_order)


def _lab_results(notes: list[sqlite3.Row], labs: LabResults) -> list[LabResult]:
    first = notes[0]
    # An addendum may be written long after discharge.
    times = [note["time"] for note in notes if note["time"] and note["addendum"] == first["addendum"]]
    return labs.of(first["subject_id"], first["hadm_id"], datetime.fromisoformat(max(times)) if times else None)


def _listed(
    notes: list[sqlite3.Row], results: list[LabResult], limits: Limits, own_columns: dict[str, str]
) -> ListedCase:
    case = judge_case([_findings.decode(note["findings"]) for note in notes], results, limits)
    cells: dict[str, Any] = dict.fromkeys([*case_lists.COLUMNS, *own_columns.values()])
    cells |= {name: notes[0][name] for name in ("doc_id", "subject_id", "hadm_id")}
    cells |= {name: None if verdict == "" else verdict for name, verdict in case.verdicts.items()}
    cells["evidence"] = "; ".join(map(str, case.citations)) or None
    cells["date"] = next((date.fromisoformat(note["time"][:10]) for note in notes if note["time"]), None)
    for note in reversed(notes):  # so that the earliest note with a value gives it
        cells |= {own_columns[name]: value for name, value in msgspec.msgpack.decode(note["own"]) if value}
    key = hashlib.sha256(repr([(note["doc_id"], note["digest"]) for note in notes]).encode()).hexdigest()[:16]
    return ListedCase(key, cells, case.citations, [(note["doc_id"], note["batch"], note["position"]) for note in notes])


def _traits(case: ListedCase, *, with_labs: bool, in_no_order: bool) -> list[str]:
    cells, is_ami = case.cells, case.cells["ami"] == YES
    holds = {
        case_lists.EVERY_CASE: True,
        case_lists.WITH_LABS: with_labs,
        case_lists.IN_NO_ORDER: in_no_order,
        cells["whas"]: True,
        "ami": is_ami,
        cells["subtype"]: is_ami,
        case_lists.AMI_AND_MET: is_ami and cells["whas"] == MET,
        case_lists.PERIOPERATIVE_AMI: is_ami and cells["perioperative"] == YES,
        UNREAD_DATE: cells.get(UNREAD_DATE),
    }
    return [trait for trait, true in holds.items() if trait and true]


def case_table(cases: Iterable[ListedCase], columns: Sequence[str]) -> pa.Table:
    """The rows of cases.csv as a table, in which an empty cell is null."""
    schema = pa.schema(dict.fromkeys(columns, pa.string()) | {"ami_probability": pa.float64(), "date": pa.date32()})
    rows = by_size((case.cells for case in cases), lambda row: 1, 10_000)
    return pa.Table.from_batches([pa.RecordBatch.from_pylist(some, schema) for some in rows], schema)
