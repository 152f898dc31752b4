from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hetev_core.metrics import auroc
from keras_models.baselines import table
from keras_models.baselines.forest import Forest
from keras_models.baselines.logistic import fit_logistic
from keras_models.models import model_class
from tests.keras_models.histories import job_on, random_samples
from tfrecords_spec.encoding import FIRST_TYPE


def noisy_table(rng, rows=2000):
    values = rng.normal(size=(rows, 6)).astype(np.float32)
    return values, rng.normal(size=rows) < values[:, 0] * values[:, 1] + values[:, 2] - values[:, 4]


@pytest.mark.parametrize("leaf_samples", [5, 5000])
def test_the_forest_scores_as_lightgbm_does(leaf_samples):
    rng = np.random.default_rng(0)
    values, labels = noisy_table(rng)
    values[:, :3][rng.random((2000, 3)) < 0.3] = np.nan  # the other columns meet their first NaN in prediction
    parameters = {"objective": "binary", "min_data_in_leaf": leaf_samples, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(values, labels), 20)
    values[rng.random(values.shape) < 0.2] = np.nan
    found = Forest(booster.model_to_string(), 6).log_odds(values)
    np.testing.assert_allclose(found, booster.predict(values, raw_score=True), atol=1e-12)
    with pytest.raises(ValueError, match="column"):
        Forest(booster.model_to_string(), 0)


def test_logistic_regression_agrees_with_scikit_learn():
    values, labels = noisy_table(np.random.default_rng(0))
    expected = LogisticRegression(C=1 / 30, tol=1e-8).fit(values, labels)
    found = fit_logistic(values, labels, 30, np.zeros(6), np.zeros(7))
    np.testing.assert_allclose(found, [*expected.coef_[0], *expected.intercept_], atol=2e-3)


def test_a_rare_type_that_tells_is_kept_before_common_ones_that_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MOST_TYPES", 5)
    rng = np.random.default_rng(0)
    samples = random_samples(rng, [20] * 2000, types=40)
    has_rare = rng.random(2000) < 0.05
    events = samples.events.copy()
    events["type"][samples.first[has_rare]] = 40
    job = job_on(replace(samples, events=events), has_rare | (rng.random(2000) < 0.1), "gbt", tmp_path, 41, trees=20)
    assert 40 - FIRST_TYPE in model_class("gbt").learn(job).inputs.columns.types
    assert "cover 5 of 38 event types" in job.remarks[0]


@pytest.mark.parametrize("model", ["gbt", "logistic"])
def test_thinned_negatives_leave_the_risks_true(model, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_FEWEST_NEGATIVES", 100)
    rng = np.random.default_rng(0)
    samples = random_samples(rng, [3] * 12_000)
    labels = rng.random(len(samples)) < np.where(samples.age > 70, 0.07, 0.01)
    job = job_on(samples, labels, model, tmp_path)
    assert table.choose_rows(job.data.train, 0).shift > 1.5
    risks = 1 / (1 + np.exp(-model_class(model).learn(job).log_odds(samples)))
    assert risks.mean() == pytest.approx(labels.mean(), rel=0.15)


@pytest.mark.parametrize(
    ("model", "changes"),
    [("gbt", {"trees": 60}), ("logistic", {}), ("lstm", {"units": 4, "embedding": 4, "epochs": 8})],
)
def test_further_training_keeps_what_the_first_run_learned(model, changes, tmp_path):
    rng = np.random.default_rng(0)
    samples = random_samples(rng, [3] * 1000)
    labels = samples.age > 60
    first = model_class(model).learn(job_on(samples, labels, model, tmp_path / "first", **changes))
    before = first.log_odds(samples)
    unknown_ages = replace(samples[:100], age=np.full(100, np.nan, np.float32))
    job = job_on(unknown_ages, rng.random(100) < 0.5, model, tmp_path / "further", **changes)
    model_class(model).learn(replace(job, init=first))
    after = model_class(model).restore(job.folder).log_odds(samples)
    assert auroc(labels, after) > 0.9
    assert not np.array_equal(before, after)
