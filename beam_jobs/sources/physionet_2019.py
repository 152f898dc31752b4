"""The PhysioNet/Computing in Cardiology Challenge 2019: a file for each ICU stay, with a row and a label each hour."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from beam_jobs.facts import FactRows, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.archives import contents, members, zip_listing
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.physionet import ADMITTED
from beam_jobs.sources.rows import Rows, Times
from beam_jobs.tables import TableReader
from hetev_core.errors import DataError
from hetev_core.tables import BOOLEAN, CODE, ID, IDENTIFIER, NUMBER, Joined
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.histories import ICU_STAY
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import starts
from tfrecords_spec.timeline import HOUR

SEPSIS = "sepsis"
_FIRST_ROW, _LAST_ROW = "first row", "last row"
_JOINED_BYTES = 6 << 20
_RECORD = re.compile(r"(?:^|/)(p\d+)\.psv$", re.I)
_ARCHIVE = re.compile(r"\.(tar\.gz|tgz|zip)$", re.I)
_SET = re.compile(r"training[-_ ]?set[-_ ]?([a-z])(?![a-z])", re.I)
_SITE_BY_ID = {"p0": "A", "p1": "B"}  # of the challenge's own records, whatever their folder is called
_DESCRIBED = {
    "chart": {
        "HR": "Heart rate (bpm)",
        "O2Sat": "Pulse oximetry (%)",
        "Temp": "Temperature (°C)",
        "SBP": "Systolic pressure (mmHg)",
        "MAP": "Mean arterial pressure (mmHg)",
        "DBP": "Diastolic pressure (mmHg)",
        "Resp": "Respiratory rate (per minute)",
        "EtCO2": "End-tidal carbon dioxide (mmHg)",
    },
    "labs": {
        "BaseExcess": "Base excess (mmol/L)",
        "HCO3": "Bicarbonate (mmol/L)",
        "FiO2": "Inspired oxygen (fraction)",
        "pH": "pH",
        "PaCO2": "Arterial carbon dioxide (mmHg)",
        "SaO2": "Arterial oxygen saturation (%)",
        "AST": "Aspartate transaminase (IU/L)",
        "BUN": "Blood urea nitrogen (mg/dL)",
        "Alkalinephos": "Alkaline phosphatase (IU/L)",
        "Calcium": "Calcium (mg/dL)",
        "Chloride": "Chloride (mmol/L)",
        "Creatinine": "Creatinine (mg/dL)",
        "Bilirubin_direct": "Direct bilirubin (mg/dL)",
        "Glucose": "Glucose (mg/dL)",
        "Lactate": "Lactate (mmol/L)",
        "Magnesium": "Magnesium (mg/dL)",
        "Phosphate": "Phosphate (mg/dL)",
        "Potassium": "Potassium (mmol/L)",
        "Bilirubin_total": "Total bilirubin (mg/dL)",
        "TroponinI": "Troponin I (ng/mL)",
        "Hct": "Haematocrit (%)",
        "Hgb": "Haemoglobin (g/dL)",
        "PTT": "Partial thromboplastin time (s)",
        "WBC": "White cell count (10^9/L)",
        "Fibrinogen": "Fibrinogen (mg/dL)",
        "Platelets": "Platelets (10^9/L)",
    },
    "descriptors": {
        "Unit1": "In the medical ICU",
        "Unit2": "In the surgical ICU",
        "HospAdmTime": "Hospital admission, in hours from ICU admission",
    },
}
_MEASURES = [*_DESCRIBED["chart"], *_DESCRIBED["labs"]]
_DESCRIPTORS = list(_DESCRIBED["descriptors"])
COLUMNS = {
    "subject_id": IDENTIFIER,
    "site": CODE.or_empty,  # on each record's first row
    **dict.fromkeys([*_MEASURES, *_DESCRIPTORS, "Age", "Gender"], NUMBER.or_empty),
    "ICULOS": ID,
    "SepsisLabel": BOOLEAN.optional,
}
_NO_SITE = "-"


@dataclass(frozen=True)
class PhysioNet2019(Source):
    records: Files  # archives, or one file for each stay

    layout = "PhysioNet 2019"
    # A record ends soon after sepsis begins, so its end is no discharge, and no task may rest on it.
    traits = Traits(stays=(ICU_STAY,), adults_only=True, readmissions=False, labels=(SEPSIS,), dates="invented")

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        is_one_file = list(files) == [path]
        if is_one_file and path.lower().endswith(".zip"):
            files = zip_listing(path)
        records = {file: size for file, size in files.items() if _RECORD.search(file)}
        sets = {_site(file) for file in records}
        for file, size in files.items():
            if not _ARCHIVE.search(file):
                continue
            if named := _SET.search(file.rpartition("/")[2]):
                if named[1].upper() not in sets:  # An archive may lie beside its unpacked folder.
                    sets.add(named[1].upper())
                    records[file] = size
            elif (is_one_file or len(files) == 1) and next(members(*next(contents([file])), _RECORD), None):
                records[file] = size
        return cls(records) if records else None

    def tables(self) -> list[Table]:
        return [_Records("records", self.records, COLUMNS, _add_hours)]

    def default_tasks(self) -> list[str]:
        return [SEPSIS]

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        """A stay runs from its first row to its last."""
        stays, runs = facts.of(_FIRST_ROW), facts.of(_LAST_ROW)
        if not starts(stays["subject"]).all():
            raise DataError("A record of PhysioNet 2019 is there twice. Is a set there twice?")
        stays["end"] = runs["start"][runs["subject"].searchsorted(stays["subject"], "right") - 1]
        admissions = stays.copy()
        admissions["end"] = MISSING
        return admissions, stays

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        known = {code: (kind, name) for kind, names in _DESCRIBED.items() for code, name in names.items()}
        return [known.get(code, ("descriptors", "ICU admission")) for code in codes]


def _add_hours(rows: Rows) -> None:
    time, site = ADMITTED + rows.integers("ICULOS") * HOUR, rows.text("site")
    label = rows.batch["SepsisLabel"]
    is_septic, is_labelled = (
        cells.to_numpy(zero_copy_only=False) for cells in (label.fill_null(False), label.is_valid())
    )
    rows.add_own_labels(SEPSIS, time, is_septic, is_labelled)
    rows.add_facts(_FIRST_ROW, site.present, start=time, text=site.where(~site.among([_NO_SITE])))
    rows.add_stay_facts(
        _LAST_ROW, np.roll(starts(rows.subject.indices), -1), start=time
    )  # of the record, in this batch

    age, sex, is_first = rows.numbers("Age"), rows.numbers("Gender"), site.present
    first, first_rows = rows.repeated(np.flatnonzero(is_first)), rows.batch.filter(is_first)
    first.add_ages(age[is_first], ADMITTED)
    first.add_sexes(Text.choose(None, F=sex[is_first] == 0, M=sex[is_first] == 1))
    first.add_events(ADMITTED, "ICU_ADMISSION")
    _add_cells(first, first_rows.select(_DESCRIPTORS), np.full(len(first_rows), ADMITTED))
    _add_cells(rows, rows.batch.select(_MEASURES), time)


def _add_cells(rows: Rows, cells: pa.RecordBatch, time: Times) -> None:
    """An event for each filled cell, with its column's name as the code."""
    values = np.stack([column.to_numpy(zero_copy_only=False) for column in cells.columns])
    column, row = np.nonzero(~np.isnan(values))
    code = Text(column.astype(np.int32), pa.array(cells.schema.names))
    rows.repeated(row).add_events(time[row], code, values=[values[column, row]])


