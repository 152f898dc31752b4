"""MIMIC-III and MIMIC-IV, as downloaded or as exported from BigQuery: their files, columns and item dictionaries."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.mimic_tables import MimicTables
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import TableReader, named_tables
from hetev_core.errors import DataError
from hetev_core.tables import (
    CODE,
    ID,
    NUMBER,
    SHIFTED,
    TIME,
    UNZONED,
    UTC,
    VERBATIM,
    Column,
    Columns,
    Reading,
)
from tfrecords_spec.histories import ADMISSION, BILLED, ICU_STAY
from tfrecords_spec.manifest import Traits

III, IV = "MIMIC-III", "MIMIC-IV"

Rule = tuple[Callable[[MimicTables, Rows], None], Columns]


def _rule(convert: Callable[[MimicTables, Rows], None], **columns: Column) -> Rule:
    return convert, {"subject_id": ID, **columns}


_written_time = TIME.or_empty.ignoring_zones(UTC)  # BigQuery puts UTC after times that have no zone.
_day = TIME.or_empty.ignoring_zones(UTC, SHIFTED, UNZONED)
_time, _text, _number = _written_time.dated(min_days=3), CODE.or_empty, NUMBER.or_empty
_CHARTED = {"itemid": CODE, "charttime": _time, "storetime": _time}
_TIMED = {"itemid": CODE, "starttime": _time, "endtime": _time, "storetime": _time, "statusdescription": _text}
_RESULT = {"value": _text, "valuenum": _number, "valueuom": _text}
_AMOUNTS = {"amount": _number, "amountuom": _text, "rate": _number, "rateuom": _text}
_DRUG = {"drug": _text, "dose_val_rx": _text, "dose_unit_rx": _text, "route": _text}
_LABS = _CHARTED | _RESULT | {"hadm_id": ID.optional, "flag": _text, "comments": CODE.optional}
_TIMED_INPUTS = _rule(MimicTables.timed_inputs, **_TIMED, **_AMOUNTS)
_PROCEDURES = _rule(MimicTables.procedures, **_TIMED, location=CODE.optional)
_SHARED = {
    "admissions": _rule(
        MimicTables.admissions,
        hadm_id=ID,
        hospital_expire_flag=ID.or_empty,
        admittime=_time,
        **dict.fromkeys(["dischtime", "deathtime"], _written_time),
        **dict.fromkeys(["admission_type", "admission_location", "discharge_location"], _text),
    ),
    "icustays": _rule(MimicTables.icu_stays, hadm_id=ID, intime=_time, outtime=_written_time, first_careunit=_text),
    "microbiologyevents": _rule(
        MimicTables.microbiology,
        chartdate=_day,
        charttime=_time,
        storedate=_day.optional,
        storetime=_time.optional,
        test_name=CODE.optional,
        **dict.fromkeys(["spec_type_desc", "org_name", "ab_name", "interpretation"], _text),
    ),
    "outputevents": _rule(MimicTables.outputs, **_CHARTED, value=_number, valueuom=_text, iserror=ID.optional),
    "datetimeevents": _rule(MimicTables.datetimes, **_CHARTED, value=_written_time, error=ID.optional),
    "chartevents": _rule(MimicTables.chart, **_CHARTED, **_RESULT, error=ID.optional),
}
_RULES = {
    III: {
        "patients": _rule(MimicTables.patients_iii, gender=_text, dob=_day, dod=_day.optional),
        "labevents": _rule(MimicTables.labs, **_LABS | {"storetime": _time.optional}),
        "inputevents_cv": _rule(MimicTables.charted_inputs, **_CHARTED, **_AMOUNTS),
        "inputevents_mv": _TIMED_INPUTS,
        "procedureevents_mv": _PROCEDURES,
        "prescriptions": _rule(MimicTables.prescriptions_iii, startdate=_day, **_DRUG),
        "diagnoses_icd": _rule(MimicTables.diagnoses_iii, hadm_id=ID, icd9_code=_text),
        **_SHARED,
    },
    IV: {
        "patients": _rule(MimicTables.patients_iv, gender=_text, anchor_age=ID, anchor_year=ID, dod=_day.optional),
        "labevents": _rule(MimicTables.labs, **_LABS),
        "inputevents": _TIMED_INPUTS,
        "procedureevents": _PROCEDURES,
        "prescriptions": _rule(MimicTables.prescriptions_iv, starttime=_time, **_DRUG),
        "diagnoses_icd": _rule(MimicTables.diagnoses_iv, hadm_id=ID, icd_code=_text, icd_version=ID),
        **_SHARED,
    },
}
_OPTIONAL = ("diagnoses_icd",)
_DICTIONARIES = ("d_items", "d_labitems")
_ITEM_COLUMNS = {
    "itemid": VERBATIM,
    "label": VERBATIM.or_empty,
    "category": VERBATIM.or_empty,
    "fluid": VERBATIM.optional,
}
_DIAGNOSIS_COLUMNS = {"icd_code": VERBATIM.or_named("icd9_code"), "icd_version": ID.optional, "long_title": VERBATIM}
_NAMES = {*_RULES[III], *_RULES[IV], *_DICTIONARIES, "d_icd_diagnoses"}
_COMMON_NAMES = {"patients", "admissions", "icustays", "prescriptions", "labevents", "diagnoses_icd"}

_LAB_CATEGORY = re.compile(r"labs|chemistry|coags|enzymes|hematology|heme/coag|drug level|urine|csf|.*([av]bg|gases).*")
_OTHER_LAB_COPIES = ("829", "1535", "3792", "227442", "227464", "1162", "1286", "2691")
_BEDSIDE_TEST = re.compile(r"finger ?stick|dipstick", re.I)
_KINDS = {
    "HOSPITAL_ADMISSION": ("admissions", "Hospital admission"),
    "ICU_ADMISSION": ("admissions", "ICU admission"),
    "LAB": ("labs", "{}"),
    "CHART": ("chart", "{}"),
    "DATETIME": ("dates", "{}, hours since"),
    "INPUT": ("inputs", "{}, amount"),
    "INPUT_RATE": ("inputs", "{}, rate"),
    "OUTPUT": ("outputs", "{}, output"),
    "PROCEDURE": ("procedures", "{}"),
    "PROCEDURE_END": ("procedures", "{}, ended"),
    "PRESCRIPTION": ("prescriptions", "{}, prescribed"),
    "MICROBIOLOGY": ("microbiology", "Microbiology: {}"),
}


@dataclass(frozen=True)
class Mimic(Source):
    layout: str
    files: Mapping[str, Files]
    reading: Reading

    traits = Traits(stays=(ADMISSION, ICU_STAY), flags=True, dates="shifted")

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        # Many a hospital's export has tables named patients, admissions, prescriptions or labevents.
        if not named_tables(files, _NAMES - _COMMON_NAMES):
            return None
        found = named_tables(files, _NAMES)
        if len(found) < 2:
            return None
        layout = max(_RULES, key=lambda version: len(found.keys() & _RULES[version].keys()))
        if missing := [name for name in (*_RULES[layout], *_DICTIONARIES) if name not in (*found, *_OPTIONAL)]:
            names = ", ".join(f"{name.upper() if layout == III else name}.csv" for name in missing)
            raise DataError(f"{path} looks like {layout}, but has no {names} (plain, .gz or .parquet).")
        return cls(layout, found, settings.reading)

    def tables(self) -> list[Table]:
        copies = [
            item["itemid"]
            for item in self._items("d_items")
            if _LAB_CATEGORY.fullmatch((item["category"] or "").lower())
            and not _BEDSIDE_TEST.search(item["label"] or "")
        ]
        TableReader(_ITEM_COLUMNS, self.reading).check_header(next(iter(self.files["d_labitems"])))
        rules = MimicTables((*copies, *_OTHER_LAB_COPIES))
        return [
            Table(name, self.files[name], columns, partial(convert, rules))
            for name, (convert, columns) in _RULES[self.layout].items()
            if name in self.files
        ]

    def missing_tables(self) -> list[str]:
        return [name for name in _OPTIONAL if name not in self.files]

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        icu = {item["itemid"]: item["label"] for item in self._items("d_items")}
        labs = {
            item["itemid"]: ", ".join(filter(None, [item["label"], (item["fluid"] or "").lower()]))
            for item in self._items("d_labitems")
        }
        diagnoses = self._diagnosis_titles()
        described = []
        for code in codes:
            prefix, item, unit, *_ = [*code.split("//", 2), "", ""]
            if prefix == BILLED:
                described.append(("diagnoses", f"Earlier diagnosis: {diagnoses.get((item, unit), f'{item} {unit}')}"))
                continue
            kind, template = _KINDS.get(prefix, ("admissions", prefix))
            name = template.format((labs if prefix == "LAB" else icu).get(item) or item)
            described.append((kind, f"{name} ({unit})" if unit else name))
        return described

    def _diagnosis_titles(self) -> dict[tuple[str, str], str]:
        """By system and code, where the source has the dictionary."""
        paths = self.files.get("d_icd_diagnoses", {})
        rows = TableReader(_DIAGNOSIS_COLUMNS, self.reading).read(*paths).to_pydict()
        systems = ["ICD10" if version == 10 else "ICD9" for version in rows["icd_version"]]
        return dict(zip(zip(systems, rows["icd_code"], strict=True), rows["long_title"], strict=True))

    def _items(self, dictionary: str) -> list[dict[str, str]]:
        reader = TableReader(_ITEM_COLUMNS, self.reading)
        return [item for path in self.files[dictionary] for batch in reader.batches(path) for item in batch.to_pylist()]
