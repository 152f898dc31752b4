"""Each trap of eICU on a few rows, and the open demo against SQL."""

import shutil
from datetime import datetime

import duckdb
import numpy as np
import pytest

import hetev
from beam_jobs.prediction import read_blocks, read_histories
from beam_jobs.settings import Settings
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_task, find_task
from tests.beam_jobs.eicu import unit_stay, write_eicu
from tests.beam_jobs.hospital import split_of
from tests.beam_jobs.sources import events_in
from tfrecords_spec.timeline import YEAR

ADMITTED = -211823  # 2000-01-01 01:00, in the hours of `events_in`
PULSE = [{"observationoffset": 60, "heartrate": 80}]


@pytest.fixture
def write(tmp_path):
    return lambda **tables: write_eicu(tmp_path / str(len(list(tmp_path.iterdir()))), **tables)


def timelines_of(source):
    (histories,) = read_histories(str(source), Settings())
    return histories.timelines


def events(source):
    """As (hours after the admission, code, categories, numbers), without the arrivals."""
    found = events_in(timelines_of(source))
    return [(round(hours - ADMITTED, 2), *rest) for _, hours, *rest in found if not rest[0].endswith("_ADMISSION")]


def samples(source, task, **options):
    task = built_in_task(task) if isinstance(task, str) else task
    return [row for _, table in read_blocks(source, task, {}, **options) for row in table.to_pylist()]


def test_offsets_count_from_each_unit_stay_whatever_the_ids_say(write):
    first = unit_stay(9, hospitaladmitoffset=-120, hospitaldischargeoffset=5880, unitvisitnumber=3)
    second = unit_stay(1, hospitaladmitoffset=-3600, hospitaldischargeoffset=2400, unitvisitnumber=4)
    pulses = [{"patientunitstayid": stay, "observationoffset": -30, "heartrate": stay} for stay in (1, 9, 404)]
    source = write(patient=[second, first], vitalPeriodic=pulses)
    assert events(source) == [(1.5, "VITAL//heartrate", 9), (59.5, "VITAL//heartrate", 1)]
    assert [code for _, _, code, *_ in events_in(timelines_of(source))].count("HOSPITAL_ADMISSION") == 1


def test_a_record_enters_at_the_later_of_event_and_entry(write):
    lab = {"labname": "potassium", "labmeasurenamesystem": "mmol/L", "labmeasurenameinterface": "MEQ"}
    nurse = {"nursingchartoffset": 300, "nursingchartcelltypevalname": "Value"}
    source = write(
        lab=[
            lab | {"labresultoffset": 60, "labresultrevisedoffset": 90, "labresult": 4},
            lab | {"labresultoffset": 60, "labresulttext": "<2"},
        ],
        nurseCharting=[
            nurse | {"nursingchartentryoffset": 0, "nursingchartcelltypevallabel": "Pain", "nursingchartvalue": "mild"},
            nurse | {"nursingchartentryoffset": 360, "nursingchartcelltypevalname": "Eyes", "nursingchartvalue": 3},
        ],
        microLab=[{"culturetakenoffset": 60, "culturesite": "Urine", "organism": "E. coli"}],
    )
    assert events(source) == [
        (1.5, "LAB//potassium//mmol/L", 4),
        (3, "LAB//potassium//mmol/L", "<2"),
        (5, "NURSE//Pain", "mild"),
        (6, "NURSE//Eyes", 3),
        (73, "MICROBIOLOGY//urine", "E. coli"),
    ]


def test_a_revised_result_enters_twice_and_only_its_last_version_is_a_label(write):
    drawn = {"labname": "potassium", "labresultoffset": 1800}
    versions = [{"labresultrevisedoffset": 1830, "labresult": 9}, {"labresultrevisedoffset": 1920, "labresult": 4}]
    source = write(lab=[drawn | version for version in versions])
    assert events(source) == [(30.5, "LAB//potassium", 9), (32, "LAB//potassium", 4)]
    assert [row["boolean_value"] for row in samples(source, "potassium", labelled=True)] == [False]


def test_amounts_are_read_and_not_totals_and_medication_is_an_order(write):
    output = {"intakeoutputoffset": 60, "intakeoutputentryoffset": 120, "outputtotal": 300}
    output |= {"cellpath": "flowsheet|Flowsheet Cell Labels|I&O|Output (ml)|Urine"}
    order = {"drugorderoffset": 240, "drugstartoffset": 180, "drugstopoffset": 900, "drugname": "Heparin"}
    amounts = [{"celllabel": "Urine", "cellvaluenumeric": 100}, {"celllabel": "Drain", "cellvaluenumeric": 200}]
    source = write(intakeOutput=[output | amount for amount in amounts], medication=[order])
    assert events(source) == [(2, "OUTPUT//Drain", 200), (2, "OUTPUT//Urine", 100), (4, "MEDICATION_ORDER//heparin")]


