"""The columns of an event table under the names that people give them, alike for a file and a data frame."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.errors import DataError
from hetev_core.tables import (
    CODE,
    IDENTIFIER,
    NUMBER,
    RESULT,
    TEXT,
    TIME,
    Columns,
    Reading,
    TableOrPath,
    TableReader,
    check_named_columns,
    plain_name,
    table_path,
)
from hetev_core.tables.cells import schema_of
from hetev_core.tables.numbers import NumberHabits, read_results
from hetev_core.tables.reader import read_whole

_NUMBER_NAMES = ("valuenum", "value_as_number", "value_numeric", "num_value", "numeric", "numeric_result", "result_num")
_TEXT_NAMES = ("value_text", "value_as_string", "value_string", "string_value", "text_result", "result_text")
_VALUE_NAMES = ("result", "result_value", "lab_result", "lab_value", "value_source_value")
_UNIT_NAMES = ("units", "uom", "valueuom", "value_unit", "result_unit", "result_units", "unit_source_value")
_RESULT = replace(RESULT.optional, number_beside="numeric_value")

MEDS_COLUMNS: Columns = {
    "subject_id": IDENTIFIER,
    "time": TIME.or_empty.dated(by="code"),
    "code": CODE,
    "numeric_value": NUMBER.optional,
    "text_value": TEXT.optional,
    "unit": TEXT.optional,
}
"""The standard fixes the names, and its further columns may hold anything."""

EVENT_COLUMNS: Columns = {
    **MEDS_COLUMNS,
    "numeric_value": NUMBER.optional.or_named(*_NUMBER_NAMES, only_one=True),
    "text_value": _RESULT.or_named(*_TEXT_NAMES, only_one=True),
    "value": _RESULT.or_named(*_VALUE_NAMES, only_one=True),
    "unit": TEXT.optional.or_named(*_UNIT_NAMES, "unit_of_measure", only_one=True),
}

_BOOKKEEPING = re.compile(r"^$|^unnamed|(id|key|index|row|no|nr|time|date|year)$")
_LIKE_A_VALUE = re.compile(r"value|result")


def canonical_events(batch: pa.RecordBatch) -> pa.RecordBatch:
    """From a batch of EVENT_COLUMNS or MEDS_COLUMNS to subject_id, time, time_is_date, code, numeric_value, text_value.

    The code ends in `//unit` where the row has a unit, so that numbers in different units are never pooled.
    """
    number, text = batch["numeric_value"], batch["text_value"]
    if text.type == RESULT.type:
        results = [batch[name] for name in ("text_value", "value") if batch[name].null_count < len(batch)]
        text = pa.nulls(len(batch), TEXT.type)
        for result in results:
            result_number, result_text = result.flatten()
            number = pc.if_else(number.is_null(nan_is_null=True), result_number, number)
            text = _first_filled(text, result_text)
    columns = {name: batch[name] for name in ("subject_id", "time", "time_is_date")}
    code = with_unit(batch["code"], batch["unit"])
    return pa.record_batch(columns | {"code": code, "numeric_value": number, "text_value": text})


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
    for name, index in zip(code.dictionary.take(code_indices).to_pylist(), unit_indices, strict=True):
        is_said = not units[index] or name.endswith(f"//{units[index]}")
        joined.append(name if is_said else f"{name}//{units[index]}")
    unique = pa.array(joined, pa.string()).dictionary_encode()
    return pa.DictionaryArray.from_arrays(unique.indices.take(pairs.indices), unique.dictionary)


def check_event_table(reader: TableReader, path: str) -> None:
    """Refuses a table that lacks a column, or whose values lie in a column that would not be read."""
    found = reader.check_header(path)
    chosen = {plain_name(role) for role, _ in reader.reading.columns}
    if "value" not in reader.columns or {"numeric_value", "value"} & set(found) or {"numericvalue", "value"} & chosen:
        return
    unread = [name for name in reader.header(path) if name not in found.values()]
    if not (suspects := [name for name in unread if not _BOOKKEEPING.search(plain_name(name))]):
        return
    for name, cells in reader.first_rows(path):
        if name in suspects and (_LIKE_A_VALUE.search(plain_name(name)) or _holds_numbers(cells)):
            raise DataError(
                f"{path} has a column {name} and no numeric_value. If it holds the events' values, pass "
                f"--column 'value={name}'. If the events have no numbers, pass --column value= with no name."
            )


def read_events(given: TableOrPath, reading: Reading | None = None, *, meds: bool = False) -> pa.Table:
    """A table of events that fits in memory, with the columns of canonical_events. An unreadable row is an error."""
    reader = TableReader(MEDS_COLUMNS if meds else EVENT_COLUMNS, reading or Reading())
    with table_path(given, "events") as path:
        check_named_columns(reader.reading, list(reader.columns), [reader.header(path)])
        check_event_table(reader, path)
        batches = read_whole(reader, [path]).to_batches()
    empty = pa.RecordBatch.from_pylist([], schema_of(reader.columns))
    return pa.Table.from_batches([canonical_events(batch) for batch in batches or [empty]])


def _first_filled(first: pa.DictionaryArray, second: pa.DictionaryArray) -> pa.DictionaryArray:
    if first.null_count == len(first):
        return second
    return pc.coalesce(first.dictionary_decode(), second.dictionary_decode()).dictionary_encode()


def _holds_numbers(cells: pa.Array) -> bool:
    if pa.types.is_nested(cells.type):
        return False
    results = read_results("", cells, NumberHabits(), None)
    return 2 * results.flatten()[0].is_valid().true_count > results.is_valid().true_count
