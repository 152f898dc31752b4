"""The portable loop: a recurrence in `keras.ops`, for any backend, device and float type."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_models.layers.cells import State
from keras_models.layers.operands import Kind, Operands, Tensor, event_count, gathered
from keras_models.layers.recurrence import Outputs, Recurrence


def run(
    recurrence: Recurrence,
    operands: Operands,
    matrix: Tensor,
    lengths: Tensor,
    initial_state: Sequence[Tensor] | None = None,
    at: Tensor = None,
) -> tuple[State, Tensor]:
    """Walks a batch of sequences that are padded at the end.

    Args:
        recurrence: What to do at each event.
        operands: Its inputs and controls, by name.
        matrix: The cell's `(dim + units, blocks * units)` matrix.
        lengths: `(batch,)`, how many events of each sequence are real.
        initial_state: The cell's `(batch, units)` states before the first event. They are 0 by default.
        at: For `Outputs.CHOSEN`, the flat positions `row * length + event` of the chosen events.

    Returns:
        The states after each sequence's last event, and the outputs, which are 0 for the padding, or None.
    """
    cell, dtype = recurrence.cell, matrix.dtype
    given = {name: ops.cast(tensor, dtype) for name, tensor in gathered(operands).items()}
    shared = {name: given[name] for name, kind in recurrence.controls if kind is Kind.SHARED}
    varying = {name: given[name] for name, kind in recurrence.controls if kind is not Kind.SHARED}
    positions = ops.arange(event_count(operands), dtype="int32")
    real = ops.less(positions[None, :, None], ops.cast(lengths, "int32")[:, None, None])
    is_real = ops.cast(real, dtype)
    x = recurrence.encode({name: given[name] for name, _ in recurrence.inputs})
    x += ops.zeros((recurrence.dim,), dtype) * is_real  # to its full shape, even if made of shared vectors or scalars

    # On TensorFlow, `ops.scan` takes an unknown length only with a single input, so all go side by side in one.
    parts = [x, is_real, *varying.values()]
    widths = [recurrence.dim, 1, *(1 if operands[name].kind is Kind.SCALAR else cell.units for name in varying)]
    events = ops.where(real, ops.concatenate(parts, axis=-1), 0)  # a NaN in the padding would spoil the gradients
    # Nor does it take a length of 0, so there is always one more step of padding.
    events = ops.pad(ops.swapaxes(events, 0, 1), [[0, 1], [0, 0], [0, 0]])

    def step(state: State, event: Tensor) -> tuple[State, State]:
        x, is_real, *controls = ops.split(event, np.cumsum(widths)[:-1].tolist(), axis=-1)
        following = cell.step(matrix, shared | dict(zip(varying, controls, strict=True)), x, state, recurrence.training)
        state = tuple(ops.where(is_real > 0, new, old) for new, old in zip(following, state, strict=True))
        return state, state

    if initial_state is None:
        initial_state = (ops.zeros((ops.shape(x)[0], cell.units), dtype),) * cell.state_count
    final_state, states = ops.scan(step, tuple(ops.cast(state, dtype) for state in initial_state), events)
    if recurrence.outputs is Outputs.NONE:
        return final_state, None
    outputs = ops.where(real, ops.swapaxes(states[0][:-1], 0, 1), 0)
    if recurrence.outputs is Outputs.CHOSEN:
        outputs = ops.take(ops.reshape(outputs, (-1, cell.units)), at, axis=0)
    return final_state, outputs
