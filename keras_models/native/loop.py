"""The forward and backward kernels of a recurrence.

Sequences are sorted by length and walk through time in groups, one row each. A step encodes the events, takes one
matrix product, and applies the cell's update; nothing leaves the cache but the trace that the backward pass reads.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from keras_models.layers.operands import Kind
from keras_models.native.formula import Formula
from keras_models.native.kernel import LANES, Floats, Index, Integer, Kernel, Vector, constant
from keras_models.native.matmul import TILE_ROWS, Matrix, multiply

GROUP = TILE_ROWS
STEPS_PER_UPDATE = 8
"""The matrix's gradient is summed over this many steps at a time, which makes its product deep enough to be fast."""
_CACHE_LINE = 16  # floats
_NEGLIGIBLE = 1e-20
"""A gradient that fades below this becomes 0, before it turns subnormal and slows some processors a hundredfold."""


@dataclass(frozen=True)
class Loop:
    """All that a pair of kernels depends on. Weights are arguments, so cells of one design share their kernels."""

    encode: Callable[..., Any]
    update: Callable[..., Any] = field(compare=False)
    design: tuple[type, str]  # tells one `update` from another
    encode_operands: tuple[tuple[str, Kind], ...]
    update_operands: tuple[tuple[str, Kind], ...]
    dim: int
    units: int
    blocks: int
    state_count: int
    return_sequences: bool
    training: bool

    @property
    def joined(self) -> int:
        """The width of [x, h], the left side of the product."""
        return self.dim + self.units

    @property
    def carried(self) -> int:
        """The width of [x, every state]."""
        return self.dim + self.state_count * self.units

    @property
    def width(self) -> int:
        return self.blocks * self.units

    @property
    def record(self) -> int:
        """The trace holds [x, the states before the step, z] for each step and row."""
        return self.carried + self.width

    @property
    def stride(self) -> int:
        """Rows of z's width lie a little further apart, or a power of two would crowd them into one cache set."""
        return self.width + LANES

    @cached_property
    def forward(self) -> Callable[[Mapping[str, Any]], None]:
        kernel = Kernel()
        encode, update = self._formulas
        for group in _groups(kernel):
            # For prediction `wrap` is 1, and two records take turns.
            trace, wrap = self._trace(kernel, group), kernel.integer("wrap")
            _clear(kernel, trace.start, GROUP * self.record)
            for t in kernel.range(0, group.steps):
                now, following = (Matrix(trace.at((step & wrap) * GROUP, 0), self.record) for step in (t, t + 1))
                for row, _, event in group.live_rows(t):
                    operands = _Operands(kernel, self.encode_operands, event, self.dim)
                    for at, lanes in kernel.pieces(self.dim):
                        now.at(row, at).store(encode.emit(kernel, lanes, operands.load(at, lanes)))
                    operands.prefetch()
                    _Operands(kernel, self.update_operands, event, self.units).prefetch()
                for row in kernel.range(group.live(t), GROUP):
                    _clear(kernel, now.at(row, 0), self.joined)
                z, matrix = Matrix(now.at(0, self.carried), self.record), Matrix(kernel.floats("matrix"), self.stride)
                multiply(kernel, z, now, matrix, (GROUP, self.joined, self.width), accumulate=False)
                for row, sequence, event in group.live_rows(t):
                    operands = _Operands(kernel, self.update_operands, event, self.units)
                    final = kernel.floats("final") + sequence * (self.state_count * self.units)
                    for at, lanes in kernel.pieces(self.units):
                        self._prefetch(following.at(row, at))
                        state = update.emit(kernel, lanes, operands.load(at, lanes), *self._load(now, row, at, lanes))
                        self._store_blocks(following.at(row, self.dim + at), state)
                        self._store_blocks(final + at, state)
                        if self.return_sequences:
                            (kernel.floats("outputs") + event * self.units + at).store(state[0])
        return kernel.compile()

    @cached_property
    def backward(self) -> Callable[[Mapping[str, Any]], None]:
        kernel = Kernel()
        d_carried = Matrix(kernel.floats("d_carried"), self.carried)
        for group in _groups(kernel):
            trace = self._trace(kernel, group)
            for row, sequence, _ in group.live_rows(0):
                d_final = kernel.floats("d_final") + sequence * (self.state_count * self.units)
                for at, lanes in kernel.pieces(self.state_count * self.units):
                    d_carried.at(row, self.dim + at).store((d_final + at).load(lanes))
            for end in kernel.range(group.steps, 0, -STEPS_PER_UPDATE):
                start = (end - STEPS_PER_UPDATE).at_least(0)
                d_z = Matrix(kernel.floats("d_z"), self.stride)
                for t in kernel.range(end - 1, start - 1, -1):
                    now = Matrix(trace.at(t * GROUP, 0), self.record)
                    self._step_back(
                        kernel, group, t, now, Matrix(d_z.at((t - start) * GROUP, 0), self.stride), d_carried
                    )
                joined, d_matrix = Matrix(trace.at(start * GROUP, 0), 1, self.record), kernel.floats("d_matrix")
                shape = (self.joined, (end - start) * GROUP, self.width)
                multiply(kernel, Matrix(d_matrix, self.stride), joined, d_z, shape, accumulate=True)
        return kernel.compile()

    def _step_back(
        self, kernel: Kernel, group: "_Group", t: Integer, now: Matrix, d_z: Matrix, d_carried: Matrix
    ) -> None:
        d_encode, d_update = (formula.gradient() for formula in self._formulas)
        for row, _, event in group.live_rows(t):
            operands = _Operands(kernel, self.update_operands, event, self.units)
            _clear(kernel, d_carried.at(row, 0), self.dim)
            for at, lanes in kernel.pieces(self.units):
                self._prefetch(now.at(row - GROUP, at))
                d_state = self._load_blocks(d_carried.at(row, self.dim + at), self.state_count, lanes)
                if self.return_sequences:
                    d_output = (kernel.floats("d_outputs") + event * self.units + at).load(lanes)
                    d_state = (kernel.builder.fadd(d_state[0], d_output), *d_state[1:])
                arguments = (operands.load(at, lanes), *self._load(now, row, at, lanes))
                upstream = [_flush(kernel, gradient) for gradient in d_state]
                d_operands, d_blocks, d_state = d_update.emit(kernel, lanes, arguments, upstream)
                operands.accumulate(at, d_operands)
                self._store_blocks(d_z.at(row, at), d_blocks)
                self._store_blocks(d_carried.at(row, self.dim + at), d_state)
        for row in kernel.range(group.live(t), GROUP):
            _clear(kernel, d_z.at(row, 0), self.width)
        transposed = Matrix(kernel.floats("transposed"), self.joined)
        multiply(kernel, d_carried, d_z, transposed, (GROUP, self.width, self.joined), accumulate=True)
        for row, _, event in group.live_rows(t):
            operands = _Operands(kernel, self.encode_operands, event, self.dim)
            for at, lanes in kernel.pieces(self.dim):
                d_x = d_carried.at(row, at).load(lanes)
                operands.accumulate(at, d_encode.emit(kernel, lanes, operands.load(at, lanes), d_x)[0])

    @cached_property
    def _formulas(self) -> tuple[Formula, Formula]:
        step = (dict(self.update_operands), (None,) * self.blocks, (None,) * self.state_count)
        update = Formula(lambda operands, z, state: self.update(operands, z, state, self.training), step)
        return Formula(self.encode, (dict(self.encode_operands),)), update

    def _trace(self, kernel: Kernel, group: "_Group") -> Matrix:
        start = kernel.item("first_record", group.number) * (GROUP * self.record)
        return Matrix(kernel.floats("trace") + start, self.record)

    def _prefetch(self, start: Floats) -> None:
        """One unit's share of the next record. The trace outgrows the cache, and waiting for it is slow."""
        for offset in range(0, self.record, self.units):
            (start + offset).prefetch()

    def _load(self, records: Matrix, row: Index, at: Index, lanes: int) -> tuple[tuple[Vector, ...], ...]:
        z = self._load_blocks(records.at(row, self.carried + at), self.blocks, lanes)
        return z, self._load_blocks(records.at(row, self.dim + at), self.state_count, lanes)

    def _load_blocks(self, start: Floats, count: int, lanes: int) -> tuple[Vector, ...]:
        return tuple((start + block * self.units).load(lanes) for block in range(count))

    def _store_blocks(self, start: Floats, vectors: tuple[Vector, ...]) -> None:
        for block, vector in enumerate(vectors):
            (start + block * self.units).store(vector)


