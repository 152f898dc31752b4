"""evaluate, --init, --folds and concepts, on two generated hospitals that number their patients alike."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from typer.testing import CliRunner

import hetev
from cli.app import app
from keras_models.training.runs import RunBuilder
from tests.cohorts import RISK, cohort, scaled

EVENTS, LABELS = cohort()
OTHER, OTHER_LABELS = cohort(600, seed=1, base=0.8)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validating")
    hetev.preprocess(EVENTS, labels=LABELS, lake=folder / "north")
    hetev.preprocess(OTHER, labels=OTHER_LABELS, lake=folder / "south")
    return folder


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return hetev.train("logistic", lake=home / "north")


def mixed():
    """The first hospital's patients, and 100 others."""
    events, labels = cohort(100, seed=3, first_id=5000)
    return pd.concat([EVENTS, events]), pd.concat([LABELS, labels])


def test_records_and_their_lake_give_the_measures_of_an_outside_library(run, home):
    scores, risks = hetev.evaluate(run, OTHER, labels=OTHER_LABELS), run.predict(OTHER, at=OTHER_LABELS)[RISK]
    assert scores.auroc.value == pytest.approx(roc_auc_score(OTHER_LABELS.boolean_value, risks))
    assert scores.brier.value == pytest.approx(brier_score_loss(OTHER_LABELS.boolean_value, risks))
    assert (scores.samples, scores.own_patients_left_out, scores.missing_inputs) == (600, 0, [])
    printed = CliRunner().invoke(app, ["evaluate", str(run.path), str(home / "south"), "--json"]).stdout
    assert json.loads(printed)["auroc"] == {
        "value": scores.auroc.value,
        "low": scores.auroc.low,
        "high": scores.auroc.high,
    }
    assert [file.name[:6] for file in (run.path / "evaluations").glob("*.json")] == ["south-"]
    hetev.report(out="report.html")
    assert "south" in Path("report.html").read_text()


def test_the_runs_own_patients_are_left_out(run, home):
    events, labels = mixed()
    scores = hetev.evaluate(run, events, labels=labels)
    assert (scores.samples, scores.own_patients_left_out) == (100, 400)
    for own_run, cause in (run, "All 400"), (hetev.export(run), "keeps no list"):
        with pytest.raises(hetev.DataError, match=cause):
            hetev.evaluate(own_run, home / "north")


def test_missing_and_shifted_inputs_are_named(run):
    assert "creatinine" in hetev.evaluate(run, scaled(OTHER, "creatinine", 88), labels=OTHER_LABELS).shifted_inputs[0]
    assert "creatinine" in hetev.evaluate(run, OTHER[OTHER.code != "creatinine"], labels=OTHER_LABELS).missing_inputs[0]


def test_recalibration_mends_the_mean_risk_and_keeps_the_order(run, home):
    local = hetev.train("logistic", lake=home / "south", init=run)
    before, after = (each.predict(OTHER)[RISK].to_numpy() for each in (run, local))
    rate = OTHER_LABELS.boolean_value.mean()
    assert abs(after.mean() - rate) < 0.03 < 0.2 < abs(before.mean() - rate)
    assert (np.diff(after[np.argsort(before)]) >= -1e-6).all()
    tuned = hetev.train("logistic", lake=home / "south", init=run, tune="all")
    assert (local.record.init.how, tuned.record.init.how) == ("recalibrated", "tuned")
    assert abs(tuned.predict(OTHER)[RISK].to_numpy().mean() - rate) < 0.05


def test_an_adapted_run_is_never_scored_on_patients_that_either_run_learned_from(run):
    events, labels = mixed()
    local = hetev.train("logistic", lake=hetev.preprocess(events, labels=labels), init=run, split="40/20/40")
    first = run.predict(events).to_pandas()
    learned_from = set(first.subject_id[first.split.isin(["train", "tuning"])])
    for split in "tuning", "held_out":
        scored = set(local.predictions(split)["subject_id"].to_pylist())
        assert scored and not scored & learned_from
    second = local.predict(events).to_pandas()
    assert second.split[second.subject_id.isin(learned_from)].isin(["train", "tuning"]).all()


