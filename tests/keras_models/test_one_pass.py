"""A shared walk must give each sample exactly what its own records, cut at its time, would give."""

import functools

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_models.models import model_class, settings_for
from tests.keras_models import oracle
from tests.keras_models.histories import SIZES, cut, random_samples
from tfrecords_spec.batch import LONGEST_WALK, OVERLAP, shared_walks
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.summaries import Columns, summarise
from tfrecords_spec.timeline import HOUR

SEEDS = st.integers(0, 2**32)
LENGTHS = st.lists(st.integers(0, 60), min_size=1, max_size=4)
COLUMNS = Columns(types=(0, 2), categories=(1,))


@functools.cache
def random_network(name):
    chosen = msgspec.to_builtins(settings_for(name, changes={"embedding": 5, "units": 16}))
    network = model_class(name)(SIZES, chosen, {"types": (0, 2), "categories": (1,)})
    oracle.randomise(network, np.random.default_rng(0))
    for gate in network.summary_path.type_gate, network.summary_path.feature_gate:
        gate.assign(gate / 20)  # they are exponents
    return network


def plain_summary(sample):
    """One sample's row, by its definition."""
    events, row, recent = sample.events, [], []
    ago = (sample.prediction_time[0] - events["time"]) / HOUR
    for kind in COLUMNS.types:
        hours, values = (column[events["type"] == FIRST_TYPE + kind] for column in (ago, events["value"][:, 0]))
        recent.append((np.exp(-hours / 8).sum(), np.exp(-hours[-1:] / 8).sum()))
        row += np.log1p([len(hours), recent[-1][0], *(hours[[0, -1]] if len(hours) else [np.nan] * 2)]).tolist()
        hours, values = hours[~np.isnan(values)], values[~np.isnan(values)]
        if not len(values):
            row += [np.nan] * 10
            continue
        weights = np.exp((hours[-1] - hours) / 8)
        recent_mean = np.average(values, weights=weights)
        recent_spread = np.sqrt(np.average((values - recent_mean) ** 2, weights=weights))
        row += [values[0], values[-1], values.min(), values.max(), values.mean(), recent_mean, values.std()]
        row += [recent_spread, recent_mean - values.mean(), values[-1] - recent_mean]
    visit = ago[np.diff(ago, prepend=np.inf) < -72][-1] if len(events) else np.nan
    counts = [visit, *np.sum(recent, 0), (events["category"] == FIRST_CATEGORY + 1).sum()]
    return [(sample.age[0] - 60) / 18, [np.nan, 0, 1][sample.sex[0]], *np.log1p(counts), *row]


@given(SEEDS, LENGTHS)
def test_running_summaries_equal_a_plain_computation_and_those_of_the_cut_records(seed, lengths):
    samples = random_samples(np.random.default_rng(seed), lengths, each=4)
    table = summarise(samples, COLUMNS)
    np.testing.assert_array_equal(summarise(samples[::-1], COLUMNS), table[::-1])
    for n, row in enumerate(table):
        np.testing.assert_array_equal(summarise(cut(samples, n), COLUMNS)[0], row)
        np.testing.assert_allclose(row, plain_summary(cut(samples, n)), atol=1e-4)


@pytest.mark.parametrize("name", ["helstm", "clockwork"])
@settings(max_examples=12)
@given(seed=SEEDS, lengths=LENGTHS)
def test_a_prediction_is_exactly_that_of_the_records_cut_at_its_time(name, seed, lengths):
    network, samples = random_network(name), random_samples(np.random.default_rng(seed), lengths, each=4)
    alone = [network.log_odds(cut(samples, n))[0] for n in range(len(samples))]
    np.testing.assert_array_equal(network.log_odds(samples), alone)


def test_a_prediction_does_not_depend_on_its_place_among_many():
    samples = random_samples(np.random.default_rng(0), [30] * 5)
    for sample in samples.batches(1):
        assert len(np.unique(random_network("helstm").log_odds(sample[np.zeros(1300, int)]))) == 1


def test_a_timeline_of_100_000_events_is_walked_in_bounded_stretches_with_the_same_answers():
    rng = np.random.default_rng(0)
    network, samples = random_network("helstm"), random_samples(rng, [100_000], each=1500)
    samples.end[:3] = LONGEST_WALK - 1, LONGEST_WALK, LONGEST_WALK + 1
    samples.end.sort()
    samples.prediction_time[:] = samples.events["time"][samples.end - 1]
    walks = shared_walks(samples)
    assert walks.rows.lengths.max() == LONGEST_WALK
    assert len(walks.rows.events) < 1.34 * 100_000
    assert (walks.end - walks.rows.first[walks.row] >= np.minimum(samples.lengths, OVERLAP)).all()
    chosen = [*np.flatnonzero(np.abs(samples.end - LONGEST_WALK) <= 1), 511, 512, 700, 1499]
    alone = [network.log_odds(cut(samples, n))[0] for n in chosen]
    np.testing.assert_array_equal(network.log_odds(samples)[chosen], alone)


def test_the_shared_walk_follows_the_equations_with_time_from_the_start_of_the_visit():
    network, samples = random_network("helstm"), random_samples(np.random.default_rng(3), [150, 7], each=3)
    states = network.represent(network.batch(samples), training=False)
    for n, state in enumerate(states):
        events = cut(samples, n).events
        opens_visit = np.diff(events["time"], prepend=-(10**15)) > 72 * HOUR
        hours = (events["time"] - events["time"][opens_visit][opens_visit.cumsum() - 1]) / HOUR
        category, value = np.pad(events["category"], [(2, 0), (0, 0)]), np.pad(events["value"], [(2, 0), (0, 0)])
        values = np.nan_to_num(value)
        x, s = oracle.embed(network.embedding, [1, 2, *events["type"]], category, np.c_[values, np.abs(values[:, 0])])
        np.testing.assert_allclose(state, oracle.helstm(network.rnn.cell, x, s, np.r_[0, 0, hours] / 3), atol=1e-3)
