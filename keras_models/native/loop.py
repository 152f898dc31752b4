"""The forward and backward kernels of a recurrence.

Sequences are sorted by length and walk through time in groups, one row each. A step encodes the events, takes one
matrix product, and applies the cell's update; nothing leaves the cache but the trace that the backward pass reads.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from keras_models.layers.operands import Kind
from keras_models.layers.recurrence import Kinds, Outputs, Recurrence
from keras_models.native.formula import Formula
from keras_models.native.kernel import LANES, Floats, Index, Integer, Kernel, Vector, constant
from keras_models.native.matmul import TILE_ROWS, Matrix, multiply

GROUP = TILE_ROWS
STEPS_PER_UPDATE = 8
"""The matrix's gradient is summed over this many steps at a time, which makes its product deep enough to be fast."""
_CACHE_LINE = 16  # floats
_NEGLIGIBLE = 1e-20
"""A gradient that fades below this becomes 0, before it turns subnormal and slows some processors a hundredfold."""


class Loop:
    """The kernels of one recurrence, compiled when first asked for, and the layout of the memory that they use."""

    def __init__(self, recurrence: Recurrence) -> None:
        self.recurrence = recurrence
        self.dim, self.units = recurrence.dim, recurrence.cell.units
        self.blocks, self.state_count = recurrence.cell.blocks, recurrence.cell.state_count
        self.state_width = self.state_count * self.units
        self.xh_width = self.dim + self.units  # [x, h] is the left side of the product
        self.z_width = self.blocks * self.units
        self.z_start = self.dim + self.state_width  # The trace has a record [x, the states before, z] per step and row.
        self.record_width = self.z_start + self.z_width
        # Rows of z's width lie a little further apart, or a power of two would crowd them into one cache set.
        self.z_stride = self.z_width + LANES

    @cached_property
    def forward(self) -> Callable[[Mapping[str, Any]], None]:
        """The kernel that `launch.forward` runs. `final` comes in holding the initial states."""
        kernel = Kernel()
        for group in _groups(kernel):
            trace = self._trace(kernel, group)
            _clear(kernel, trace.start, GROUP * self.record_width)
            for row, sequence, _ in group.live_rows(0):
                initial = kernel.floats("final") + sequence * self.state_width
                _copy(kernel, initial, trace.at(row, self.dim), self.state_width)
            # A mask on the step's number. It is -1 to keep every step's records, and 1 to have two take turns.
            wrap = kernel.integer("wrap")
            for t in kernel.range(0, group.steps):
                now = Matrix(trace.at((t & wrap) * GROUP, 0), self.record_width)
                following = Matrix(trace.at(((t + 1) & wrap) * GROUP, 0), self.record_width)
                self._step(kernel, group, t, now, following)
        return kernel.compile()

    def _step(self, kernel: Kernel, group: "_Group", t: Integer, now: Matrix, following: Matrix) -> None:
        """Fills in x and z of the records `now`, and the states of the `following` ones."""
        encode, update = self._formulas
        for row, _, event in group.live_rows(t):
            inputs = _Operands(kernel, self.recurrence.inputs, event, self.dim)
            for at, lanes in kernel.pieces(self.dim):
                now.at(row, at).store(encode.emit(kernel, lanes, inputs.load(at, lanes)))
            inputs.prefetch()
            _Operands(kernel, self.recurrence.controls, event, self.units).prefetch()
        for row in kernel.range(group.live(t), GROUP):
            _clear(kernel, now.at(row, 0), self.xh_width)

        z = Matrix(now.at(0, self.z_start), self.record_width)
        matrix = Matrix(kernel.floats("matrix"), self.z_stride)
        multiply(kernel, z, now, matrix, (GROUP, self.xh_width, self.z_width), accumulate=False)

        for row, sequence, event in group.live_rows(t):
            controls = _Operands(kernel, self.recurrence.controls, event, self.units)
            final = kernel.floats("final") + sequence * self.state_width
            for at, lanes in kernel.pieces(self.units):
                self._prefetch(following.at(row, at))
                state = update.emit(kernel, lanes, controls.load(at, lanes), *self._z_and_state(now, row, at, lanes))
                self._store_blocks(following.at(row, self.dim + at), state)
                self._store_blocks(final + at, state)
                if self.recurrence.outputs is Outputs.ALL:
                    (kernel.floats("outputs") + event * self.units + at).store(state[0])
            if self.recurrence.outputs is Outputs.CHOSEN:
                output_row = self._output_row(kernel, event)
                for _ in kernel.range(0, kernel.integer("output_count").exceeds(output_row)):  # once, or not at all
                    output = kernel.floats("outputs") + output_row * self.units
                    _copy(kernel, following.at(row, self.dim), output, self.units)

    def _output_row(self, kernel: Kernel, event: Integer) -> Integer:
        """An event that was not chosen has the row after the last."""
        return event if self.recurrence.outputs is Outputs.ALL else kernel.item("output_rows", event)

    @cached_property
    def backward(self) -> Callable[[Mapping[str, Any]], None]:
        """The kernel that `launch.backward` runs. `d_state` goes from the final states' gradient to the initial's."""
        kernel = Kernel()
        d_carried = Matrix(kernel.floats("d_carried"), self.z_start)  # the gradient of [x, the states]
        d_z = Matrix(kernel.floats("d_z"), self.z_stride)
        d_matrix = Matrix(kernel.floats("d_matrix"), self.z_stride)
        for group in _groups(kernel):
            trace = self._trace(kernel, group)
            for row, sequence, _ in group.live_rows(0):
                d_state = kernel.floats("d_state") + sequence * self.state_width
                _copy(kernel, d_state, d_carried.at(row, self.dim), self.state_width)
            for end in kernel.range(group.steps, 0, -STEPS_PER_UPDATE):
                start = (end - STEPS_PER_UPDATE).at_least(0)
                for t in kernel.range(end - 1, start - 1, -1):
                    now = Matrix(trace.at(t * GROUP, 0), self.record_width)
                    d_z_now = Matrix(d_z.at((t - start) * GROUP, 0), self.z_stride)
                    self._step_back(kernel, group, t, now, d_z_now, d_carried)
                xh_transposed = Matrix(trace.at(start * GROUP, 0), row_stride=1, column_stride=self.record_width)
                shape = (self.xh_width, (end - start) * GROUP, self.z_width)
                multiply(kernel, d_matrix, xh_transposed, d_z, shape, accumulate=True)
            for row, sequence, _ in group.live_rows(0):
                d_state = kernel.floats("d_state") + sequence * self.state_width
                _copy(kernel, d_carried.at(row, self.dim), d_state, self.state_width)
        return kernel.compile()

    def _step_back(
        self, kernel: Kernel, group: "_Group", t: Integer, now: Matrix, d_z: Matrix, d_carried: Matrix
    ) -> None:
        """Takes `d_carried` from after step `t` to before it, fills in `d_z`, and adds to the operands' gradients."""
        d_encode, d_update = (formula.gradient() for formula in self._formulas)
        for row, _, event in group.live_rows(t):
            controls = _Operands(kernel, self.recurrence.controls, event, self.units)
            _clear(kernel, d_carried.at(row, 0), self.dim)
            for at, lanes in kernel.pieces(self.units):
                self._prefetch(now.at(row - GROUP, at))
                d_state = self._load_blocks(d_carried.at(row, self.dim + at), self.state_count, lanes)
                if self.recurrence.outputs is not Outputs.NONE:
                    d_output = kernel.floats("d_outputs") + self._output_row(kernel, event) * self.units + at
                    d_state = (kernel.builder.fadd(d_state[0], d_output.load(lanes)), *d_state[1:])
                arguments = (controls.load(at, lanes), *self._z_and_state(now, row, at, lanes))
                upstream = [_flush(kernel, gradient) for gradient in d_state]
                d_controls, d_blocks, d_state = d_update.emit(kernel, lanes, arguments, upstream)
                controls.accumulate(at, d_controls)
                self._store_blocks(d_z.at(row, at), d_blocks)
                self._store_blocks(d_carried.at(row, self.dim + at), d_state)
        for row in kernel.range(group.live(t), GROUP):
            _clear(kernel, d_z.at(row, 0), self.z_width)

        transposed = Matrix(kernel.floats("transposed"), self.xh_width)
        multiply(kernel, d_carried, d_z, transposed, (GROUP, self.z_width, self.xh_width), accumulate=True)

        for row, _, event in group.live_rows(t):
            inputs = _Operands(kernel, self.recurrence.inputs, event, self.dim)
            for at, lanes in kernel.pieces(self.dim):
                d_x = d_carried.at(row, at).load(lanes)
                (d_inputs,) = d_encode.emit(kernel, lanes, inputs.load(at, lanes), d_x)
                inputs.accumulate(at, d_inputs)

    @cached_property
    def _formulas(self) -> tuple[Formula, Formula]:
        """The encoding of an event, and the cell's update."""
        recurrence = self.recurrence

        def update(controls: Any, z: Any, state: Any) -> Any:
            return recurrence.cell.update(controls, z, state, recurrence.training)

        update_arguments = (dict(recurrence.controls), (None,) * self.blocks, (None,) * self.state_count)
        return Formula(recurrence.encode, (dict(recurrence.inputs),)), Formula(update, update_arguments)

    def _trace(self, kernel: Kernel, group: "_Group") -> Matrix:
        start = kernel.item("first_record", group.number) * (GROUP * self.record_width)
        return Matrix(kernel.floats("trace") + start, self.record_width)

    def _prefetch(self, start: Floats) -> None:
        """One unit's share of the next record. The trace outgrows the cache, and waiting for it is slow."""
        for offset in range(0, self.record_width, self.units):
            (start + offset).prefetch()

    def _z_and_state(self, records: Matrix, row: Index, at: Index, lanes: int) -> tuple[tuple[Vector, ...], ...]:
        z = self._load_blocks(records.at(row, self.z_start + at), self.blocks, lanes)
        return z, self._load_blocks(records.at(row, self.dim + at), self.state_count, lanes)

    def _load_blocks(self, start: Floats, count: int, lanes: int) -> tuple[Vector, ...]:
        return tuple((start + block * self.units).load(lanes) for block in range(count))

    def _store_blocks(self, start: Floats, vectors: tuple[Vector, ...]) -> None:
        for block, vector in enumerate(vectors):
            (start + block * self.units).store(vector)


