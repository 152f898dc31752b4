"""The columns of an event table under the names that people give them, alike for a file and a data frame."""

import re
from dataclasses import replace
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.errors import DataError
from hetev_core.tables import (
    CODE,
    IDENTIFIER,
    IGNORE,
    NUMBER,
    RESULT,
    TEXT,
    TIME,
    Columns,
    Reading,
    plain_name,
)
from hetev_core.tables.numbers import NumberHabits, read_results
from tfrecords_spec.text_values import first_filled, laboratory_results, with_unit

_NUMBER_NAMES = ("valuenum", "value_as_number", "value_numeric", "num_value", "numeric", "numeric_result", "result_num")
_TEXT_NAMES = ("value_text", "value_as_string", "value_string", "string_value", "text_result", "result_text")
_VALUE_NAMES = ("result", "result_value", "lab_result", "lab_value", "value_source_value")
_UNIT_NAMES = ("units", "uom", "valueuom", "value_unit", "result_unit", "result_units", "unit_source_value")
_RESULT = replace(RESULT.optional, number_beside="numeric_value")
_MEASURED = replace(
    RESULT.optional,
    needs_number=True,
    expected="a number such as -1234.5 or <0.01 (a column that also holds words is read with --column value=NAME)",
)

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
    "numeric_value": _MEASURED.or_named(*_NUMBER_NAMES, only_one=True),
    "text_value": _RESULT.or_named(*_TEXT_NAMES, only_one=True),
    "value": _RESULT.or_named(*_VALUE_NAMES, only_one=True),
    "unit": TEXT.optional.or_named(*_UNIT_NAMES, "unit_of_measure", only_one=True),
}

CARRIED = ("known_time", "known_time_is_date", "admission_id")
"""Columns that stay with each event, where a table has them."""

_DAYS_ZERO = ["0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01"]
_BOOKKEEPING = re.compile(r"^$|^unnamed|(id|key|index|row|no|nr|time|date|year)$")
_LIKE_A_VALUE = re.compile(r"value|result")


def canonical_events(batch: pa.RecordBatch, *, units: bool = True) -> pa.RecordBatch:
    """From a batch of EVENT_COLUMNS or MEDS_COLUMNS to subject_id, time, time_is_date, code, numeric_value, text_value.

    The code ends in `//unit` where the row has a unit, so that numbers in different units are never pooled.
    Outside MEDS, results are taken as laboratories write them, and a pressure such as 120/80 becomes two rows.
    """
    time, number, text = batch["time"], batch["numeric_value"], batch["text_value"]
    if text.type != RESULT.type:  # MEDS
        return _events(batch, time, with_unit(batch["code"], batch["unit"]) if units else batch["code"], number, text)
    number, remark = number.flatten()
    text, cell_number = pa.nulls(len(batch), TEXT.type), pa.nulls(len(batch), NUMBER.type)
    for result in (batch["text_value"], batch["value"]):
        if result.null_count < len(result):
            result_number, result_text = result.flatten()
            cell_number, text = _first_number(cell_number, result_number), first_filled(text, result_text)
    # A numeric_value may have been converted to the row's unit from the one that the laboratory wrote.
    converted = pc.and_(number.is_valid(), batch["unit"].is_valid())
    may_name_unit = pc.or_(remark.is_valid(), pc.and_not(cell_number.is_valid(), converted))
    text = first_filled(remark, text)
    time = _without_placeholders(time, batch["code"])
    events = _events(batch, time, batch["code"], _first_number(number, cell_number), text)
    return laboratory_results(events, batch["unit"], may_name_unit)


def check_no_values_in(unread: list[tuple[str, pa.Array]], path: str, reading: Reading) -> None:
    """`unread` has the name and first cells of each column without a role, in an event table that has no values."""
    for name, cells in unread:
        if _BOOKKEEPING.search(plain_name(name)) or reading.names(IGNORE, name):
            continue
        if _LIKE_A_VALUE.search(plain_name(name)) or holds_numbers(cells):
            raise DataError(
                f"{path} has a column {name} and no numeric_value. If it holds the events' values, pass "
                f"--column 'value={name}'. Otherwise pass --column 'ignore={name}'."
            )


def _events(batch: pa.RecordBatch, time: pa.Array, code: pa.Array, number: pa.Array, text: pa.Array) -> pa.RecordBatch:
    columns = {"subject_id": batch["subject_id"], "time": time, "time_is_date": batch["time_is_date"]}
    columns |= {"code": code, "numeric_value": number, "text_value": text}
    return pa.record_batch(columns | {name: batch[name] for name in CARRIED if name in batch.schema.names})


def _first_number(first: pa.Array, second: pa.Array) -> pa.Array:
    return first if second.null_count == len(second) else pc.if_else(first.is_null(nan_is_null=True), second, first)


def _without_placeholders(time: pa.Array, code: pa.DictionaryArray) -> pa.Array:
    """Databases and spreadsheets write a lost time as their day zero, which would put the event before all others."""
    ancient = pc.less(time, pa.scalar(datetime(1900, 1, 2), TIME.type))
    if not ancient.true_count:
        return time
    day = pc.strftime(time.filter(ancient), "%Y-%m-%d")
    is_birth = pc.equal(pc.utf8_upper(code.filter(ancient).dictionary_decode()), "MEDS_BIRTH")
    ancient = ancient.fill_null(False)
    lost = pc.replace_with_mask(ancient, ancient, pc.and_not(pc.is_in(day, pa.array(_DAYS_ZERO)), is_birth))
    return pc.if_else(lost, pa.scalar(None, TIME.type), time)


def holds_numbers(cells: pa.Array) -> bool:
    """Whether most of the filled cells are numbers."""
    if pa.types.is_nested(cells.type):
        return False
    results = read_results("", cells, NumberHabits())
    return 2 * results.flatten()[0].is_valid().true_count > results.is_valid().true_count
