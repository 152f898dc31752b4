"""A small event table with a planted signal: a high last `marker`, or a `rhythm` of "irregular", raises the risk."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

START, MINUTE = np.datetime64("2020-01-01", "us"), np.timedelta64(1, "m")


def write_planted(folder, patients=600, seed=0):
    rng, events, labels = np.random.default_rng(seed), [], []
    for subject in range(1, patients + 1):
        ill = rng.random() < 0.35
        minutes = np.sort(rng.choice(24 * 60, rng.integers(12, 30), replace=False))
        events.append((subject, START - 365 * 24 * 60 * rng.integers(20, 90) * MINUTE, "MEDS_BIRTH", None, None))
        events.append((subject, None, f"GENDER//{'FM'[subject % 2]}", None, None))
        for minute in minutes:
            code = rng.choice(["marker", "rhythm", "noise-a", "noise-b"])
            text = ("irregular" if rng.random() < 0.2 + 0.4 * ill else "regular") if code == "rhythm" else None
            value = None if text else rng.normal(2.0 * ill * (code == "marker"))
            events.append((subject, START + minute * MINUTE, str(code), value, text))
        events.append((subject, START + 30 * 60 * MINUTE, "outcome", float(ill), None))  # after the prediction time
        labels.append((subject, START + 24 * 60 * MINUTE, ill))
    tables = {
        "events": (events, ["subject_id", "time", "code", "numeric_value", "text_value"]),
        "labels": (labels, ["subject_id", "prediction_time", "boolean_value"]),
    }
    for name, (rows, names) in tables.items():
        pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names), folder / f"{name}.parquet")


def preprocess(folder, *options):
    command = ["preprocess", "events.parquet", "--labels", "labels.parquet", *options]
    subprocess.run([sys.executable, "-m", "cli", *command], cwd=folder, check=True, capture_output=True)
