"""`hetev preprocess` and `hetev inspect`, as typed."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from cli.app import app
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import pulse, ward, write_mimic


def hetev(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = ward()
    tables["chartevents"] += [pulse("yesterday"), pulse(1, itemid=128)]
    return write_mimic(tmp_path / "my [red] files", **tables).name


def test_preprocess_then_inspect(source):
    built = hetev("preprocess", source, "--split", "60/40/0", "--task", "potassium", "--task", "death")
    assert "my [red] files/CHARTEVENTS.csv, row 242: charttime is not a date" in built
    tasks = json.loads(hetev("inspect", "--json", "--verify"))["tasks"]
    assert list(tasks) == ["death", "potassium"]
    totals = {key: sum(split[key] for split in tasks["death"].values()) for key in ("samples", "positives", "events")}
    assert totals == {"samples": 12, "positives": 4, "events": 12 * (2 + 2 + 20 + 1)}
    assert tasks["death"]["held_out"]["samples"] == 0

    script = "import sys; sys.modules['apache_beam'] = None; from cli.app import main; main()"
    shown = subprocess.check_output([sys.executable, "-c", script, "inspect"], text=True)
    for expected in (
        "code status",
        "Heart Rate",
        "begun before the prediction time",
        "bedside",
        "retrospective",
        "held_out",
    ):
        assert expected in shown


def test_label_adds_a_task_and_given_labels_become_the_default(source, tmp_path):
    (tmp_path / "mine.csv").write_text("MRN;prediction_time;boolean_value\n1;2150-03-02 08:00;1\n", "utf-16")
    hetev("preprocess", source, "--task", "death")
    added = hetev(
        "label",
        "--task",
        "decompensation",
        "--labels",
        "mine=mine.csv",
        "--column",
        "subject_id=MRN",
        "--encoding",
        "utf-16",
    )
    assert "prediction times, every 1 h" in added
    assert added.endswith("Next: hetev train helstm --task mine\n")
    assert list(json.loads(hetev("inspect", "--json"))["tasks"]) == ["mine", "decompensation", "death"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "stroke"], "no task stroke"),
        (["--task", "death", "--potassium-item", "50822"], "are for the task potassium"),
        (["--column", "subject_id=MRN"], "a column that no table has"),
        (["--lab-delay", "-1"], "cannot be known before"),
        (["--potassium-limits", "5", "3"], "lower limit and then"),
        (["--split", "70/10/20", "--splits", "s.csv"], "not both"),
        (["--labels", "absent.csv"], "absent.csv does not exist"),
        (["another-folder"], "the option another-folder"),
    ],
)
def test_mistakes(source, tmp_path, options, message):
    with pytest.raises(DataError, match=message):
        hetev("preprocess", source, *options)
    assert not (tmp_path / "lake").exists()


def test_a_local_dry_run_writes_nothing(source, tmp_path):
    assert "valid" in hetev("preprocess", source, "--dry-run")
    assert [path.name for path in tmp_path.iterdir()] == [source]
