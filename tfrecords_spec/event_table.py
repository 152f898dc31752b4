"""A table with the columns of MEDS as events, alike for a file and for a table in memory."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from hetev_core.errors import DataError
from tfrecords_spec import leaks
from tfrecords_spec.coded import MISSING, CodedRows, Mask, Text, integers
from tfrecords_spec.events import EVENT, SEX, timelines
from tfrecords_spec.text_values import clean_text, number_and_category
from tfrecords_spec.timeline import Timeline, Timelines

MEDS_LAYOUT = "MEDS"
NO_TIME = "no time"
SHIFTED, UNZONED = "shifted", "unzoned"
"""Times that were moved to UTC from another zone, and times that name no zone."""


def zone_kinds(kind: pa.DataType) -> set[str]:
    zone = getattr(kind, "tz", None)
    return {UNZONED} if zone is None else set() if zone.upper() in ("UTC", "ETC/UTC", "+00:00") else {SHIFTED}


def check_zones(found_in: Mapping[str, str]) -> None:
    if SHIFTED in found_in and UNZONED in found_in:
        raise DataError(
            f"{found_in[SHIFTED]} has times with a zone, and {found_in[UNZONED]} has times without one. They may be "
            "hours apart, which would let later events into a prediction. Give every time its zone, or none."
        )


def timelines_from_table(table: pa.Table, layout: str = "") -> Iterator[Timeline]:
    """The timelines, by ascending subject_id, of a table of subject_id, time, code, numeric_value and text_value.

    The last two columns are optional. `layout` is that of the lake which the model learned from.
    """
    for name in ("subject_id", "time", "code"):
        if name not in table.column_names:
            raise DataError(f"The table has no column {name}. It needs subject_id, time and code.")
    if pa.types.is_integer(table["time"].type) or pa.types.is_floating(table["time"].type):
        raise DataError("The column time holds numbers. It needs dates with times.")

    def column(name: str, kind: pa.DataType) -> pa.Array:
        if name not in table.column_names:
            return pa.nulls(len(table), kind)
        try:
            return table[name].cast(kind, safe=kind == pa.int64()).combine_chunks()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise DataError(f"The column {name} cannot be read as {kind}.") from None

    typed = {
        "subject_id": column("subject_id", pa.int64()),
        "time": column("time", pa.timestamp("us")),
        "code": clean_text(column("code", pa.string())),
        "numeric_value": column("numeric_value", pa.float64()),
        "text_value": clean_text(column("text_value", pa.string())),
    }
    for name in ("subject_id", "code"):
        if typed[name].null_count:
            raise DataError(f"The column {name} is empty in {typed[name].null_count} rows. Every row needs one.")
    events, _ = table_events(pa.record_batch(typed), meds=layout == MEDS_LAYOUT)
    return timelines(CodedRows.concat([events]))


def table_timelines(table: pa.Table, layout: str = "") -> Timelines:
    """The same as one block."""
    return Timelines.of(list(timelines_from_table(table, layout)))


def table_events(batch: pa.RecordBatch, *, meds: bool) -> tuple[CodedRows, dict[str, int]]:
    """The events of typed columns, and how many rows each rule dropped."""
    code, time = Text.of(batch["code"]), integers(batch["time"])
    text = Text.of(batch["text_value"])
    number, category = number_and_category(batch["numeric_value"].to_numpy(zero_copy_only=False), text)
    rules: dict[str, Mask]
    if meds:
        rules = {rule: code.matches(pattern) for rule, pattern in leaks.MEDS_CODES.items()}
        rules[leaks.CODE_STATUS] |= text.matches(leaks.END_OF_LIFE_TEXT)
    else:
        # MEDS defines a row without a time as static. Elsewhere it may be a late result whose time was lost.
        rules = {leaks.DISCHARGE: code.matches(f"^{leaks.DEATH}$"), NO_TIME: (time == MISSING) & ~code.matches(SEX)}
    keep, dropped = np.ones(len(time), bool), {}
    for rule, mask in rules.items():
        dropped[rule] = int(np.count_nonzero(keep & mask))
        keep &= ~mask
    subjects = integers(batch["subject_id"])
    events = CodedRows.pack(EVENT, keep, subject_id=subjects, time=time, code=code, category_0=category, value_0=number)
    return events, dropped
