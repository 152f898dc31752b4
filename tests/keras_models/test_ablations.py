import json

import pyarrow.parquet as pq
import pytest

from hetev.reporting.report import build_report
from hetev_core.errors import DataError
from keras_models.training.ablations import RunLibrary, ablate, period_arms
from keras_models.training.recipes import changed


def arms(folder):
    listed = json.loads((folder / "run.json").read_text())["arms"]
    return {(arm["series"], arm["level"]): pq.read_table(folder / arm["predictions"]) for arm in listed}


def test_ablations_reuse_finished_runs_and_reach_the_report(builder, recipe, tmp_path):
    base, runs = recipe(preset="paper", epochs=2), RunLibrary(tmp_path, builder)
    made = runs.trained
    builder.train(base, tmp_path / "mine")
    mine = pq.read_table(tmp_path / "mine/held_out.parquet")

    ablate("gate", base, 1, runs, tmp_path / "gate", overwrite=False)
    gate = arms(tmp_path / "gate")
    assert (len(gate), len(made)) == (6, 5)
    assert gate["event gate", "final"] == mine != gate["event filter", "final"]
    ablate("gate", base, 1, runs, tmp_path / "gate", overwrite=False)
    assert len(made) == 5
    with pytest.raises(DataError, match="--overwrite"):
        ablate("gate", changed(base, epochs=3), 1, runs, tmp_path / "gate", overwrite=False)

    ablate("length", base, 1, runs, tmp_path / "length", overwrite=False)
    length = arms(tmp_path / "length")
    assert {series for series, _ in length} == {"helstm", "lstm", "phased-lstm"}
    assert length["helstm", 1000] == mine != length["helstm", 20]
    assert "event filter" in build_report([tmp_path]).html()


def test_the_period_ablation_has_four_ranges_with_and_without_the_filter(recipe):
    found = {(arm.recipe.model, tuple(arm.recipe.settings["log_period_range"])) for arm in period_arms(recipe(), None)}
    assert found == {(model, (low, low + 1)) for model in ("helstm", "phased-lstm") for low in (1, 2, 3, 4)}
