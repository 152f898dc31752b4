"""Built-in tasks against ACES, which makes them from definitions of its own, on the MEDS demo of MIMIC-IV."""

import json
import subprocess
import sys
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import hetev
from benchmarks.harness import SCRATCH, peer_python, print_table, real_data

FOLDER = SCRATCH / "aces"
QUERY = """
import sys
from aces import config, predicates, query
from omegaconf import DictConfig
task = config.TaskExtractorConfig.load(sys.argv[1])
found = query.query(task, predicates.get_predicates_df(task, DictConfig({"path": sys.argv[2], "standard": "meds"})))
found.select("subject_id", "index_timestamp", "label").write_parquet(sys.argv[3])
"""
PREDICATES = {
    "admission": {"code": {"regex": "^HOSPITAL_ADMISSION"}},
    "discharge": {"code": {"regex": "^HOSPITAL_DISCHARGE"}},
    "fatal_discharge": {"code": "HOSPITAL_DISCHARGE//DIED"},
    "discharge_alive": {"code": {"regex": "^HOSPITAL_DISCHARGE//([^D]|D[^I])"}},
    "icu_admission": {"code": {"regex": "^ICU_ADMISSION"}},
    "icu_discharge": {"code": {"regex": "^ICU_DISCHARGE"}},
    "left": {"expr": "or(icu_discharge, discharge)"},
}

Sample = tuple[int, datetime, bool]


def window(start: str | None, end: str, **more: object) -> dict[str, object]:
    return {"start": start, "end": end, "start_inclusive": False, "end_inclusive": True, **more}


def in_the_icu_for(hours: int) -> dict[str, object]:
    return window("trigger", f"start + {hours}h", has={"left": "(None, 0)"}, index_timestamp="end")


DEFINITIONS = {
    "mortality-48h": {
        "trigger": "icu_admission",
        "windows": {
            "input": in_the_icu_for(48),
            "target": window("input.end", "start -> discharge", label="fatal_discharge"),
        },
    },
    "long-stay": {  # ACES labels leaving, which is the opposite.
        "trigger": "icu_admission",
        "windows": {"input": in_the_icu_for(24), "target": window("input.end", "start + 48h", label="left")},
    },
    "readmission-30d": {
        "trigger": "discharge_alive",
        "windows": {
            "input": window(None, "trigger", index_timestamp="end"),
            "target": window("input.end", "start + 30d", label="admission"),
        },
    },
}


def by_aces(task: str, events: pa.Table) -> set[Sample]:
    definition, found = FOLDER / f"{task}.yaml", FOLDER / f"{task}.parquet"
    definition.write_text(json.dumps({"predicates": PREDICATES, **DEFINITIONS[task]}))
    python = peer_python("aces", "es-aces==0.7.3")
    subprocess.run([python, "-c", QUERY, definition, FOLDER / "events.parquet", found], check=True)
    samples = {
        (row["subject_id"], row["index_timestamp"], bool(row["label"]) != (task == "long-stay"))
        for row in pq.read_table(found).to_pylist()
    }
    if task != "readmission-30d":
        return samples
    # hetev leaves out a discharge whose 30 days outlast the whole source. ACES has no such rule.
    last = pc.max(events.filter(pc.starts_with(events["code"], "HOSPITAL_"))["time"]).as_py()
    return {sample for sample in samples if sample[2] or sample[1] + timedelta(days=30) <= last}


def main() -> None:
    source = real_data() / "mimic-iv-demo-meds"
    FOLDER.mkdir(parents=True, exist_ok=True)
    events = pq.read_table(source / "data", columns=["subject_id", "time", "code", "numeric_value"])
    pq.write_table(events, FOLDER / "events.parquet")
    lake = hetev.preprocess(source, lake=FOLDER / "lake", task=list(DEFINITIONS))
    rows = []
    for task in DEFINITIONS:
        ours = {
            (int(row["subject_id"]), row["prediction_time"], row["boolean_value"])
            for row in lake.samples(task).to_pylist()
        }
        theirs = by_aces(task, events)
        rows.append((task, len(ours), sum(sample[2] for sample in ours), len(theirs), len(ours ^ theirs)))
    print_table("Samples and labels", ["Task", "hetev", "Positive", "ACES", "Differences"], rows)
    if any(row[-1] for row in rows):
        sys.exit("hetev and ACES disagree.")


if __name__ == "__main__":
    main()
