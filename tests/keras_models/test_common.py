"""What every event model must do. A new model is tested by being listed in MODELS."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from hetev_core.metrics import auroc
from keras_models import load_run
from keras_models.models import MODELS

pytestmark = pytest.mark.parametrize("model", MODELS)


def stored(run):
    return pq.read_table(run / "held_out.parquet")["predicted_boolean_probability"].to_numpy()


def test_a_loaded_run_repeats_its_predictions_whatever_the_padding_and_order(model, trained, builder, recipe):
    run, samples = load_run(trained(model)), builder.data(recipe()).held_out
    expected, order = stored(run.folder), np.random.default_rng(0).permutation(len(samples))[:37]
    np.testing.assert_array_equal(run.risks(samples), expected)
    np.testing.assert_array_equal(run.risks(samples[order]), expected[order])
    np.testing.assert_array_equal([run.risks(sample)[0] for sample in samples[:9].batches(1)], expected[:9])
    some = samples[:10]
    beside_a_long_one = replace(some, first=np.append(some.first[:9], 0), end=np.append(some.end[:9], len(some.events)))
    np.testing.assert_array_equal(run.risks(beside_a_long_one)[:9], expected[:9])


def test_the_seed_repeats_a_run(model, trained, builder, recipe, tmp_path):
    builder.train(recipe(model), tmp_path / "again", insights=False)
    np.testing.assert_array_equal(stored(tmp_path / "again"), stored(trained(model)))


def test_learns_a_planted_signal_without_the_summary_path(model, builder, recipe, tmp_path):
    paper = recipe(model, "paper", epochs=10, learning_rate=0.03, open_ratio=0.5)
    builder.train(paper, tmp_path / "run", insights=False)
    assert auroc(builder.data(paper).held_out.labels, stored(tmp_path / "run")) > 0.85


def test_the_portable_loop_predicts_the_same_and_trains(model, trained, builder, recipe, tmp_path, monkeypatch):
    if not MODELS[model].home.startswith("networks."):
        pytest.skip("It has no loop of its own")
    folder, samples = trained(model), builder.data(recipe()).held_out
    monkeypatch.setenv("HETEV_LOOP", "portable")
    run, order = load_run(folder), np.random.default_rng(0).permutation(len(samples))[:37]
    np.testing.assert_allclose(run.risks(samples), stored(folder), atol=1e-5)
    np.testing.assert_allclose(run.risks(samples[order]), stored(folder)[order], atol=1e-5)
    record = builder.train(recipe(model), tmp_path / "run", insights=False)
    native = [epoch.train_loss for epoch in run.record.history]
    np.testing.assert_allclose([epoch.train_loss for epoch in record.history], native, rtol=0.02)
