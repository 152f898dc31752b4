import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from hetev_core.metrics import auroc, average_precision, calibration_error, cross_entropy


@pytest.mark.parametrize("size", [2, 7, 1000])
@pytest.mark.parametrize("decimals", [0, 1, 9], ids=["two scores", "many ties", "no ties"])
def test_metrics_match_scikit_learn(size, decimals):
    random = np.random.default_rng(size)
    probabilities = random.random(size).round(decimals).clip(0.01, 0.99)
    labels = random.random(size) < probabilities
    labels[:2] = True, False
    assert auroc(labels, probabilities) == pytest.approx(roc_auc_score(labels, probabilities))
    assert average_precision(labels, probabilities) == pytest.approx(average_precision_score(labels, probabilities))
    assert cross_entropy(labels, probabilities) == pytest.approx(log_loss(labels, probabilities))
    observed, predicted = calibration_curve(labels, probabilities, n_bins=10, strategy="uniform")
    _, sizes = np.unique(np.searchsorted(np.linspace(0, 1, 11)[1:-1], probabilities), return_counts=True)
    expected = np.average(np.abs(observed - predicted), weights=sizes)
    assert calibration_error(labels, probabilities) == pytest.approx(expected)


def test_calibration_error_weighs_bins_by_size():
    assert calibration_error([0, 0, 1, 1], [0.0, 0.05, 0.1, 0.8]) == pytest.approx(0.75 * (1 / 3 - 0.05) + 0.25 * 0.2)


@pytest.mark.parametrize("metric", [auroc, average_precision, cross_entropy, calibration_error])
def test_no_rows_give_none_and_bad_rows_are_refused(metric):
    assert metric([], []) is None
    with pytest.raises(ValueError, match="finite"):
        metric([0, 1], [0.5, np.nan])
    with pytest.raises(ValueError, match="2 labels and 1"):
        metric([0, 1], [0.5])


@pytest.mark.parametrize("label", [False, True])
def test_one_class_has_a_loss_but_no_ranking(label):
    assert auroc([label] * 2, [0.5, 0.5]) is None
    assert average_precision([label] * 2, [0.5, 0.5]) is None
    assert cross_entropy([label] * 2, [0.5, 0.5]) == pytest.approx(np.log(2))


def test_a_certain_mistake_costs_a_finite_loss():
    assert cross_entropy([False], np.float32([1])) == pytest.approx(-np.log(1e-7))
