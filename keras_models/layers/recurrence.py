"""What a recurrent loop is asked to do, apart from the numbers that it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from numbers import Number
from types import FunctionType
from typing import Any

import keras

from keras_models.layers.cells import Cell
from keras_models.layers.operands import Kind, Operands, Tensor, Tensors

Kinds = tuple[tuple[str, Kind], ...]

_KERAS_ATTRIBUTES = set(vars(keras.layers.Layer(name="any")))


class Outputs(Enum):
    """After which events h is wanted."""

    NONE = auto()
    ALL = auto()  # as (batch, length, units)
    CHOSEN = auto()  # as (chosen events, units)


@dataclass(frozen=True, kw_only=True)
class Recurrence:
    """At each event, `x = encode(inputs)`, and the cell takes a step with x and the controls.

    Weights are not part of it, so the cells of one design give equal recurrences, which share their machine code.

    Args:
        cell: Takes the steps.
        encode: An elementwise function from the inputs, by name, to x.
        inputs: The name and kind of each operand that `encode` reads. They are `dim` wide.
        controls: The name and kind of each operand that the cell's `update` reads. They are `cell.units` wide.
        dim: The width of x.
        outputs: After which events h is wanted.
        training: Passed on to the cell. It also says that gradients will be wanted.
    """

    cell: Cell = field(compare=False)
    encode: Callable[[Tensors], Tensor]
    inputs: Kinds
    controls: Kinds
    dim: int
    outputs: Outputs
    training: bool
    design: tuple[Any, ...] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "design", _design_of(self.cell))


def kinds_of(operands: Operands) -> Kinds:
    return tuple((name, operand.kind) for name, operand in operands.items())


def given_x(inputs: Tensors) -> Tensor:
    """The `encode` of a caller who already has x."""
    return inputs["x"]


def _design_of(cell: Cell) -> tuple[Any, ...]:
    """All that could make one cell's equations differ from another's, even where its `get_config` leaves some out."""
    config = cell.get_config() | {"name": None}
    attributes = {name: value for name, value in vars(cell).items() if name not in _KERAS_ATTRIBUTES}
    return type(cell), repr(config), repr({name: value for name, value in attributes.items() if _is_plain(value)})


def _is_plain(value: Any) -> bool:
    """Whether it could be a constant in the equations, unlike a weight or a layer."""
    if isinstance(value, tuple | list):
        return bool(value) and all(map(_is_plain, value))
    return isinstance(value, Number | str | FunctionType)
