"""Cells of text: ids, codes and words. The work is done once for each distinct string."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_CODE = ["", "NULL", "null", r"\N", "#N/A", "<NA>", "NaN", "nan"]
NO_TEXT = [*NO_CODE, "Null", "NA", "N/A", "n/a", "na", "NaT"]
"""How databases, R, pandas and spreadsheets write an empty cell. `None` is a finding, as in "Oxygen device: None"."""
NO_VALUE = [*NO_TEXT, "None"]

_NULL = pa.scalar(None, pa.string())
_TRUE = ["true", "t", "yes", "y", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "0", "0.0"]


def as_strings(cells: pa.Array) -> pa.Array:
    """Cells of any type as plain or dictionary-encoded strings."""
    if pa.types.is_dictionary(cells.type):
        indices = cells.indices.cast(pa.int32())
        return pa.DictionaryArray.from_arrays(indices, cells.dictionary.cast(pa.string()), safe=False)
    return cells.cast(pa.string())


def distinct(cells: pa.Array, empty: list[str]) -> tuple[pa.Array, pa.Array]:
    """The distinct strings, trimmed and null where they are among `empty`, and each cell's index into them."""
    encoded = as_strings(cells.dictionary_encode())
    texts = pc.utf8_trim(encoded.dictionary, " \t\r\n\0\u00a0")
    return pc.if_else(pc.is_in(texts, pa.array(empty)), _NULL, texts), encoded.indices


def encoded(texts: pa.Array, indices: pa.Array) -> pa.DictionaryArray:
    """The cells `texts[indices]`, with a dictionary that has no null and no string twice."""
    unique = texts.dictionary_encode()
    if len(unique.dictionary) < len(texts):
        indices = unique.indices.take(indices)
    return pa.DictionaryArray.from_arrays(indices.cast(pa.int32()), unique.dictionary, safe=False)


def normalised(texts: pa.Array) -> pa.Array:
    """With one spelling for accents and spaces."""
    if pc.all(pc.string_is_ascii(texts)).as_py() is not False:
        return texts
    plain = [text and unicodedata.normalize("NFC", text).replace("\u00a0", " ") for text in texts.to_pylist()]
    return pa.array(plain, pa.string())


def plain_digits(texts: pa.Array) -> list[str | None]:
    """For the slow paths: strings with full-width digits and typographic minus signs made plain."""
    return [text and unicodedata.normalize("NFKC", text).replace("\u2212", "-") for text in texts.to_pylist()]


def cast_or_none(texts: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The fast path: strings that all have Arrow's own spelling."""
    try:
        texts.slice(0, 200).cast(kind)  # A cast that fails still visits every cell, and slowly.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def misfits(texts: pa.Array, values: pa.Array, indices: pa.Array) -> pa.Array | None:
    """Which cells held a text that gave no value, if any did."""
    failed = pc.and_(texts.is_valid(), values.is_null())
    return failed.take(indices).fill_null(False) if failed.true_count else None


def read_text(cells: pa.Array, empty: list[str]) -> pa.DictionaryArray:
    texts, indices = distinct(cells, empty)
    return encoded(normalised(texts), indices)


def read_verbatim(cells: pa.Array) -> pa.Array:
    cells = cells.cast(pa.string())
    blank = pc.equal(cells, "")
    return pc.if_else(blank, _NULL, cells) if blank.true_count else cells


def read_booleans(cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    if pa.types.is_boolean(cells.type):
        return cells, None
    texts, indices = distinct(cells, NO_VALUE)
    place = pc.index_in(pc.utf8_lower(texts), pa.array(_TRUE + _FALSE))
    truth = pc.less(place, len(_TRUE))
    return truth.take(indices), misfits(texts, truth, indices)


def read_identifiers(cells: pa.Array) -> tuple[pa.DictionaryArray, pa.Array | None]:
    """Ids as text, and which cells lost digits when they were stored as numbers."""
    texts, ids, indices = _identifiers(cells)
    return encoded(ids, indices), misfits(texts, ids, indices)


def read_whole_numbers(cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    if pa.types.is_signed_integer(cells.type):
        return cells.cast(pa.int64()), None
    if pa.types.is_string(cells.type) and (numbers := cast_or_none(cells, pa.int64())) is not None:
        return numbers, None
    texts, ids, indices = _identifiers(cells)
    if (numbers := cast_or_none(ids, pa.int64())) is None:
        numbers = pa.array([_whole_number(text or "") for text in plain_digits(ids)], pa.int64())
    return numbers.take(indices), misfits(texts, numbers, indices)


def _identifiers(cells: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The distinct cells, the id that each stands for, and each cell's index into them."""
    if pa.types.is_floating(cells.type):
        return _floating_identifiers(cells)
    texts, indices = distinct(cells, NO_VALUE)
    if not pc.any(pc.match_substring_regex(texts, r"[.+]")).as_py():
        return texts, normalised(texts), indices
    # Beside 12.001, the id 12.000 is no decimal: it has a thousands separator, or is a name.
    has_fraction = pc.match_substring_regex(texts, r"^-?\d+\.\d*[1-9]\d*$")
    zeros = r"\.0$" if has_fraction.true_count else r"\.0+$"
    ids = pc.replace_substring_regex(texts, rf"^(-?\d+){zeros}", r"\1")
    # A spreadsheet rounds a long id to 1.23457E+11. R writes 100000 as 1e+05, which is exact.
    exact = pc.match_substring_regex(ids, r"^\d(\.\d+)?e\+0\d$")
    expanded = pc.if_else(exact, ids, _NULL).cast(pa.float64()).cast(pa.int64(), safe=False).cast(pa.string())
    rounded = pc.match_substring_regex(ids, r"^-?\d([.,]\d+)?[eE]\+\d+$")
    return texts, normalised(pc.if_else(rounded, expanded, ids)), indices


def _floating_identifiers(cells: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """pandas turns a column of ids into floats as soon as one is missing."""
    coded = cells.dictionary_encode()
    numbers = coded.dictionary.to_numpy(zero_copy_only=False)
    exact = np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
    whole = exact & (numbers == np.floor(numbers))
    texts = pa.array(numbers, from_pandas=True).cast(pa.string())
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
    return texts, pc.if_else(whole, integers, pc.if_else(exact, texts, _NULL)), coded.indices


def _whole_number(text: str) -> int | None:
    digits = text.removeprefix("-").removeprefix("+")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 19 and len(text) - len(digits) <= 1):
        return None
    return int(text) if int(digits) < 2**63 else None
