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
    kind: Kind
    values: Tensor
    index: Tensor = None

    def gathered(self) -> Tensor:
        """A tensor that broadcasts against (batch, length, width)."""
        if self.kind is Kind.LOOKUP:
            return ops.take(self.values, self.index, axis=0)
        return ops.stop_gradient(self.values)[..., None] if self.kind is Kind.SCALAR else self.values


Operands = dict[str, Operand]


def gathered(operands: Operands) -> Tensors:
    return {name: operand.gathered() for name, operand in operands.items()}
