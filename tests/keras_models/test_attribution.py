"""Contributions against Shapley's definition, and against `predict` on records changed by hand."""

import itertools
import math

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import hetev
from keras_models import attribution
from keras_models.shapley import shapley_values

RISK = "predicted_boolean_probability"


def over_every_order(worth, players):
    totals = np.zeros(players)
    for order in itertools.permutations(range(players)):
        joined = np.zeros((1, players), bool)
        for player in order:
            before = worth(joined)[0]
            joined[0, player] = True
            totals[player] += worth(joined)[0] - before
    return totals / math.factorial(players)


def random_network(players, seed):
    rng = np.random.default_rng(seed)
    hidden, output = rng.normal(size=(players, 8)) / 2, rng.normal(size=8)
    return lambda coalitions: np.tanh(coalitions @ hidden + 0.3) @ output


@pytest.mark.parametrize("seed", range(3))
def test_exact_values_are_the_mean_over_every_order(seed):
    worth = random_network(5, seed)
    shares = shapley_values(worth, 5, budget=32)
    assert shares.exact
    np.testing.assert_allclose(shares.values, over_every_order(worth, 5), atol=1e-12)


def test_estimated_values_add_up_and_are_close():
    worth = random_network(13, 0)
    exact, estimated = shapley_values(worth, 13, 2**13), shapley_values(worth, 13, 4096)
    assert not estimated.exact
    assert estimated.start + estimated.values.sum() == pytest.approx(worth(np.ones((1, 13)))[0])
    assert np.abs(estimated.values - exact.values).max() < 0.05 * np.abs(exact.values).max()


def logit(risk):
    return math.log(risk / (1 - risk))


@pytest.fixture(scope="module")
def records(planted):
    events, labels = (pq.read_table(planted / f"{name}.parquet") for name in ("events", "labels"))
    subject = labels.filter(labels["boolean_value"])["subject_id"][0].as_py()
    own = pc.field("subject_id") == subject
    return subject, events.filter(own), labels.filter(own).drop_columns("boolean_value")


@pytest.mark.parametrize("model", ["gbt", "helstm"])
@pytest.mark.parametrize("most_named", [40, 2])
def test_contributions_lead_to_the_predicted_risk(trained, records, monkeypatch, model, most_named):
    monkeypatch.setattr(attribution, "_MOST_NAMED", most_named)
    subject, events, at = records
    found = hetev.explain(trained(model), events, subject=subject, at=at)
    assert found.risk == hetev.predict(trained(model), events, at=at)[RISK][0].as_py()
    total = sum(each.log_odds for each in found.contributions)
    assert logit(found.typical_risk) + total == pytest.approx(logit(found.risk), abs=2e-3)
    assert found.contributions[0].name == "marker" and found.contributions[0].log_odds > 0
    assert len(found.contributions) == (6 if most_named > 4 else 5)
    assert found.earlier_risks is None


def test_a_linear_models_contribution_is_the_effect_of_making_every_reading_the_median(trained, records):
    subject, events, at = records
    found = hetev.explain(trained("logistic"), events, subject=subject, at=at)
    (marker,) = [each for each in found.contributions if each.name == "marker"]
    is_marker = pc.equal(events["code"], "marker")
    assert sorted(marker.course.values) == pytest.approx(sorted(events.filter(is_marker)["numeric_value"].to_pylist()))
    values = pc.if_else(is_marker, marker.typical_value, events["numeric_value"])
    changed = events.drop_columns("numeric_value").append_column("numeric_value", values)
    risk = hetev.predict(trained("logistic"), changed, at=at)[RISK][0].as_py()
    assert marker.log_odds == pytest.approx(logit(found.risk) - logit(risk), abs=0.02)
