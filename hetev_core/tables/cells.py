"""A piece of a table, from cells as they are stored to the types that were asked for."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hetev_core.errors import DataError
from hetev_core.tables import numbers, text, times
from hetev_core.tables.columns import BOOLEAN, CODE, ID, IDENTIFIER, NUMBER, RESULT, TEXT, TIME, Column, Columns
from hetev_core.tables.numbers import NumberHabits
from hetev_core.tables.times import TimeHabits


class Cells(NamedTuple):
    """Some rows of a table, not yet typed."""

    columns: dict[str, pa.Array]
    length: int
    skipped: dict[int, str | None]  # rows left out of `columns`, by position, with the cause. Blank rows have none


@dataclass
class Habits:
    """How one file writes its cells."""

    path: str
    times: TimeHabits
    numbers: NumberHabits = field(default_factory=NumberHabits)

    def absorb(self, later: "Habits") -> None:
        """Takes in what a later piece of the file showed."""
        self.times.zones |= later.times.zones
        self.numbers.absorb(later.numbers)


def schema_of(columns: Columns) -> pa.Schema:
    """That of the batches which a reader gives."""
    fields = {name: column.type for name, column in columns.items()}
    fields |= {f"{name}_is_date": pa.bool_() for name, column in columns.items() if column.tells_dates}
    return pa.schema(fields)


def typed(cells: Cells, columns: Columns, habits: Habits) -> tuple[pa.RecordBatch, dict[int, str]]:
    """The readable rows, and the cause for each unreadable one by its position in the piece."""
    arrays, misfits = _typed_columns(cells, columns, habits)
    batch = pa.record_batch(list(arrays.values()), schema=schema_of(columns))
    faults = {position: cause for position, cause in cells.skipped.items() if cause}
    gaps = [name for name, column in columns.items() if arrays[name].null_count and not column.may_be_empty]
    if not misfits and not gaps:
        return batch, faults

    failures = {f"{name} is not {columns[name].expected}": _mask(misfit) for name, misfit in misfits.items()}
    filled = np.any([_mask(arrays[name].is_valid()) for name in cells.columns], axis=0)
    failures |= {f"{name} is empty": _mask(arrays[name].is_null()) & filled for name in gaps}
    positions = np.delete(np.arange(cells.length + len(cells.skipped)), list(cells.skipped))
    keep = filled.copy()
    for cause, failed in failures.items():
        faults = dict.fromkeys(positions[failed].tolist(), cause) | faults
        keep &= ~failed
    return batch.filter(pa.array(keep)), faults


def _typed_columns(cells: Cells, columns: Columns, habits: Habits) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
    """The arrays of the batch, and for the columns that have any, the cells that do not fit."""
    arrays: dict[str, pa.Array] = {}
    misfits: dict[str, pa.Array | None] = {}
    read_times: dict[str, times.Times] = {}
    for name, column in columns.items():
        stored = cells.columns.get(name)
        try:
            if stored is None or stored.null_count == len(stored):
                arrays[name] = pa.nulls(cells.length, column.type)
            elif column.kind == TIME.kind:
                read_times[name] = times.read_times(habits.path, name, stored, column, habits.times)
                if column.clock:
                    read_times[name] = times.with_clock(read_times[name], arrays[column.clock])
                arrays[name], misfits[name] = read_times[name].utc, read_times[name].unreadable
            elif column.kind == RESULT.kind:
                known = arrays[column.number_beside].field("number") if column.number_beside in cells.columns else None
                arrays[name] = numbers.read_results(name, stored, habits.numbers, known, column.needs_number)
                misfits[name] = _only_words(arrays[name]) if column.needs_number else None
            else:
                arrays[name], misfits[name] = _convert(name, stored, column, habits)
        except pa.ArrowNotImplementedError:
            kind = cells.columns[name].type
            raise DataError(f"{habits.path}: {name} holds {kind}, which is not {column.expected}.") from None

    for name, column in columns.items():
        if column.tells_dates and name in read_times:
            codes = arrays.get(column.dates_by or "")
            arrays[f"{name}_is_date"] = times.only_dates(name, read_times[name], codes, column, habits.times)
        elif column.tells_dates:
            arrays[f"{name}_is_date"] = pa.repeat(False, cells.length)
    return arrays, {name: misfit for name, misfit in misfits.items() if misfit is not None}


def _convert(name: str, cells: pa.Array, column: Column, habits: Habits) -> tuple[pa.Array, pa.Array | None]:
    if column.kind == NUMBER.kind:
        return numbers.read_numbers(name, cells, habits.numbers)
    if column.kind == ID.kind:
        return text.read_whole_numbers(cells)
    if column.kind == IDENTIFIER.kind:
        return text.read_identifiers(cells)
    if column.kind == BOOLEAN.kind:
        return text.read_booleans(cells)
    if column.kind == TEXT.kind:
        return text.read_text(cells, text.NO_TEXT), None
    if column.kind == CODE.kind:
        return text.read_text(cells, text.NO_CODE), None
    return text.read_verbatim(cells), None


def _only_words(results: pa.StructArray) -> pa.Array | None:
    number, words = results.field("number"), results.field("text")
    if words.null_count == len(words):
        return None
    without_number = _mask(number.is_null()) & _mask(words.is_valid())
    return pa.array(without_number) if without_number.any() else None


def _mask(booleans: pa.Array) -> np.ndarray:
    return booleans.to_numpy(zero_copy_only=False)
