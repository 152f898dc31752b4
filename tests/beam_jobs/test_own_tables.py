"""A hospital's own export, in its different shapes."""

import random

import duckdb
import openpyxl
import pandas as pd
import pytest

import hetev
from hetev_core.errors import DataError
from hetev_core.old_lakes import upgrade_settings
from tests.beam_jobs.sources import at, events_in, events_of, labels_of, read, stays_of, stored, write_tables
from tfrecords_spec.event_table import table_timelines
from tfrecords_spec.timeline import YEAR

LABELS = {"subject_id": ["0017"], "prediction_time": [at(9)], "boolean_value": [True]}
EXPORT = {
    "patients": [{"MRN": "0017", "Sex": "female", "DOB": "1950-06-01", "Name": "Doe", "Diabetes": "yes"}],
    "admissions": [
        {"MRN": "0017", "Admission date": at(1), "Discharge date": at(90), "Disposition": "Home", "LOS": 3.7}
        | {"ICU admission": at(2), "ICU discharge": at(60), "Hospital": "North"}
    ],
    "labs": [
        {"MRN": "0017", "Collected": at(3), "Resulted": at(5), "Test": "Troponin", "Result": "<0.01", "Units": "ng/mL"},
        {"MRN": "0017", "Collected": at(4), "Resulted": None, "Test": "Culture", "Result": "positive"},
    ],
    "vitals": [
        {"MRN": "0017", "Date": at(0).date(), "Time": "06:30", "BP": "120/80", "Temp": "36,5", "Temp unit": "°C"},
        {"MRN": "0017", "Date": at(0).date(), "Time": None, "Rhythm": "sinus", "Died": 0, "Entered by": "RN 4"},
    ],
    "test names": [{"Test": "Troponin", "Section": "Chemistry"}],
}
EVENTS = [
    (1, "HOSPITAL_ADMISSION"),
    (2, "ICU_ADMISSION"),
    (4, "Culture", "positive"),
    (5, "Troponin//ng/mL", "<", 0.01),
    (6.5, "BP diastolic", 80),
    (6.5, "BP systolic", 120),
    (6.5, "Temp//°C", 36.5),
    (24, "Rhythm", "sinus"),
]


@pytest.fixture
def build(tmp_path):
    def build(column=None, **tables):
        return read(write_tables(tmp_path / f"export-{len(list(tmp_path.iterdir()))}", **tables), column=column)

    return build


def listed(records):
    return [event[1:] for event in events_of(records)]


def test_a_folder_of_long_and_wide_tables(tmp_path):
    lake = hetev.preprocess(write_tables(tmp_path / "export", **EXPORT), lake=tmp_path / "lake")
    assert listed(stored(lake)) == EVENTS
    assert stays_of(stored(lake)) == [(1, 90, "home")]
    assert labels_of(lake, "mortality-48h") == [("0017", at(50), False)]
    assert labels_of(lake, "death") == [("0017", at(48), False)]
    assert lake.samples("death")["site"].to_pylist() == ["North"]
    understood = {(table, column): meaning for table, column, meaning in lake.events.understanding}
    assert understood["labs", "Resulted"] == "known_time"
    assert understood["vitals", ""].startswith("wide")
    for place in [("patients", "Diabetes"), ("admissions", "LOS"), ("vitals", "Died"), ("test names", "")]:
        assert understood[place].startswith("not read")


def test_a_workbook_or_parquet_gives_the_same(tmp_path):
    book = openpyxl.Workbook()
    (tmp_path / "parquet").mkdir()
    for name, rows in EXPORT.items():
        frame, sheet = pd.DataFrame(rows), book.create_sheet(name)
        for row in [
            ["Export of ward 3"],
            list(frame),
            *frame.astype(object).where(frame.notna(), None).values.tolist(),
        ]:
            sheet.append(row)
        frame.to_parquet(tmp_path / f"parquet/{name}.parquet")
    book.save(tmp_path / "export.xlsx")
    assert listed(read(tmp_path / "export.xlsx")) == listed(read(tmp_path / "parquet")) == EVENTS


