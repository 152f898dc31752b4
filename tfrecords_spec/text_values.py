"""What an event's text means: nothing, a number, a unit, a pair of pressures or a category."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.tables.numbers import PLAIN_NUMBER, UNIT
from hetev_core.tables.text import encoded
from tfrecords_spec.coded import Text

_DEIDENTIFIED = "___"
_NULL = pa.scalar(None, pa.string())
_REMARK_AND_UNIT = rf"^(?P<remark>(?:(?:[<>]=?|[≤≥]|HH?|LL?|\([HL]\)|\*+|!+)(?: |$))*)(?P<unit>{UNIT}|)$"
_PRESSURES = r"^(?P<systolic>\d{2,3}) ?/ ?(?P<diastolic>\d{1,3})(?: ?\(\d+\))?(?: ?(?P<unit>mm ?Hg))?$"
_LOWEST_SYSTOLIC = 40  # Below it, a pair is more likely a score, a date or a ventilator's setting.
_ENDINGS = ("", " systolic", " diastolic")
_PRESSURE_CODE = r"(?i)pressure|(^|[^a-z])(ni|[nap])?(bp|pap)([^a-z]|$)"


def number_and_category(number: NDArray[np.float64], text: Text) -> tuple[NDArray[np.float64], Text]:
    """The number comes first. Text that is a number stands in for a missing one, and is never a category."""
    numeric = pc.match_substring_regex(text.values, PLAIN_NUMBER)
    written = text.lookup(pc.if_else(numeric, text.values, "nan").cast(pa.float64()), np.nan)
    is_category = text.lookup(pc.and_not(pc.not_equal(text.values, _DEIDENTIFIED), numeric), False)
    return np.where(np.isnan(number), written, number), text.where(is_category)


def laboratory_results(events: pa.RecordBatch, unit: pa.DictionaryArray, may_name_unit: pa.Array) -> pa.RecordBatch:
    """Takes events whose `text_value` is what stood beside or in place of the number, and their units.

    Where `may_name_unit`, one in the cell, as in `88 µmol/L`, replaces the row's own. `120/80` becomes two events.
    """
    text = events["text_value"]
    if text.null_count < len(text):
        remarks, units = pc.extract_regex(text.dictionary, _REMARK_AND_UNIT).flatten()
        has_unit = pc.not_equal(units, "").fill_null(False)
        if has_unit.true_count and may_name_unit.true_count:
            moves = pc.and_(has_unit.take(text.indices), may_name_unit).fill_null(False)
            written = encoded(units, pc.if_else(moves, text.indices, None))
            remarks = pc.utf8_trim_whitespace(remarks)
            # The dictionary's second half has the texts without their units.
            texts = pa.concat_arrays([text.dictionary, pc.if_else(pc.equal(remarks, ""), _NULL, remarks)])
            indices = pc.if_else(moves, pc.add(text.indices, len(text.dictionary)), text.indices)
            events, unit = _with(events, text_value=encoded(texts, indices)), first_filled(written, unit)
        events, unit = _pressures_apart(events, unit)
    return _with(events, code=with_unit(events["code"], unit))


def with_unit(code: pa.DictionaryArray, unit: pa.DictionaryArray) -> pa.DictionaryArray:
    """`code//unit`, or the code alone where there is no unit or the code already ends in it."""
    if unit.null_count == len(unit):
        return code
    choices = len(unit.dictionary) + 1
    pairs = pc.add(pc.multiply(code.indices.cast(pa.int64()), choices), unit.indices.fill_null(choices - 1))
    pairs = pairs.dictionary_encode()
    code_indices, unit_indices = np.divmod(pairs.dictionary.to_numpy(), choices)
    units = [*unit.dictionary.to_pylist(), ""]
    joined = []
    for name, index in zip(code.dictionary.take(code_indices).to_pylist(), unit_indices.tolist(), strict=True):
        is_said = not units[index] or name.endswith(f"//{units[index]}")
        joined.append(name if is_said else f"{name}//{units[index]}")
    return encoded(pa.array(joined, pa.string()), pairs.indices)


def first_filled(first: pa.DictionaryArray, second: pa.DictionaryArray) -> pa.DictionaryArray:
    """Each row's text in `first`, or else in `second`."""
    if first.null_count == len(first):
        return second
    shifted = pc.add(second.indices, pa.scalar(len(first.dictionary), pa.int32()))
    return encoded(pa.concat_arrays([first.dictionary, second.dictionary]), pc.coalesce(first.indices, shifted))


def _pressures_apart(events: pa.RecordBatch, unit: pa.DictionaryArray) -> tuple[pa.RecordBatch, pa.DictionaryArray]:
    """Each row with a pair of pressures becomes `CODE systolic` and `CODE diastolic`."""
    code, text = events["code"], events["text_value"]
    *pair, written_unit = pc.extract_regex(text.dictionary, _PRESSURES).flatten()
    if pair[0].null_count == len(pair[0]):
        return events, unit
    systolic, diastolic = (Text.of(text).lookup(part.cast(pa.float64()), np.nan) for part in pair)
    is_pair = (systolic > diastolic) & ((systolic >= _LOWEST_SYSTOLIC) | Text.of(code).matches(_PRESSURE_CODE))
    pairs, others = np.flatnonzero(is_pair), np.flatnonzero(~is_pair)
    rows = np.concatenate([others, pairs, pairs])
    kind = np.repeat([0, 1, 2], [len(others), len(pairs), len(pairs)])

    # A unit that ends the code stays at its end.
    names = [
        pc.replace_substring_regex(code.dictionary, "^(.*?)(//(?:[^/]+/?)*)?$", rf"\1{word}\2") for word in _ENDINGS
    ]
    codes = Text.of(code).indices[rows] + kind * len(code.dictionary)
    numbers = events["numeric_value"].to_numpy(zero_copy_only=False)
    written = encoded(pc.if_else(pc.equal(written_unit, ""), _NULL, written_unit), text.indices)
    changed = _with(
        events.take(rows),
        code=encoded(pa.concat_arrays(names), pa.array(codes, pa.int32())),
        numeric_value=pa.array(np.concatenate([numbers[others], systolic[pairs], diastolic[pairs]]), from_pandas=True),
        text_value=text.take(pa.array(rows, mask=kind > 0)),
    )
    return changed, first_filled(written, unit).take(rows)


def _with(batch: pa.RecordBatch, **columns: pa.Array) -> pa.RecordBatch:
    return pa.record_batch({name: columns.get(name, batch[name]) for name in batch.schema.names})
