import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from hetev.reporting.bootstrap import Bootstrap


def invented(patients, samples, decimals=2):
    random = np.random.default_rng(1)
    probabilities = random.uniform(0.01, 0.99, samples).round(decimals)
    return 7 * random.integers(patients, size=samples), random.random(samples) < probabilities, probabilities


def test_scores_are_auroc_average_precision_and_cross_entropy():
    subjects, labels, probabilities = invented(40, 200)
    found = [draws.estimate().value for draws in Bootstrap(subjects, labels).score([probabilities])]
    assert found == pytest.approx(
        [m(labels, probabilities) for m in (roc_auc_score, average_precision_score, log_loss)]
    )


def test_repeating_a_patients_samples_does_not_narrow_the_interval():
    subjects, labels, probabilities = invented(100, 100)
    once = Bootstrap(subjects, labels).score([probabilities])[0].estimate()
    often = Bootstrap(subjects.repeat(9), labels.repeat(9)).score([probabilities.repeat(9)])[0].estimate()
    assert once.low < once.value < once.high
    assert (often.low, often.high) == pytest.approx((once.low, once.high), rel=1e-5)


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    subjects, labels, probabilities = invented(300, 300)
    bootstrap = Bootstrap(subjects, labels)
    plain, better = (bootstrap.score([p])[0] for p in (probabilities, probabilities + 0.009 * labels + 0.001))
    assert better.estimate().low < plain.estimate().high
    assert better.minus(plain).stands_out and better.minus(plain).low > 0
    assert not plain.minus(plain).stands_out


def test_seeds_give_a_mean_and_a_standard_deviation():
    subjects, labels, probabilities = invented(50, 100)
    seeds = [probabilities, probabilities[::-1]]
    estimate = Bootstrap(subjects, labels).score(seeds)[0].estimate()
    areas = [roc_auc_score(labels, seed) for seed in seeds]
    assert (estimate.value, estimate.spread) == pytest.approx((np.mean(areas), np.std(areas, ddof=1)))


def test_too_few_positive_patients_or_no_mistake_give_no_interval():
    subjects = np.arange(100) // 5

    def intervals(positive_patients):
        scores = Bootstrap(subjects, subjects < positive_patients).score([np.linspace(1, 0, 100)])
        return [bool(draws.estimate().interval) for draws in scores]

    assert intervals(4) == [False, False, False]
    assert intervals(5) == [False, False, True]
