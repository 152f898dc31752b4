"""The PhysioNet/Computing in Cardiology Challenge 2012: one text file for each ICU stay's first 48 hours."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs.facts import FactRows, Facts
from beam_jobs.files import beside, list_files
from beam_jobs.settings import Settings
from beam_jobs.sources.archives import contents, members, zip_listing
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import TableReader
from hetev_core.errors import DataError
from hetev_core.tables import BOOLEAN, CODE, ID, NUMBER, Joined
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.histories import DIED, ELSEWHERE, ICU_STAY, UNKNOWN
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import at, starts
from tfrecords_spec.timeline import HOUR, YEAR

ADMITTED = int(np.datetime64("2000-01-01", "us").astype(np.int64))
"""The records give only the time since admission, so every stay starts here."""

_ARCHIVE = re.compile(r"(?:^|/)set-(\w+)\.(?:tar\.gz|tgz|zip)$", re.I)
_RECORD = re.compile(r"(?:^|/)\d{6}\.txt$")
_SET = re.compile(r"set-(\w+)(?:\.tar\.gz|\.tgz|\.zip|/\d+\.txt)$", re.I)
_OUTCOMES = re.compile(r"(?:^|/)outcomes[-\w]*\.txt$", re.I)
_HEADER = b"time,parameter,value"
_CLOCK = r"^(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)$"
_COLUMNS = {"subject_id": ID, "time": CODE, "parameter": CODE.or_empty, "value": NUMBER}
_OUTCOME_COLUMNS = {"recordid": ID, "in_hospital_death": BOOLEAN}
_OUTCOME = "outcome"
_UNITS = {"1": "coronary care", "2": "cardiac surgery recovery", "3": "medical", "4": "surgical"}
_DESCRIBED = {
    "descriptors": {"Height": "Height (cm)", "ICUType": "ICU type", "Weight": "Weight (kg)"},
    "chart": {
        "DiasABP": "Diastolic pressure, invasive (mmHg)",
        "FiO2": "Inspired oxygen (fraction)",
        "GCS": "Glasgow Coma Scale",
        "HR": "Heart rate (bpm)",
        "MAP": "Mean arterial pressure, invasive (mmHg)",
        "MechVent": "Mechanical ventilation",
        "NIDiasABP": "Diastolic pressure, cuff (mmHg)",
        "NIMAP": "Mean arterial pressure, cuff (mmHg)",
        "NISysABP": "Systolic pressure, cuff (mmHg)",
        "RespRate": "Respiratory rate (per minute)",
        "SysABP": "Systolic pressure, invasive (mmHg)",
        "Temp": "Temperature (°C)",
    },
    "outputs": {"Urine": "Urine output (mL)"},
    "labs": {
        "ALP": "Alkaline phosphatase (IU/L)",
        "BUN": "Blood urea nitrogen (mg/dL)",
        "HCO3": "Bicarbonate (mmol/L)",
        "HCT": "Haematocrit (%)",
        "K": "Potassium (mEq/L)",
        "Mg": "Magnesium",
        "Na": "Sodium (mEq/L)",
        "WBC": "White cell count (cells/nL)",
    },
}


@dataclass(frozen=True)
class PhysioNet2012(Source):
    records: Files  # archives, or one file for each stay
    outcomes: Files

    layout = "PhysioNet 2012"
    # Its admissions have no ends. Results stay comparable with the challenge's by keeping all its stays.
    traits = Traits(stays=(ICU_STAY,), adults_only=True, readmissions=False, dates="invented")

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        if list(files) == [path] and path.lower().endswith(".zip"):
            files = zip_listing(path)
        records = {file: size for file, size in files.items() if _RECORD.search(file)}
        if records and not _is_record(next(contents([next(iter(records))]))[1]):
            return None  # Notes may be named by six digits too.
        sets = {match[1].lower() for match in map(_SET.search, records) if match}
        for file, size in files.items():
            if (match := _ARCHIVE.search(file)) and match[1].lower() not in sets:
                sets.add(match[1].lower())  # The download has each set in up to three forms.
                records[file] = size
        if not records:
            return None
        outcomes = {file: size for file, size in files.items() if _OUTCOMES.search(file)}
        if not outcomes:
            for name in sorted(sets | {match[1] for match in [_ARCHIVE.search(path)] if match}):
                outcomes |= list_files(beside(path, f"Outcomes-{name}.txt"))
        return cls(records, outcomes)

    def tables(self) -> list[Table]:
        tables: list[Table] = [_Records("records", self.records, _COLUMNS, _measurements)]
        if self.outcomes:
            tables.append(_Outcomes("outcomes", self.outcomes, _OUTCOME_COLUMNS, _outcomes))
        return tables

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        stays, outcomes = facts.of(ICU_STAY), facts.of(_OUTCOME)
        outcomes = outcomes[starts(outcomes["subject"], outcomes["value"])]
        if not (starts(stays["subject"]).all() and starts(outcomes["subject"]).all()):
            raise DataError("A RecordID has two records, or two different outcomes. Is a set there twice?")
        row = outcomes["subject"].searchsorted(stays["subject"])
        is_known = at(outcomes["subject"].astype(np.int64), row, -1) == stays["subject"]
        admissions = stays.copy()
        admissions["end"] = MISSING
        admissions["value"] = np.where(is_known, at(outcomes["value"], row, UNKNOWN), UNKNOWN)
        return admissions, stays

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        known = {code: (kind, name) for kind, names in _DESCRIBED.items() for code, name in names.items()}
        return [known.get(code, ("labs", code)) for code in codes]


def _is_record(content: bytes) -> bool:
    return content.lstrip()[:100].partition(b"\n")[0].strip().lower().endswith(_HEADER)


def _measurements(rows: Rows) -> None:
    clock, code, value = rows.text("time"), rows.text("parameter"), rows.numbers("value")
    parts = pc.extract_regex(clock.values, _CLOCK).flatten()
    hours, minutes = (clock.lookup(part.cast(pa.int64()).fill_null(-1), -1) for part in parts)
    time = ADMITTED + hours * HOUR + minutes * (HOUR // 60)
    rows.drop("time is not HH:MM", hours < 0)
    rows.drop("no parameter", ~code.present)
    rows.drop("unknown (-1)", value == -1)
    is_id, is_age, is_sex, is_unit = (code.among([name]) for name in ("RecordID", "Age", "Gender", "ICUType"))
    rows.add_icu_stays(ADMITTED, ADMITTED + 48 * HOUR, is_id)
    rows.add_births(ADMITTED - (np.where(is_age, value, 0) * YEAR).astype(np.int64), is_age)
    rows.add_sexes(Text.choose(None, F=value == 0, M=value == 1), is_sex)
    unit = Text.choose(None, **{name: value == int(number) for number, name in _UNITS.items()})
    rows.add_events(time, code, [unit.where(is_unit)], [np.where(is_unit, np.nan, value)], ~(is_id | is_age | is_sex))


def _outcomes(rows: Rows) -> None:
    rows.subject = rows.text("recordid")
    died = rows.batch["in_hospital_death"].to_numpy(zero_copy_only=False)
    rows.add_facts(_OUTCOME, value=np.where(died, DIED, ELSEWHERE))


class _Outcomes(Table):
    """They may lie inside the download's .zip."""

    def check(self, reader: TableReader) -> list[str]:
        return []

    def read(self, reader: TableReader, convert: Callable[[pa.RecordBatch], Rows]) -> Iterator[Rows]:
        for path, content in contents(self.files):
            yield from reader.map(path, convert, Joined(content, lambda row, path=path: (path, row)))  # type: ignore[misc]


