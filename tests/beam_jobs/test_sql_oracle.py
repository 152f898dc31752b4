"""The samples of the real demos, against queries written from the tasks' definitions."""

import datetime
import re
from functools import cache

import duckdb
import pyarrow as pa
import pytest

import hetev
from tests.beam_jobs.hospital import build

BLOCKED = "128, 223758, 228687, 229784, 227089, 226516, 226518"
LAYOUTS = {
    "mimic-iii-demo": {
        "birth": "select subject_id, dob as birth from patients",
        "lab": "charttime + interval 2 hour",
        "drug": "startdate + interval 1 day",
        "culture": "coalesce(charttime, chartdate + interval 1 day) + interval 72 hour",
        "inputs": "inputevents_mv",
        "procedures": "procedureevents_mv",
        "valid": "error is distinct from '1'",
        "more": "union all select subject_id, greatest(charttime, storetime) from inputevents_cv",
    },
    "mimic-iv-demo": {
        "birth": "select subject_id, make_date(anchor_year::int - anchor_age::int, 1, 1) as birth from patients",
        "lab": "greatest(charttime, coalesce(storetime, charttime + interval 2 hour))",
        "drug": "starttime",
        "culture": "coalesce(storetime, storedate + interval 1 day, charttime + interval 72 hour)",
        "inputs": "inputevents",
        "procedures": "procedureevents",
        "valid": "true",
        "more": "",
    },
}
QUERY = """
with births as ({birth}),
events as (
    select subject_id, {lab} as known from labevents
    union all select subject_id, greatest(charttime, storetime) from chartevents where {valid}
        and itemid::int not in ({blocked}) and itemid not in (
            select itemid from d_items where category in ('Labs', 'Chemistry', 'Hematology', 'Coags', 'ABG', 'Enzymes'))
    union all select subject_id, greatest(charttime, storetime) from outputevents
    union all select subject_id, greatest(charttime, storetime) from datetimeevents
    union all select subject_id, greatest(if(rate is null, endtime, starttime), storetime) from {inputs}
        where statusdescription != 'Rewritten'
    union all select subject_id, greatest(starttime, storetime) from {procedures} where statusdescription != 'Rewritten'
    union all select subject_id, {drug} from prescriptions
    union all select subject_id, {culture} from microbiologyevents
    {more}
),
stays as (
    select *, least(dischtime, deathtime) as ended, hospital_expire_flag = '1' as died
    from admissions a join births using (subject_id)
    where date_sub('year', birth, admittime) >= 18 and not exists (
        from admissions b where b.subject_id = a.subject_id and b.admittime < a.admittime and b.dischtime > a.admittime)
),
mortality as (
    select task, subject_id, admittime, time, died from stays, lateral (values
        ('death-paper', ended - interval 24 hour), ('death', date_trunc('day', ended - interval 24 hour))) t(task, time)
    where time > admittime
        and (died or discharge_location in ('HOME', 'HOME HEALTH CARE', 'HOME WITH HOME IV PROVIDR'))
    union all
    select 'mortality-48h', subject_id, admittime, intime + interval 48 hour, died
    from stays join icustays using (subject_id, hadm_id) where least(outtime, ended) >= intime + interval 48 hour
),
history as (
    select subject_id, min(known) as first from (
        from events union all select subject_id, admittime from admissions
        union all select subject_id, intime from icustays
    ) group by subject_id
)
select task, subject_id::bigint, time, died from mortality m
where exists (from events e where e.subject_id = m.subject_id and known between m.admittime and m.time)
union all
select 'potassium', subject_id::bigint, charttime - interval 24 hour, flag is not distinct from 'abnormal'
from labevents l join history using (subject_id)
where itemid = '50971' and (valuenum is not null or flag = 'abnormal') and first <= charttime - interval 24 hour
    and not exists (from admissions a where a.subject_id = l.subject_id
        and hospital_expire_flag = '1' and least(deathtime, dischtime) < l.charttime)
"""
FORWARD = """
with births as ({birth}),
stays as (
    select *, least(dischtime, deathtime) as ended, hospital_expire_flag = '1' as died,
        min(if(died, ended, null)) over (partition by subject_id) as death
    from admissions join births using (subject_id)
),
icu as (
    select *, least(outtime, ended) as last from stays join icustays using (subject_id, hadm_id)
    where date_sub('year', birth, intime) >= 18
),
times as (
    select *, intime + to_hours(hour) as time from icu, range(2000) hours(hour)
    where time <= last and (death is null or time < death)
),
results as (
    select subject_id, itemid, charttime, valuenum::double as number, flag is not distinct from 'abnormal' as flagged
    from labevents join (select subject_id, min(death) as death from stays group by all) using (subject_id)
    where itemid in ('50813', '50912', '50983', '50824') and (valuenum is not null or flagged)
        and (death is null or charttime <= death)
),
tests as (
    select 'high-lactate' as task, subject_id, charttime, number > 4 as positive from results where itemid = '50813'
    union all select 'abnormal-sodium', subject_id, charttime, flagged from results where itemid in ('50983', '50824')
    union all select 'aki', subject_id, charttime, exists (
        from results b where b.subject_id = r.subject_id and b.itemid = r.itemid and b.charttime < r.charttime and (
            b.charttime >= r.charttime - interval 48 hour and r.number::decimal - b.number::decimal >= 0.3
            or b.charttime >= r.charttime - interval 7 day and r.number::decimal >= 1.5 * b.number::decimal))
    from results r where itemid = '50912'
)
select task, subject_id::bigint, time, bool_or(positive)
from times t
    cross join (values ('high-lactate', 6, 1, 12), ('abnormal-sodium', 12, 12, 24), ('aki', 6, 6, 48)) d(task, a, e, w)
    join tests using (task, subject_id)
where hour >= a and hour % e = 0 and charttime > time and charttime <= time + to_hours(w)
and not (task = 'aki' and exists (
    from tests x where x.task = 'aki' and x.subject_id = t.subject_id and x.positive
        and x.charttime between least(t.admittime, t.intime) and t.time))
group by all
union all
select 'decompensation', subject_id::bigint, time, coalesce(death <= time + interval 24 hour, false) from times
where hour >= 4
union all
select 'long-stay', subject_id::bigint, time, last > intime + interval 72 hour from times where hour = 24
union all
select 'readmission-30d', subject_id::bigint, ended, exists (
    from stays b where b.subject_id = a.subject_id
        and b.admittime > a.ended and b.admittime <= a.ended + interval 30 day
) as again
from stays a where not died and date_sub('year', birth, admittime) >= 18
    and (again or ended + interval 30 day <= (select max(dischtime) from admissions))
"""
HIGH_LACTATE = """
description = "Lactate over 4 mmol/L within 12 hours"
cohort = { unit = "icu_stay", min_age = 18 }
predict = { after_hours = 6, every_hours = 1 }
outcome = { concept = "lactate", above = 4, within_hours = 12 }
"""


