from itertools import pairwise, product

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_models.text.crf import CRF
from keras_models.text.labeller import Labeller

TAGS = ["O", "B-A", "I-A", "B-B", "I-B"]
LENGTHS = np.array([4, 1, 3, 0])


def legal_paths(length):
    def legal(path):
        names = ["O", *(TAGS[tag] for tag in path)]
        return all(b[0] != "I" or a in (f"B{b[1:]}", b) for a, b in pairwise(names))

    return np.array([path for path in product(range(len(TAGS)), repeat=length) if legal(path)])


def random_crf(seed, scale=1.0):
    rng, crf = np.random.default_rng(seed), CRF(TAGS, dtype="float64")
    crf.build()
    crf.transitions.assign(rng.normal(size=(6, 6)))
    return crf, tf.constant(rng.normal(0, scale, (4, 4, 5))), rng


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 5), (2, 40)])
def test_likelihood_gradients_and_best_path_match_enumeration(seed, scale):
    crf, emissions, rng = random_crf(seed, scale)
    tags, best, weights = rng.integers(5, size=(4, 4)), np.zeros((4, 4), int), rng.normal(size=4)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(emissions)
        expected = []
        for row, length in enumerate(LENGTHS[:-1]):
            paths = legal_paths(length)
            edged = np.pad(paths, [(0, 0), (1, 1)], constant_values=5)
            scores = tf.reduce_sum(tf.one_hot(paths, 5, dtype="float64") * emissions[row, :length], [1, 2])
            moves = np.stack([edged[:, :-1], edged[:, 1:]], -1)
            scores += tf.reduce_sum(tf.gather_nd(tf.convert_to_tensor(crf.transitions), moves), 1)
            tags[row, :length], best[row, :length] = paths[chosen := rng.integers(len(paths))], paths[np.argmax(scores)]
            expected.append(scores[chosen] - tf.reduce_logsumexp(scores))
        theirs, ours = tf.stack([*expected, tf.zeros([], "float64")]), crf.log_likelihood(emissions, tags, LENGTHS)
        losses = [tf.reduce_sum(weights * found) for found in (ours, theirs)]
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    for found, wanted in zip(*(tape.gradient(loss, [emissions, crf.transitions]) for loss in losses), strict=True):
        np.testing.assert_allclose(found, tf.convert_to_tensor(wanted), atol=1e-9)
    np.testing.assert_array_equal(crf(emissions, LENGTHS), best)


def test_an_illegal_path_is_impossible_however_it_is_scored():
    crf, emissions = CRF(TAGS), np.array([[[0, 1, 5000, 0, 0]] * 2], "float32")
    assert crf(emissions).numpy().tolist() == [[1, 2]]
    assert crf.log_likelihood(emissions, [[2, 2]]) < -1e8
    assert np.isfinite(crf.log_likelihood(emissions, [[1, 2]]))


def test_it_takes_a_keras_mask_and_survives_saving(tmp_path):
    model = keras.Sequential([keras.Input([None]), keras.layers.Embedding(9, 5, mask_zero=True), crf := CRF(TAGS)])
    crf.transitions.assign(np.random.default_rng(0).normal(size=(6, 6)))
    model.save(tmp_path / "model.keras")
    padded = keras.saving.load_model(tmp_path / "model.keras")(np.array([[3, 1, 4, 0, 0]]))
    assert padded.numpy().tolist() == [[*model(np.array([[3, 1, 4]])).numpy()[0], 0, 0]]


@pytest.mark.parametrize(
    "wrong",
    [{"lengths": [5, 1, 1, 1]}, {"lengths": [1]}, {"mask": np.eye(4, dtype=bool)}, {"tags": np.full((4, 4), 5)}],
)
def test_what_would_read_out_of_bounds_is_refused(wrong):
    crf, emissions, _ = random_crf(0)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=r"needs a length|Padding must|out of range"):
        crf.log_likelihood(emissions, **{"tags": np.zeros((4, 4), int)} | wrong)


@pytest.mark.parametrize("loop", ["native", "portable"])
@pytest.mark.parametrize("dropout", [0, 0.5])
def test_the_bilstm_and_its_gradients_are_keras_own(dropout, loop, monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", loop)
    rng, labeller = np.random.default_rng(0), Labeller(6, 7, TAGS, dropout)
    kept = (rng.random((2, 4, 4, 7)) >= dropout).astype("float32") / (1 - dropout)
    monkeypatch.setattr(labeller.dropout, "call", lambda ones, training: ones * kept)
    stock = [keras.layers.LSTM(7, return_sequences=True, unroll=True) for _ in labeller.cells]
    for cell, layer in zip(labeller.cells, stock, strict=True):
        cell.set_weights([rng.normal(0, 0.5, weight.shape) for weight in cell.weights])
        layer.build((None, 4, 6))
        layer.set_weights([*cell.get_weights()[:2], cell.bias.numpy().ravel()])
    table, rows = tf.Variable(rng.normal(size=(9, 6)), dtype="float32"), tf.constant(rng.integers(9, size=(4, 4)))
    weights = rng.normal(size=(4, 4, 5)) * (np.arange(4) < LENGTHS[:, None])[..., None]
    with tf.GradientTape(persistent=True) as tape:
        x, lengths = tf.gather(table, rows), tf.constant(LENGTHS)
        backward = tf.reverse_sequence(stock[1](tf.reverse_sequence(x, lengths, 1)) * kept[1], lengths, 1)
        theirs = ((stock[0](x) * kept[0]) @ labeller.kernel[0] + backward @ labeller.kernel[1]) * weights
        ours = labeller.call(table, rows, lengths) * weights
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    if not dropout:
        np.testing.assert_allclose(labeller.reader(table)(rows.numpy(), LENGTHS) * weights, theirs, atol=1e-5)
    gradients = (
        tape.gradient(result, [table, labeller.kernel, *layers[0].weights, *layers[1].weights])
        for result, layers in [(ours, labeller.cells), (theirs, stock)]
    )
    for found, expected in zip(*gradients, strict=True):
        np.testing.assert_allclose(*(np.ravel(tf.convert_to_tensor(d)) for d in (found, expected)), atol=1e-5)
