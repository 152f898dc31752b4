"""The traps in MIMIC's tables, and the forms in which its files come."""

import gzip
import random
import re

import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

from beam_jobs.engine import spill
from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import (
    IV,
    ZERO_US,
    admission,
    build,
    content_of,
    listed,
    potassium,
    pulse,
    samples_of,
    timeline_of,
    timelines_of,
    ward,
    write_mimic,
)
from tfrecords_spec.timeline import HOUR, YEAR

DIED = "DEAD/EXPIRED"


def test_leaks_and_errors_are_dropped_and_counted(tmp_path):
    items = [128, 223758, 227089, 829, 1535, 3792, 227442, 227464, 837]
    source = write_mimic(
        tmp_path / "source",
        admissions=[admission(0, 50, DIED)],
        chartevents=[
            *(pulse(1, itemid=item) for item in items),
            {"itemid": 223780, "charttime": 1, "value": "CMO"},
            *(pulse(2, 70, error=1), pulse(2, 71, error=0), pulse(2, 72), pulse(3, itemid=807)),
            *(pulse(49, storetime=51), pulse(None)),
        ],
        datetimeevents=[{"itemid": 226516, "charttime": 1}, {"itemid": 5, "charttime": 1, "error": 1}],
        outputevents=[pulse(1, iserror=1)],
        inputevents_mv=[{"itemid": 7, "starttime": 1, "endtime": 2, "statusdescription": "Rewritten"}],
        procedureevents_mv=[{"itemid": 225819, "starttime": 1, "endtime": 2}],
    )
    (source / "DIAGNOSES_ICD.csv").write_text("subject_id,hadm_id,icd9_code\n1,1,4275\n")
    lake = build(source, tmp_path / "lake")
    assert listed(timelines_of(lake)[1]) == [
        (0, "HOSPITAL_ADMISSION"),
        (2, "CHART//211", 71),
        (2, "CHART//211", 72),
        (3, "CHART//807", 80),
    ]
    assert lake.events.rows_dropped == {
        "all tables": {"event after an admission ended in death": 2},
        "chartevents": {
            "code status or end-of-life care": 3,
            "copy of a lab result": 6,
            "death, discharge or billing record": 1,
            "marked as an error": 1,
            "no time": 1,
        },
        "datetimeevents": {"death, discharge or billing record": 1, "marked as an error": 1},
        "inputevents_mv": {"rewritten, never given": 1},
        "outputevents": {"marked as an error": 1},
        "procedureevents_mv": {"code status or end-of-life care": 1},
    }


def test_results_as_numbers_text_and_comments(tmp_path):
    rows = [
        {"value": "___", "valuenum": 0.02, "comments": "CTROPNT > 0.10 SUGGESTS ACUTE MI"},
        {"value": "___"},
        {"value": "LESS THAN 0.01", "flag": "abnormal"},
        {"comments": "NEG.  "},
        {"comments": "Reported to the ward by telephone,\nand read back by the nurse in charge."},
        {"value": "7.5", "valueuom": "mEq/L", "hadm_id": None},
        {"comments": "<0.01.  cTropnT > 0.10 ng/mL suggests Acute MI."},
    ]
    labs = [{"itemid": 1, "charttime": hour, "storetime": hour} | row for hour, row in enumerate(rows)]
    assert listed(timeline_of(write_mimic(tmp_path, IV, labevents=labs))) == [
        (0, "LAB//1", 0.02),
        (1, "LAB//1"),
        (2, "LAB//1", "LESS THAN 0.01", "abnormal"),
        (3, "LAB//1", "NEG."),
        (4, "LAB//1"),
        (5, "LAB//1//meq/l", 7.5),
        (6, "LAB//1", "<0.01"),
    ]


def test_ages(tmp_path):
    masked = write_mimic(tmp_path / "iii", patients=[{"gender": "M", "dob": "1850-03-01"}], chartevents=[pulse(0)])
    anchored = [{"gender": "F", "anchor_age": 50, "anchor_year": 2140}]
    later = write_mimic(tmp_path / "iv", IV, patients=anchored, chartevents=[pulse(0)])
    found = [
        (round((ZERO_US - timeline.birth_time) / YEAR, 1), timeline.sex)
        for timeline in map(timeline_of, (masked, later))
    ]
    assert found == [(91.4, "M"), (60.2, "F")]


POTASSIUM = [
    *(potassium(30, 6.0, flag="abnormal"), potassium(31, 6.0), potassium(32, flag="delta"), potassium(33, None)),
    *(potassium(34, itemid=50822), potassium(35, itemid=51097), potassium(23), potassium(61)),
]


def test_potassium_by_item_and_flag(tmp_path):
    source = write_mimic(tmp_path / "source", admissions=[admission(0, 60, DIED)], labevents=POTASSIUM)
    assert samples_of(build(source, tmp_path / "lake", task="potassium"), "potassium") == [
        (1, 6, True),
        (1, 7, False),
        (1, 8, False),
    ]
    lake = build(source, tmp_path / "lake", potassium_item=("50971", "50822"), potassium_limits=(3.3, 5.1))
    assert samples_of(lake, "potassium") == [(1, 6, True), (1, 7, True), (1, 8, False), (1, 10, False)]


