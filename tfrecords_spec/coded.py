"""Dictionary-encoded columns and rows, so that work on strings is done once per distinct string."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

ABSENT = -1
MISSING = np.iinfo(np.int64).min
"""An absent time or id. It loses every np.maximum."""

Mask = NDArray[np.bool_]


def integers(column: pa.Array) -> NDArray[np.int64]:
    """Ids, or times in microseconds."""
    return column.cast(pa.int64()).fill_null(MISSING).to_numpy()


@dataclass(frozen=True)
class Text:
    """A column of strings."""

    indices: NDArray[np.int32]  # into `values`, or ABSENT
    values: pa.StringArray

    @classmethod
    def of(cls, column: pa.Array) -> "Text":
        column = column.dictionary_encode()
        return cls(column.indices.fill_null(ABSENT).to_numpy().astype(np.int32, copy=False), column.dictionary)

    @classmethod
    def choose(cls, default: str | None, **masks: Mask) -> "Text":
        """In each row, the name of the first mask that is true."""
        indices = np.select(list(masks.values()), range(len(masks)), len(masks) if default else ABSENT)
        return cls(indices.astype(np.int32), pa.array([*masks, default or ""]))

    @property
    def present(self) -> Mask:
        return self.indices != ABSENT

    def lookup(self, per_value: pa.Array, absent: Any) -> NDArray[Any]:
        """Spreads one result for each distinct string over the rows."""
        results = per_value.to_numpy(zero_copy_only=False)
        return np.append(results, np.array(absent, results.dtype)).take(self.indices)

    def matches(self, pattern: str) -> Mask:
        return self.lookup(pc.match_substring_regex(self.values, pattern, ignore_case=True), False)

    def among(self, strings: Sequence[str]) -> Mask:
        return self.lookup(pc.is_in(self.values, pa.array(strings, pa.string())), False)

    def map(self, function: Callable[[pa.Array], pa.Array]) -> "Text":
        return Text(self.indices, function(self.values))

    def where(self, mask: Mask) -> "Text":
        return Text(np.where(mask, self.indices, ABSENT), self.values)

    def otherwise(self, other: "Text") -> "Text":
        shifted = np.where(other.present, other.indices + len(self.values), ABSENT)
        return Text(np.where(self.present, self.indices, shifted), pa.concat_arrays([self.values, other.values]))

    def prefixed(self, prefix: str) -> "Text":
        return self.map(lambda values: pc.binary_join_element_wise(prefix, values, "//"))

    def joined(self, other: "Text") -> "Text":
        """`self//other`, or `self` alone where `other` is absent."""
        width = len(other.values) + 1
        pairs = Text.of(pa.array((self.indices + 1).astype(np.int64) * width + (other.indices + 1)))
        left, right = (
            text.values.take(pa.array(part - 1, mask=part == 0))
            for text, part in zip((self, other), np.divmod(pairs.values.to_numpy(), width), strict=True)
        )
        values = pc.coalesce(pc.binary_join_element_wise(left, right, "//"), left, "")
        return Text(pairs.indices, values).where(self.present)


@dataclass(frozen=True)
class CodedRows:
    """Fixed-width rows. Every int32 field is an index into `strings`, or ABSENT."""

    rows: NDArray[np.void]
    strings: pa.StringArray

    @classmethod
    def pack(cls, dtype: np.dtype[np.void], keep: Mask, **columns: Any) -> "CodedRows":
        """Rows from arrays, Texts and constants. A field that is not given is absent."""
        rows, strings = np.empty(len(keep), dtype), [pa.array([], pa.string())]
        for name in dtype.names or ():
            column, offset = columns.get(name), sum(map(len, strings))
            if isinstance(column, str):
                column = Text(np.zeros(1, np.int32), pa.array([column]))
            if isinstance(column, Text):
                rows[name] = np.where(column.present, column.indices + offset, ABSENT)
                strings.append(column.values)
            elif column is None:
                rows[name] = {"int32": ABSENT, "int64": MISSING, "float32": np.nan}[dtype[name].name]
            elif dtype[name] == np.float32:
                rows[name] = np.where(np.abs(column) <= np.finfo(np.float32).max, column, np.nan)
            else:
                rows[name] = column
        return cls(rows if keep.all() else rows.compress(keep), pa.concat_arrays(strings))

    @classmethod
    def concat(cls, parts: Sequence["CodedRows"]) -> "CodedRows":
        """The result's strings are distinct and sorted, so comparing indices compares strings."""
        dtype = parts[0].rows.dtype
        fields = [name for name in dtype.names or () if dtype[name] == np.int32]
        # NumPy copies named fields one at a time, and opaque rows all at once.
        rows = np.concatenate([part.rows.view(f"V{dtype.itemsize}") for part in parts]).view(dtype)
        pieces = np.split(rows, np.cumsum([len(part.rows) for part in parts[:-1]], dtype=np.int64))
        encoded = pa.concat_arrays([part.strings for part in parts]).dictionary_encode()
        order = pc.sort_indices(encoded.dictionary).to_numpy()
        ranks = np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]
        start = 0
        for piece, part in zip(pieces, parts, strict=True):
            renumbered = np.append(ranks[start : start + len(part.strings)], np.int32(ABSENT))
            start += len(part.strings)
            for name in fields:
                piece[name] = renumbered.take(piece[name])
        return cls(rows, encoded.dictionary.take(order))

    def trimmed(self) -> "CodedRows":
        """Without the strings that no row uses. It renumbers the rows in place."""
        dtype = self.rows.dtype
        columns = [self.rows[name] for name in dtype.names or () if dtype[name] == np.int32]
        used = np.zeros(len(self.strings) + 1, bool)
        for column in columns:
            used[column] = True
        renumbered = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(ABSENT))
        for column in columns:
            column[:] = renumbered.take(column)
        return CodedRows(self.rows, self.strings.filter(pa.array(used[:-1])))
