"""The two loops: initial states, unknown sizes, and how one is chosen."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from hetev_core.errors import DataError
from keras_models import FastRNN, HELSTMCell
from keras_models.layers import portable
from keras_models.layers.cells import Cell
from keras_models.layers.operands import Kind, Operand
from keras_models.layers.recurrence import given_x
from keras_models.native import formula, launch, op
from keras_models.native.loop import loop_for
from tests.keras_models import oracle

pytestmark = pytest.mark.filterwarnings("error:.*portable loop")

DIM, UNITS, TYPES = 5, 19, 7
LENGTHS = np.array([0, 11, 3, 1, 9, 11, 8, 2, 0, 10, 5])


@pytest.fixture(autouse=True)
def nothing_forced(monkeypatch):
    monkeypatch.delenv("HETEV_LOOP", raising=False)


@pytest.fixture(params=["native", "portable"])
def either_loop(request, monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", request.param)


@pytest.fixture
def native_calls(monkeypatch):
    """Grows by one whenever a layer takes the native loop."""
    calls, run = [], op.run
    monkeypatch.setattr(op, "run", lambda recurrence, *rest: calls.append(recurrence) or run(recurrence, *rest))
    return calls


def random_layer(cell):
    layer = FastRNN(cell, return_sequences=True)
    layer.build((None, None, DIM))
    oracle.randomise(layer, np.random.default_rng(0))
    return layer


def random_events(length=11):
    rng, batch = np.random.default_rng(1), len(LENGTHS)
    x, table = rng.normal(size=(batch, length, DIM)), rng.normal(size=(TYPES, DIM))
    time, types = rng.uniform(0, 20, (batch, length)), rng.integers(TYPES, size=(batch, length))
    initial = rng.normal(size=(2, batch, UNITS))
    return x.astype("float32"), time.astype("float32"), types, table.astype("float32"), initial.astype("float32")


def walk(layer, x, time, types, table, lengths, initial_state, training=False, at=None):
    inputs = {"x": Operand(Kind.SEQUENCE, x)}
    return layer.run(given_x, inputs, lengths, {"time": time}, types, table, training, initial_state, at)


def test_a_graph_of_unknown_sizes_follows_the_equations_from_an_initial_state(either_loop):
    layer, (x, time, types, table, initial) = random_layer(HELSTMCell(UNITS, leak=0.1)), random_events()
    rng = np.random.default_rng(2)
    upstream = rng.normal(size=initial.shape).astype("float32")

    def expected(initial):
        rows = [
            oracle.helstm_states(layer.cell, x[b, :n], table[types[b, :n]], time[b, :n], *initial[:, b], alpha=0.1)
            for b, n in enumerate(LENGTHS)
        ]
        return np.swapaxes(rows, 0, 1)

    shapes = [[None, None, DIM], [None, None], [None, None], [None], [2, None, UNITS]]
    dtypes = [tf.float32, tf.float32, tf.int64, tf.int64, tf.float32]

    @tf.function(input_signature=list(map(tf.TensorSpec, shapes, dtypes)), autograph=False)
    def graph(x, time, types, lengths, initial):
        with tf.GradientTape() as tape:
            tape.watch(initial)
            final = tf.stack(walk(layer, x, time, types, table, lengths, tf.unstack(initial), training=True)[0])
        return final, tape.gradient(final, initial, tf.constant(upstream))

    padded_with_nan = np.where((np.arange(11) < LENGTHS[:, None])[..., None], x, np.nan)
    final, gradient = graph(padded_with_nan, time, types, LENGTHS, initial)
    np.testing.assert_allclose(final, expected(initial), atol=1e-4)
    nudge = 1e-6 * rng.normal(size=initial.shape)
    change = np.vdot(upstream, expected(initial + nudge) - expected(initial - nudge)) / 2
    assert np.vdot(gradient, nudge) == pytest.approx(change, rel=1e-3)

    final, gradient = graph(x[:, :0], time[:, :0], types[:, :0], 0 * LENGTHS, initial)  # no event at all
    np.testing.assert_array_equal(final, initial)
    np.testing.assert_array_equal(gradient, upstream)


def test_walking_in_pieces_gives_what_one_walk_does(either_loop):
    layer, (x, time, types, table, _) = random_layer(HELSTMCell(UNITS, leak=0.1)), random_events()
    whole_state, whole_outputs = walk(layer, x, time, types, table, LENGTHS, None, training=True)
    state, outputs = None, []
    for start in 0, 4, 8:
        piece, lengths = np.s_[:, start : start + 4], np.clip(LENGTHS - start, 0, 4)
        state, piece_outputs = walk(layer, x[piece], time[piece], types[piece], table, lengths, state, training=True)
        outputs.append(piece_outputs)
    np.testing.assert_array_equal(state, whole_state)
    np.testing.assert_array_equal(np.concatenate(outputs, axis=1), whole_outputs)


@pytest.mark.parametrize("loop", ["", "portable"])
def test_chosen_outputs_and_their_gradients_are_those_picked_from_all(loop, monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", loop)
    layer, (x, time, types, table, _) = random_layer(HELSTMCell(UNITS, leak=0.1)), random_events()
    at = np.array([21, 11, 0, 21, 24, 25, 65, 114])  # unsorted, with a repeat, and twice in the padding
    upstream = np.random.default_rng(3).normal(size=(len(at), UNITS)).astype("float32")

    def results(at, pick):
        with tf.GradientTape() as tape:
            outputs = pick(walk(layer, x, time, types, table, LENGTHS, None, training=True, at=at)[1])
        return outputs, *tape.gradient(outputs, layer.trainable_weights, tf.constant(upstream))

    found = tf.function(results, autograph=False)(tf.constant(at), lambda outputs: outputs)
    expected = results(None, lambda outputs: tf.gather(tf.reshape(outputs, [-1, UNITS]), at))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())
    assert not found[0].numpy()[[2, 5]].any()


def test_an_initial_state_or_a_position_that_does_not_fit_is_refused():
    layer, (x, time, types, table, initial) = random_layer(HELSTMCell(UNITS, leak=0.1)), random_events()
    with pytest.raises(ValueError, match="needs 2 tensors"):
        walk(layer, x, time, types, table, LENGTHS, initial[:1], training=True)
    with pytest.raises(ValueError, match="needs the shape"):
        walk(layer, x, time, types, table, LENGTHS, initial[:, :3], training=True)
    with pytest.raises(ValueError, match="positions from 0 to 120"):
        walk(layer, x, time, types, table, LENGTHS, None, training=True, at=np.array([121]))


def simple_cell(activation):
    """A class of its own each time, so that no test finds its loop already compiled or checked."""

    class SimpleCell(Cell):
        slope = 1.0

        def advance(self, given, z, state, training):
            return (self.slope * activation(z[0]),)

    return SimpleCell


def first_output(layer, training=False):
    """What the layer gives for one event and how that changes with x, and the z of that event by NumPy."""
    x = tf.constant(random_events(1)[0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        outputs = layer(x, np.ones(len(x), int), training=training)
    z = x.numpy() @ oracle.array(layer.cell.kernel) + oracle.array(layer.cell.bias)
    return outputs, tape.gradient(outputs, x), z


def test_the_native_loop_is_the_default_and_cells_of_one_design_share_it(native_calls):
    for _ in range(2):
        x, time, types, table, _ = random_events()
        walk(random_layer(HELSTMCell(UNITS, leak=0.1)), x, time, types, table, LENGTHS, None, training=True)
    assert loop_for(native_calls[0]) is loop_for(native_calls[1])


def test_cells_that_differ_outside_their_config_do_not_share_a_loop():
    cell_class = simple_cell(ops.tanh)
    for slope in 2.0, 3.0:
        cell = cell_class(3)
        cell.slope = slope
        outputs, _, z = first_output(random_layer(cell))
        np.testing.assert_allclose(outputs, slope * np.tanh(z), atol=1e-5)


def test_a_gpu_gets_the_portable_loop_unless_the_native_one_is_forced(native_calls, monkeypatch):
    monkeypatch.setattr(keras.distribution, "list_devices", lambda kind: ["gpu:0"])
    layer = random_layer(simple_cell(ops.tanh)(3))
    outputs, _, z = first_output(layer)
    np.testing.assert_allclose(outputs, np.tanh(z), atol=1e-5)
    assert not native_calls
    monkeypatch.setenv("HETEV_LOOP", "native")
    monkeypatch.setattr(portable, "run", None)
    np.testing.assert_allclose(first_output(layer)[0], outputs, atol=1e-5)


def test_a_cell_that_does_not_compile_gets_the_portable_loop(monkeypatch):
    layer = random_layer(simple_cell(ops.relu)(3))
    with pytest.warns(RuntimeWarning, match="portable loop.*Relu"):
        outputs, _, z = first_output(layer, training=True)
    np.testing.assert_allclose(outputs, np.maximum(z, 0), atol=1e-5)
    monkeypatch.setenv("HETEV_LOOP", "native")
    with pytest.raises(DataError, match=r"cannot run SimpleCell.*Relu"):
        first_output(layer)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("fault", ["forward", "backward"])
def test_a_native_loop_that_disagrees_is_not_used(fault, training, monkeypatch):
    if fault == "forward":
        monkeypatch.setattr(formula, "_tanh", lambda kernel, x: x)
    else:
        backward = launch.backward
        monkeypatch.setattr(launch, "backward", lambda *given: {k: 1.01 * v for k, v in backward(*given).items()})
    layer = random_layer(simple_cell(ops.tanh)(3))
    with pytest.warns(RuntimeWarning, match="disagree"):
        outputs, gradient, z = first_output(layer, training)
    np.testing.assert_allclose(outputs, np.tanh(z), atol=1e-5)
    np.testing.assert_allclose(gradient, (1 - np.tanh(z) ** 2) @ oracle.array(layer.cell.kernel).T, atol=1e-5)


def test_an_unknown_loop_is_refused(monkeypatch):
    monkeypatch.setenv("HETEV_LOOP", "fast")
    with pytest.raises(DataError, match="HETEV_LOOP must be native or portable, not 'fast'"):
        first_output(random_layer(simple_cell(ops.tanh)(3)))
