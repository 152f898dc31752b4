"""What a column's first cells show about it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.tables.numbers import NumberHabits, read_results
from hetev_core.tables.text import NO_VALUE, read_text
from hetev_core.tables.times import CLOCK
from tfrecords_spec.coded import Text

LEAST_STAYS = 5
"""Fewer show nothing of a table's habits."""

_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})([ T,]|$)"
_LIKE_A_TIME = r"\d[-/.: ]\w|^(19|2[012])\d{6}"
_LONGEST_RESULT = 60  # characters, on average


def as_text(cells: pa.Array) -> Text:
    is_plain = not (pa.types.is_nested(cells.type) or pa.types.is_null(cells.type) or pa.types.is_binary(cells.type))
    return Text.of(read_text(cells if is_plain else pa.nulls(len(cells), pa.string()), NO_VALUE))


def mostly(cells: pa.Array, pattern: str) -> bool:
    """Whether most of the filled cells have the pattern."""
    text = as_text(cells)
    return bool(2 * text.matches(pattern).sum() > text.present.sum())


def holds_dates(cells: pa.Array) -> bool:
    return mostly(cells, _DATE)


def holds_clocks(cells: pa.Array) -> bool:
    return pa.types.is_time(cells.type) if pa.types.is_temporal(cells.type) else mostly(cells, CLOCK)


def may_hold_times(cells: pa.Array) -> bool:
    """In any spelling, even one that cannot be read."""
    return pa.types.is_temporal(cells.type) or not as_text(cells).present.any() or mostly(cells, _LIKE_A_TIME)


def holds_prose(cells: pa.Array) -> bool:
    text = as_text(cells)
    lengths = text.lookup(pc.utf8_length(text.values), 0)
    return bool(lengths.sum() > _LONGEST_RESULT * np.count_nonzero(text.present))


def describes_the_stay(cells: pa.Array, stay: np.ndarray) -> bool:
    """Whether a column is merely repeated on every row of a stay, as an outcome is once it has been joined in."""
    text = as_text(cells)
    rows = np.bincount(stay)
    if np.count_nonzero(rows >= 3) < LEAST_STAYS or len(text.values) < 2:
        return False
    lowest, highest = np.full(len(rows), len(text.values)), np.full(len(rows), -1)
    np.minimum.at(lowest, stay, text.indices)
    np.maximum.at(highest, stay, text.indices)
    changes = (lowest != highest) & (rows > 0)
    return not changes.any() and bool(np.any((highest >= 0) & (rows >= 3)))


def names_the_measure(words: pa.Array, values: pa.Array, occasion: np.ndarray, least_rows: int) -> bool:
    """Whether `words` say what each of `values` is, as a long table's codes do.

    They do if they tell apart the rows of one patient and time, or if each word has numbers of its own size.
    """
    code = as_text(words)
    number = read_results("", values, NumberHabits()).flatten()[0].to_numpy(zero_copy_only=False)
    if len(code.values) < 2 or code.present.mean() < 0.99 or np.isnan(number).mean() > 0.5:
        return False
    occasions = len(np.unique(occasion))
    if len(np.unique(occasion * len(code.values) + code.indices)) > 1.1 * occasions:
        return True
    commonest = np.argsort(-np.bincount(code.indices[code.present]))[:20]
    groups = [np.abs(number[(code.indices == index) & ~np.isnan(number)]) for index in commonest]
    medians = [np.median(group) for group in groups if len(group) >= least_rows]
    return bool(medians and max(medians) > 4 * min(medians) > 0)
