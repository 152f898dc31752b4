"""A small matrix product inside a kernel. At eight rows, a BLAS call would spend most of its time repacking."""

from typing import NamedTuple

from keras_models.native.kernel import LANES, REGISTERS, Floats, Index, Kernel, constant

TILE_ROWS = REGISTERS // 4
_TILE_COLUMNS = 2 * LANES  # the sums of a tile fill half of the registers


class Matrix(NamedTuple):
    start: Floats
    row_stride: int
    column_stride: int = 1

    def at(self, row: Index, column: Index) -> Floats:
        return self.start + (row * self.row_stride + column * self.column_stride)


def multiply(
    kernel: Kernel, out: Matrix, left: Matrix, right: Matrix, shape: tuple[int, Index, int], accumulate: bool
) -> None:
    """`out = left @ right`, or `+=`, for a shape of (rows, depth, columns). Only `left` may be transposed."""
    row_count, depth, column_count = shape
    for column, width in kernel.pieces(column_count, _TILE_COLUMNS):
        vectors = [(column + offset, min(LANES, width - offset)) for offset in range(0, width, LANES)]
        for first, height in kernel.pieces(row_count, TILE_ROWS):
            rows = [first + offset for offset in range(height)]
            sums = [[kernel.register(constant(0, lanes)) for _, lanes in vectors] for _ in rows]
            for k in kernel.range(0, depth):
                factors = [right.at(k, at).load(lanes) for at, lanes in vectors]
                for row, row_sums in zip(rows, sums, strict=True):
                    for total, factor, (_, lanes) in zip(row_sums, factors, vectors, strict=True):
                        total.store(kernel.call("fmuladd", left.at(row, k).broadcast(lanes), factor, total.load(lanes)))
            for row, row_sums in zip(rows, sums, strict=True):
                for total, (at, lanes) in zip(row_sums, vectors, strict=True):
                    target = out.at(row, at)
                    (target.accumulate if accumulate else target.store)(total.load(lanes))
