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
        """From a column of strings or of whole numbers."""
        column = column.dictionary_encode()
        indices = column.indices.fill_null(ABSENT).to_numpy().astype(np.int32, copy=False)
        return cls(indices, column.dictionary.cast(pa.string()))

    @classmethod
    def constant(cls, string: str, length: int) -> "Text":
        return cls(np.zeros(length, np.int32), pa.array([string]))

    @classmethod
    def choose(cls, default: str | None, **masks: Mask) -> "Text":
        """In each row, the name of the first mask that is true."""
        indices = np.select(list(masks.values()), range(len(masks)), len(masks) if default else ABSENT)
        return cls(indices.astype(np.int32), pa.array([*masks, default or ""]))

    @property
    def present(self) -> Mask:
        return self.indices != ABSENT

    def to_arrow(self) -> pa.StringArray:
        return self.values.take(pa.array(self.indices, mask=~self.present))

    def lookup(self, per_value: pa.Array, absent: Any) -> NDArray[Any]:
        """Spreads one result for each distinct string over the rows."""
        results = per_value.to_numpy(zero_copy_only=False)
        return np.append(results, np.array(absent, results.dtype)).take(self.indices)

    def matches(self, pattern: str) -> Mask:
        """In any letter case."""
        if not len(self.values):  # Compiling the pattern is most of the cost for a few rows.
            return np.zeros(len(self.indices), bool)
        return self._spread(pc.match_substring_regex(self.values, pattern, ignore_case=True))

    def among(self, strings: Sequence[str]) -> Mask:
        return self._spread(pc.is_in(self.values, pa.array(strings, pa.string())))

    def _spread(self, per_value: pa.BooleanArray) -> Mask:
        return self.lookup(per_value, False) if per_value.true_count else np.zeros(len(self.indices), bool)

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
        pairs = pa.array((self.indices + 1).astype(np.int64) * width + (other.indices + 1)).dictionary_encode()
        left, right = (
            text.values.take(pa.array(part - 1, mask=part == 0))
            for text, part in zip((self, other), np.divmod(pairs.dictionary.to_numpy(), width), strict=True)
        )
        values = pc.coalesce(pc.binary_join_element_wise(left, right, "//"), left, "")
        return Text(pairs.indices.to_numpy(), values).where(self.present)


def hashes(texts: pa.Array) -> NDArray[np.uint64]:
    """A number for each string that is the same on every machine."""
    texts = texts.cast(pa.large_string())
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset : texts.offset + len(texts) + 1]
    content = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    place = np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.zeros(len(content) + 1, np.uint64)
    np.cumsum(scrambled((place << 8) + content + 1), out=sums[1:])
    return scrambled(np.diff(sums[offsets - offsets[0]]))


def scrambled(numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """Spreads numbers that are close over all 64 bits (the last step of SplitMix64)."""
    bits: NDArray[Any] = numbers.astype(np.uint64)
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def sorted_distinct(strings: pa.Array) -> tuple[pa.StringArray, NDArray[np.int32]]:
    """The distinct strings in order, and each given string's position among them."""
    encoded = strings.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return encoded.dictionary.take(order), ranks.take(encoded.indices.to_numpy())


@dataclass(frozen=True)
class CodedRows:
    """Fixed-width rows. The field `subject` points into `subjects`, and each int32 field into `strings`."""

    rows: NDArray[np.void]
    subjects: pa.StringArray
    strings: pa.StringArray

    @classmethod
    def empty(cls, dtype: np.dtype[np.void]) -> "CodedRows":
        return cls(np.empty(0, dtype), pa.array([], pa.string()), pa.array([], pa.string()))

    @classmethod
    def pack(cls, dtype: np.dtype[np.void], keep: Mask, subject: Text, **columns: Any) -> "CodedRows":
        """Rows from arrays, Texts and constants. A field that is not given is absent, or 0 where it cannot be."""
        rows, strings = np.empty(len(keep), dtype), [pa.array([], pa.string())]
        columns["subject"] = subject.indices
        for name in dtype.names or ():
            column, offset = columns.get(name), sum(map(len, strings))
            if isinstance(column, str):
                column = Text.constant(column, 1)
            if isinstance(column, Text):
                rows[name] = np.where(column.present, column.indices + offset, ABSENT)
                strings.append(column.values)
            elif column is None:
                rows[name] = {"int32": ABSENT, "int64": MISSING, "float32": np.nan}.get(dtype[name].name, 0)
            elif dtype[name] == np.float32:
                rows[name] = np.where(np.abs(column) <= np.finfo(np.float32).max, column, np.nan)
            else:
                rows[name] = column
        return cls(rows if keep.all() else rows.compress(keep), subject.values, pa.concat_arrays(strings))

    @classmethod
    def concat(cls, parts: Sequence["CodedRows"]) -> "CodedRows":
        """The result's subjects are distinct. So are its strings, and sorted: comparing indices compares strings."""
        dtype = parts[0].rows.dtype
        # NumPy copies named fields one at a time, and opaque rows all at once.
        rows = np.concatenate([part.rows.view(f"V{dtype.itemsize}") for part in parts]).view(dtype)
        strings, ranks = sorted_distinct(pa.concat_arrays([part.strings for part in parts]))
        subjects = pa.concat_arrays([part.subjects for part in parts]).dictionary_encode()
        subject_numbers = subjects.indices.to_numpy()
        first_row = first_string = first_subject = 0
        for part in parts:
            piece = rows[first_row : first_row + len(part.rows)]
            piece["subject"] = subject_numbers[first_subject:].take(piece["subject"])
            renumbered = np.append(ranks[first_string : first_string + len(part.strings)], np.int32(ABSENT))
            for name in _string_fields(dtype):
                piece[name] = renumbered.take(piece[name])
            first_row += len(part.rows)
            first_string += len(part.strings)
            first_subject += len(part.subjects)
        return cls(rows, subjects.dictionary, strings)

    def where(self, keep: Mask) -> "CodedRows":
        return CodedRows(self.rows.compress(keep), self.subjects, self.strings)

    def text(self, field: str) -> Text:
        return Text(self.rows[field], self.strings)

    def trimmed(self) -> "CodedRows":
        """Without the strings that no row uses. It renumbers the rows in place."""
        columns = [self.rows[name] for name in _string_fields(self.rows.dtype)]
        used = np.zeros(len(self.strings) + 1, bool)
        for column in columns:
            used[column] = True
        renumbered = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(ABSENT))
        for column in columns:
            column[:] = renumbered.take(column)
        return CodedRows(self.rows, self.subjects, self.strings.filter(pa.array(used[:-1])))


def _string_fields(dtype: np.dtype[np.void]) -> list[str]:
    return [name for name in dtype.names or () if dtype[name] == np.int32]
