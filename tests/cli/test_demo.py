import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

import hetev
from clinical_text.words.features import has_gensim
from hetev.demo import steps
from hetev_core.errors import DataError


def test_the_demo_writes_its_pages_and_both_models_learn(tmp_path):
    done = subprocess.run([sys.executable, "-m", "cli", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "$ hetev train crf --annotations annotations/train --overwrite\n" in done.stdout
    for model in ("helstm", "gbt"):
        held_out = pq.read_table(tmp_path / f"hetev-demo/runs/{model}-death-0/held_out.parquet")
        assert 0.8 < roc_auc_score(held_out["boolean_value"], held_out["predicted_boolean_probability"]) < 0.98
    report = (tmp_path / "hetev-demo/report.html").read_text()
    assert all(words in report for words in ("<strong>Generated data.</strong>", "brown-1000", "Scores on test"))
    assert ("word2vec-notes-0" in report) == has_gensim()
    assert "A typical patient" in (tmp_path / "hetev-demo/explanation.html").read_text()
    assert (tmp_path / "hetev-demo/cases/review.html").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["hetev-demo"]


def test_a_folder_that_is_not_the_demos_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(DataError, match="left alone"):
        hetev.demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_rerun_keeps_the_users_files_and_a_failed_step_is_named(tmp_path, monkeypatch):
    started_in = Path.cwd()
    monkeypatch.setattr(steps, "STEPS", [])
    hetev.demo(tmp_path)
    (tmp_path / "mine.txt").write_text("mine")
    monkeypatch.setattr(steps, "STEPS", [("report", {})])
    with pytest.raises(DataError, match="stopped at `hetev report`"):
        hetev.demo(tmp_path)
    assert (tmp_path / "mine.txt").read_text() == "mine"
    assert Path.cwd() == started_in