def test_apache_outcomes_care_plans_and_discharge_facts_never_enter(write):
    source = write(
        patient=[unit_stay(1, dischargeweight=70, apacheadmissiondx="Sepsis", unitdischargelocation="Death")],
        apachePredVar=[{"diedinhospital": 1, "dischargelocation": 9}],
        apachePatientResult=[{"actualhospitalmortality": "EXPIRED"}],
        carePlanEOL=[{"cpleolsaveoffset": 60}],
        carePlanGeneral=[{"cplitemoffset": 60, "cplgroup": "Care Limitation", "cplitemvalue": "No CPR"}],
        treatment=[
            {"treatmentoffset": 60, "treatmentstring": "general|end of life", "activeupondischarge": True},
            {"treatmentoffset": 60, "treatmentstring": "renal|dialysis", "activeupondischarge": True},
        ],
    )
    assert events(source) == [(1, "TREATMENT//renal|dialysis")]


def test_the_first_days_worst_values_stand_in_for_missing_tables_once_that_day_is_over(write):
    worst = [{"heartrate": 180, "creatinine": 9, "wbc": -1, "meds": 1, "eyes": 1}]
    source = write(apacheApsVar=worst)
    assert events(source) == [(26, "APACHE//creatinine", 9), (26, "APACHE//heartrate", 180)]
    assert samples(source, "abnormal-creatinine", labelled=True) == []  # Nobody knows when it was drawn.
    whole = {"lab": [{}], "vitalPeriodic": PULSE, "nurseCharting": [{}]}
    assert events(write(apacheApsVar=worst, **whole)) == [(1, "VITAL//heartrate", 80)]


def test_ages_as_text(write):
    stays = [unit_stay(n, uniquepid=n, age=age) for n, age in enumerate(["> 89", 17, None])]
    timelines = timelines_of(write(patient=stays))
    ages = (timelines.time[timelines.bounds[:2]] - timelines.birth_time[:2]) / YEAR
    assert (ages.round(1).tolist(), timelines.birth_time[2] < -(2**62)) == ([91.4, 17], True)


def test_a_patients_hospital_stays_share_a_split_and_see_nothing_of_each_other(write, tmp_path):
    stays = [unit_stay(1), unit_stay(2, patienthealthsystemstayid=5, hospitaldischargestatus="Expired", hospitalid=60)]
    source = write(patient=stays, vitalPeriodic=[*PULSE, PULSE[0] | {"patientunitstayid": 2, "heartrate": 99}])
    lake = hetev.preprocess(source, lake=tmp_path / "lake")
    seen = [
        (timeline.subject_id, row["split"], row["site"], row["stay"], row["boolean_value"], np.nanmax(timeline.value))
        for timeline, table in lake.patients("mortality-48h")
        for row in table.to_pylist()
    ]
    split = split_of("002-1")
    assert seen == [("002-1", split, "59", 0, False, 80), ("002-1", split, "60", 1, True, 99)]
    assert lake.events.patients == 1
    assert "lab, vitalAperiodic, nurseCharting" in lake.remarks[0]

    at = {"subject_id": ["002-1"], "prediction_time": [datetime(2002, 1, 2)]}
    ((timelines, _),) = read_blocks(source, None, {}, at=at)
    assert np.nanmax(timelines.value) == 80

    (tmp_path / "infected.toml").write_text(
        'cohort = { unit = "icu_stay" }\npredict = { after_hours = 1 }\noutcome = { code = "MICROBIOLOGY" }'
    )
    for task, cause in (tmp_path / "infected.toml", "absent may still"), ("readmission-30d", "followed which"):
        with pytest.raises(DataError, match=cause):
            hetev.label(lake, task=task)


def test_the_outcome_is_the_hospitals_and_step_down_units_are_no_icu(write):
    changes = [
        {"hospitaldischargestatus": "Expired"},  # on the ward
        {"hospitaldischargestatus": "Expired", "unitdischargestatus": "Expired"},
        {"hospitaldischargestatus": None},
        {"unitstaytype": "stepdown/other"},
        {"unitdischargeoffset": 1400},
        {"hospitaladmitoffset": 30},  # in the unit before the hospital's books say so
    ]
    stays = [unit_stay(n, uniquepid=n, **change) for n, change in enumerate(changes)]
    source = write(patient=stays, vitalPeriodic=[PULSE[0] | {"patientunitstayid": n} for n in range(6)])
    assert [(row["boolean_value"], row["outcome_time"]) for row in samples(source, "mortality-48h")] == [
        *[(True, datetime(2000, 1, 5, 5)), (True, datetime(2000, 1, 3, 3))],
        *[(None, None), (False, None)],
    ]