def test_a_data_frame_is_understood_like_a_file():
    assert [event[1:] for event in events_in(table_timelines(pd.DataFrame(EXPORT["vitals"])))] == EVENTS[4:]
    assert [event[1:] for event in events_in(table_timelines(pd.DataFrame(EXPORT["labs"])))] == EVENTS[2:4]


def test_an_untimed_column_enters_only_by_name(build):
    assert listed(build(**EXPORT, column="input=Diabetes")) == [(1, "Diabetes", "yes"), *EVENTS]
    with pytest.raises(DataError, match="names a column that no table has"):
        build(**EXPORT, column="input=Asthma")


def test_labels_in_the_folder_or_the_table_are_no_inputs(tmp_path):
    vitals = [{"subject_id": "0017", "time": at(9), "HR": 80, "sepsis": 1}]
    folder = write_tables(tmp_path / "export", vitals=vitals, outcomes=[{k: v[0] for k, v in LABELS.items()}])
    column = ["prediction_time=time", "boolean_value=sepsis"]
    lake = hetev.preprocess(folder, column=column, labels=folder / "vitals.csv", lake=tmp_path / "lake")
    assert listed(stored(lake)) == [(9, "HR", 80)]
    assert labels_of(lake, "labels") == [("0017", at(9), True)]


def flat_rows(patients=8, hours=range(2, 8)):
    """One table of everything, with each stay's facts repeated on its rows."""
    rng = random.Random(0)
    return [
        {"patient": f"{patient:04}", "admitted": at(1), "discharged": at(70), "died": patient % 2, "age": 50 + patient}
        | {"time": at(hour), "Ca": rng.random(), "CA": rng.random(), "ventilator days": patient}
        for hour in hours
        for patient in range(17, 17 + patients)
    ]


def test_one_flat_table(build):
    records = build(flat=flat_rows())
    assert {event[2] for event in events_of(records)} == {"Ca", "CA"}
    assert stays_of(records) == [(1, 70, "died"), (1, 70, "home")] * 4
    timelines = records[0].timelines
    assert ((timelines.time[0] - timelines.birth_time) / YEAR).round(2).tolist() == list(range(67, 75))


def test_nothing_known_later_changes_a_window(build):
    later = [row | {"discharged": at(9), "died": 1} for row in flat_rows(hours=range(2, 9))]
    random.Random(0).shuffle(later)
    before, after = ([e for e in events_of(build(flat=rows)) if e[1] <= 7] for rows in (flat_rows(), later))
    assert before == after
    assert len(before) == 96


def test_a_patient_who_died_did_so_once(build):
    admissions = [{"mrn": "0017", "admitted": at(start), "discharged": at(start + 50)} for start in (1, 201, 401)]
    tables = {"labs": EXPORT["labs"], "admissions": admissions, "patients": [{"mrn": "0017", "dod": at(451).date()}]}
    assert [stay[2] for stay in stays_of(build(**tables))] == ["home", "home", "died"]
    flagged = [row | {"deceased": "yes"} for row in admissions]
    assert [stay[2] for stay in stays_of(build(labs=EXPORT["labs"], admissions=flagged))] == ["home", "home", "died"]


def test_a_run_is_given_every_column():
    assert "ventilator days" in {event[2] for event in events_in(table_timelines(pd.DataFrame(flat_rows())))}


def test_a_date_does_not_make_measures_of_a_patients_columns(build):
    people = [{"mrn": f"{number:04}", "sex": "F", "date": at(0).date(), "AKI": number % 2} for number in range(17, 27)]
    labs = [row | {"Verified": "yes", "Admission": 4} for row in EXPORT["labs"]]
    assert listed(build(people=people, labs=labs)) == EVENTS[2:4]


def test_a_measure_that_is_always_at_midnight_has_dates(build):
    rows = [{"mrn": 1, "time": at(hour), "HR": hour, "CRP": None if hour % 24 else hour} for hour in range(0, 60, 12)]
    events = listed(build(daily=rows))
    assert [(hour, value) for hour, code, value in events if code == "CRP"] == [(24, 0), (48, 24), (72, 48)]
    assert all(hour == value for hour, code, value in events if code == "HR")


