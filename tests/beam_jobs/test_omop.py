"""Each trap of OMOP on a few rows, and the two open data sets against SQL."""

import random

import duckdb
import pytest

import hetev
from tests.beam_jobs.sources import at, events_of, labels_of, read, stays_of, stored, write_tables

ID = str(-(2**63) + 1)
HEART_RATE, CREATININE, DIED, HOME = 3027018, 3016723, 4216643, 581476
CODED = 168  # hours after a visit's end
_STARTS = {"measurement": "", "observation": "", "procedure": "", "drug": "_exposure_start", "condition": "_start"}


def when(stem, hours):
    return {f"{stem}_date": at(hours).date(), f"{stem}_datetime": at(hours)}


def visit(start=1, end=100, concept=9201, id=7, **more):
    ends = {"visit_end_date": None} if end is None else when("visit_end", end)
    return {"visit_occurrence_id": id, "visit_concept_id": concept, **when("visit_start", start), **ends, **more}


def row(domain, hours, concept=HEART_RATE, type=32817, **more):
    own = {f"{domain}_concept_id": concept, f"{domain}_type_concept_id": type, "visit_occurrence_id": 7}
    return own | when(domain + _STARTS[domain], hours) | more


@pytest.fixture
def build(tmp_path):
    def build(concept=None, **tables):
        tables = {
            "person": [{"gender_concept_id": 8532, "year_of_birth": 1950}],
            "visit_occurrence": [visit()],
        } | tables
        folder = tmp_path / f"omop-{len(list(tmp_path.iterdir()))}"
        write_tables(folder, **{name: [{"person_id": ID} | row for row in rows] for name, rows in tables.items()})
        if concept:
            (folder / "CONCEPT.csv").write_text(f"concept_id\tconcept_name\tvocabulary_id\n{concept}")
        return read(folder)

    return build


def clinical(records):
    return [event[1:] for event in events_of(records) if "ADMISSION" not in event[2]]


def test_ids_keep_every_digit_and_a_year_of_birth_is_enough(build):
    timelines = build()[0].timelines
    assert timelines.subject_id.to_pylist() == [ID]
    assert str(timelines.birth_time.astype("datetime64[us]")[0]).startswith("1950-01-01")


def test_midnight_means_unknown(build):
    by_date = row("measurement", 30, value_as_number=2) | {"measurement_datetime": None}
    measurements = [row("measurement", 24, value_as_number=1), by_date, by_date | {"measurement_time": "06:30:00"}]
    assert [event[0] for event in clinical(build(measurement=measurements))] == [30.5, 48, 48]


def test_a_laboratory_result_waits_and_a_vital_sign_does_not(build):
    measurements = [row("measurement", 5, concept) for concept in (HEART_RATE, CREATININE, 99)]
    records = build("99\tBacteria identified by Culture\tLOINC\n", measurement=measurements)
    assert [event[0] for event in clinical(records)] == [5, 7, 77]


@pytest.mark.parametrize(
    "diagnosis",
    [
        row("condition", 5, 1, type=32821),
        row("condition", 5, 1, type=38000199, visit_occurrence_id=None),
        row("condition", 5, 1, condition_status_concept_id=32902),
        row("condition", 24, 1),
        row("condition", 1, 1),
    ],
    ids=["billing record", "claim with no visit", "primary diagnosis", "date alone", "at the visit's start"],
)
def test_billed_codes_are_known_after_the_visit(build, diagnosis):
    ((hour, code),) = clinical(build(condition_occurrence=[diagnosis]))
    assert (hour, code.removeprefix("BILLED//")) == (100 + CODED, "CONDITION//1")
    assert clinical(build(condition_occurrence=[diagnosis], visit_occurrence=[visit(end=None)])) == []


def test_an_outpatient_diagnosis_is_known_once_coded(build):
    diagnosis = row("condition", 201, 1, type=32821, visit_occurrence_id=8)
    assert clinical(build(condition_occurrence=[diagnosis])) == [(201 + CODED, "BILLED//CONDITION//1")]


def test_a_charted_condition_is_known_at_once(build):
    assert clinical(build(condition_occurrence=[row("condition", 5, 1)])) == [(5, "CONDITION//1")]


