"""What a text cell means: nothing, a number or a category."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.coded import Text

PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_DEIDENTIFIED = "___"


def clean_text(column: pa.Array) -> pa.DictionaryArray:
    """Trimmed, with one spelling for accents and spaces. Empty strings become nulls."""
    column = column.dictionary_encode()
    values = pc.utf8_trim(column.dictionary, " \t\r\n\0\u00a0")
    if pc.all(pc.string_is_ascii(values)).as_py() is False:
        values = pa.array([unicodedata.normalize("NFC", value).replace("\u00a0", " ") for value in values.to_pylist()])
    renumbered = pa.array(np.arange(len(values), dtype=np.int32), mask=pc.binary_length(values).to_numpy() == 0)
    indices = renumbered.take(column.indices) if renumbered.null_count else column.indices
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def number_and_category(number: NDArray[np.float64], text: Text) -> tuple[NDArray[np.float64], Text]:
    """The number comes first. Text that is a number stands in for a missing one, and is never a category."""
    numeric = pc.match_substring_regex(text.values, PLAIN_NUMBER)
    written = text.lookup(pc.if_else(numeric, text.values, "nan").cast(pa.float64()), np.nan)
    is_category = text.lookup(pc.and_not(pc.not_equal(text.values, _DEIDENTIFIED), numeric), False)
    return np.where(np.isnan(number), written, number), text.where(is_category)