def test_tables_of_one_measure_keep_apart(build):
    tables = {name: [{"mrn": "0017", "time": at(3), "value": value}] for name, value in [("pulse", 80), ("fever", 39)]}
    assert listed(build(**tables)) == [(3, "fever", 39), (3, "pulse", 80)]


TESTS = [
    {"mrn": "0017", "time": at(hour), "Analyt": name, "Wert": value}
    for hour, name, value in [(3, "K", 4), (4, "Na", 140)]
]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TESTS, "Analyt seems to say what Wert is.*--column 'code=Analyt' --column 'value=Wert'"),
        ([{"mrn": 1, "time": at(1), "Analyt": "K", "value": 4}], "no column code.*--column 'code=Analyt'"),
        ([{"mrn": 1, "Entnahme": at(1), "K": 4}], "no column time.*--column 'time=Entnahme'"),
        ([{"mrn": 1, "time": at(1), "value": value} for value in (4, 140)], "has no column code"),
        ([{"mrn": 17, "sex": "F"}], "has the subject 0017, and .*other.csv has 17"),
        ([{"Fall": 1, "time": at(1), "K": 4}], "no column subject_id"),
        ([{"mrn": 1, "time": "08:00", "K": 4}], "times of day with no dates"),
        ([{"mrn": 1, "admitted": at(1), "died": 2}], "died should say whether"),
    ],
)
def test_what_would_be_a_guess_is_refused(build, rows, message):
    with pytest.raises(DataError, match=message):
        build(labs=EXPORT["labs"], other=rows)


def test_columns_by_the_users_names(build):
    assert listed(build(labs=TESTS, column={"code": "Analyt", "value": "Wert"})) == [(3, "K", 4), (4, "Na", 140)]


def test_an_export_of_real_records_against_sql(real_data, tmp_path):
    demo, database = real_data / "mimic-iv-demo", duckdb.connect()
    tables = {
        "people": f"select 'P' || subject_id as MRN, gender, dod from '{demo}/hosp/patients.csv.gz'",
        "stays": f"""select 'P' || subject_id as MRN, hadm_id as encounter_id, admittime as admitted,
            dischtime as discharged, discharge_location as disposition from '{demo}/hosp/admissions.csv.gz'""",
        "icu": f"select 'P' || subject_id as MRN, intime, outtime, los from '{demo}/icu/icustays.csv.gz'",
        "labs": f"""select 'P' || subject_id as MRN, charttime as collected, storetime as resulted, itemid as test,
            valuenum as result, valueuom as units from '{demo}/hosp/labevents.csv.gz'""",
        "vitals": f"""select 'P' || subject_id as MRN, charttime, max(if(itemid = 220045, valuenum, null)) as pulse,
            max(if(itemid = 220277, valuenum, null)) as spo2
            from read_csv('{demo}/icu/chartevents.csv.gz', types = {{'value': 'text'}}) group by all""",
    }
    (tmp_path / "export").mkdir()
    for name, query in tables.items():
        database.sql(f"create table {name} as {query}; copy {name} to '{tmp_path}/export/{name}.csv'")
    lake = hetev.preprocess(tmp_path / "export", lake=tmp_path / "lake")
    mortality = """select MRN, intime + interval 48 hour as time, disposition is not distinct from 'DIED'
        from icu join stays using (MRN)
        where intime between admitted - interval 1 day and discharged and time <= least(outtime, discharged)
        order by all"""
    assert labels_of(lake, "mortality-48h") == database.sql(mortality).fetchall()
    pulses = database.sql("""select count(pulse) from vitals
        anti join stays on vitals.MRN = stays.MRN and disposition = 'DIED' and charttime > discharged""").fetchall()
    assert [(sum(event[2] == "pulse" for event in events_of(stored(lake))),)] == pulses


def test_a_run_of_format_1_sees_its_five_columns_as_before():
    labs = pd.DataFrame(EXPORT["labs"]).rename(columns={"Result": "text_value"})
    timelines = table_timelines(labs, settings=upgrade_settings({}, "event table"))
    assert [event[1:] for event in events_in(timelines)] == [(3, "Troponin", "<0.01"), (4, "Culture", "positive")]