def _site(path: str) -> str:
    """The hospital, from the name of the nearest folder or archive that has one."""
    if named := _SET.findall(path):
        return named[-1].upper()
    record = path.rpartition("/")[2].lower()
    return _SITE_BY_ID.get(record[:2], _NO_SITE) if len(record) == len("p000001.psv") else _NO_SITE


class _Records(Table):
    """Thousands of tiny files: they are joined, with the stay's id put before each row, and parsed together."""

    def check(self, reader: TableReader) -> list[str]:
        return []

    def read(self, reader: TableReader, convert: Callable[[pa.RecordBatch], Rows]) -> Iterator[Rows]:
        def parse(run: tuple[str, Joined]) -> tuple[TableReader, list[Rows]]:
            own = TableReader(reader.columns, reader.reading)
            return own, list(own.map(run[0], convert, run[1]))

        # Threads parse while this one unpacks.
        for own, batches in reader.map_pieces(parse, _joined(self._records(reader.on_bytes))):
            reader.add_counts(own)
            yield from batches

    def _records(self, on_bytes: Callable[[int], None]) -> Iterator[tuple[str, bytes]]:
        for path, content in contents(self.files):
            yield from members(path, content, _RECORD) if _ARCHIVE.search(path) else [(path, content)]
            on_bytes(self.files[path])


def _joined(records: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, Joined]]:
    """Runs of records that have the same header, each under its first record's name."""
    header, size, names, bodies = b"", 0, [], []  # type: ignore[var-annotated]
    for name, content in records:
        own_header, _, body = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").strip().partition(b"\n")
        if b"|" not in own_header or b"ICULOS" not in own_header.upper():
            raise DataError(f"{name} is no PhysioNet 2019 record: its header has no ICULOS between bars.")
        if not body:
            raise DataError(f"{name} has a header and no rows.")
        if names and (own_header != header or size > _JOINED_BYTES):
            yield names[0], _join(header, names, bodies)
            size, names, bodies = 0, [], []
        stay = name.rpartition("/")[2][: -len(".psv")].encode()
        bodies.append(b"%b|%b|%b\n" % (stay, _site(name).encode(), body.replace(b"\n", b"\n%b||" % stay)))
        names.append(name)
        header, size = own_header, size + len(body)
    if names:
        yield names[0], _join(header, names, bodies)


def _join(header: bytes, names: list[str], bodies: list[bytes]) -> Joined:
    def origin(row: int) -> tuple[str, int]:
        index = bisect_right(first_rows, row) - 1
        return names[index], row - first_rows[index] + 2

    first_rows = np.cumsum([2, *(body.count(b"\n") for body in bodies)]).tolist()
    return Joined(b"".join([b"subject_id|site|%b\n" % header, *bodies]), origin)