def test_unmapped_rows_are_never_pooled(build):
    ends = when("drug_exposure_end", 90) | {"quantity": 30}
    drugs = [row("drug", 5, 0, drug_source_value=name, **ends) for name in ("A", "B", None)]
    records = build(drug_exposure=drugs, measurement=[row("measurement", 5, 0, measurement_source_value="786-4")])
    assert clinical(records) == [(5, "DRUG//SOURCE//A"), (5, "DRUG//SOURCE//B"), (7, "MEASUREMENT//786-4")]


def test_results_keep_their_units_limits_and_words(build):
    results = [
        {"value_as_number": 1, "unit_concept_id": 8840, "unit_source_value": "umol/L"},
        {"value_as_number": 88, "unit_concept_id": 0, "unit_source_value": "umol/L", "range_high": 80},
        {"value_as_number": 0.2, "operator_concept_id": 4171756},
        {"value_as_concept_id": 9191},
        {"value_source_value": "NEG", "value_as_concept_id": 0},
    ]
    records = build(observation=[row("observation", hour, 5, **result) for hour, result in enumerate(results, 2)])
    assert [event[1:] for event in clinical(records)] == [
        ("OBSERVATION//5//mg/dL", 1),
        ("OBSERVATION//5//umol/L", "abnormal", 88),
        ("OBSERVATION//5", "<", 0.2),
        ("OBSERVATION//5", "9191"),
        ("OBSERVATION//5", "NEG"),
    ]


def test_giveaways_are_found_by_id_name_and_source_value(build):
    observations = [
        *(row("observation", 5, concept) for concept in (4046554, 11, 12)),
        row("observation", 5, 12, value_as_concept_id=11),
        row("observation", 5, 13, observation_source_value="Code Status"),
    ]
    records = build('11\tDo not resuscitate\tSNOMED\n12\t"Fast pulse\tSNOMED\n', observation=observations)
    assert clinical(records) == [(5, "OBSERVATION//12")]


def test_only_admissions_are_stays_and_moves_within_intensive_care_continue_one(build):
    visits = [visit(), visit(200, 203, 9203, 8), visit(300, 350, 8870, 9, admitting_source_value="EMERGENCY ROOM")]
    details = [
        {"visit_occurrence_id": 7, "visit_detail_concept_id": concept}
        | when("visit_detail_start", start)
        | when("visit_detail_end", end)
        for concept, start, end in [(32037, 2, 9), (4305366, 9, 20), (9201, 20, 30), (32037, 30, 40)]
    ]
    records = build(visit_occurrence=visits, visit_detail=details)
    assert [stay[:2] for stay in stays_of(records)] == [(1, 100), (300, 350)]
    assert stays_of(records, "icu_stay") == [(2, 20), (30, 40)]
    assert clinical(records) == [(203, "VISIT//9203")]


@pytest.mark.parametrize(
    ("destination", "death", "end", "outcome"),
    [
        ({"discharge_to_concept_id": DIED}, None, 100, "died"),
        ({"discharged_to_concept_id": DIED}, 720, 100, "died"),
        ({"discharged_to_concept_id": HOME}, 96, 100, "home"),
        ({}, 96, 100, "died"),
        ({}, 98, 98, "died"),
        ({}, 240, 100, "home"),
        ({}, 720, 100, "unknown"),
        ({}, None, 100, "unknown"),
    ],
    ids=["5.3", "5.4", "after going home", "date", "time", "later", "month's end", "no table of deaths"],
)
def test_outcomes(build, destination, death, end, outcome):
    deaths = {} if death is None else {"death": [when("death", death)]}
    assert stays_of(build(visit_occurrence=[visit(**destination)], **deaths)) == [(1, end, outcome)]


def test_nothing_known_later_changes_a_window(build):
    rng = random.Random(0)

    def rows(domain, hours):
        types = [32817, 32821, 32856]
        return [row(domain, hour, rng.randint(1, 3), rng.choice(types), value_as_number=hour) for hour in hours]

    tables = {"measurement": "measurement", "drug_exposure": "drug", "condition_occurrence": "condition"}
    past = {table: rows(domain, rng.choices(range(50), k=40)) for table, domain in tables.items()}
    changed = {table: rows(domain, range(51, 80)) + past[table][::-1] for table, domain in tables.items()}
    changed["condition_occurrence"].append(row("condition", 1, 9, type=32821))
    other_end = {"visit_occurrence": [visit(end=60, discharged_to_concept_id=DIED)], "death": [when("death", 60)]}
    before, after = (
        [e for e in events_of(records) if e[1] <= 50] for records in (build(**past), build(**changed, **other_end))
    )
    assert before == after
    assert len(before) > 50


