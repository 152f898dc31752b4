"""The layer that owns the loop."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from keras_models.layers import portable
from keras_models.layers.cells import Cell, State
from keras_models.layers.loop_choice import runs_natively
from keras_models.layers.operands import Kind, Operand, Operands, Tensor, Tensors
from keras_models.layers.recurrence import Outputs, Recurrence, given_x, kinds_of


@keras.saving.register_keras_serializable("hetev")
class FastRNN(keras.layers.Layer):
    """Runs a `Cell` over sequences that are padded at the end, as keras.layers.RNN would, but much faster.

    With TensorFlow on a CPU in float32, the cell's step is compiled into a native loop, which cannot itself go
    inside `jit_compile=True`. Anywhere else, the portable loop runs it. docs/loop.md has the details.

    Args:
        cell: The `Cell` to run.
        return_sequences: Whether to return h after every event, not only after the last.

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
        state, outputs = self.run(given_x, inputs, lengths, scalars, types, type_vectors, training)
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
        initial_state: Sequence[Tensor] | None = None,
        at: Tensor = None,
    ) -> tuple[State, Tensor]:
        """Runs the cell on events that are encoded inside the loop, and returns all of its final states.

        A long timeline can be walked in pieces, by passing each piece's final states to the next.

        Args:
            encode: An elementwise function from `inputs`, by name, to x. Pass the same function each time, since a
                new one is compiled anew.
            inputs: What `encode` reads.
            lengths: `(batch,)`, how many events of each sequence are real.
            scalars: `(batch, length)` values that the cell reads by name, such as `time`.
            types: `(batch, length)` rows of `type_vectors`, or None for a cell that reads no types.
            type_vectors: The `(types, dim)` embeddings of the types, or None likewise.
            training: Passed on to the cell.
            initial_state: The cell's `(batch, units)` states before the first event, h first. They are 0 by default.
            at: The only events after which h is wanted, as flat positions `row * length + event`. They may repeat.

        Returns:
            The states after each sequence's last event, which for a length of 0 are its initial states, and the
            outputs. Those are `(len(at), units)` with `at`, or else `(batch, length, units)` with `return_sequences`,
            or else None. An output in the padding is 0.
        """
        cell = self.cell
        if initial_state is not None and len(initial_state) != cell.state_count:
            raise ValueError(f"initial_state needs {cell.state_count} tensors, not {len(initial_state)}")
        controls = {name: Operand(Kind.SHARED, vector) for name, vector in cell.unit_weights().items()}
        for name, table in cell.type_weights(type_vectors).items():
            controls[name] = Operand(Kind.LOOKUP, table, types)
        for name, values in scalars.items():
            controls[name] = Operand(Kind.SCALAR, values)
        outputs = Outputs.ALL if self.return_sequences else Outputs.NONE
        recurrence = Recurrence(
            cell=cell,
            encode=encode,
            inputs=kinds_of(inputs),
            controls=kinds_of(controls),
            dim=cell.dim,
            outputs=outputs if at is None else Outputs.CHOSEN,
            training=bool(training),
        )
        run_loop = portable.run
        if runs_natively(recurrence):
            from keras_models.native import op  # which imports TensorFlow

            run_loop = op.run
        return run_loop(recurrence, inputs | controls, cell.matrix(), lengths, initial_state, at)

    def get_config(self) -> dict[str, Any]:
        cell = keras.saving.serialize_keras_object(self.cell)
        return super().get_config() | {"cell": cell, "return_sequences": self.return_sequences}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FastRNN":
        return cls(**config | {"cell": keras.saving.deserialize_keras_object(config["cell"])})
