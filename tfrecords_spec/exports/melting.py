"""The events in a batch of an export's rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.tables import NUMBER, RESULT, TEXT, TIME
from hetev_core.tables.times import DAY, DAYS_THAT_SHOW_DATES
from tfrecords_spec.coded import integers
from tfrecords_spec.event_columns import CARRIED, canonical_events
from tfrecords_spec.events import AGE, BIRTH
from tfrecords_spec.exports.shapes import Shape


def shape_events(shape: Shape, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """From a batch of `shape.columns` to batches as `canonical_events` gives them."""
    if "code" in shape.roles:
        yield canonical_events(batch, units=not shape.five_columns)
    elif shape.only_code:
        code = _codes([shape.only_code], [len(batch)])
        yield canonical_events(batch.set_column(batch.schema.get_field_index("code"), "code", code))
    if shape.measures:
        # In a workbook, a cell with only a date looks like any other midnight.
        yield _melted(batch, list(shape.measures), "time", 1 if shape.in_workbook else DAYS_THAT_SHOW_DATES)
    stay_start = next((role for role in ("admission_time", "icu_start") if role in shape.roles), None)
    if shape.untimed:
        yield _melted(batch, shape.untimed, stay_start, DAYS_THAT_SHOW_DATES)
    if not shape.has_events:  # Beside events, a stay's start is repeated on every row.
        for role, code in (("admission_time", "HOSPITAL_ADMISSION"), ("icu_start", "ICU_ADMISSION")):
            if role in shape.roles:
                yield _events(batch, code, batch[role].is_valid(), role)
    yield from _demographics(shape, batch, stay_start or ("time" if shape.has_events else None))


def _melted(batch: pa.RecordBatch, names: list[str], time: str | None, min_days: int) -> pa.RecordBatch:
    """An event for each filled cell of those columns, with the column's name as its code."""
    rows = [np.flatnonzero(batch[f"measure {name}"].is_valid().to_numpy(zero_copy_only=False)) for name in names]
    results, units = [], []
    for name, filled in zip(names, rows, strict=True):
        results.append(batch[f"measure {name}"].take(filled))
        has_units = f"unit {name}" in batch.schema.names
        units.append(batch[f"unit {name}"].take(filled) if has_units else pa.nulls(len(filled), TEXT.type))
    keys = _keys(batch, time)
    days, into_day = np.divmod(integers(keys["time"]), DAY)
    # A measure that is at midnight day after day, and at no other time, has dates that were stored as times.
    dated = [not into_day[filled].any() and len(np.unique(days[filled])) >= min_days for filled in rows]
    keys, counts = keys.take(np.concatenate(rows)), [len(filled) for filled in rows]
    nothing = pa.nulls(len(keys), RESULT.type)
    columns = {
        "time_is_date": pc.or_(keys["time_is_date"], np.repeat(dated, counts)),
        "code": _codes([name.strip() for name in names], counts),
        "numeric_value": nothing,
        "text_value": nothing,
        "value": pa.concat_arrays(results),
        "unit": pa.concat_arrays(units),
    }
    return canonical_events(pa.record_batch({name: keys[name] for name in keys.schema.names} | columns))


def _demographics(shape: Shape, batch: pa.RecordBatch, age_time: str | None) -> Iterator[pa.RecordBatch]:
    if "sex" in shape.roles:
        yield _events(batch, "GENDER", batch["sex"].is_valid(), None, text_value=batch["sex"])
    if "birth_time" in shape.roles:
        yield _events(batch, BIRTH, batch["birth_time"].is_valid(), None, time=batch["birth_time"])
    elif "birth_year" in shape.roles:
        year = _number(batch["birth_year"]).to_numpy(zero_copy_only=False)
        is_year = (year > 1000) & (year < 3000)
        birth = (np.where(is_year, year, 1970).astype(np.int64) - 1970).astype("datetime64[Y]")
        yield _events(batch, BIRTH, pa.array(is_year), None, time=pa.array(birth.astype("datetime64[us]")))
    if "age" in shape.roles:
        age = _number(batch["age"])
        yield _events(batch, AGE, pc.greater_equal(age, 0), age_time, numeric_value=age)


def _events(batch: pa.RecordBatch, code: str, where: pa.Array, at: str | None, **given: pa.Array) -> pa.RecordBatch:
    """One event for each row that `where` chooses, at the time in the column `at`."""
    keys = _keys(batch, at)
    columns = {name: keys[name] for name in ("subject_id", "time", "time_is_date")} | {
        "code": _codes([code], [len(batch)]),
        "numeric_value": pa.nulls(len(batch), NUMBER.type),
        "text_value": pa.nulls(len(batch), TEXT.type),
    }
    return pa.record_batch(columns | given).filter(where)


def _keys(batch: pa.RecordBatch, time: str | None) -> pa.RecordBatch:
    columns = {
        "subject_id": batch["subject_id"],
        "time": batch[time] if time else pa.nulls(len(batch), TIME.type),
        "time_is_date": batch[f"{time}_is_date"] if time else pa.repeat(False, len(batch)),
    }
    return pa.record_batch(columns | {name: batch[name] for name in CARRIED if name in batch.schema.names})


def _codes(names: list[str], counts: list[int]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.repeat(np.arange(len(names), dtype=np.int32), counts), pa.array(names))


def _number(results: pa.StructArray) -> pa.Array:
    return results.flatten()[0]
