"""Subgroups and clinical scores from the user's own table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import hetev
from hetev_core.errors import DataError
from tests.reporting.run_folders import RISK, invent, write_evaluation, write_run, write_table

HELD_OUT = invent().to_pandas()


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr("hetev.reporting.charts.Chart.svg", lambda *_: "")
    write_run(tmp_path / "run")
    return lambda **options: hetev.report(tmp_path / "run", out=tmp_path / "report.html", **options)


def by_first_column(table):
    return table.to_pandas().set_index(table.column_names[0])


def test_physionets_outcome_files_work_as_they_are(report, tmp_path):
    sofa = np.random.default_rng(0).integers(-1, 6, 100)
    files = [tmp_path / "Outcomes-a.txt", tmp_path / "Outcomes-b.txt"]
    for file, ids in zip(files, (range(60), range(60, 100)), strict=True):
        lines = [f"{n},{n},{sofa[n]},5,-1,0" for n in ids]
        file.write_text("\n".join(["RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death", *lines]))
    written = report(patients=files, score="SOFA", subgroup=["sofa", "SAPS-I"])
    known = HELD_OUT[sofa[HELD_OUT.subject_id] >= 0]
    found = by_first_column(written.tables["death-score-sofa"])
    of_score = roc_auc_score(known.boolean_value, sofa[known.subject_id])
    assert found.AUROC["SOFA"] in (pytest.approx(of_score), pytest.approx(1 - of_score))
    assert found.AUROC["helstm"] == pytest.approx(roc_auc_score(known.boolean_value, known[RISK]))
    assert found["AUROC minus the score's"]["helstm"] == pytest.approx(found.AUROC["helstm"] - found.AUROC["SOFA"])
    assert written.answers[1].endswith("so the model ranks better.")
    groups = by_first_column(written.tables["death-subgroups"]).Samples
    assert groups["sofa unknown"] == len(HELD_OUT) - len(known)
    assert groups["sofa: 3"] == (sofa[HELD_OUT.subject_id] == 3).sum()
    assert (len(groups.filter(like="SAPS-I: ")), groups.filter(like="SAPS-I").sum()) == (4, len(HELD_OUT))


def test_a_score_with_times_is_the_last_one_known_and_the_tuning_split_gives_its_direction(report, tmp_path):
    tuning = invent(cohort=99, first_subject=1000)
    write_table(tmp_path / "run/tuning.parquet", tuning)
    samples = pd.concat([HELD_OUT, tuning.to_pandas()])
    hour = pd.Timedelta("1h")
    before = pd.DataFrame({"MRN": samples.subject_id, "time": samples.prediction_time - hour, "GCS": -samples[RISK]})
    after = before.assign(time=before.time + 2 * hour, GCS=-1.0 * samples.boolean_value)
    written = report(patients=pd.concat([after, before]), score="GCS", column="subject_id=MRN")
    found = by_first_column(written.tables["death-score-gcs"]).AUROC
    assert found["GCS"] == pytest.approx(found["helstm"])


def test_text_subgroups_and_rare_values(report):
    wards = [f"ward {n}" if n < 30 else "ICU" for n in range(90)]
    groups = by_first_column(
        report(patients={"subject_id": range(90), "Ward": wards}, subgroup="ward").tables["death-subgroups"]
    )
    icu = HELD_OUT[HELD_OUT.subject_id.between(30, 89)]
    assert groups.AUROC["ward: ICU"] == pytest.approx(roc_auc_score(icu.boolean_value, icu[RISK]))
    assert (len(groups.filter(like="ward", axis=0)), groups.Samples.filter(like="ward").sum()) == (14, len(HELD_OUT))


def test_numbered_hospitals_are_not_cut_like_a_measurement(report):
    table = {"subject_id": range(100), "hospitalid": np.arange(100) % 10, "weight": np.arange(100) % 10}
    groups = report(patients=table, subgroup=["hospitalid", "weight"]).tables["death-subgroups"]["Group"].to_pylist()
    assert groups[-14:-4] == [f"hospitalid: {n}" for n in range(10)]
    assert groups[-4:] == ["weight: up to 2", "weight: over 2, up to 4", "weight: over 4, up to 7", "weight: over 7"]


def test_two_hospitals_that_reuse_ids_must_be_told_apart(report, tmp_path):
    write_evaluation(tmp_path / "run", "north", invent(cohort=3, first_subject=1))
    table = {"subject_id": range(100), "unit": ["A"] * 100}
    with pytest.raises(DataError, match="same ids for different patients"):
        report(patients=table, subgroup="unit")
    tables = report(patients=table | {"data_set": ["north"] * 100}, subgroup="unit").tables
    assert "unit: A" in tables["death-external-north-subgroups"]["Group"].to_pylist()
    assert "unit: A" not in tables["death-subgroups"]["Group"].to_pylist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "SOFA"}, "Give it with --patients"),
        ({"patients": {"subject_id": [1], "SOFA": [2]}}, "with --subgroup or --score.* has subject_id, SOFA"),
        ({"patients": {"subject_id": [1], "SOFA": [2]}, "score": "NEWS"}, "no column NEWS"),
        ({"patients": {"mrn": [1], "SOFA": [2]}, "score": "SOFA"}, "--column subject_id=NAME"),
        ({"patients": {"subject_id": [1], "SOFA": ["high"]}, "score": "SOFA"}, "SOFA is not a number"),
        ({"patients": {"subject_id": [1, 1], "SOFA": [2, 3]}, "score": "SOFA"}, "more than one value"),
        ({"patients": {"subject_id": ["X1"], "SOFA": [2]}, "score": "SOFA"}, "known for none of the patients"),
    ],
)
def test_a_table_that_cannot_serve_is_refused(report, options, message):
    with pytest.raises(DataError, match=message):
        report(**options)
