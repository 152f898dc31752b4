"""In every source, no later record changes what a prediction sees."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

from beam_jobs.prediction import read_histories
from beam_jobs.settings import Settings
from beam_jobs.sources.physionet_2019 import COLUMNS as HOURLY_COLUMNS
from tests.beam_jobs import hospital
from tests.beam_jobs.eicu import unit_stay, write_eicu
from tests.beam_jobs.sources import events_in, write_tables

NOW = 30  # hours after the admission, which is at 01:00
ADMITTED = datetime(2024, 3, 1, 1)


class Record(NamedTuple):
    happened: int
    known: int
    test: int  # 0 or 1
    value: float


class Ending(NamedTuple):
    hours: int
    died: bool


def at(hours):
    return ADMITTED + timedelta(hours=hours)


def mimic(layout):
    def write(folder, records, ending):
        labs = [
            hospital.potassium(
                r.happened + 1 if layout is hospital.IV else r.known - 1, r.value, storetime=r.known + 1, itemid=r.test
            )
            for r in records
        ]
        hospital.write_mimic(
            folder,
            layout,
            admissions=[hospital.admission(1, ending.hours + 1, "DEAD/EXPIRED" if ending.died else "HOME")],
            icustays=[{"intime": 1, "outtime": ending.hours}],
            labevents=labs,
            chartevents=[hospital.pulse(r.happened + 1, r.value, storetime=r.known + 1) for r in records],
        )
        diagnoses = [{"subject_id": 1, "hadm_id": 1, "icd9_code": ending.hours, "icd_code": 1, "icd_version": 9}]
        return write_tables(folder, diagnoses_icd=diagnoses)

    return write


def event_rows(records, ending):
    rows = [(at(0), "HOSPITAL_ADMISSION", None), (datetime(1950, 1, 1), "MEDS_BIRTH", None)]
    rows += [(at(r.known), f"LAB//{r.test}", r.value) for r in records]
    rows += [(at(ending.hours), f"HOSPITAL_DISCHARGE//{'DIED' if ending.died else 'HOME'}", None)]
    rows += [(at(0), f"ICD10CM/I{ending.hours}", None), (None, f"DISCHARGE_DISPOSITION//{ending.died}", None)]
    return [{"subject_id": 1, "time": time, "code": code, "numeric_value": value} for time, code, value in rows]


def event_table(folder, records, ending):
    return write_tables(folder, events=event_rows(records, ending)) / "events.csv"


def meds(folder, records, ending):
    table = pacsv.read_csv(event_table(folder, records, ending))
    (folder / "data").mkdir()
    pq.write_table(table, folder / "data/0.parquet")
    return folder


def own_export(folder, records, ending):
    one = {"subject_id": "A1"}
    stay = {"Admission date": at(0), "Discharge date": at(ending.hours), "LOS": ending.hours / 24}
    return write_tables(
        folder,
        patients=[one | {"Sex": "F", "DOB": "1950-06-01", "Date of death": at(ending.hours) if ending.died else None}],
        admissions=[one | stay | {"Disposition": "Died" if ending.died else "Home"}],
        labs=[
            one | {"Collected": at(r.happened), "Resulted": at(r.known), "Test": f"T{r.test}", "Result": r.value}
            for r in records
        ],
        vitals=[one | {"Time": at(r.known), "Pulse": r.value, "Temp": r.test + 36} for r in records],
    )


def physionet_2012(folder, records, ending):
    lines = ["Time,Parameter,Value", "00:00,RecordID,132539", "00:00,Age,54", "00:00,ICUType,4"]
    lines += [f"{r.known:02}:00,{['K', 'HR'][r.test]},{r.value}" for r in records]
    (folder / "set-a").mkdir(parents=True)
    (folder / "set-a/132539.txt").write_text("\n".join(lines))
    outcome = f"RecordID,Length_of_stay,In-hospital_death\n132539,{ending.hours},{int(ending.died)}\n"
    (folder / "Outcomes-a.txt").write_text(outcome)
    return folder


def physionet_2019(folder, records, ending):
    names, lines = list(HOURLY_COLUMNS)[2:], []
    for hour in range(1, ending.hours + 1):
        row = {["HR", "pH"][r.test]: r.value for r in sorted(records) if r.known == hour}
        row |= {"Age": 60, "Gender": 0, "HospAdmTime": -2, "ICULOS": hour, "SepsisLabel": int(ending.died)}
        lines.append("|".join(str(row.get(name, "NaN")) for name in names))
    folder.mkdir()
    (folder / "p000001.psv").write_text("\n".join(["|".join(names), *lines]))
    return folder


def eicu(folder, records, ending):
    status = "Expired" if ending.died else "Alive"
    ends = {"hospitaldischargeoffset": 60 * ending.hours, "unitdischargeoffset": 60 * ending.hours}
    other = unit_stay(2, patienthealthsystemstayid=1, age=ending.hours, hospitaldischargestatus=status)
    times = [(60 * r.happened, 60 * r.known, r) for r in records]
    return write_eicu(
        folder,
        patient=[unit_stay(1, **ends, hospitaldischargestatus=status, dischargeweight=ending.hours), other],
        lab=[
            {"labresultoffset": drawn, "labresultrevisedoffset": known, "labname": r.test, "labresult": r.value}
            for drawn, known, r in times
        ],
        medication=[
            {"drugorderoffset": ordered, "drugstartoffset": start, "drugname": "x", "drugstopoffset": ending.hours}
            for ordered, start, _ in times
        ],
        diagnosis=[{"diagnosisoffset": 5, "diagnosisstring": "sepsis", "activeupondischarge": ending.died}],
        apachePredVar=[{"diedinhospital": int(ending.died)}],
    )


def omop(folder, records, ending):
    def when(stem, hours):
        return {f"{stem}_date": at(hours).date(), f"{stem}_datetime": at(hours) + timedelta(minutes=1)}

    own = {"person_id": 1, "visit_occurrence_id": 7}
    visit = {"visit_concept_id": 9201, "discharged_to_concept_id": 4216643 if ending.died else 581476}
    billed = {"condition_concept_id": ending.hours, "condition_type_concept_id": 32821, **when("condition_start", 0)}
    vital = {"measurement_concept_id": 3027018, "measurement_type_concept_id": 32817}
    return write_tables(
        folder,
        person=[own | {"gender_concept_id": 8532, "year_of_birth": 1950}],
        visit_occurrence=[own | visit | when("visit_start", 0) | when("visit_end", ending.hours)],
        measurement=[own | vital | when("measurement", r.known) | {"value_as_number": r.value} for r in records],
        condition_occurrence=[own | billed],
    )


WRITERS = {"MIMIC-III": mimic(hospital.III), "MIMIC-IV": mimic(hospital.IV)} | {
    write.__name__: write for write in (event_table, meds, own_export, physionet_2012, physionet_2019, eicu, omop)
}


def random_records(rng, first_known, last_known):
    known = [rng.choice([first_known, last_known, rng.randint(first_known, last_known)]) for _ in range(12)]
    return [Record(rng.randint(1, hour), hour, rng.randint(0, 1), rng.choice([3.5, 4.5, 7.5])) for hour in known]


def window(source):
    """The age, sex and events of the last timeline, as they stand NOW hours after its first event."""
    (histories,) = read_histories(str(source), Settings())
    timelines = histories.timelines.take(np.array([len(histories.timelines) - 1]))
    events = events_in(timelines)
    return int(timelines.birth_time[0]), int(timelines.sex[0]), [e for e in events if e[1] <= events[0][1] + NOW]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_no_later_record_changes_a_window(tmp_path, write):
    for seed in range(3):
        rng = random.Random(seed)
        past = random_records(rng, 2, NOW)
        windows = []
        for ending in Ending(90, died=False), Ending(NOW + 1, died=True):
            records = past + random_records(rng, NOW + 1, 47)
            rng.shuffle(records)
            windows.append(window(write(tmp_path / f"{seed}-{ending.hours}", records, ending)))
        assert windows[0] == windows[1]
        assert len(windows[0][2]) >= len({(r.known, r.test) for r in past})