@lru_cache(maxsize=64)
def loop_for(recurrence: Recurrence) -> Loop:
    """Equal recurrences share one `Loop`, and so compile once."""
    return Loop(recurrence)


class _Group:
    """`GROUP` sequences, longest first, that take their steps together."""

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

    def __init__(self, kernel: Kernel, kinds: Kinds, event: Integer, width: int) -> None:
        self.kernel, self.kinds, self.width = kernel, dict(kinds), width
        self.offsets: dict[str, Index] = {}
        for name, kind in kinds:
            if kind is Kind.SHARED:
                self.offsets[name] = 0
            elif kind is Kind.LOOKUP:
                self.offsets[name] = kernel.item(f"{name}.index", event) * width
            elif kind is Kind.SEQUENCE:
                self.offsets[name] = event * width
            else:
                self.offsets[name] = event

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
                start = self.kernel.floats(f"{name}.values") + self.offsets[name]
                if kind is Kind.SEQUENCE:
                    start += self.width
                for at in range(0, self.width, _CACHE_LINE):
                    (start + at).prefetch()

    def accumulate(self, at: Index, gradients: dict[str, Vector]) -> None:
        for name, kind in self.kinds.items():
            if kind is not Kind.SCALAR:
                (self.kernel.floats(f"{name}.gradient") + self.offsets[name] + at).accumulate(gradients[name])


def _clear(kernel: Kernel, start: Floats, count: int) -> None:
    for at, lanes in kernel.pieces(count):
        (start + at).store(constant(0, lanes))


def _copy(kernel: Kernel, source: Floats, target: Floats, count: int) -> None:
    for at, lanes in kernel.pieces(count):
        (target + at).store((source + at).load(lanes))


def _flush(kernel: Kernel, vector: Vector) -> Vector:
    lanes = vector.type.count
    negligible = kernel.builder.fcmp_ordered("<", kernel.call("fabs", vector), constant(_NEGLIGIBLE, lanes))
    return kernel.builder.select(negligible, constant(0, lanes), vector)
