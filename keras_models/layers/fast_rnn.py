"""The layer that owns the loop."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_models.layers.cells import Cell, State
from keras_models.layers.operands import Kind, Operand, Operands, Tensor, Tensors, gathered


@keras.saving.register_keras_serializable("hetev")
class FastRNN(keras.layers.Layer):
    """Runs a `Cell` over sequences that are padded at the end, as keras.layers.RNN would, but much faster.

    With TensorFlow on a CPU in float32, the cell's step is compiled into a native loop, which cannot itself go
    inside `jit_compile=True`. Anywhere else it is a `keras.ops.scan`.

    Call arguments:
        x: `(batch, length, dim)`.
        lengths: `(batch,)`, how many events of each sequence are real.
        time: `(batch, length)`, for a cell with a clock.
        types, type_vectors: `(batch, length)` rows of a `(types, dim)` table, for a cell with an event filter.

    Returns the last h, or with `return_sequences` every h, and zeros for the padding.

    Example:

    >>> x, time, types = np.ones((8, 100, 32)), np.ones((8, 100)), np.ones((8, 100), int)
    >>> FastRNN(HELSTMCell(64))(x, np.full(8, 90), time, types, np.ones((3400, 32))).shape
    TensorShape([8, 64])
    """

    def __init__(self, cell: Cell, return_sequences: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.return_sequences = return_sequences

    def build(self, x_shape: tuple[Any, ...]) -> None:
        if not self.cell.built:
            self.cell.build((None, 2 * x_shape[-1] + 1))

    def call(
        self,
        x: Tensor,
        lengths: Tensor,
        time: Tensor = None,
        types: Tensor = None,
        type_vectors: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        scalars = {} if time is None else {"time": time}
        inputs = {"x": Operand(Kind.SEQUENCE, x)}
        state, outputs = self.run(_given_x, inputs, lengths, scalars, types, type_vectors, training)
        return outputs if self.return_sequences else state[0]

    def run(
        self,
        encode: Callable[[Tensors], Tensor],
        inputs: Operands,
        lengths: Tensor,
        scalars: Tensors,
        types: Tensor,
        type_vectors: Tensor,
        training: bool,
    ) -> tuple[State, Tensor]:
        """Every final state, and the outputs. x is `encode(inputs)`, an elementwise function run inside the loop."""
        controls = {name: Operand(Kind.SHARED, vector) for name, vector in self.cell.unit_weights().items()}
        controls |= {n: Operand(Kind.LOOKUP, table, types) for n, table in self.cell.type_weights(type_vectors).items()}
        controls |= {name: Operand(Kind.SCALAR, values) for name, values in scalars.items()}
        on_cpu = keras.backend.backend() == "tensorflow" and not keras.distribution.list_devices("gpu")
        loop = self._native if on_cpu and self.compute_dtype == "float32" else self._scan
        return loop(encode, inputs, controls, lengths, bool(training))

    def _native(
        self, encode: Callable[[Tensors], Tensor], inputs: Operands, controls: Operands, lengths: Tensor, training: bool
    ) -> tuple[State, Tensor]:
        from keras_models.native import op

        cell = self.cell
        kinds = [tuple((name, operand.kind) for name, operand in group.items()) for group in (inputs, controls)]
        sizes = (cell.dim, cell.units, cell.blocks, cell.state_count)
        design = type(cell), repr(cell.get_config() | {"name": None})
        loop = op.Loop(encode, cell.update, design, kinds[0], kinds[1], *sizes, self.return_sequences, training)
        first = next(iter(inputs.values()))
        length = ops.shape(first.index if first.kind is Kind.LOOKUP else first.values)[1]
        final, outputs = op.run(loop, inputs | controls, cell.matrix(), lengths, length)
        return tuple(ops.unstack(final, axis=1)), outputs

    def _scan(
        self, encode: Callable[[Tensors], Tensor], inputs: Operands, controls: Operands, lengths: Tensor, training: bool
    ) -> tuple[State, Tensor]:
        x, matrix = encode(gathered(inputs)), self.cell.matrix()
        real = (ops.arange(ops.shape(x)[1]) < ops.cast(lengths, "int32")[:, None])[..., None]
        shared = gathered({name: operand for name, operand in controls.items() if operand.kind is Kind.SHARED})
        per_event = gathered({name: operand for name, operand in controls.items() if name not in shared})

        def step(state: State, event: Tensors) -> tuple[State, State]:
            following = self.cell.step(matrix, shared | event, event["x"], state, training)
            state = tuple(ops.where(event["real"], new, old) for new, old in zip(following, state, strict=True))
            return state, state

        initial = (ops.zeros((ops.shape(x)[0], self.cell.units), self.compute_dtype),) * self.cell.state_count
        events = {name: ops.swapaxes(tensor, 0, 1) for name, tensor in (per_event | {"x": x, "real": real}).items()}
        state, states = ops.scan(step, initial, events)
        return state, ops.where(real, ops.swapaxes(states[0], 0, 1), 0)

    def get_config(self) -> dict[str, Any]:
        cell = keras.saving.serialize_keras_object(self.cell)
        return super().get_config() | {"cell": cell, "return_sequences": self.return_sequences}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FastRNN":
        return cls(**config | {"cell": keras.saving.deserialize_keras_object(config["cell"])})


def _given_x(inputs: Tensors) -> Tensor:
    return inputs["x"]
