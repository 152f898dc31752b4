"""The HE-LSTM cell and the LSTM that it extends. Equation numbers are those of Liu et al. (2018)."""

from typing import Any

import keras
from keras import ops

from keras_models.layers.operands import Tensor, Tensors

State = tuple[Tensor, ...]


def sigmoid(x: Tensor) -> Tensor:
    # Through tanh, so that the fast loop needs only that one function.
    return 0.5 * ops.tanh(0.5 * x) + 0.5


def blend(gate: Tensor, proposed: Tensor, previous: Tensor) -> Tensor:
    return previous + gate * (proposed - previous)


class Cell(keras.layers.Layer):
    """A step that is one product `z = [x, h] @ matrix` and an elementwise `update`.

    That form is all that `FastRNN` needs. The cell also works in a stock keras.layers.RNN.

    A subclass sets `state_count` and `blocks`, and writes `advance`. docs/loop.md has an example.

    Args:
        units: The size of each state.

    Call arguments:
        inputs: `(batch, 2 * dim + 1)`: an event's encoding x, its type's embedding s, and its time.
        states: `state_count` tensors of shape `(batch, units)`, h first.
    """

    state_count = 1
    blocks = 1  # how many slices of `units` columns z has

    def __init__(self, units: int, **kwargs: Any) -> None:
        if units < 1:
            raise ValueError(f"units must be positive, not {units}")
        super().__init__(**kwargs)
        self.units = self.output_size = units
        self.state_size = [units] * self.state_count

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.dim = (input_shape[-1] - 1) // 2
        width = self.blocks * self.units
        self.kernel = self.add_weight((self.dim, width), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight((self.units, width), "orthogonal", name="recurrent_kernel")
        self.bias = self.add_weight((self.blocks, self.units), self.initial_bias, name="bias")

    def initial_bias(self, shape: tuple[int, int], dtype: str | None = None) -> Tensor:
        return ops.zeros(shape, dtype)

    def matrix(self) -> Tensor:
        return ops.concatenate([self.kernel, self.recurrent_kernel])

    def unit_weights(self) -> Tensors:
        """The `(units,)` vectors that `advance` reads."""
        return {f"bias_{block}": bias for block, bias in enumerate(ops.unstack(self.bias))}

    def type_weights(self, type_vectors: Tensor) -> Tensors:
        """What `advance` reads that depends on the event's type alone: a `(units,)` row for each embedding given."""
        return {}

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        """The next states, h first. This must be elementwise, and read no tensor but its arguments.

        Args:
            given: The `unit_weights`, the event's `type_weights`, and its scalars such as `time`, by name.
            z: The `blocks` slices of the matrix product, with their biases added.
            state: The `state_count` states before the event.
            training: Whether the network is being trained.
        """
        raise NotImplementedError

    def update(self, given: Tensors, z: State, state: State, training: bool) -> State:
        """`advance`, for a z that still lacks its biases."""
        biased = tuple(part + given[f"bias_{block}"] for block, part in enumerate(z))
        return self.advance(given, biased, state, training)

    def step(self, matrix: Tensor, given: Tensors, x: Tensor, state: State, training: bool) -> State:
        """One whole step for a batch: the matrix product, then `update`."""
        z = ops.matmul(ops.concatenate([x, state[0]], axis=-1), matrix)
        return self.update(given, tuple(ops.split(z, self.blocks, axis=-1)), state, training)

    def call(self, inputs: Tensor, states: list[Tensor], training: bool = False) -> tuple[Tensor, list[Tensor]]:
        x, type_vectors, time = ops.split(inputs, [self.dim, 2 * self.dim], axis=-1)
        given = self.unit_weights() | self.type_weights(type_vectors) | {"time": time}
        state = self.step(self.matrix(), given, x, tuple(states), training)
        return state[0], list(state)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


class LSTMCell(Cell):
    """The usual LSTM. The slices of z belong to the input, forget, candidate and output terms, as in Keras' own."""

    state_count = 2
    blocks = 4

    def initial_bias(self, shape: tuple[int, int], dtype: str | None = None) -> Tensor:
        return ops.broadcast_to(ops.array([[0], [1], [0], [0]], dtype), shape)  # remember by default

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        z_input, z_forget, z_candidate, z_output = z
        c = sigmoid(z_forget) * state[1] + sigmoid(z_input) * ops.tanh(z_candidate)
        return sigmoid(z_output) * ops.tanh(c), c


@keras.saving.register_keras_serializable("hetev")
class PeepholeCell(LSTMCell):
    """Equations 3 to 7: an LSTM whose three gates also see the previous c."""

    def build(self, input_shape: tuple[Any, ...]) -> None:
        super().build(input_shape)
        self.peepholes = self.add_weight((3, self.units), keras.initializers.RandomNormal(0, 0.1), name="peepholes")

    def unit_weights(self) -> Tensors:
        peepholes = zip(("peep_input", "peep_forget", "peep_output"), ops.unstack(self.peepholes), strict=True)
        return super().unit_weights() | dict(peepholes)

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        z_input, z_forget, z_candidate, z_output = z
        c = state[1]
        peeping = (
            z_input + given["peep_input"] * c,
            z_forget + given["peep_forget"] * c,
            z_candidate,
            z_output + given["peep_output"] * c,
        )
        return super().advance(given, peeping, state, training)


@keras.saving.register_keras_serializable("hetev")
class HELSTMCell(PeepholeCell):
    """The Heterogeneous Event LSTM: an LSTM behind an event filter and a phase gate.

    Args:
        units: Size of the hidden state.
        filter_units: Size of the event filter's hidden layer; 0 leaves the filter out.
        phase_gate: Whether the gate also opens and closes with time.
        log_period_range: Periods start as exp(U(low, high)), in the unit of the inputs' time.
        open_ratio: The share of its period for which a unit starts open.
        leak: Slope of the closed phase in training. It is 0 in prediction.

    Example:

    >>> x, s, time = np.ones((8, 100, 32)), np.ones((8, 100, 32)), np.ones((8, 100, 1))
    >>> keras.layers.RNN(HELSTMCell(64))(np.concatenate([x, s, time], axis=-1)).shape
    TensorShape([8, 64])
    """

    def __init__(
        self,
        units: int,
        filter_units: int = 32,
        phase_gate: bool = True,
        log_period_range: tuple[float, float] = (1.0, 2.0),
        open_ratio: float = 0.05,
        leak: float = 0.001,
        **kwargs: Any,
    ) -> None:
        if not 0 < open_ratio <= 1:
            raise ValueError(f"open_ratio must be above 0 and at most 1, not {open_ratio}")
        super().__init__(units, **kwargs)
        self.filter_units = filter_units
        self.phase_gate = phase_gate
        self.log_period_range = tuple(log_period_range)
        self.open_ratio = open_ratio
        self.leak = leak

    def build(self, input_shape: tuple[Any, ...]) -> None:
        super().build(input_shape)
        if self.filter_units:
            self.filter_hidden = keras.layers.Dense(self.filter_units, "tanh", dtype=self.dtype_policy)
            self.filter_output = keras.layers.Dense(self.units, "sigmoid", dtype=self.dtype_policy)
            self.filter_hidden.build((None, self.dim))
            self.filter_output.build((None, self.filter_units))
        if self.phase_gate:
            log_period = keras.initializers.RandomUniform(*self.log_period_range)
            each_unit = (self.units,)
            self.period = self.add_weight(each_unit, lambda *a, **k: ops.exp(log_period(*a, **k)), name="period")
            self.shift = self.add_weight(each_unit, keras.initializers.RandomUniform(0, 1000), name="shift")
            self.ratio = self.add_weight(each_unit, keras.initializers.Constant(self.open_ratio), name="open_ratio")

    def rhythm(self) -> tuple[Tensor, Tensor]:
        """Each unit's period and open ratio, kept positive whatever the optimiser does."""
        return ops.maximum(ops.abs(self.period), 1e-3), ops.maximum(ops.abs(self.ratio), 1e-3)

    def unit_weights(self) -> Tensors:
        weights = super().unit_weights()
        if self.phase_gate:
            period, ratio = self.rhythm()
            # Whole cycles are taken off here, so that float32 keeps its precision for the phase.
            weights |= {"frequency": 1 / period, "offset": _fraction(self.shift / period), "steepness": 2 / ratio}
        return weights

    def type_weights(self, type_vectors: Tensor) -> Tensors:
        return {"filter": self.filter_output(self.filter_hidden(type_vectors))} if self.filter_units else {}  # (8)

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        gate = given.get("filter", 1.0)
        if self.phase_gate:  # (9) and (10)
            phase = _fraction(given["time"] * given["frequency"] - given["offset"])
            ramp = phase * given["steepness"]
            while_open = 1 - ops.abs(1 - ramp)
            while_closed = phase * (self.leak if training else 0.0)
            gate *= ops.where(ramp < 2, while_open, while_closed)
        h, c = super().advance(given, z, state, training)  # (11) and (13)
        return blend(gate, h, state[0]), blend(gate, c, state[1])  # (14) and (12)

    def get_config(self) -> dict[str, Any]:
        names = ("filter_units", "phase_gate", "log_period_range", "open_ratio", "leak")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _fraction(cycles: Tensor) -> Tensor:
    return cycles - ops.stop_gradient(ops.floor(cycles))
