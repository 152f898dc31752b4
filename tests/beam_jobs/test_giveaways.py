"""One set of rules keeps the outcome and the future out of every source."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from beam_jobs.prediction import read_blocks, read_histories
from beam_jobs.settings import Settings
from hetev_core.task_files import built_in_task
from tests.beam_jobs.hospital import IV, admission, listed, potassium, pulse, timeline_of, write_mimic
from tests.beam_jobs.sources import at, events_in, hours, write_tables
from tfrecords_spec.event_table import table_timelines

GIVEAWAYS = [
    *("ICD10CM/I21.4", "ICD10PCS/5A12012", "ICD9Proc/96.04", "CPT4/99291", "HCPCS/G0378", "DRG//APR//720"),
    *("DIAGNOSIS//ICD//10//I21", "MIMIC_IV_Discharge_Location/DIED", "HOSPITAL_DISCHARGE//DIED", "MEDS_DEATH"),
    *("MIMIC_IV_ITEM/223758", "LAB//223758//UNK", "CHART//128", "DISCHARGE_DISPOSITION//Expired", "CODE_STATUS"),
    *("MEDICATION//Morphine Infusion – Comfort Care Guidelines//START", "order_dnr"),
]
HARMLESS = ["Expired tidal volume", "Wound discharge amount", "ICD lead impedance", "LAB//1280", "Midnight glucose"]


def table(rows):
    """From (hours, code) or (subject, hours, code)."""
    subjects, times, codes = zip(*((1, *row)[-3:] for row in rows), strict=True)
    return pa.table({"subject_id": subjects, "time": [time and at(time) for time in times], "code": codes})


def write_meds(folder, rows):
    for name in "data/train", "metadata":
        (folder / name).mkdir(parents=True)
    (folder / "metadata/dataset.json").write_text("{}")
    pq.write_table(table(rows), folder / "data/train/0.parquet")
    return folder


def histories_of(source, **settings):
    (histories,) = read_histories(str(source), Settings(**settings))
    return histories


def codes_of(timelines):
    return sorted(event[2] for event in events_in(timelines))


@pytest.mark.parametrize("form", ["", "data/train/*.parquet", "elsewhere.parquet", "frame"])
def test_giveaways_stay_out_however_the_records_are_given(tmp_path, form):
    rows = [(1, code) for code in GIVEAWAYS + HARMLESS] + [(None, "MIMIC_IV_Gender/F"), (None, "LENGTH_OF_STAY")]
    pq.write_table(table(rows), write_meds(tmp_path, rows) / "elsewhere.parquet")
    timelines = table_timelines(table(rows)) if form == "frame" else histories_of(tmp_path / form).timelines
    assert (codes_of(timelines), timelines.sex.tolist()) == (sorted(HARMLESS), [1])


def test_the_user_can_vouch_for_a_code_and_static_facts_of_meds_stay(tmp_path):
    source = write_meds(tmp_path, [(1, code) for code in GIVEAWAYS] + [(None, "BLOOD_GROUP//A")])
    kept = histories_of(source, keep_codes=("ICD10CM/*", "DIAGNOSIS", "MEDS_DEATH")).timelines
    assert codes_of(kept) == ["BLOOD_GROUP//A", "DIAGNOSIS//ICD//10//I21", "ICD10CM/I21.4"]


def test_a_drugs_name_can_give_the_outcome_away(tmp_path):
    drugs = [{"starttime": 1, "drug": name} for name in ("Morphine Infusion – Comfort Care Guidelines", "Morphine")]
    assert listed(timeline_of(write_mimic(tmp_path, IV, prescriptions=drugs))) == [(1, "PRESCRIPTION//morphine")]


def test_a_date_alone_is_known_at_the_days_end(tmp_path):
    (tmp_path / "events.csv").write_text("subject_id,time,code\n17,2024-03-01,Culture\n17,2024-03-01 07:00,Pulse\n")
    for timelines in histories_of(tmp_path / "events.csv").timelines, table_timelines(tmp_path / "events.csv"):
        assert events_in(timelines) == [("17", 7, "Pulse"), ("17", 24, "Culture")]

    stored_as_midnights = [(24 * day, "Culture") for day in (1, 2, 3)] + [(24, "Pulse"), (25, "Pulse")]
    timelines = histories_of(write_meds(tmp_path / "meds", stored_as_midnights)).timelines
    assert [event[1] for event in events_in(timelines)] == [24, 25, 48, 72, 96]

    cut = {"labevents": [potassium("2150-03-01")], "chartevents": [pulse(1, storetime="2150-03-01")]}
    assert [event[0] for event in listed(timeline_of(write_mimic(tmp_path / "mimic", **cut)))] == [24, 26]


def test_diagnoses_enter_a_week_after_their_admission_has_ended(tmp_path):
    stays = [admission(1, 50), admission(300, 400, hadm_id=2), {"admittime": 900, "hadm_id": 3}]
    source = write_mimic(tmp_path, admissions=stays[:2], chartevents=[pulse(310)])
    billed = [(1, "4280"), (1, "V667"), (2, "41401"), (3, "5849")]
    write_tables(source, diagnoses_icd=[{"subject_id": 1, "hadm_id": stay, "icd9_code": code} for stay, code in billed])
    expected = [(218, "BILLED//ICD9//4280"), (568, "BILLED//ICD9//41401")]
    for admissions, latest in (stays[:2], 310), (stays, 900):
        write_mimic(source, admissions=admissions, chartevents=[pulse(310)])
        ((timelines, samples),) = read_blocks(source, None, {})
        events = listed(next(timelines.each()))
        assert [event for event in events if "BILLED" in event[1]] == expected
        assert samples["prediction_time"][0].value == timelines.time[[event[0] for event in events].index(latest)]


@pytest.mark.parametrize("first_discharge", [[], [(5, "HOSPITAL_DISCHARGE//HOME")]], ids=["missing", "backwards"])
def test_a_faulty_discharge_in_meds_disturbs_no_other_stay(tmp_path, first_discharge):
    rows = [(hour, "HOSPITAL_ADMISSION") for hour in (10, 200, 400)] + first_discharge
    rows += [(11, "ICU_ADMISSION"), (201, "ICU_ADMISSION"), (202, "Pulse"), (260, "ICU_DISCHARGE")]
    rows += [(300, "HOSPITAL_DISCHARGE//HOME"), (401, "ICU_ADMISSION"), (402, "Pulse"), (460, "ICU_DISCHARGE")]
    source = write_meds(tmp_path, [*rows, (500, "HOSPITAL_DISCHARGE//DIED")])
    assert [hours(end) for end in histories_of(source).admissions.end] == [None, 300, 500]
    ((_, samples),) = read_blocks(source, built_in_task("mortality-48h"), {})
    assert samples["prediction_time"].to_pylist() == [at(249), at(449)]
    assert samples["boolean_value"].to_pylist() == [False, True]
