"""`hetev predict` on many patients with a few events each: its time, and whether its memory stays flat."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import HETEV, SCRATCH, print_table, time_command

FOLDER = SCRATCH / "scoring"
EVENTS_EACH, CODES = 6, 12
START, MINUTE = np.datetime64("2020-01-01", "us"), np.timedelta64(1, "m")


def write_cohort(name: str, patients: int, first_id: int) -> None:
    """Generated events, and labels that follow the first code's values."""
    rng, ids = np.random.default_rng(patients), np.arange(first_id, first_id + patients)
    ill, size = rng.random(patients) < 0.3, patients * EVENTS_EACH
    code = rng.integers(CODES, size=size)
    events = {
        "subject_id": ids.repeat(EVENTS_EACH),
        "time": START + rng.integers(1, 24 * 60, size) * MINUTE,
        "code": pa.array([f"test {number}" for number in range(CODES)]).take(code),
        "numeric_value": rng.normal(ill.repeat(EVENTS_EACH) * (code < 3)).round(2),
    }
    labels = {"subject_id": ids, "prediction_time": np.full(patients, START + 25 * 60 * MINUTE), "boolean_value": ill}
    pq.write_table(pa.table(events), FOLDER / f"{name}.parquet")
    pq.write_table(pa.table(labels), FOLDER / f"{name}-labels.parquet")


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_cohort("training", 3000, first_id=1)
    lake, labels = FOLDER / "lake", FOLDER / "training-labels.parquet"
    time_command([*HETEV, "preprocess", FOLDER / "training.parquet", "--labels", labels, "--lake", lake])
    sizes, rows = (250_000, 500_000, 1_000_000), []
    for patients in sizes:
        write_cohort(str(patients), patients, first_id=10_000)
    for model, options in ("gbt", []), ("helstm", ["--epochs", "2"]):
        time_command([*HETEV, "train", model, "--lake", lake, "--out", FOLDER / model, "--overwrite", *options])
        for patients in sizes:
            predict: list[str | Path] = [
                "predict",
                FOLDER / model,
                FOLDER / f"{patients}.parquet",
                "--out",
                FOLDER / "risks.parquet",
            ]
            seconds, megabytes = time_command([*HETEV, *predict])
            rows.append([model, f"{patients:,}", f"{seconds:.1f}", f"{patients / seconds:,.0f}", f"{megabytes:,.0f}"])
    title = f"hetev predict, on generated patients with {EVENTS_EACH} events each"
    print_table(title, ["Model", "Patients", "Seconds", "Patients a second", "Peak MB"], rows)


if __name__ == "__main__":
    main()
