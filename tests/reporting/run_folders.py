"""Run folders with invented predictions, in the format that training writes."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def write_predictions(path, *, samples=200, patients=100, cohort=0, seed=0, skill=1.5, rate=0.3, first_subject=0):
    """The same `cohort` gives the same samples, whatever the `seed` and `skill` of the model."""
    random = np.random.default_rng(cohort)
    subjects = np.sort(random.integers(patients, size=samples))
    labels = random.random(samples) < rate
    noise = random.normal(size=samples) + 0.4 * np.random.default_rng([seed, int(skill * 1000)]).normal(size=samples)
    table = pa.table(
        {
            "subject_id": subjects + first_subject,
            "prediction_time": np.arange(samples).astype("datetime64[us]"),
            "boolean_value": labels,
            "predicted_boolean_probability": np.float32(1 / (1 + np.exp(1.8 - skill * labels - noise))),
            "age": pa.array(np.float32(20 + subjects % 70), mask=subjects % 50 == 0),
            "sex": np.array(["F", "M"])[subjects % 2],
        }
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def write_run(folder, model="helstm", task="death", seed=0, record=None, tuning=None, insights=None, **predictions):
    write_predictions(folder / "held_out.parquet", seed=seed, **predictions)
    write_predictions(folder / "tuning.parquet", seed=seed, **predictions | {"cohort": 99} | (tuning or {}))
    split = {"patients": 100, "samples": 200, "positives": 60, "events": 12345, "mean_span_hours": 71.5}
    stored = {
        "format_version": 1,
        "kind": "events",
        "model": model,
        "preset": "default",
        "seed": seed,
        "task": task,
        "settings": {"hidden": 64, "epochs": 10},
        "lake_fingerprint": "0123456789abcdef",
        "layout": "mimic-iii",
        "cohort": {
            "description": "Death in hospital.",
            "retrospective": task == "death",
            "flow": [{"description": "Admissions", "remaining": 700}, {"description": "Adults", "remaining": 600}],
            "splits": dict.fromkeys(["train", "tuning", "held_out"], split),
        },
        "history": [
            {"epoch": n, "train_loss": 0.7 / n, "tuning_loss": 0.4 + (n - 3) ** 2 / (40 + seed), "seconds": 1}
            for n in range(1, 6 * (model != "gbt"))
        ],
        "best_epoch": 3,
        "remarks": [],
    }
    (folder / "run.json").write_text(json.dumps(stored | (record or {})))
    if insights:
        (folder / "insights.json").write_text(json.dumps(insights))
    return folder


def some_insights(seed=0, name="Lactate"):
    random = np.random.default_rng(seed)
    types = [{"code": "LAB/1", "description": name}, {"code": "CHART/2", "description": ""}]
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
                write_predictions(folder / path, seed=seed, skill=2 - 0.3 * row + 0.1 * column, **predictions)
                arms.append({"series": one, "level": level, "seed": seed, "predictions": path})
    record = {"format_version": 1, "kind": "event-ablation", "ablation": name, "task": "death", "preset": "paper"}
    (folder / "run.json").write_text(json.dumps(record | {"lake_fingerprint": "0123456789abcdef", "arms": arms}))
    return folder