def test_ionised_calcium_is_in_mg_per_dl_and_sao2_is_spo2(write, tmp_path):
    labs = [{"labname": "ionized calcium", "labresultoffset": 600, "labresult": 4.8}]
    source = write(lab=labs, vitalPeriodic=[{"observationoffset": 600, "sao2": 85}])
    for limit, expected in ('"ionised_calcium", above = 1.3', False), ('"spo2", below = 90', True):
        task = f'cohort = {{ unit = "icu_stay" }}\npredict = {{ after_hours = 1 }}\noutcome = {{ concept = {limit} }}'
        (tmp_path / "task.toml").write_text(task)
        assert [row["boolean_value"] for row in samples(source, find_task(tmp_path / "task.toml"))] == [expected]


QUERY = """
with units as (
    select *, -hospitaladmitoffset as entry, coalesce(age = '> 89' or age::int >= 18, true) as adult,
        hospitaldischargestatus = 'Expired' as died,
        least(0, min(-hospitaladmitoffset) over stay) as start,
        min(least(hospitaldischargeoffset, if(died and unitdischargestatus = 'Expired', unitdischargeoffset, null))
            - hospitaladmitoffset) over stay as finish
    from (select * replace (if(age = '> 89', '90', age) as age) from read_csv('{0}/patient.csv.gz'))
    window stay as (partition by patienthealthsystemstayid)
),
events as (
    select patienthealthsystemstayid, entry + known as time from units join ({1}) using (patientunitstayid)
    union all select patienthealthsystemstayid, entry from units where admissionweight > 0 or admissionheight > 0
),
candidates as (
    select 'mortality-48h' as task, *, entry + 2880 as time from units
    where unitstaytype != 'stepdown/other' and unitdischargeoffset >= 2880 and finish >= entry + 2880
    union all
    select distinct on (patienthealthsystemstayid) 'death', *,
        finish - 1440 - (finish + hour(hospitaladmittime24) * 60 + minute(hospitaladmittime24)) % 1440
    from units where died or hospitaldischargelocation = 'Home'
)
select task, uniquepid, hospitalid::text, died from candidates c
where adult and died is not null and time > start and exists (
    from events e where e.patienthealthsystemstayid = c.patienthealthsystemstayid and e.time between c.start and c.time)
"""
KNOWN = {
    "vitalAperiodic": "observationoffset",
    "nurseAssessment": "greatest(nurseassessoffset, nurseassessentryoffset)",
    "respiratoryCharting": "greatest(respchartoffset, respchartentryoffset)",
    "intakeOutput": "greatest(intakeoutputoffset, intakeoutputentryoffset)",
    "infusiondrug": "infusionoffset",
    "medication": "if(drugname is null and drughiclseqno is null, null, greatest(drugorderoffset, drugstartoffset))",
    "apacheApsVar": "26 * 60",
    "microLab": "culturetakenoffset + 72 * 60",
    "diagnosis": "diagnosisoffset",
    "treatment": "treatmentoffset",
    "admissionDx": "admitdxenteredoffset",
    "pastHistory": "greatest(pasthistoryoffset, pasthistoryenteredoffset)",
}


def test_the_demo_equals_the_query(real_data, tmp_path):
    demo = real_data / "eicu-demo"
    lake = hetev.preprocess(demo, lake=tmp_path / "lake")
    assert lake.events.missing_tables == ["lab", "vitalPeriodic", "nurseCharting"]
    known = " union all ".join(
        f"select patientunitstayid, {time} as known from read_csv('{demo}/{table}.csv.gz', quote = '\"')"
        for table, time in KNOWN.items()
    )
    found = [
        (task, row["subject_id"], row["site"], row["boolean_value"])
        for task in lake.events.tasks
        for row in lake.samples(task).to_pylist()
    ]
    assert sorted(found) == sorted(duckdb.sql(QUERY.format(demo, known)).fetchall())
    assert len(found) > 1900


def test_the_real_laboratory_rows_give_the_potassium_labels_of_a_query(real_data, tmp_path):
    for file in "patient.csv.gz", "partial/lab.csv.gz":
        shutil.copy(real_data / "eicu-demo" / file, tmp_path)
    expected = duckdb.sql(f"""
        with lab as (from '{tmp_path}/lab.csv.gz' join '{tmp_path}/patient.csv.gz' using (patientunitstayid)),
        first as (
            select patienthealthsystemstayid,
                least(0, min(greatest(labresultoffset, labresultrevisedoffset) - hospitaladmitoffset)) as known
            from lab group by all
        )
        select arg_max(labresult, (labresultrevisedoffset, labresult)) as result
        from lab join first using (patienthealthsystemstayid)
        where labname = 'potassium' and labresultoffset - hospitaladmitoffset - 1440 >= known
        group by patienthealthsystemstayid, labresultoffset - hospitaladmitoffset having result is not null
    """).fetchall()
    found = [row["boolean_value"] for row in samples(tmp_path, "potassium", labelled=True)]
    assert sorted(found) == sorted(not 3.3 <= result <= 5.1 for (result,) in expected)
    assert sum(found) > 20
