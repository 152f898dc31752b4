"""What an elementwise step reads, described so that a loop can fetch it one event at a time."""

from enum import Enum, auto
from typing import Any, NamedTuple

from keras import ops

Tensor = Any
Tensors = dict[str, Tensor]


class Kind(Enum):
    SHARED = auto()  # one (width,) vector for all events
    LOOKUP = auto()  # the row of a (rows, width) table that a (batch, length) index names
    SEQUENCE = auto()  # (batch, length, width)
    SCALAR = auto()  # (batch, length), data that takes no gradient


class Operand(NamedTuple):
    """One thing that a step reads. `kind` gives the shape of `values`, and only a lookup has an `index`."""

    kind: Kind
    values: Tensor
    index: Tensor = None

    def gathered(self) -> Tensor:
        """A tensor that broadcasts against (batch, length, width)."""
        if self.kind is Kind.LOOKUP:
            return ops.take(self.values, self.index, axis=0)
        if self.kind is Kind.SCALAR:
            return ops.stop_gradient(ops.convert_to_tensor(self.values))[..., None]
        return self.values


Operands = dict[str, Operand]


def gathered(operands: Operands) -> Tensors:
    return {name: operand.gathered() for name, operand in operands.items()}


def event_count(operands: Operands) -> Tensor:
    """The length to which the sequences are padded."""
    for operand in operands.values():
        if operand.kind is not Kind.SHARED:
            return ops.shape(operand.index if operand.kind is Kind.LOOKUP else operand.values)[1]
    raise ValueError("At least one operand must differ from event to event.")