class _Group:
    def __init__(self, kernel: Kernel, number: Integer) -> None:
        self.kernel, self.number = kernel, number
        self.lengths = [kernel.item("grouped_lengths", number * GROUP + row) for row in range(GROUP)]
        self.steps = self.lengths[0]

    def live(self, t: Index) -> Index:
        """How many rows are longer than `t`. They come first."""
        return sum(length.exceeds(t) for length in self.lengths)

    def live_rows(self, t: Index) -> Iterator[tuple[Integer, Integer, Integer]]:
        """The row, its sequence in the batch, and the flat position of that sequence's event `t`."""
        for row in self.kernel.range(0, self.live(t)):
            sequence = self.kernel.item("order", self.number * GROUP + row)
            yield row, sequence, sequence * self.kernel.integer("length") + t


def _groups(kernel: Kernel) -> Iterator[_Group]:
    for position in kernel.range(0, kernel.integer("group_count")):
        yield _Group(kernel, kernel.item("groups", position))


class _Operands:
    """Where one event's operands lie, and their gradients, which have the same layout."""

    def __init__(self, kernel: Kernel, kinds: tuple[tuple[str, Kind], ...], event: Integer, width: int) -> None:
        self.kernel, self.kinds, self.width = kernel, dict(kinds), width
        self.offsets: dict[str, Index] = {}
        for name, kind in kinds:
            row = kernel.item(f"{name}.index", event) if kind is Kind.LOOKUP else 0 if kind is Kind.SHARED else event
            self.offsets[name] = row if kind is Kind.SCALAR else row * width

    def load(self, at: Index, lanes: int) -> dict[str, Vector]:
        starts = {name: self.kernel.floats(f"{name}.values") + offset for name, offset in self.offsets.items()}
        return {
            name: start.broadcast(lanes) if self.kinds[name] is Kind.SCALAR else (start + at).load(lanes)
            for name, start in starts.items()
        }

    def prefetch(self) -> None:
        """Asks for this event's table rows and for a sequence's next values, to arrive during the matrix product."""
        for name, kind in self.kinds.items():
            if kind in (Kind.LOOKUP, Kind.SEQUENCE):
                start = self.kernel.floats(f"{name}.values") + self.offsets[name] + self.width * (kind is Kind.SEQUENCE)
                for at in range(0, self.width, _CACHE_LINE):
                    (start + at).prefetch()

    def accumulate(self, at: Index, gradients: dict[str, Vector]) -> None:
        for name, kind in self.kinds.items():
            if kind is not Kind.SCALAR:
                (self.kernel.floats(f"{name}.gradient") + self.offsets[name] + at).accumulate(gradients[name])


def _clear(kernel: Kernel, start: Floats, count: int) -> None:
    for at, lanes in kernel.pieces(count):
        (start + at).store(constant(0, lanes))


def _flush(kernel: Kernel, vector: Vector) -> Vector:
    lanes = vector.type.count
    negligible = kernel.builder.fcmp_ordered("<", kernel.call("fabs", vector), constant(_NEGLIGIBLE, lanes))
    return kernel.builder.select(negligible, constant(0, lanes), vector)
