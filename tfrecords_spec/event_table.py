"""A table with the columns of MEDS as events, alike for a file and for a table in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hetev_core.tables import (
    BOOLEAN,
    IDENTIFIER,
    TIME,
    Reading,
    TableOrPath,
    TableReader,
    check_named_columns,
    check_zones,
    table_path,
)
from hetev_core.tables.reader import read_whole
from tfrecords_spec import leaks
from tfrecords_spec.blocks import Block, at_latest, at_times
from tfrecords_spec.coded import MISSING, CodedRows, Mask, Text, integers
from tfrecords_spec.event_columns import MEDS_COLUMNS, canonical_events
from tfrecords_spec.events import AGE, BIRTH_CODES, EVENT, SEX, admission_key, sort_events
from tfrecords_spec.exports import INPUT, ROLES, Shape, no_events, shape_events, understand
from tfrecords_spec.text_values import number_and_category
from tfrecords_spec.timeline import HOUR, Timeline, Timelines

MEDS_LAYOUT = "MEDS"
NO_TIME = "no time"
DATE_DELAY_HOURS = 24.0
PREDICTION_TIMES = {"subject_id": IDENTIFIER, "prediction_time": TIME, "boolean_value": BOOLEAN.optional}


def known_times(times: NDArray[np.int64], is_date: Mask, delay_hours: float) -> NDArray[np.int64]:
    """What has only a date may have come at any hour of that day, so it is known once the day is over."""
    return np.where(is_date, times + round(delay_hours * HOUR), times) if is_date.any() else times


def table_events(
    batch: pa.RecordBatch,
    *,
    meds: bool,
    date_delay_hours: float = DATE_DELAY_HOURS,
    keep_codes: Sequence[str] = (),
    untimed_codes: Sequence[str] = (),
) -> tuple[CodedRows, dict[str, int]]:
    """The events of a batch from `canonical_events`, and how many rows each rule dropped.

    The user has vouched for `keep_codes`, and for `untimed_codes` also that they hold from the start.
    """
    code, text = Text.of(batch["code"]), Text.of(batch["text_value"])
    is_date = batch["time_is_date"].to_numpy(zero_copy_only=False) & ~code.matches(f"{BIRTH_CODES}|^{AGE}$")
    time = happened = known_times(integers(batch["time"]), is_date, date_delay_hours)
    if "known_time" in batch.schema.names:
        is_date = batch["known_time_is_date"].to_numpy(zero_copy_only=False)
        reported = known_times(integers(batch["known_time"]), is_date, date_delay_hours)
        time = np.where(code.matches(BIRTH_CODES), time, np.maximum(time, reported))
        happened = np.where(happened == MISSING, time, happened)
    number, category = number_and_category(batch["numeric_value"].to_numpy(zero_copy_only=False), text)
    untimed = time == MISSING
    rules = dict(leaks.giveaways(code, [category], untimed, [*keep_codes, *untimed_codes]))
    if not meds:
        # MEDS defines a row without a time as static. Elsewhere it may be a late result whose time was lost.
        static = [SEX, f"^{AGE}$", leaks.code_pattern(untimed_codes)] if untimed_codes else [SEX, f"^{AGE}$"]
        rules[NO_TIME] = untimed & ~code.matches("|".join(static))
    keep, dropped = np.ones(len(time), bool), {}
    for rule, mask in rules.items():
        dropped[rule] = int(np.count_nonzero(keep & mask))
        keep &= ~mask
    columns = {"time": time, "happened": happened, "code": code, "category_0": category, "value_0": number}
    if "admission_id" in batch.schema.names:
        columns["admission"] = admission_key(Text.of(batch["admission_id"]))
    return CodedRows.pack(EVENT, keep, Text.of(batch["subject_id"]), **columns), dropped


def table_timelines(
    table: TableOrPath, layout: str = "", settings: Mapping[str, Any] | None = None, reading: Reading | None = None
) -> Timelines:
    """All patients of an event table that fits in memory, by ascending subject_id.

    Args:
        table: subject_id, time, and either code with its value and unit, or a column for each measure.
        layout: that of the lake which the model learned from.
        settings: those of that lake.
        reading: how the table is written.
    """
    return _read_timelines(table, layout, settings or {}, reading or Reading(), [])[0]


def table_block(
    events: TableOrPath,
    at: TableOrPath | None = None,
    layout: str = "",
    settings: Mapping[str, Any] | None = None,
    reading: Reading | None = None,
) -> Block:
    """`table_timelines`, with a sample for each row of `at` (subject_id, prediction_time) or at each latest event."""
    reading = reading or Reading()
    if at is None:
        return at_latest(table_timelines(events, layout, settings, reading))
    reader = TableReader(PREDICTION_TIMES, reading)
    with table_path(at, "prediction times") as path:
        times, header = read_whole(reader, [path]), reader.header(path)
    timelines, zones = _read_timelines(events, layout, settings or {}, reading, header)
    check_zones(zones | reader.zones)
    return at_times(timelines, times)


def timelines_from_table(table: TableOrPath, layout: str = "") -> Iterator[Timeline]:
    """`table_timelines`, one patient at a time."""
    return table_timelines(table, layout).each()


def _read_timelines(
    table: TableOrPath, layout: str, settings: Mapping[str, Any], reading: Reading, other_header: list[str]
) -> tuple[Timelines, dict[str, str]]:
    """The timelines, and the kinds of time zone that the table has."""
    rules = {name: settings[name] for name in ("date_delay_hours", "keep_codes") if name in settings}
    five_columns = settings.get("five_columns", False)
    with table_path(table, "events") as path:
        reader = TableReader(ROLES, reading)
        first_rows = reader.first_rows(path)
        check_named_columns(reading, [*ROLES, INPUT], [[name for name, _ in first_rows], other_header])
        shape = understand(path, first_rows, reading, for_run=True)
        if not shape.has_events:
            raise no_events(path, shape)
        meds = layout == MEDS_LAYOUT and _follows_meds(shape)
        if meds:
            reader.columns = MEDS_COLUMNS
            batches = [
                canonical_events(rows, units=not five_columns) for rows in read_whole(reader, [path]).to_batches()
            ]
        else:
            shape = shape.in_five_columns() if five_columns else shape
            reader.columns = shape.columns
            batches = [batch for rows in read_whole(reader, [path]).to_batches() for batch in shape_events(shape, rows)]
    events = [table_events(batch, meds=meds, **rules)[0] for batch in batches]
    return sort_events(CodedRows.concat([CodedRows.empty(EVENT), *events])).timelines, reader.zones


def _follows_meds(shape: Shape) -> bool:
    """A run that learned from MEDS may also be given a table with other names."""
    has_its_names = all(shape.roles.get(role, role) == role for role in MEDS_COLUMNS)
    return has_its_names and "code" in shape.roles and ("numeric_value" in shape.roles or "value" not in shape.roles)
