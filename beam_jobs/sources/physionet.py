"""The PhysioNet/Computing in Cardiology Challenge 2012: one text file for each ICU stay's first 48 hours."""

import io
import re
import tarfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from beam_jobs import facts
from beam_jobs.facts import Fact, Facts
from beam_jobs.files import beside, list_files, open_file
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import BOOLEAN, ID, NUMBER, TEXT, TableReader
from beam_jobs.tables.reader import Joined, reading
from hetev_core.errors import DataError
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.events import BIRTH
from tfrecords_spec.timeline import HOUR, YEAR

ADMITTED = int(np.datetime64("2000-01-01", "us").astype(np.int64))
"""The records give only the time since admission, so every stay starts here."""

_MOST_BYTES = 512 << 20  # unpacked; a set of the challenge has about 30 MB
_ARCHIVE = re.compile(r"(?:^|/)(set-\w+)\.(?:tar\.gz|tgz)$", re.I)
_RECORD = re.compile(r"(?:^|/)\d{6}\.txt$")
_SET = re.compile(r"set-(\w+)(?:\.tar\.gz|\.tgz|/\d+\.txt)$", re.I)
_OUTCOMES = re.compile(r"(?:^|/)outcomes[-\w]*\.txt$", re.I)
_CLOCK = r"^(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)$"
_COLUMNS = {"time": TEXT, "parameter": TEXT.or_empty, "value": NUMBER}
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
    settings: Settings

    layout = "PhysioNet 2012"
    fact_kinds = (facts.ICU_STAY, facts.POTASSIUM)  # Its admissions have no ends.
    adult_age = 0  # The challenge has chosen its cohort of adult ICU stays. Results stay comparable by keeping it.

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        records = {file: size for file, size in files.items() if _RECORD.search(file)}
        unpacked = {match[1] for match in map(_SET.search, records) if match}
        records |= {
            file: size
            for file, size in files.items()
            if (match := _ARCHIVE.search(file)) and match[1][4:] not in unpacked
        }
        if not records:
            return None
        outcomes = {file: size for file, size in files.items() if _OUTCOMES.search(file)}
        if not outcomes:
            sets = {match[1] for file in records if (match := _SET.search(file))}
            for name in sorted(sets):
                outcomes |= list_files(beside(path, f"Outcomes-{name}.txt"))
        return cls(records, outcomes, settings)

    def tables(self) -> list[Table]:
        tables: list[Table] = [_Records("records", self.records, _COLUMNS, partial(_measurements, self.settings))]
        if self.outcomes:
            tables.append(Table("outcomes", self.outcomes, {"recordid": ID, "in_hospital_death": BOOLEAN}, _outcomes))
        return tables

    def complete(self, found: Facts) -> None:
        outcomes = {fact.value for fact in found[_OUTCOME]}
        if len(found[facts.ICU_STAY]) > 1 or len(outcomes) > 1:
            raise DataError("A RecordID has two records, or two different outcomes. Is a set there twice?")
        found[facts.ADMISSION] = [
            Fact(stay.start, MISSING, stay.admission, max(outcomes, default="")) for stay in found[facts.ICU_STAY]
        ]

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        known = {code: (kind, name) for kind, names in _DESCRIBED.items() for code, name in names.items()}
        return [known.get(code, ("labs", code)) for code in codes]


def _measurements(settings: Settings, rows: Rows) -> None:
    clock, code, value = rows.text("time"), rows.text("parameter"), rows.numbers("value")
    parts = pc.extract_regex(clock.values, _CLOCK).flatten()
    hours, minutes = (clock.lookup(part.cast(pa.int64()).fill_null(-1), -1) for part in parts)
    time = ADMITTED + hours * HOUR + minutes * (HOUR // 60)
    rows.drop("time is not HH:MM", hours < 0)
    rows.drop("no parameter", ~code.present)
    rows.drop("unknown (-1)", value == -1)
    is_id, is_age, is_sex, is_unit = (code.among([name]) for name in ("RecordID", "Age", "Gender", "ICUType"))
    rows.add_facts(facts.ICU_STAY, is_id, start=ADMITTED, end=ADMITTED + 48 * HOUR, admission=0)
    rows.add_events(ADMITTED - (np.where(is_age, value, 0) * YEAR).astype(np.int64), BIRTH, where=is_age)
    rows.add_events(None, "GENDER", [Text.choose(None, F=value == 0, M=value == 1)], where=is_sex)
    unit = Text.choose(None, **{name: value == int(number) for number, name in _UNITS.items()})
    rows.add_events(time, code, [unit.where(is_unit)], [np.where(is_unit, np.nan, value)], ~(is_id | is_age | is_sex))
    rows.add_potassium(code.among(["K"]), time, value, None, settings)


def _outcomes(rows: Rows) -> None:
    rows.batch = rows.batch.rename_columns(["subject_id", "died"])
    died = rows.batch["died"].to_numpy(zero_copy_only=False)
    rows.add_facts(_OUTCOME, value=Text.choose(facts.ELSEWHERE, died=died))


class _Records(Table):
    """Thousands of tiny files: they are joined, with the RecordID put before each row, and parsed together."""

    def check(self, settings: Settings) -> None:
        pass

    def converted(self, reader: TableReader) -> Iterator[Rows]:
        reader.columns = {"subject_id": ID, **self.columns}
        names, starts, texts = [], [2], [b"subject_id,time,parameter,value"]
        for name, content in self._contents(reader):
            header, _, body = content.replace(b"\r\n", b"\n").strip().partition(b"\n")
            record = re.search(rb"RecordID,(\d+)", body)
            if not record or not header.lower().endswith(b"time,parameter,value"):
                raise DataError(f"{name} is no PhysioNet 2012 record: it needs Time,Parameter,Value and a RecordID.")
            texts.append((b"\n" + re.sub(rb"\n\n+", b"\n", body)).replace(b"\n", b"\n%b," % record[1]))
            names.append(name)
            starts.append(starts[-1] + texts[-1].count(b"\n"))

        def origin(row: int) -> tuple[str, int]:
            index = bisect_right(starts, row) - 1
            return names[index], row - starts[index] + 2

        yield from reader.map("The records", self.rows, Joined(b"".join([*texts, b"\n"]), origin))

    def _contents(self, reader: TableReader) -> Iterator[tuple[str, bytes]]:
        for path, size in self.files.items():
            with reading(path), open_file(path) as file:
                content = (igzip.open(file) if _ARCHIVE.search(path) else file).read(_MOST_BYTES + 1)
                if len(content) > _MOST_BYTES:
                    raise DataError(f"{path} holds over {_MOST_BYTES >> 20} MB, so it is no set of PhysioNet 2012.")
                if _ARCHIVE.search(path):
                    yield from _members(path, content)
                else:
                    yield path, content
            reader.on_bytes(size)
        reader.on_bytes = lambda count: None


def _members(path: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            for member in archive:
                if member.isfile() and _RECORD.search(member.name):
                    yield f"{path}/{member.name}", content[member.offset_data : member.offset_data + member.size]
    except tarfile.TarError as error:
        raise DataError(f"{path} is damaged ({error}). Download or copy it again.") from None