class _Records(Table):
    """Thousands of tiny files: they are joined, with the RecordID put before each row, and parsed together."""

    def check(self, reader: TableReader) -> list[str]:
        return []

    def read(self, reader: TableReader, convert: Callable[[pa.RecordBatch], Rows]) -> Iterator[Rows]:
        names, first_rows, texts = [], [2], [b"subject_id," + _HEADER]
        for name, content in self._records(reader):
            body = content.replace(b"\r\n", b"\n").strip().partition(b"\n")[2]
            record = re.search(rb"RecordID,(\d+)", body)
            if not (record and _is_record(content)):
                raise DataError(f"{name} is no PhysioNet 2012 record: it needs Time,Parameter,Value and a RecordID.")
            texts.append((b"\n" + re.sub(rb"\n\n+", b"\n", body)).replace(b"\n", b"\n%b," % record[1]))
            names.append(name)
            first_rows.append(first_rows[-1] + texts[-1].count(b"\n"))

        def origin(row: int) -> tuple[str, int]:
            index = bisect_right(first_rows, row) - 1
            return names[index], row - first_rows[index] + 2

        yield from reader.map("The records", convert, Joined(b"".join([*texts, b"\n"]), origin))

    def _records(self, reader: TableReader) -> Iterator[tuple[str, bytes]]:
        for path, content in contents(self.files):
            if _ARCHIVE.search(path):
                yield from members(path, content, _RECORD)
            else:
                yield path, content
            reader.on_bytes(self.files[path])
        reader.on_bytes = lambda count: None
