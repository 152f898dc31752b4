"""train, predict, explain and export, as a user runs them."""

import subprocess
import sys

import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest

from tests.planted import preprocess, write_planted

RISK = "predicted_boolean_probability"
KEY = ["subject_id", "prediction_time"]


def hetev(folder, *arguments):
    command = [sys.executable, "-m", "cli", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def run(planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    assert hetev(folder, "train", "logistic", "--lake", planted / "lake").returncode == 0
    return folder / "runs/logistic-labels-0"


def test_on_the_real_demo_training_is_quiet_and_predict_repeats_it(real_data, tmp_path):
    source = real_data / "mimic-iii-demo"
    assert hetev(tmp_path, "preprocess", source, "--task", "mortality-48h").returncode == 0
    trained = hetev(tmp_path, "train", "helstm", "--epochs", 2)
    assert trained.returncode == 0
    assert all(line.startswith("... Training") for line in trained.stderr.splitlines())  # progress, if it is slow
    assert trained.stdout.index("Tuning, ") < trained.stdout.index("Held out, ")
    assert "only one outcome" in trained.stdout
    assert "nan" not in trained.stdout.lower()
    run = tmp_path / "runs/helstm-mortality-48h-0"
    assert "unknown to the run" in hetev(tmp_path, "predict", run, source, "--out", "risks.parquet").stdout
    scored, stored = pq.read_table(tmp_path / "risks.parquet"), pq.read_table(run / "held_out.parquet")
    assert scored.column_names == [*KEY, RISK, "boolean_value", "split", "predicted_boolean_value"]
    held_out = scored.filter(pc.field("split") == "held_out").select([*KEY, RISK, "boolean_value"])
    assert held_out.to_pylist() == stored.select(held_out.column_names).to_pylist()


def test_predict_at_given_times_replaces_only_its_own_output(planted, run, tmp_path):
    csv.write_csv(pq.read_table(run / "held_out.parquet", columns=KEY), tmp_path / "at.csv")
    predict = ["predict", run, planted / "events.parquet", "--at", "at.csv", "--out"]
    assert [hetev(tmp_path, *predict, "risks.csv").returncode for _ in range(2)] == [0, 0]
    stored, scored = pq.read_table(run / "held_out.parquet")[RISK], csv.read_csv(tmp_path / "risks.csv")
    assert scored.column_names == [*KEY, RISK, "split"]
    assert scored[RISK].cast("float32", safe=False) == stored
    assert "left alone" in hetev(tmp_path, *predict, "at.csv").stderr


def test_explain_names_the_planted_events_from_an_exported_run(planted, run, tmp_path):
    assert hetev(tmp_path, "export", run, "--out", "shared").returncode == 0
    assert hetev(tmp_path, "explain", "shared", planted / "events.parquet", "--subject", 3).returncode == 0
    page = (tmp_path / "explain-3.html").read_text()
    assert "marker" in page
    assert "research" in page.lower()


def test_too_few_patients_get_a_plain_explanation(tmp_path):
    write_planted(tmp_path, patients=1)
    preprocess(tmp_path)
    failed = hetev(tmp_path, "train", "helstm")
    assert failed.returncode == 1
    assert "needs both outcomes" in failed.stderr
    assert "Traceback" not in failed.stderr
