import numpy as np
import pandas as pd
import pytest

import hetev
import keras_models
from hetev.prediction import remarks_of
from tests.cohorts import HOUR, RISK, cohort, scaled, with_rows

EVENTS, LABELS = cohort()
NEW, NEW_LABELS = cohort(100, seed=1, first_id=1001)
TIMES = NEW_LABELS[["subject_id", "prediction_time"]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicting")
    return hetev.train(
        "logistic", lake=hetev.preprocess(EVENTS, labels=LABELS, lake=folder / "lake"), out=folder / "run"
    )


@pytest.fixture(params=["hetev", "keras_models", "export"])
def predict(request, run, tmp_path):
    if request.param == "export":
        return hetev.load_run(hetev.export(run, out=tmp_path / "copy")).predict
    return (hetev if request.param == "hetev" else keras_models).load_run(run.path).predict


def test_another_unit_or_an_absent_main_input_is_refused(predict):
    with pytest.raises(hetev.DataError, match=r"creatinine is about \d\d.* in 100 of 100 patients"):
        predict(scaled(NEW, "creatinine", 88.4))
    for without in NEW[NEW.code != "creatinine"], scaled(NEW, "creatinine", np.nan):
        with pytest.raises(hetev.DataError, match="creatinine is there for 0 of 100 patients"):
            predict(without)
    allowed = predict(NEW[NEW.code != "creatinine"], allow_code="Creatinine")
    assert len(allowed) == 100
    assert any("creatinine" in remark for remark in remarks_of(allowed))


def test_a_like_spelling_with_other_values_is_refused(run):
    with pytest.raises(hetev.DataError, match="CREATININE, which is read as creatinine"):
        run.predict(with_rows(NEW, NEW_LABELS[:20], "CREATININE", numeric_value=500.0))


def test_one_patient_with_few_tests_or_extreme_values_is_scored(predict):
    one = NEW[NEW.subject_id == 1001]
    assert predict(scaled(one, "creatinine", 20))[RISK][0].as_py() > 0.8
    assert 0 < predict(one[one.code == "pulse"])[RISK][0].as_py() < 1


def test_a_minor_input_may_be_absent(run):
    assert run.predict(NEW[NEW.code != "noise"])[RISK].null_count == 0


def test_a_sample_with_no_events_gets_no_risk(predict):
    at = TIMES.assign(prediction_time=TIMES.prediction_time - HOUR * np.where(TIMES.index < 7, 12, 0))
    risks = predict(NEW, at=at)
    assert risks[RISK].is_null().to_pylist() == [True] * 7 + [False] * 93
    assert any("Not scored: 7 of 100" in remark and "no event is known" in remark for remark in remarks_of(risks))


def test_own_patients_are_marked_even_with_more_or_fewer_records(run):
    own = run.predict(EVENTS).to_pandas()
    assert own[own.split == "held_out"].subject_id.tolist() == run.predictions("held_out")["subject_id"].to_pylist()
    assert own.split.value_counts().to_dict() == {name: s.patients for name, s in run.record.cohort.splits.items()}
    later = with_rows(EVENTS, LABELS, "pulse", numeric_value=80.0)
    for changed in later, later[later.code != "noise"]:
        assert run.predict(changed)["split"].to_pylist() == own.split.tolist()


def test_strangers_who_share_ids_and_times_are_not_marked(run):
    assert run.predict(cohort(seed=2)[0])["split"].null_count == 400


def test_an_export_holds_no_ids_and_says_that_it_marks_nobody(run, tmp_path):
    copy = hetev.export(run, out=tmp_path / "copy")
    assert not [*copy.path.rglob("*.parquet")]
    risks = hetev.predict(copy, EVENTS)
    assert risks["split"].null_count == 400
    assert any("no list of its own patients" in remark for remark in remarks_of(risks))


def test_a_file_gives_what_its_frame_gives(run, tmp_path):
    NEW.rename(columns={"subject_id": "MRN"}).to_csv(tmp_path / "new.csv", index=False, encoding="utf-16")
    options = {"column": "subject_id=MRN", "encoding": "utf-16", "out": tmp_path / "risks.csv"}
    assert hetev.predict(run, tmp_path / "new.csv", **options) == run.predict(NEW)
    assert pd.read_csv(tmp_path / "risks.csv").columns.tolist() == ["subject_id", "prediction_time", RISK, "split"]


def test_an_id_that_a_spreadsheet_would_run_stays_text(run, tmp_path):
    risks = run.predict(NEW[NEW.subject_id == 1001].assign(subject_id="=1+1"), out=tmp_path / "risks.csv")
    assert risks["subject_id"].to_pylist() == ["=1+1"]
    assert pd.read_csv(tmp_path / "risks.csv").subject_id.tolist() == ["'=1+1"]