def test_folds_score_each_patient_once_by_a_model_that_never_saw_them(home, tmp_path, monkeypatch):
    fit, learned_from = RunBuilder._fit, []

    def note_patients(builder, folder, recipe, data):
        if len(learned_from) == 2:
            learned_from.append(None)
            raise KeyboardInterrupt
        learned_from.append({*data.train.table["subject_id"].to_pylist(), *data.tuning.table["subject_id"].to_pylist()})
        return fit(builder, folder, recipe, data)

    monkeypatch.setattr(RunBuilder, "_fit", note_patients)
    with pytest.raises(KeyboardInterrupt):
        hetev.train("logistic", lake=home / "north", folds=3, out=tmp_path / "run")
    run = hetev.train("logistic", lake=home / "north", folds=3, out=tmp_path / "run")
    *folds, final = filter(None, learned_from)
    scored = run.predictions("held_out").to_pandas()
    assert scored.subject_id.tolist() == sorted(final) == LABELS.subject_id.tolist()
    assert [final - set(scored.subject_id[scored.fold == number]) for number in (1, 2, 3)] == folds


def test_concepts_carry_a_run_to_other_codes_and_units(home, tmp_path):
    mine = {"code": ["creatinine"], "concept": ["creatinine"], "unit": ["mg/dL"]}
    run = hetev.train("logistic", lake=home / "north", inputs="concepts", concepts=mine, out=tmp_path / "run")
    assert [known.description for known in run.vocabulary.types] == ["Creatinine (mg/dL)"]
    foreign = scaled(OTHER, "creatinine", 88.4).replace({"code": {"creatinine": "KREA"}})
    with pytest.raises(hetev.DataError, match="--concepts"):
        run.predict(foreign, at=OTHER_LABELS)
    theirs = {"code": ["KREA"], "concept": ["creatinine"], "unit": ["umol/L"]}
    risks = run.predict(foreign, at=OTHER_LABELS, concepts=theirs)[RISK]
    np.testing.assert_allclose(risks, run.predict(OTHER, at=OTHER_LABELS)[RISK], atol=1e-3)


def test_the_guide_leads_from_raw_files_to_the_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hospitals = {
        "north": (EVENTS, LABELS, {"creatinine": "Creat", "pulse": "Pulse"}),
        "south": (scaled(OTHER, "creatinine", 88.4), OTHER_LABELS, {"creatinine": "KREA", "pulse": "HF"}),
    }
    for name, (events, labels, codes) in hospitals.items():
        Path(name).mkdir()
        events.replace({"code": codes}).to_csv(f"{name}/events.csv", index=False)
        labels.to_csv(f"{name}/labels.csv", index=False)
    guide = (Path(__file__).parents[2] / "docs/validation.md").read_text()
    for line in "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.S | re.M)).splitlines():
        if line.startswith("hetev "):
            assert CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
        else:
            subprocess.run(["sh", "-c", line], check=True)
    table = pd.read_csv("paper/overview-performance.csv")
    (external,) = table[table.Validation == "external"].to_dict("records")
    assert (external["Data set"], external["Samples"]) == ("south", 600)
    assert external["AUROC"] > 0.8  # so the other unit was converted
    assert external["Calibration intercept 95% low"] > 1  # the outcome is far commoner there
    assert Path("paper/labels-external-south-table-1.tex").exists()


def test_a_run_of_format_1_is_recalibrated_elsewhere_and_refused_on_its_own_data(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1"
    with pytest.raises(hetev.DataError, match="keeps no list"):
        hetev.train("gbt", lake=stored / "lake", init=stored / "runs/gbt", out=tmp_path / "own")
    events, labels = (table.assign(subject_id=table.subject_id + 1000) for table in (EVENTS, LABELS))
    events = events.assign(code="marker", numeric_value=np.log(events.numeric_value) * 2)[events.code == "creatinine"]
    lake = hetev.preprocess(events, labels=labels, lake=tmp_path / "lake")
    run = hetev.train("gbt", lake=lake, init=stored / "runs/gbt", out=tmp_path / "run")
    held_out = run.predictions("held_out")
    assert run.predict(events, at=held_out)[RISK] == held_out[RISK]
