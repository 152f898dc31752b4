import random
import shutil
import tarfile

import duckdb
import numpy as np
import pytest

import hetev
from beam_jobs.prediction import read_blocks
from beam_jobs.sources.physionet_2019 import COLUMNS
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_task
from tests.beam_jobs.sources import events_in

NAMES = list(COLUMNS)[2:]
FIRST_DAY = -211824  # 2000-01-01, in the hours of `events_in`


def write_record(path, rows, names=NAMES):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"Age": 60, "Gender": 0, "Unit1": 1, "HospAdmTime": -8.5, "SepsisLabel": 0} | row for row in rows]
    path.write_text("\n".join(["|".join(names), *("|".join(str(row.get(n, "NaN")) for n in names) for row in rows)]))


@pytest.fixture
def sets(tmp_path):
    first = [{"ICULOS": 3}, {"ICULOS": 4, "HR": 80, "pH": 7.35}, {"ICULOS": 5, "HR": 99, "SepsisLabel": 1}]
    write_record(tmp_path / "data/training_setA/p000001.psv", first)
    write_record(tmp_path / "data/training_setB/p100002.psv", [{"ICULOS": 1, "Temp": 37, "Gender": 1}])
    return tmp_path / "data"


def read(source, **options):
    """The events, and the samples as (subject, hour, label, site)."""
    events, samples = [], []
    for timelines, table in read_blocks(source, built_in_task("sepsis"), {}, **options):
        events += [(subject, hour - FIRST_DAY, *rest) for subject, hour, *rest in events_in(timelines)]
        for row in table.to_pylist():
            time = row["prediction_time"]
            subject = timelines.subject_id[row["patient"]].as_py()
            samples.append((subject, 24 * (time.day - 1) + time.hour, row["boolean_value"], row["site"]))
    return sorted(events), sorted(samples)


def test_each_row_is_a_sample_with_its_own_label(sets):
    events, samples = read(sets)
    assert [event[1:] for event in events if event[0] == "p000001"] == [
        *[(0, "HospAdmTime", -8.5), (0, "ICU_ADMISSION"), (0, "Unit1", 1)],
        *[(4, "HR", 80), (4, "pH", 7.35), (5, "HR", 99)],
    ]
    assert samples == [
        *[("p000001", 3, False, "A"), ("p000001", 4, False, "A"), ("p000001", 5, True, "A")],
        ("p100002", 1, False, "B"),
    ]


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_archives_give_the_same(sets, tmp_path, form):
    expected = read(sets)
    assert read(shutil.make_archive(tmp_path / "download", form, sets)) == expected
    for name in ("training_setA", "training_setB"):
        shutil.make_archive(sets / name, form, sets / name)
    shutil.rmtree(sets / "training_setB")
    assert read(sets) == expected


def test_records_without_labels_are_scored_each_hour(tmp_path):
    write_record(tmp_path / "p7.psv", [{"ICULOS": 1, "HR": 80}, {"ICULOS": 2}], NAMES[:-1])
    assert read(tmp_path)[1] == [("p7", 1, None, None), ("p7", 2, None, None)]


def test_a_record_that_is_there_twice_is_refused(sets):
    shutil.copytree(sets / "training_setA", sets / "copy")
    with pytest.raises(DataError, match="is there twice"):
        read(sets)


def test_nothing_reveals_where_a_record_ends(tmp_path):
    rng = random.Random(0)
    for number in range(20):
        rows = [{"ICULOS": hour, rng.choice(NAMES[:34]): rng.randint(1, 99)} for hour in range(2, 30)]
        write_record(
            tmp_path / f"whole/p{number}.psv", [row | {"SepsisLabel": int(row["ICULOS"] > 20)} for row in rows]
        )
        write_record(tmp_path / f"cut/p{number}.psv", rows[:9])
    assert [event for event in read(tmp_path / "whole")[0] if event[1] <= 10] == read(tmp_path / "cut")[0]


def test_the_real_sets_against_sql(real_data, tmp_path):
    for archive in (real_data / "physionet-2019").glob("*.tar.gz"):
        with tarfile.open(archive, "r|gz") as tar:
            for _, member in zip(range(60), tar, strict=False):
                tar.extract(member, tmp_path / "sets", filter="data")
    lake = hetev.preprocess(tmp_path / "sets", lake=tmp_path / "lake")
    options = f"delim = '|', header = true, auto_detect = false, columns = {dict.fromkeys(NAMES, 'text')}"
    rows = f"read_csv('{tmp_path}/sets/*/*.psv', {options}, nullstr = 'NaN', filename = true)"
    expected = duckdb.sql(
        f"""select regexp_extract(filename, 'p\\d+\\.psv$')[:7], timestamp '2000-01-01' + to_hours(ICULOS::int),
        SepsisLabel = '1', regexp_extract(filename, 'set([AB])', 1) from {rows} order by all"""
    ).fetchall()
    samples = lake.samples("sepsis").select(["subject_id", "prediction_time", "boolean_value", "site"])
    assert sorted(tuple(row.values()) for row in samples.to_pylist()) == expected
    values = duckdb.sql(f"select {' + '.join(f'count({name})' for name in NAMES[:34])} from {rows}").fetchall()[0][0]
    assert sum(lake.events.sources[kind].events for kind in ("chart", "labs")) == values
    assert np.count_nonzero([label for _, _, label, _ in expected]) > 20
