"""Generated cohorts as frames, for the workflows' guards. Creatinine raises the risk, and the rest is noise."""

import numpy as np
import pandas as pd

RISK = "predicted_boolean_probability"
START, HOUR = pd.Timestamp("2020-01-01"), pd.Timedelta(hours=1)


def cohort(patients=400, seed=0, first_id=1, base=-1.2):
    """Events and labels. Patient n arrives on day n, and is predicted for 12 hours later."""
    rng, ids = np.random.default_rng(seed), np.arange(first_id, first_id + patients)
    arrival, severity = START + 24 * HOUR * np.arange(patients), rng.normal(size=patients)
    values = {
        "creatinine": np.exp(0.4 * severity),
        "pulse": rng.normal(80, 12, patients),
        "noise": rng.normal(140, 3, patients),
    }
    events = pd.concat(
        pd.DataFrame({"subject_id": ids, "time": arrival + hour * HOUR, "code": code, "numeric_value": value})
        for hour, (code, value) in enumerate(values.items(), 1)
    )
    outcome = rng.random(patients) < 1 / (1 + np.exp(-base - 2 * severity))
    labels = pd.DataFrame({"subject_id": ids, "prediction_time": arrival + 12 * HOUR, "boolean_value": outcome})
    return events.reset_index(drop=True), labels


def with_rows(events, labels, code, **columns):
    """Adds an event for each row of `labels`, an hour before its prediction time."""
    rows = pd.DataFrame({"subject_id": labels.subject_id, "time": labels.prediction_time - HOUR, "code": code})
    return pd.concat([events, rows.assign(**columns)], ignore_index=True)


def scaled(events, code, factor):
    return events.assign(numeric_value=events.numeric_value * np.where(events.code == code, factor, 1))
