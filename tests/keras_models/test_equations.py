"""Each recurrent model, from window to log-odds, against its own equations."""

import msgspec
import numpy as np
import pytest
import tensorflow as tf

from keras_models.models import model_class
from keras_models.settings import choose_settings
from tests.keras_models import oracle
from tests.keras_models.histories import SIZES, random_samples

REPRESENTATIONS = {
    "helstm": lambda net, x, s, types, t: oracle.helstm(net.rnn.cell, x, s, t),
    "phased-lstm": lambda net, x, s, types, t: oracle.helstm(net.rnn.cell, x, s, t),
    "lstm": lambda net, x, s, types, t: oracle.lstm(net.rnn.cell, x),
    "clockwork": lambda net, x, s, types, t: oracle.clockwork(net.rnn.cell, x),
    "retain": lambda net, x, s, types, t: oracle.retain(net, x),
    "independent-lstm": lambda net, x, s, types, t: np.mean(
        [oracle.lstm(rnn.cell, x[types == n]) for n, rnn in enumerate(net.rnns, 1)], axis=0
    ),
    "shared-lstm": lambda net, x, s, types, t: np.mean([oracle.lstm(net.rnn.cell, x[types == n]) for n in {*types}], 0),
}


def random_network(name, rng):
    network = model_class(name)(SIZES, msgspec.to_builtins(choose_settings("paper", embedding=5, units=16)))
    oracle.randomise(network, rng)
    return network


@pytest.mark.parametrize("loop", ["native", "portable"])
@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_network_follows_its_equations(name, loop, monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", loop)
    rng = np.random.default_rng(0)
    network, samples = random_network(name, rng), random_samples(rng, [17, 0, 35])
    expected = []
    for sample in samples.batches(1):
        window = {key: value[0] for key, value in network.batch(sample).items()}
        x, s = oracle.embed(network.embedding, window["type"], window["category"], window["value"])
        hidden = REPRESENTATIONS[name](network, x, s, window["type"], window["hours"] / 3)
        expected.append(oracle.dense(network.head, hidden)[0])
    np.testing.assert_allclose(network.log_odds(samples), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["helstm", "clockwork", "retain", "shared-lstm"])
def test_native_gradients_match_those_of_the_portable_loop(name, monkeypatch):
    rng = np.random.default_rng(1)
    network, results = random_network(name, rng), []
    window = tf.nest.map_structure(tf.constant, network.batch(random_samples(rng, [9, 0, 4])))
    for loop in "native", "portable":
        monkeypatch.setenv("HETEV_LOOP", loop)
        with tf.GradientTape() as tape:
            log_odds = network(window, training=True)
        results.append(map(tf.convert_to_tensor, tape.gradient(log_odds, network.trainable_weights)))
    for native, portable in zip(*results, strict=True):
        np.testing.assert_allclose(native, portable, atol=1e-4 * max(1, np.abs(portable).max()))
