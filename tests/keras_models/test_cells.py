import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_models import FastRNN, HELSTMCell
from keras_models.layers.cells import Cell
from keras_models.native import launch
from tests.keras_models import oracle

pytestmark = pytest.mark.filterwarnings("error:.*portable loop")

DIM, TYPES = 5, 7
GATES = {"both": {}, "phase": {"filter_units": 0}, "filter": {"phase_gate": False}}


def inputs(rng, batch, length, dtype="float32"):
    x, table = rng.normal(size=(batch, length, DIM)).astype(dtype), rng.normal(size=(TYPES, DIM)).astype(dtype)
    time = np.sort(rng.uniform(-20, 0, (batch, length))).astype(dtype)
    return tf.constant(x), tf.constant(table), rng.integers(TYPES, size=(batch, length)), time


def packed(x, table, types, time):
    return tf.concat([x, tf.gather(table, types), time[..., None]], -1)


def stock(rng, units, dtype="float32", **options):
    layer = keras.layers.RNN(HELSTMCell(units, leak=0.1, dtype=dtype, **options), dtype=dtype)
    layer.build((None, None, 2 * DIM + 1))
    oracle.randomise(layer, rng)
    return layer


def fast(cell, **options):
    layer = FastRNN(cell, **options)
    layer.build((None, None, DIM))
    return layer


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("gate", GATES)
def test_cell_follows_the_equations(gate, training):
    rng = np.random.default_rng(0)
    layer, (x, table, types, time) = stock(rng, 6, **GATES[gate]), inputs(rng, 3, 12)
    sequences = zip(x.numpy(), table.numpy()[types], time, strict=True)
    expected = [oracle.helstm(layer.cell, *sequence, alpha=0.1 * training) for sequence in sequences]
    np.testing.assert_allclose(layer(packed(x, table, types, time), training=training), expected, atol=1e-5)


def test_cell_gradients_match_finite_differences():
    rng = np.random.default_rng(1)
    layer, (x, table, types, time) = stock(rng, 4, "float64"), inputs(rng, 1, 9, "float64")
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(packed(x, table, types, time), training=True))
    for weight, gradient in zip(layer.trainable_weights, tape.gradient(total, layer.trainable_weights), strict=True):
        start, direction, sums = weight.numpy(), rng.normal(size=weight.shape), []
        for step in 1e-6, -1e-6, 0:
            weight.assign(start + step * direction)
            sums.append(oracle.helstm(layer.cell, x.numpy()[0], table.numpy()[types[0]], time[0], alpha=0.1).sum())
        assert np.vdot(gradient, direction) == pytest.approx((sums[0] - sums[1]) / 2e-6, rel=1e-5), weight.path


@pytest.mark.parametrize(
    ("gate", "units", "training", "loop"),
    [
        ("both", 19, True, "native"),  # not a whole number of vectors
        ("both", 32, False, "native"),
        ("phase", 3, True, "native"),
        ("filter", 16, True, "native"),
        ("both", 6, True, "portable"),
    ],
)
def test_fast_layer_matches_the_cell_in_outputs_and_gradients(gate, units, training, loop, monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", loop)
    rng = np.random.default_rng(2)
    reference, (x, table, types, time) = stock(rng, units, **GATES[gate]), inputs(rng, 19, 11)
    layer, lengths = fast(reference.cell, return_sequences=True), np.array([0, 11, *rng.integers(12, size=17)])
    reference.return_sequences, real = True, np.arange(11) < lengths[:, None]
    upstream, sources = rng.normal(size=(19, 11, units)).astype("float32"), [x, table, *layer.trainable_weights]

    def results(run):
        with tf.GradientTape() as tape:
            tape.watch([x, table])
            outputs = run()
        gradients = tape.gradient(outputs, sources, upstream, unconnected_gradients="zero")
        return [outputs, *map(tf.convert_to_tensor, gradients)]

    expected = results(lambda: reference(packed(x, table, types, time), training=training) * real[..., None])
    found = results(lambda: layer(x, lengths, time, types, table, training=training))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


def test_last_state_and_gradients_do_not_depend_on_the_number_of_cores(monkeypatch):
    rng = np.random.default_rng(3)
    layer, (x, table, types, time) = fast(stock(rng, 19).cell), inputs(rng, 41, 30)
    lengths, results = rng.integers(1, 31, size=41), []
    for cores in 1, 5:
        monkeypatch.setattr(launch, "CORES", cores)
        with tf.GradientTape() as tape:
            last = layer(x, lengths, time, types, table, training=True)
        results.append((last, tape.gradient(last, layer.cell.recurrent_kernel)))
    n = lengths[7]
    expected = oracle.helstm(layer.cell, x.numpy()[7, :n], table.numpy()[types[7, :n]], time[7, :n], alpha=0.1)
    np.testing.assert_allclose(results[0][0][7], expected, atol=1e-4)
    np.testing.assert_array_equal(results[0][0], results[1][0])
    np.testing.assert_allclose(results[0][1], results[1][1], atol=1e-4)


def test_native_tanh_is_accurate_and_keeps_nan():
    class TanhCell(Cell):
        def advance(self, given, z, state, training):
            return (keras.ops.tanh(given["time"]),)

    values = np.array([[*np.linspace(-12, 12, 20001), 1e-30, 1e30, -np.inf, np.nan]], "float32").T
    found = fast(TanhCell(1))(np.zeros((len(values), 1, DIM), "float32"), np.ones(len(values), int), values)
    np.testing.assert_allclose(found, np.tanh(values.astype(float)), rtol=5e-7)


@pytest.mark.parametrize(("length", "type_id"), [(4, 0), (-1, 0), (3, TYPES), (3, -1)])
def test_fast_layer_refuses_what_would_read_past_an_array(length, type_id):
    rng = np.random.default_rng(4)
    x, table, _, time = inputs(rng, 1, 3)
    with pytest.raises(ValueError, match="from 0 to"):
        fast(stock(rng, 32).cell)(x, np.array([length]), time, np.full((1, 3), type_id), table)


def test_both_layers_save_and_load_in_a_keras_model(tmp_path):
    rng = np.random.default_rng(5)
    x, table, types, time = inputs(rng, 2, 6)
    events, lengths = keras.Input((None, 2 * DIM + 1)), keras.Input((), dtype="int32")
    times = events[..., -1]
    outputs = [stock(rng, 3)(events), FastRNN(HELSTMCell(3, 0, open_ratio=0.9))(events[..., :DIM], lengths, times)]
    model, batch = keras.Model([events, lengths], outputs), [packed(x, table, types, time), tf.constant([6, 4])]
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(batch), model(batch))


def test_bad_sizes_are_rejected():
    with pytest.raises(ValueError, match="units"):
        HELSTMCell(0)
    with pytest.raises(ValueError, match="open_ratio"):
        HELSTMCell(4, open_ratio=1.5)
