"""Open data in the forms that a user brings: a table of events with labels, a folder of notes, and brat files."""

import shutil
import subprocess
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from beam_jobs.notes import read_notes
from beam_jobs.prediction import read_patients
from benchmarks.harness import HETEV, real_data
from tfrecords_spec.events import BIRTH
from tfrecords_spec.timeline import NO_CATEGORY, Timeline


def write_events(folder: Path, stays: int) -> None:
    """events.csv and labels.csv, of PhysioNet set B. Past its 4,000 stays they repeat under new ids."""
    patients = read_patients(str(real_data() / "physionet-2012" / "set-b.tar.gz"), "mortality-48h", {})
    chosen = list(enumerate(islice(cycle(patients), stays), 1))
    csv.write_csv(
        pa.concat_tables(_rows(subject, timeline) for subject, (timeline, _) in chosen), folder / "events.csv"
    )
    labels = (samples.set_column(0, "subject_id", pa.array([subject])) for subject, (_, samples) in chosen)
    csv.write_csv(pa.concat_tables(labels), folder / "labels.csv")


def _rows(subject: int, timeline: Timeline) -> pa.Table:
    strings = np.array([*timeline.strings, None], object)
    columns = {
        "subject_id": np.full(len(timeline.time) + 2, subject),
        "time": pa.array([timeline.birth_time, None, *timeline.time.tolist()], pa.timestamp("us")).cast("timestamp[s]"),
        "code": [BIRTH, f"GENDER//{timeline.sex}", *strings[timeline.code]],
        "numeric_value": pa.array(np.r_[np.nan, np.nan, timeline.value[0]], pa.float32(), from_pandas=True),
        "text_value": pa.array(strings[np.r_[NO_CATEGORY, NO_CATEGORY, timeline.category[0]]], pa.string()),
    }
    return pa.table(columns)


def write_notes(folder: Path, notes: int, annotated: int) -> None:
    """notes/, of case reports, and annotations/: the rules' spans in the first of them."""
    (folder / "notes").mkdir()
    for number, note in enumerate(islice(cycle(read_notes(str(real_data() / "case_reports"))), notes)):
        (folder / "notes" / f"{number:05}.txt").write_bytes(note.text.encode())
    subprocess.run([*HETEV, "extract", "notes", "--out", "rules"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    (folder / "annotations").mkdir()
    for file in sorted(folder.glob("rules/brat/0*"))[: 2 * annotated]:
        shutil.copy(file, folder / "annotations")
    shutil.rmtree(folder / "rules")