def test_the_mimic_conversion_against_sql(real_data, tmp_path):
    folder = real_data / "omop-mimic-iv-demo"
    lake = hetev.preprocess(folder, lake=tmp_path)
    database = duckdb.connect()
    for table in ("visit_occurrence", "visit_detail", "care_site", "death"):
        database.sql(f"create table {table} as from '{folder}/{table}.csv.gz'")
    # The SQL knows an admission by its hadm_id, and an ICU by its ward's name. The reader uses neither.
    database.sql("""
        create table admission as select visit_occurrence_id, person_id, visit_start_datetime as start,
            least(visit_end_datetime, if(death_datetime > death_date, death_datetime, null)) as stop,
            discharge_to_source_value as place
        from visit_occurrence left join death using (person_id) where not contains(visit_source_value, '-')""")
    # A sample needs an event of its admission. Midnight means the day's end, and a laboratory takes two hours.
    times = {
        "measurement": "measurement_datetime, if(measurement_type_concept_id = 32856, 2, 0)",
        "drug_exposure": "drug_exposure_start_datetime, 0",
        "procedure_occurrence": "procedure_datetime, if(procedure_type_concept_id = 32821, null, 0)",
    }
    rows = " union all ".join(f"select person_id, {time} from '{folder}/{name}.csv.gz'" for name, time in times.items())
    database.sql(f"""create table known as select person_id, t + to_hours(delay + if(t::date = t, 24, 0)) as known_at
        from ({rows}) as event(person_id, t, delay)""")
    death = """select person_id::text, date_trunc('day', stop - interval 24 hour) as time, place = 'DIED'
        from admission where place in ('DIED', 'HOME', 'HOME HEALTH CARE') and time > start and exists (
            from known where known.person_id = admission.person_id and known_at between start and time)
        order by all"""
    mortality = """
        with bed as (
            select visit_occurrence_id, visit_detail_start_datetime as entered, visit_detail_end_datetime as exited,
                coalesce(entered > lag(exited) over turn + interval 1 hour, true) as is_new
            from visit_detail join care_site using (care_site_id) where regexp_matches(care_site_name, 'ICU|CCU')
            window turn as (partition by visit_occurrence_id order by entered)),
        numbered as (select *, sum(is_new::int) over (partition by visit_occurrence_id order by entered) as n from bed),
        stay as (select visit_occurrence_id, n, min(entered) entered, max(exited) exited from numbered group by all)
        select person_id::text, entered + interval 48 hour as time, place is not distinct from 'DIED'
        from stay join admission using (visit_occurrence_id) where time <= least(exited, stop) order by all"""
    assert len(stays_of(stored(lake))) == 275
    assert lake.events.missing_tables == ["observation"]
    assert "Heart rate (/min)" in lake.table(lake.events.codes)["description"].to_pylist()
    assert labels_of(lake, "mortality-48h") == database.sql(mortality).fetchall()
    assert labels_of(lake, "death") == database.sql(death).fetchall()


def test_synthea_against_sql(real_data, tmp_path):
    folder = real_data / "omop-synthea27nj"
    lake = hetev.preprocess(folder, lake=tmp_path)
    expected = duckdb.sql(
        f"""
        select person_id::text, visit_end_datetime - interval 24 hour as time,
            coalesce(death_date between visit_start_date and visit_end_date, false)
        from '{folder}/VISIT_OCCURRENCE.csv.gz' join '{folder}/PERSON.csv.gz' using (person_id)
            left join '{folder}/DEATH.csv.gz' using (person_id)
        where visit_concept_id = 9201 and time > visit_start_datetime
            and birth_datetime + interval 18 year <= visit_start_datetime
        order by all"""
    ).fetchall()
    assert len(stays_of(stored(lake))) == 13
    assert labels_of(lake, "death") == expected
