import numpy as np
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from hetev_core.bootstrap import Interval, Resamples, main_measures

MEASURES = ["auroc", "average_precision", "brier", "calibration_slope", "calibration_intercept"]


def invented(patients, samples, slope=1.0, intercept=0.0, spread=1.5, decimals=9):
    random = np.random.default_rng(1)
    subjects = random.integers(patients, size=samples)
    x = spread * (random.normal(size=patients)[subjects] + random.normal(size=samples)) / 2 - 1
    labels = random.random(samples) < expit(slope * x + intercept)
    return 7 * subjects, labels, expit(x).round(decimals).clip(1e-6, 1 - 1e-6)


def outside(labels, risks):
    x, y, family = logit(risks), labels.astype(float), sm.families.Binomial()
    return [
        roc_auc_score(labels, risks),
        average_precision_score(labels, risks),
        brier_score_loss(labels, risks),
        sm.GLM(y, sm.add_constant(x), family).fit().params[1],
        sm.GLM(y, np.ones(len(y)), family, offset=x).fit().params[0],
    ]


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"decimals": 1},
        {"slope": 0.1, "spread": 6},
        {"slope": -2, "intercept": -6},
        {"slope": 40, "intercept": 40, "spread": 0.05},
    ],
)
def test_values_equal_those_of_scikit_learn_and_statsmodels(shape):
    subjects, labels, risks = invented(300, 900, **shape)
    found = main_measures(subjects, labels, risks)
    assert [getattr(found, name).value for name in MEASURES] == pytest.approx(outside(labels, risks), abs=1e-6)
    assert (found.samples, found.positives) == (900, labels.sum())
    assert all(getattr(found, name).low < getattr(found, name).value < getattr(found, name).high for name in MEASURES)


@pytest.mark.parametrize(("patients", "samples"), [(40, 200), (9000, 10_000)], ids=["one block", "two blocks"])
def test_each_resample_equals_the_outside_libraries_on_the_patients_drawn(patients, samples):
    subjects, labels, risks = invented(patients, samples, slope=0.7, intercept=0.4, decimals=3)
    resamples = Resamples(subjects, labels, count=50)
    ours = np.vstack(
        [resamples.areas(risks), resamples.means((risks - labels) ** 2), resamples.calibration_line(risks)]
    )
    known, patient = np.unique(subjects, return_inverse=True)
    drawn = np.random.default_rng(0).integers(len(known), size=(50, len(known)))
    for number in (0, 1, 25, 49):
        rows = np.arange(samples).repeat(np.bincount(drawn[number], minlength=len(known))[patient])
        expected = outside(labels[rows], risks[rows])
        assert ours[:3, number + 1] == pytest.approx(expected[:3], rel=1e-5)
        assert ours[3:, number + 1] == pytest.approx(expected[3:], abs=2e-3)


def test_neither_the_order_of_rows_nor_the_type_of_ids_matters():
    subjects, labels, risks = invented(50, 150)
    as_text = pa.chunked_array([[f"{subject:04}" for subject in subjects[::-1]]]).dictionary_encode()
    first, second = main_measures(subjects, labels, risks), main_measures(as_text, labels[::-1], risks[::-1])
    for name in MEASURES:
        assert getattr(first, name).low == pytest.approx(getattr(second, name).low, abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_none():
    nothing, subjects, halves = Interval(None, None, None), np.arange(40), np.arange(40) < 20
    assert main_measures([], [], []).brier == nothing
    one_class = main_measures(subjects, np.zeros(40), np.full(40, 0.1))
    assert (one_class.auroc, one_class.calibration_intercept) == (nothing, nothing)
    separated = main_measures(subjects, halves, np.linspace(1, 0, 40))
    assert (separated.auroc, separated.calibration_slope) == (Interval(1, None, None), nothing)
    constant = main_measures(subjects, halves, np.full(40, 0.2))
    assert (constant.calibration_slope, constant.calibration_intercept.value) == (nothing, pytest.approx(np.log(4)))
