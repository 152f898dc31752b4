"""Run folders with invented predictions, in the format that training writes, and ways to read a report's contents."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hetev.reporting.report import build_report
from hetev_core.runs import FORMAT_VERSION

RISK = "predicted_boolean_probability"
FUTURE = "Its prediction times are anchored on the future."


def invent(*, samples=200, patients=100, cohort=0, seed=0, skill=1.5, rate=0.3, first_subject=0, prefix=None):
    """The same `cohort` gives the same samples, whatever the `seed` and `skill` of the model."""
    random = np.random.default_rng(cohort)
    subjects = np.sort(random.integers(patients, size=samples))
    labels = random.random(samples) < rate
    noise = random.normal(size=samples) + 0.4 * np.random.default_rng([seed, int(skill * 1000)]).normal(size=samples)
    ids = subjects + first_subject
    return pa.table(
        {
            "subject_id": ids if prefix is None else pa.array([f"{prefix}{each}" for each in ids], pa.string()),
            "prediction_time": (2 * np.arange(samples)).astype("datetime64[D]").astype("datetime64[us]"),
            "boolean_value": labels,
            RISK: np.float32(1 / (1 + np.exp(1.8 - skill * labels - noise))),
            "age": pa.array(np.float32(20 + subjects % 70), mask=subjects % 50 == 0),
            "sex": np.array(["F", "M"])[subjects % 2],
        }
    )


def invent_hourly(*, stays=150, cohort=0, seed=0, skill=1.5, septic=0.3):
    """Labelled as in PhysioNet 2019: positive from 6 hours before onset, and ending within 10 hours of that."""
    random = np.random.default_rng(cohort)
    lengths = random.integers(8, 56, stays)
    first_positive = np.where(random.random(stays) < septic, (lengths - random.integers(7, 11, stays)).clip(0), 999)
    subjects = np.arange(stays).repeat(lengths)
    hours = np.concatenate([np.arange(length) for length in lengths])
    labels = hours >= first_positive[subjects]
    noise = random.normal(size=stays)[subjects] + np.random.default_rng([seed, cohort]).normal(size=len(hours)) / 2
    onsets = (first_positive[subjects] + 6).astype("datetime64[h]").astype("datetime64[us]")
    return pa.table(
        {
            "subject_id": subjects + 10**6 * cohort,
            "prediction_time": hours.astype("datetime64[h]").astype("datetime64[us]"),
            "boolean_value": labels,
            RISK: np.float32(1 / (1 + np.exp(3 - skill * labels - noise))),
            "age": np.float32(20 + subjects % 70),
            "sex": np.array(["F", "M"])[subjects % 2],
            "stay": np.zeros(len(hours), np.int32),
            "outcome_time": pa.array(onsets, mask=~labels),
        }
    )


def write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def write_run(folder, model="helstm", task="death", seed=0, record=None, tuning=None, insights=None, **predictions):
    write_table(folder / "held_out.parquet", invent(seed=seed, **predictions))
    write_table(folder / "tuning.parquet", invent(seed=seed, **predictions | {"cohort": 99} | (tuning or {})))
    split = {"patients": 100, "samples": 200, "positives": 60, "events": 12345, "mean_span_hours": 71.5}
    history = [
        {"epoch": n, "train_loss": 0.7 / n, "tuning_loss": 0.4 + (n - 3) ** 2 / (40 + seed), "seconds": 1, "events": 9}
        for n in range(1, 6)
    ]
    stored = {
        "format_version": FORMAT_VERSION,
        "kind": "events",
        "model": model,
        "preset": "default",
        "seed": seed,
        "task": task,
        "settings": {"units": 64, "epochs": 10},
        "reach": 1000,
        "lake_fingerprint": "0123456789abcdef",
        "lake_settings": {"lab_delay_hours": 2.0},
        "layout": "mimic-iii",
        "cohort": {
            "description": "Death in hospital",
            "outcome": "death in hospital",
            "retrospective": task == "death",
            "cautions": [FUTURE] if task == "death" else [],
            "flow": [{"description": "Admissions", "remaining": 700}, {"description": "Adults", "remaining": 600}],
            "splits": dict.fromkeys(["train", "tuning", "held_out"], split),
        },
        "history": [] if model == "gbt" else history,
        "best_epoch": 3,
    }
    (folder / "run.json").write_text(json.dumps(stored | (record or {})))
    if insights:
        (folder / "insights.json").write_text(json.dumps(insights))
    return folder


def write_evaluation(run, name, predictions, **fields):
    write_table(run / f"evaluations/{name}.parquet", predictions)
    (run / f"evaluations/{name}.json").write_text(json.dumps({"name": name, "layout": "eICU"} | fields))


def some_insights(seed=0, name="Lactate"):
    random = np.random.default_rng(seed)
    types = [
        {"code": "LAB//RESULT//50813//millimoles_per_litre_of_blood", "description": name},
        {"code": "CHART/2", "description": ""},
    ]
    return {
        "influence": [kind | {"mean_change": 0.5 / rank + seed / 10} for rank, kind in enumerate(types, 1)],
        "periods_hours": (3 * np.exp(random.uniform(1, 2, 16))).tolist(),
        "open_ratios": random.uniform(0.02, 0.2, 16).tolist(),
        "filter_clusters": [{"units": 7, "types": types}],
    }


def write_ablation(folder, name, series, levels, seeds=2, **predictions):
    """Skill falls from one series to the next, and rises with the level."""
    arms = []
    for row, one in enumerate(series):
        for column, level in enumerate(levels):
            for seed in range(seeds):
                path = f"{row}-{column}-{seed}/held_out.parquet"
                write_table(folder / path, invent(seed=seed, skill=2 - 0.3 * row + 0.1 * column, **predictions))
                arms.append({"series": one, "level": level, "seed": seed, "predictions": path})
    record = {"format_version": 1, "kind": "event-ablation", "ablation": name, "task": "death", "preset": "paper"}
    record |= {"lake_fingerprint": "0123456789abcdef", "settings": {}, "arms": arms}
    (folder / "run.json").write_text(json.dumps(record))
    return folder


def stored(run, split="held_out"):
    table = pq.read_table(run / f"{split}.parquet")
    return table["boolean_value"].to_numpy(), table[RISK].to_numpy().astype(float)


def only_section(folder, columns=None):
    (section,) = build_report([folder], columns).sections.values()
    return section


def rows(section, name):
    (table,) = [table for part in section.parts for table in part.tables if table.name == name]
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def charts(section):
    return {chart.name: chart for part in section.parts for chart in part.charts}
