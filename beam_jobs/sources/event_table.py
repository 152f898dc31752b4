"""Rows with the columns of MEDS, which a MEDS data set has and a hospital's own tables are turned into."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from beam_jobs.facts import DEATH, FACT
from beam_jobs.sources.rows import Rows
from tfrecords_spec.coded import MISSING, CodedRows, Text, integers
from tfrecords_spec.event_columns import canonical_events
from tfrecords_spec.event_table import table_events
from tfrecords_spec.leaks import DEATH_CODES
from tfrecords_spec.timeline import DAY


def add_table_events(rows: Rows, *, meds: bool) -> None:
    """For rows of MEDS_COLUMNS. It leaves `rows.batch` as `canonical_events` gives it."""
    rows.batch = canonical_events(rows.batch, units=not rows.settings.five_columns)
    add_canonical_events(rows, rows.batch, meds=meds)


def add_canonical_events(rows: Rows, batch: pa.RecordBatch, *, meds: bool, untimed_codes: Sequence[str] = ()) -> None:
    """Adds a batch from `canonical_events`, which need not line up with `rows.batch`."""
    settings = rows.settings
    events, dropped = table_events(
        batch,
        meds=meds,
        date_delay_hours=settings.date_delay_hours,
        keep_codes=settings.keep_codes,
        untimed_codes=untimed_codes,
    )
    rows.events.append(events)
    rows.dropped.update(dropped)
    time = integers(batch["time"])
    if (is_death := Text.of(batch["code"]).matches(DEATH_CODES) & (time != MISSING)).any():
        # A death at midnight is a date from a registry, even where other deaths have their hour.
        time = np.where(time % DAY == 0, time + DAY, time)
        rows.facts.append(CodedRows.pack(FACT, is_death, Text.of(batch["subject_id"]), kind=DEATH, start=time))