def test_an_event_keeps_when_it_happened_and_its_admission(tmp_path):
    stays = [admission(10, 50), admission(100, 150, hadm_id=2)]
    labs = [potassium(97, storetime=101, hadm_id=2), potassium(20, hadm_id=None), potassium(70, hadm_id=None)]
    lake = build(write_mimic(tmp_path / "source", IV, admissions=stays, labevents=labs), tmp_path / "lake")
    histories = lake.histories(lake.events.shards[0])
    ids = [*histories.admissions.id.to_pylist(), None]
    times = ((times - ZERO_US) / HOUR for times in (histories.timelines.time, histories.happened))
    found = zip(*times, (ids[row] for row in histories.admission), strict=True)
    assert list(found) == [(10, 10, "1"), (22, 20, "1"), (72, 70, None), (100, 100, "2"), (101, 97, "2")]


def test_cohorts(tmp_path):
    stays = {
        1: [admission(0, 100, DIED, deathtime=80), admission(80, 130, DIED)],  # a donor's second record
        2: [admission(0, 100, "HOME HEALTH CARE"), admission(200, 190, DIED)],  # of negative length
        3: [admission(0, 100), admission(50, 150)],  # overlapping
        4: [admission(0, 100, "HOSPICE-HOME")],
        5: [admission(0, 24)],
        6: [admission(0, 100)],  # a newborn
        7: [admission(20, 100)],  # with no event in the admission
        8: [admission(0, 100, DIED, deathtime=40)],  # dead before the ICU's books say so
        9: [admission(0, 100, "HOME WITH HOME IV PROVIDR")],  # dead later, at home
    }
    born = {subject: "2150-03-01" if subject == 6 else "2090-01-01" for subject in stays}
    rows = [row | {"subject_id": s, "hadm_id": 10 * s + n} for s in stays for n, row in enumerate(stays[s])]
    source = write_mimic(
        tmp_path / "source",
        patients=[{"subject_id": s, "dob": born[s], "dod": "2150-04-01", "expire_flag": 1} for s in stays],
        admissions=rows,
        icustays=[row | {"intime": row["admittime"] + 1, "outtime": row["dischtime"]} for row in rows],
        chartevents=[pulse(hour, subject_id=s) for s in stays for hour in ([2] if s == 7 else [2, 55])],
        labevents=[potassium(30, subject_id=6), potassium(30, subject_id=9)],
    )
    lake = build(source, tmp_path / "lake", task=["death", "death-paper", "mortality-48h", "potassium"])
    assert samples_of(lake, "death") == [(1, 48, True), (2, 72, False), (3, 72, False), (9, 72, False)]
    assert samples_of(lake, "death-paper") == [
        (1, 56, True),
        (2, 76, False),
        (3, 76, False),
        (8, 16, True),
        (9, 76, False),
    ]
    assert samples_of(lake, "mortality-48h") == [(1, 49, True), *((s, 49, False) for s in (2, 3, 4, 9))]
    assert samples_of(lake, "potassium") == [(9, 6, False)]
    assert [step.remaining for step in lake.events.tasks["death-paper"].flow] == [12, 9, 8, 7, 6, 5, 5]


def export(source, target):
    """As BigQuery does: shards with a header each, its two time spellings, and Parquet."""
    for path in source.iterdir():
        header, *rows = path.read_text().splitlines(keepends=True)
        name = path.stem.lower()
        (target / name).mkdir(parents=True)
        if name in ("labevents", "patients"):
            pq.write_table(pacsv.read_csv(path), target / name / "000000000000.parquet")
            continue
        for shard, spelling in enumerate([r"\1T\2", r"\1 \2 UTC"]):
            text = header + re.sub(r"(\d{4}-\d\d-\d\d) ([\d:]{8})", spelling, "".join(rows[shard::2]))
            (target / f"{name}-{shard:012}.csv.gz").write_bytes(gzip.compress(text.encode()))
    return target


def test_the_lake_depends_on_the_records_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "SHARD_BYTES", 2000)
    tables = ward()
    plain = build(write_mimic(tmp_path / "plain", **tables), tmp_path / "a")
    assert len(plain.events.shards) > 3
    for rows in tables.values():
        random.Random(0).shuffle(rows)
    monkeypatch.setattr(spill, "SPILL_BYTES", 1)
    sources = (
        write_mimic(tmp_path / "full", upper=True, gz=True, **tables),
        export(tmp_path / "plain", tmp_path / "export"),
    )
    for source in sources:
        other = build(source, tmp_path / "b")
        assert (other.events.fingerprint, content_of(other)) == (plain.events.fingerprint, content_of(plain))
    tables["chartevents"][0]["valuenum"] += 1
    assert (
        build(write_mimic(tmp_path / "changed", **tables), tmp_path / "b").events.fingerprint
        != plain.events.fingerprint
    )


def test_a_table_is_never_read_twice(tmp_path):
    write_mimic(tmp_path, gz=True, chartevents=[pulse(1)])
    assert len(timeline_of(write_mimic(tmp_path, chartevents=[pulse(1)])).time) == 1
    write_mimic(tmp_path / "backup")
    with pytest.raises(DataError, match="is there twice"):
        timeline_of(tmp_path)


def test_codes_are_described(tmp_path):
    source = open_source(str(write_mimic(tmp_path)), Settings())
    assert source.describe(["LAB//50971//meq/l", "CHART//211", "INPUT_RATE//9", "BILLED//ICD9//4280"]) == [
        ("labs", "Potassium, blood (meq/l)"),
        ("chart", "Heart Rate"),
        ("inputs", "9, rate"),
        ("diagnoses", "Earlier diagnosis: ICD9 4280"),
    ]
