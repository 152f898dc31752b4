import csv
import gzip

import duckdb
import pytest
from sklearn.metrics import roc_auc_score

from hetev.demo.hospital import write_hospital
from hetev.reporting.generated import GENERATED_SUBJECTS


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    write_hospital(folder, patients=600)
    return folder


def query(hospital, sql):
    return duckdb.connect().execute(sql.format(hospital)).fetchall()


def test_columns_are_those_of_the_real_tables(hospital, real_data):
    assert len(list(hospital.iterdir())) == 16
    for ours in hospital.iterdir():
        (real,) = (real_data / "mimic-iii-demo").glob(f"{ours.name}*")
        with (gzip.open if real.suffix == ".gz" else open)(real, "rt") as file:
            assert ours.read_text().partition("\n")[0].lower().split(",") == next(csv.reader(file))


@pytest.mark.parametrize("patients", [1, 30])
def test_the_seed_decides_every_byte(tmp_path, patients):
    def contents(name, seed):
        write_hospital(tmp_path / name, patients, seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    assert contents("first", 1) == contents("again", 1) != contents("other", 2)


def test_patients_are_marked_as_generated_and_none_returns_after_death(hospital):
    assert all(row[0] in GENERATED_SUBJECTS for row in query(hospital, "SELECT subject_id FROM '{}/PATIENTS.csv'"))
    after_death = "FROM '{0}/ADMISSIONS.csv' a JOIN '{0}/ADMISSIONS.csv' b USING (subject_id)"
    assert not query(hospital, after_death + " WHERE b.admittime > a.deathtime")


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT any_value(hospital_expire_flag), avg(valuenum)
           FROM '{0}/LABEVENTS.csv' JOIN '{0}/ADMISSIONS.csv' USING (hadm_id)
           WHERE itemid = 50813 AND charttime < admittime + INTERVAL 46 HOUR GROUP BY hadm_id""",
        """WITH potassium AS (FROM '{0}/LABEVENTS.csv' WHERE itemid = 50971)
           SELECT a.flag IS NOT NULL, b.valuenum FROM potassium a ASOF JOIN potassium b
           ON a.subject_id = b.subject_id AND a.charttime - INTERVAL 26 HOUR >= b.charttime""",
    ],
    ids=["lactate and death", "earlier and later potassium"],
)
def test_the_signal_is_learnable_but_not_trivial(hospital, sql):
    labels, scores = zip(*query(hospital, sql), strict=True)
    assert 0.08 < sum(labels) / len(labels) < 0.3
    assert 0.68 < roc_auc_score(labels, scores) < 0.9
