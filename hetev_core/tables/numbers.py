"""Cells of numbers, with decimal points or commas and with or without thousands separators."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.errors import DataError
from hetev_core.tables.columns import RESULT
from hetev_core.tables.text import (
    NO_TEXT,
    NO_VALUE,
    cast_or_none,
    distinct,
    encoded,
    misfits,
    normalised,
    plain_digits,
)

PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"

_OTHER_MARK = {".": ",", ",": "."}
_SPELLED = {
    ".": r"^[-+]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$",
}
"""A number, by its decimal mark."""
UNIT = (
    r"%|°? ?[CF]|mm ?Hg|cm ?H2O|kPa|bpm|[kmµ]?g|[cm]m|m?[lL]|f[lL]|pg|s|sec|I?U"
    r"|(?:[a-zA-Zµμ][!-~]*|x?10[!-~⁰-⁹³]+)?/[a-zA-Zµμ][!-~²³]*"
)
"""The units that may follow a result in its cell."""
_ANNOTATED = (
    r"^(?P<limit>[<>]=?|[≤≥]|) ?(?P<number>[-+]?[\d.,]*\d) ?"
    rf"(?P<flag>HH?|LL?|\([HL]\)|\*+|!+|)(?: ?(?P<unit>{UNIT}))?(?: (?P<last_flag>HH?|LL?|\([HL]\)|\*+|!+))?$"
)
_NULL = pa.scalar(None, pa.string())


@dataclass
class NumberHabits:
    """What one file's numbers show of its points and commas. Each field has an example for each mark.

    `7.350` is about seven or seven thousand. It is read only if the whole file uses that mark in one way alone.
    """

    decimal: dict[str, str] = field(default_factory=dict)  # 36,5
    grouping: dict[str, str] = field(default_factory=dict)  # 1.234,5 or 1.234.567
    unclear: dict[tuple[str, bool], tuple[str, str]] = field(default_factory=dict)  # (mark, read as grouping): where

    def absorb(self, later: "NumberHabits") -> None:
        self.decimal = later.decimal | self.decimal
        self.grouping = later.grouping | self.grouping
        self.unclear = later.unclear | self.unclear

    def groups_thousands(self, mark: str) -> bool:
        return mark in self.grouping and mark not in self.decimal

    def marks_decimals(self, mark: str) -> bool:
        contradicted = mark in self.grouping or _OTHER_MARK[mark] in self.decimal
        return not contradicted and (mark == "." or mark in self.decimal)

    def check(self, path: str) -> None:
        """Once the whole file is read: refuses it if it does not bear out how its unclear numbers were taken."""
        for (mark, as_grouping), (name, text) in self.unclear.items():
            if self.groups_thousands(mark) if as_grouping else self.marks_decimals(mark):
                continue
            other = self.decimal.get(_OTHER_MARK[mark]) or self.grouping.get(mark)
            beside = f" beside {other}" if other else ""
            raise DataError(
                f"{path}: {name} has {text}{beside}, which could mean {float(text.replace(',', '.')):g} or "
                f"{text.replace(mark, '')}. Write every number with the same decimal mark and no thousands separator."
            )


def read_numbers(name: str, cells: pa.Array, habits: NumberHabits) -> tuple[pa.Array, pa.Array | None]:
    """The numbers, and which cells held something else."""
    unreadable = None
    numbers = _plain_numbers(name, cells, habits)
    if numbers is None:
        texts, indices = distinct(cells, NO_VALUE)
        values = parse_numbers(name, texts, habits)
        numbers, unreadable = values.take(indices), misfits(texts, values, indices)
    infinite = pc.is_inf(numbers)
    if infinite.true_count:
        infinite = infinite.fill_null(False)
        unreadable = infinite if unreadable is None else pc.or_(unreadable, infinite)
    return numbers, unreadable


def read_results(
    name: str, cells: pa.Array, habits: NumberHabits, known: pa.Array | None = None, needs_number: bool = False
) -> pa.StructArray:
    """Each cell as a number, as words, or as both: `<0.01` is 0.01 and `<`, and `5.9 mmol/L H` is 5.9 and `H mmol/L`.

    Where `known` has a row's number, the cell's own spelling of it does not matter.
    """
    plain = _plain_numbers(name, cells, habits) if known is None or is_numeric(cells.type) else None
    if plain is not None and not pc.is_inf(plain).true_count:
        fields = [plain, pa.nulls(len(cells), RESULT.type["text"].type)]
        return pa.StructArray.from_arrays(fields, fields=list(RESULT.type), mask=plain.is_null(nan_is_null=True))
    texts, indices = distinct(cells, NO_VALUE if needs_number else NO_TEXT)
    texts = normalised(texts)
    digits, remarks = _number_and_remark(texts)
    values = parse_numbers(name, digits, habits if known is None else NumberHabits())
    words = encoded(pc.if_else(values.is_valid(), remarks, texts), indices)
    if values.null_count == len(values):
        fields = [pa.nulls(len(cells), pa.float64()), words]
        return pa.StructArray.from_arrays(fields, fields=list(RESULT.type), mask=words.is_null())
    if known is not None:
        needed = np.zeros(len(texts), bool)
        needed[indices.filter(known.is_null(nan_is_null=True)).drop_null().to_numpy()] = True
        values = pc.coalesce(parse_numbers(name, pc.if_else(needed, digits, _NULL), habits), values)
    numbers = values.take(indices)
    empty = pc.and_(numbers.is_null(), words.is_null())
    return pa.StructArray.from_arrays([numbers, words], fields=list(RESULT.type), mask=empty)


def _number_and_remark(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The part of each text that may be a number, and what a laboratory wrote around it."""
    annotated = _matches(texts, r"^[<>≤≥]|^[-+]?[\d.,]+ ?[^\d.,]")
    if not annotated.any():
        return texts, pa.nulls(len(texts), pa.string())
    limit, digits, flag, unit, last_flag = pc.extract_regex(pc.if_else(annotated, texts, _NULL), _ANNOTATED).flatten()
    remarks = pc.binary_join_element_wise(limit, flag, last_flag, unit, " ")
    remarks = pc.utf8_trim_whitespace(pc.replace_substring_regex(remarks, " +", " "))
    return pc.coalesce(digits, texts), remarks


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def parse_numbers(name: str, texts: pa.Array, habits: NumberHabits) -> pa.Array:
    """The number that each text spells, or null. `habits` learns from them."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        texts = pa.array(plain_digits(texts), pa.string())
    if not _matches(texts, r"^[-+.,' 0-9eE]+$").any():
        return pa.nulls(len(texts), pa.float64())
    fits = {mark: _matches(texts, pattern) for mark, pattern in _SPELLED.items()}
    has = {mark: _matches(texts, re.escape(mark)) for mark in fits}
    for mark, other in _OTHER_MARK.items():
        clear = fits[mark] & ~fits[other]
        _note_example(habits.decimal, mark, texts, clear & has[mark])
        _note_example(habits.grouping, other, texts, clear & has[other])

    decimal_comma = fits[","] & ~fits["."]
    for mark in fits:
        unclear = fits["."] & fits[","] & has[mark]
        if unclear.any():
            as_grouping = habits.groups_thousands(mark)
            habits.unclear.setdefault((mark, as_grouping), (name, texts[unclear.argmax()].as_py()))
            if as_grouping == (mark == "."):
                decimal_comma |= unclear

    with_point = pc.replace_substring_regex(texts, "[ ',]", "")
    with_comma = pc.replace_substring(pc.replace_substring_regex(texts, "[ '.]", ""), ",", ".")
    plain = pc.if_else(decimal_comma, with_comma, with_point)
    is_number = (fits["."] | fits[","]) & _matches(plain, PLAIN_NUMBER)
    return pc.if_else(is_number, plain, _NULL).cast(pa.float64())


def _plain_numbers(name: str, cells: pa.Array, habits: NumberHabits) -> pa.Array | None:
    """The fast path: a column of numbers, or of strings with nothing but digits and decimal points."""
    if is_numeric(cells.type):
        return cells.cast(pa.float64(), safe=False)
    if not pa.types.is_string(cells.type) or "." in habits.grouping:
        return None
    numbers = cast_or_none(cells, pa.float64())
    if numbers is not None and not ("." in habits.decimal and (".", False) in habits.unclear):
        telling = _with_three_decimals(cells)
        if "." not in habits.decimal:
            telling = pa.concat_arrays([telling, cells.slice(0, 2000)])
        if len(telling):
            parse_numbers(name, telling.unique(), habits)
    return numbers


def _with_three_decimals(cells: pa.Array) -> pa.Array:
    """Of plain numbers, those that could be thousands."""
    if cells.null_count == len(cells):
        return cells.slice(0, 0)
    _, offsets, characters = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    long_enough = np.flatnonzero(np.diff(bounds) >= len("7.350"))
    fourth_last = np.frombuffer(characters, np.uint8)[bounds[long_enough + 1] - 4]
    return cells.take(long_enough[fourth_last == ord(".")])


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _note_example(examples: dict[str, str], mark: str, texts: pa.Array, shows_it: np.ndarray) -> None:
    if mark not in examples and shows_it.any():
        chosen = texts.filter(shows_it)
        for text in chosen.filter(_matches(chosen, r"[.,]\d")).slice(0, 1).to_pylist():  # "1." is a list's number.
            examples[mark] = text
