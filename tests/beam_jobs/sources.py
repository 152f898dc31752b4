"""Small sources written from rows, and what a lake made of them holds."""

import csv
from datetime import datetime, timedelta

import numpy as np

from beam_jobs.prediction import read_histories
from beam_jobs.settings import Settings
from hetev_core.tables import Reading
from tfrecords_spec.histories import OUTCOMES

START = datetime(2024, 3, 1)
_START_US = np.datetime64(START, "us").astype(np.int64)


def at(hours):
    return START + timedelta(hours=hours)


def write_tables(folder, **tables):
    """Each table is a list of dicts. A column that a row lacks is empty."""
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
            writer.writeheader()
            writer.writerows(rows)
    return folder


def hours(time):
    return None if abs(int(time)) > 2**62 else round(float(time - _START_US) / 3.6e9, 2)


def events_in(timelines):
    """As (subject, hours after START, code, then its categories and its number), in order."""
    strings, found = timelines.strings.to_pylist(), []
    for event, patient in enumerate(timelines.patient):
        categories = [strings[index] for index in timelines.category[:, event] if index >= 0]
        numbers = [round(float(value), 3) for value in timelines.value[:, event] if not np.isnan(value)]
        subject, code = timelines.subject_id[patient].as_py(), strings[timelines.code[event]]
        found.append((subject, hours(timelines.time[event]), code, *categories, *numbers))
    return found


def read(source, **options):
    """The Histories of each shard, with no pipeline to wait for."""
    return list(read_histories(str(source), Settings(reading=Reading.of(**options))))


def stored(lake):
    return [lake.histories(shard) for shard in lake.events.shards]


def events_of(shards):
    return [event for histories in shards for event in events_in(histories.timelines)]


def stays_of(shards, unit="admission"):
    """As (start, end), in hours after START, and for an admission its outcome."""
    found = []
    for stays in (histories.stays(unit) for histories in shards):
        for start, end, outcome in zip(stays.start, stays.end, stays.outcome, strict=True):
            found.append((hours(start), hours(end), *([OUTCOMES[outcome]] if unit == "admission" else [])))
    return found


def labels_of(lake, task):
    """As (subject, prediction time, label), sorted."""
    samples = lake.samples(task).select(["subject_id", "prediction_time", "boolean_value"]).to_pylist()
    return sorted((str(row["subject_id"]), row["prediction_time"], row["boolean_value"]) for row in samples)