@cache
def oracle(folder):
    database = duckdb.connect()
    for path in folder.rglob("*.csv*"):
        name = path.name.split(".")[0].lower()
        if name in QUERY + str(LAYOUTS[folder.name]):
            table = f"read_csv('{path}', all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"')"
            times = "(time|date)$|^dob$"
            columns = [
                f"{c}::timestamp as {c}" if re.search(times, c) else c for c in database.sql(f"from {table}").columns
            ]
            database.execute(f"create table {name} as select {', '.join(columns)} from {table}")
    queries = (query.format(blocked=BLOCKED, **LAYOUTS[folder.name]) for query in (QUERY, FORWARD))
    return sorted(row for query in queries for row in database.sql(query).fetchall())


def samples(lake):
    table = pa.concat_tables(lake.table(shard.samples) for shard in lake.events.shards)
    table = table.select(["task", "subject_id", "prediction_time", "boolean_value"])
    return sorted(tuple(row.values()) for row in table.to_pylist())


@pytest.mark.parametrize("demo", LAYOUTS)
def test_samples_and_labels_equal_the_query(real_data, tmp_path, demo):
    (tmp_path / "high-lactate.toml").write_text(HIGH_LACTATE)
    added = ["death-paper", "aki", "decompensation", "readmission-30d", "long-stay", "abnormal-sodium"]
    lake = hetev.label(build(real_data / demo, tmp_path / "lake"), task=[*added, tmp_path / "high-lactate.toml"])
    expected = oracle(real_data / demo)
    assert set(samples(lake)) ^ set(expected) == set()
    assert samples(lake) == expected
    assert {time.time() for task, _, time, _ in expected if task == "death"} == {datetime.time(0)}
    for name, task in lake.events.tasks.items():
        labels = [label for of, *_, label in expected if of == name]
        assert len(labels) == task.flow[-1].remaining == sum(split.samples for split in task.splits.values()) > 50
        assert sum(labels) == sum(split.positives for split in task.splits.values()) > 0


def test_meds_has_the_stays_of_mimic_iv_and_its_own_splits(real_data, tmp_path):
    lake = build(real_data / "mimic-iv-demo-meds", tmp_path / "lake")
    expected = [row for row in oracle(real_data / "mimic-iv-demo") if row[0] == "mortality-48h"]
    assert [row for row in samples(lake) if row[0] == "mortality-48h"] == expected
    assert [split.patients for split in lake.events.tasks["potassium"].splits.values()] == [80, 10, 10]
    codes = lake.table(lake.events.codes)["code"].to_pylist()
    assert not [code for code in codes if re.search("DISCHARGE|DEATH|DIAGNOSIS|DRG|ICD|223758", code)]


def test_physionet_set_a(real_data, tmp_path):
    lake = build(real_data / "physionet-2012" / "set-a.tar.gz", tmp_path / "lake")
    splits = lake.events.tasks["mortality-48h"].splits.values()
    assert (sum(split.samples for split in splits), sum(split.positives for split in splits)) == (4000, 554)
    assert lake.events.rows_read["records"] == 1_757_980
    assert lake.events.tasks["potassium"].flow[0].remaining == 14_440
