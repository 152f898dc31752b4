import keras
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetev_core.errors import DataError
from keras_models import load_run
from keras_models.calibration import fit_calibration
from keras_models.training.augmentation import forecasts
from keras_models.training.batches import epoch_batches
from keras_models.training.trainer import Trainer
from tfrecords_spec.batch import pack
from tfrecords_spec.encoding import FIRST_TYPE


def test_an_interrupted_run_resumes_to_the_same_result(builder, recipe, trained, tmp_path, monkeypatch):
    expected, epoch, epochs_run = pq.read_table(trained("helstm") / "held_out.parquet"), Trainer._epoch, []

    def interrupt_once(trainer, number):
        epochs_run.append(number)
        result = epoch(trainer, number)
        if epochs_run == [1, 2, 3]:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(Trainer, "_epoch", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        builder.train(recipe(), tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(DataError, match="other settings"):
        builder.train(recipe(seed=1), tmp_path / "run", resume=True)
    record = builder.train(recipe(), tmp_path / "run")
    assert epochs_run == [1, 2, 3, 3, 4, 5, 6]
    assert pq.read_table(tmp_path / "run/held_out.parquet") == expected
    assert builder.train(recipe(), tmp_path / "run", resume=True).history == record.history
    assert len(epochs_run) == 7


def test_early_stopping_keeps_the_best_epoch(builder, recipe, tmp_path):
    record = builder.train(recipe("lstm", "paper", learning_rate=0.1, epochs=60, patience=2), tmp_path / "run")
    losses = [epoch.tuning_loss for epoch in record.history]
    assert record.best_epoch == np.argmin(losses) + 1 == len(losses) - 2
    tuning = pq.read_table(tmp_path / "run/tuning.parquet").to_pydict()
    risks = np.array(tuning["predicted_boolean_probability"])
    assert -np.log(np.where(tuning["boolean_value"], risks, 1 - risks)).mean() == pytest.approx(min(losses))


def test_a_non_finite_loss_stops_the_run_with_its_cause(builder, recipe, tmp_path):
    with pytest.raises(DataError, match=r"epoch 1: .*overflowed.*--learning-rate"):
        builder.train(recipe(preset="paper", learning_rate=1e38), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_keras_itself_loads_the_model(builder, recipe, trained):
    samples, folder = builder.data(recipe()).tuning, trained("helstm")
    loaded = keras.saving.load_model(folder / "model.keras")
    np.testing.assert_array_equal(loaded.log_odds(samples), load_run(folder).model.log_odds(samples))


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=300), st.integers(1, 40), st.none() | st.integers(1, 400))
def test_an_epoch_visits_no_sample_twice_and_thins_evenly(lengths, batch_size, most):
    batches = epoch_batches(np.array(lengths), batch_size, most, np.random.default_rng(0))
    visited = np.sort(np.concatenate(batches))
    assert len(set(visited)) == len(visited) == min(len(lengths), most or len(lengths))
    assert max(map(len, batches)) <= batch_size
    assert np.diff(visited).max(initial=0) <= 2 * len(lengths) / len(visited) + 1


def test_forecast_targets_are_the_next_and_the_mean_value_after_each_cut(builder, recipe):
    samples = builder.data(recipe()).tuning[:5]
    windows = pack(samples, 1000)
    cuts, targets = forecasts(windows, np.ones(len(windows.events), bool), 4, 3, np.random.default_rng(0))
    for n, cut, kind in np.ndindex(5, 4, 3):
        later = samples.events[samples.first[n] + cuts[n, cut] : samples.end[n]]
        values = [*later["value"][later["type"] == FIRST_TYPE + kind, 0]] or [np.nan]
        np.testing.assert_allclose(targets[n, cut, [kind, 3 + kind]], [values[0], np.mean(values)], atol=1e-6)


def test_calibration_recovers_a_distortion_from_many_samples_and_does_little_with_few():
    rng = np.random.default_rng(0)
    raw = rng.normal(size=50_000)
    labels = rng.random(len(raw)) < 1 / (1 + np.exp(1 - 0.5 * raw))
    many, few = fit_calibration(raw, labels), fit_calibration(raw[:10], labels[:10])
    assert (many.slope, many.intercept) == pytest.approx((0.5, -1), abs=0.04)
    assert (few.slope, few.intercept) == pytest.approx((1, 0), abs=0.12)
