import keras
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetev_core.errors import DataError
from keras_models import load_run
from keras_models.calibration import fit_calibration
from keras_models.settings import Settings
from keras_models.training.augmentation import with_cuts
from keras_models.training.batches import EpochPlan
from keras_models.training.trainer import Trainer
from tests.keras_models.histories import random_samples
from tfrecords_spec.batch import shared_walks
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


@given(st.integers(2, 300), st.integers(1, 40), st.none() | st.integers(1, 400))
def test_an_epoch_of_windows_visits_no_sample_twice_and_thins_evenly(count, batch_size, most):
    rng, settings = np.random.default_rng(0), Settings(batch_size=batch_size, epoch_samples=most)
    plan = EpochPlan(np.arange(count), np.arange(count) % 3 == 0, settings, rng.integers(1000, size=count))
    batches = plan.draw(rng)
    visited = np.sort(np.concatenate(batches))
    assert len(set(visited)) == len(visited) == min(count, most or count)
    assert (len(batches), plan.shift) == (plan.steps, 0)
    assert max(map(len, batches)) <= batch_size
    assert np.diff(visited).max(initial=0) <= count / len(visited) + 1


def test_thinning_changes_only_the_odds_and_by_the_stated_shift():
    rng = np.random.default_rng(0)
    walk, hour = np.divmod(np.arange(20_000 * 40), 40)
    falls_ill = rng.random(20_000)[walk] < 0.05
    labels = falls_ill & (hour >= 30)
    plan = EpochPlan(walk, labels, Settings(thinning=True))
    visited = np.concatenate([batch for _ in range(3) for batch in plan.draw(rng)])
    share = np.bincount(visited, minlength=len(labels)) / 3
    assert share.mean() < 0.1
    assert share[~labels & falls_ill].mean() == pytest.approx(share[~falls_ill].mean(), rel=0.05)
    assert np.log(share[labels].mean() / share[~labels].mean()) == pytest.approx(plan.shift, abs=0.03)


def test_forecast_targets_are_the_next_and_the_mean_value_after_each_cut():
    rng = np.random.default_rng(0)
    walks, targets = with_cuts(shared_walks(random_samples(rng, [30, 0, 9])), 4, 3, rng)
    for cut, (row, position) in enumerate(zip(walks.row[3:], walks.end[3:], strict=True)):
        later = walks.rows.events[position : walks.rows.end[row]]
        for kind in range(3):
            values = later["value"][later["type"] == FIRST_TYPE + kind, 0]
            values = [*values[~np.isnan(values)]] or [np.nan]
            np.testing.assert_allclose(targets[cut, [kind, 3 + kind]], [values[0], np.mean(values)], atol=1e-6)


def test_calibration_recovers_a_distortion_from_many_samples_and_does_little_with_few():
    rng = np.random.default_rng(0)
    raw = rng.normal(size=50_000)
    labels = rng.random(len(raw)) < 1 / (1 + np.exp(1 - 0.5 * raw))
    many, few = fit_calibration(raw, labels), fit_calibration(raw[:10], labels[:10])
    assert (many.slope, many.intercept) == pytest.approx((0.5, -1), abs=0.04)
    assert (few.slope, few.intercept) == pytest.approx((1, 0), abs=0.12)
