"""The eICU Collaborative Research Database: its files, and the columns that are read.

No other column is. That keeps out all that is filled in later: discharge fields, activeupondischarge and stop times.
It also keeps out APACHE's predictions and results, which hold outcomes, and the care plans, which expect a death.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Self

from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.eicu_stays import PATIENT_COLUMNS, UNIT_STAY, UnitStays
from beam_jobs.sources.eicu_tables import FIRST_DAY, EicuTables
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import TableReader, named_tables
from hetev_core.errors import DataError
from hetev_core.tables import CODE, ID, NUMBER, TEXT, Column, Columns, Reading
from tfrecords_spec.histories import ADMISSION, ICU_STAY
from tfrecords_spec.manifest import Traits

Rule = tuple[Callable[[EicuTables, Rows], None], Columns]

_offset, _name, _text = ID.or_empty, CODE.or_empty, TEXT.or_empty


def _rule(convert: Callable[[EicuTables, Rows], None], **columns: Column) -> Rule:
    return convert, {UNIT_STAY: ID, **columns}


def _vitals(*names: str) -> Rule:
    return _rule(EicuTables.vitals, observationoffset=_offset, **dict.fromkeys(names, NUMBER.optional))


def _entries(prefix: str, *offsets: str, entry: str) -> Rule:
    return _rule(partial(_add_entries, prefix), **dict.fromkeys(offsets, _offset), **{entry: _name})


def _add_entries(prefix: str, tables: EicuTables, rows: Rows) -> None:
    tables.entries(prefix, rows)


_RULES: dict[str, Rule] = {
    "patient": (EicuTables.patient, PATIENT_COLUMNS),
    "lab": _rule(
        EicuTables.lab,
        labresultoffset=_offset,
        labresultrevisedoffset=_offset,
        labname=_name,
        labresult=NUMBER.or_empty,
        labresulttext=TEXT.optional,
        labmeasurenamesystem=TEXT.optional,
    ),
    "vitalPeriodic": _vitals(
        *("temperature", "sao2", "heartrate", "respiration", "cvp", "etco2", "icp", "st1", "st2", "st3"),
        *("systemicsystolic", "systemicdiastolic", "systemicmean", "pasystolic", "padiastolic", "pamean"),
    ),
    "vitalAperiodic": _vitals(
        *("noninvasivesystolic", "noninvasivediastolic", "noninvasivemean"),
        *("paop", "cardiacoutput", "cardiacinput", "svr", "svri", "pvr", "pvri"),
    ),
    "nurseCharting": _rule(
        EicuTables.nurse_charting,
        nursingchartoffset=_offset,
        nursingchartentryoffset=_offset,
        nursingchartcelltypevallabel=_name,
        nursingchartcelltypevalname=_name,
        nursingchartvalue=_text,
    ),
    "nurseAssessment": _rule(
        EicuTables.nurse_assessment,
        nurseassessoffset=_offset,
        nurseassessentryoffset=_offset,
        cellattribute=_name,
        cellattributevalue=_text,
    ),
    "respiratoryCharting": _rule(
        EicuTables.respiratory_charting,
        respchartoffset=_offset,
        respchartentryoffset=_offset,
        respchartvaluelabel=_name,
        respchartvalue=_text,
    ),
    "intakeOutput": _rule(
        EicuTables.intake_output,
        intakeoutputoffset=_offset,
        intakeoutputentryoffset=_offset,
        cellpath=_name,
        celllabel=_name,
        cellvaluenumeric=NUMBER.or_empty,
    ),
    "infusionDrug": _rule(EicuTables.infusions, infusionoffset=_offset, drugname=_name, drugrate=_text),
    "medication": _rule(
        EicuTables.medication,
        drugorderoffset=_offset,
        drugstartoffset=_offset,
        drugname=_name,
        drughiclseqno=ID.optional,
        routeadmin=TEXT.optional,
    ),
    "microLab": _rule(
        EicuTables.microbiology,
        culturetakenoffset=_offset,
        **dict.fromkeys(["culturesite", "organism", "antibiotic", "sensitivitylevel"], _text),
    ),
    "diagnosis": _entries("PROBLEM", "diagnosisoffset", entry="diagnosisstring"),
    "treatment": _entries("TREATMENT", "treatmentoffset", entry="treatmentstring"),
    "admissionDx": _entries("ADMISSION_DIAGNOSIS", "admitdxenteredoffset", entry="admitdxpath"),
    "pastHistory": _entries("HISTORY", "pasthistoryoffset", "pasthistoryenteredoffset", entry="pasthistorypath"),
}
_MEASUREMENTS = ("lab", "vitalperiodic", "nursecharting")
_STAND_IN = "apacheApsVar"  # read only where one of those is missing
_STAND_IN_RULE = _rule(
    EicuTables.first_day,
    **dict.fromkeys(
        [
            *("intubated", "vent", "dialysis", "eyes", "motor", "verbal", "meds", "urine", "wbc", "temperature"),
            *("respiratoryrate", "sodium", "heartrate", "meanbp", "ph", "hematocrit", "creatinine", "albumin"),
            *("pao2", "pco2", "bun", "glucose", "bilirubin", "fio2"),
        ],
        NUMBER.optional,
    ),
)
_KINDS = {
    FIRST_DAY: "first day's worst values",
    **dict.fromkeys(["HOSPITAL_ADMISSION", "ICU_ADMISSION", "TRANSFER_TO", "PATIENT"], "admissions"),
    **dict.fromkeys(["PROBLEM", "ADMISSION_DIAGNOSIS", "HISTORY"], "diagnoses"),
    **dict.fromkeys(["NURSE", "ASSESSMENT", "RESPIRATORY", "INTAKE_OUTPUT"], "chart"),
    **dict.fromkeys(["INPUT", "INFUSION"], "inputs"),
    "LAB": "labs",
    "VITAL": "vitals",
    "OUTPUT": "outputs",
    "MEDICATION_ORDER": "medication orders",
    "MICROBIOLOGY": "microbiology",
    "TREATMENT": "treatments",
}


@dataclass(frozen=True)
class Eicu(Source):
    files: Mapping[str, Files]  # by the table's name in lower case
    reading: Reading

    layout = "eICU"
    traits = Traits(
        stays=(ADMISSION, ICU_STAY),
        readmissions=False,
        dates="invented",
        revisions=True,
        patchy=True,
        summaries=(FIRST_DAY,),
    )

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        patient = named_tables(files, ["patient"]).get("patient")
        if not patient:
            return None
        first = next(iter(patient))
        try:
            TableReader({UNIT_STAY: ID}, settings.reading).check_header(first)
        except DataError:
            return None  # Many a hospital has a table of that name.
        # A table in another folder is no part of this copy, and may cover only some of its stays.
        folder = PurePath(first).parent
        folder = folder.parent if folder.name.lower() == "patient" else folder
        names = [name.lower() for name in (*_RULES, _STAND_IN)]
        beside = {
            file: size
            for file, size in files.items()
            if (parent := PurePath(file).parent) == folder or (parent.parent == folder and parent.name.lower() in names)
        }
        return cls(named_tables(beside, names), settings.reading)

    def tables(self) -> list[Table]:
        patients = TableReader(PATIENT_COLUMNS, self.reading).read(*self.files["patient"])
        if not len(patients):
            raise DataError("eICU's patient table has a header and no rows.")
        rules = EicuTables(UnitStays.of(patients))
        chosen = _RULES if set(_MEASUREMENTS) <= set(self.files) else _RULES | {_STAND_IN: _STAND_IN_RULE}
        return [
            Table(name, self.files[name.lower()], columns, partial(convert, rules))
            for name, (convert, columns) in chosen.items()
            if name.lower() in self.files
        ]

    def default_tasks(self) -> list[str]:
        return [name for name in super().default_tasks() if name != "potassium" or "lab" in self.files]

    def missing_tables(self) -> list[str]:
        return [name for name in _RULES if name.lower() not in self.files]

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        described = []
        for code in codes:
            prefix, _, name = code.partition("//")
            name, _, unit = name.partition("//") if prefix == "LAB" else (name, "", "")
            words = ", ".join(name.split("|")[-2:]) or prefix.replace("_", " ").capitalize()
            if prefix == FIRST_DAY:
                words = f"Worst {words} of the first day"
            described.append((_KINDS[prefix], f"{words} ({unit})" if unit else words))
        return described
