"""A small invented hospital in MIMIC-III's layout, for the demo and for tests."""

from pathlib import Path

import numpy as np

from hetev.demo.bedside import bedside_tables
from hetev.demo.layout import write_table
from hetev.demo.stays import Stays
from hetev.demo.summaries import note_tables, summaries, write_annotations
from hetev.demo.treatments import treatment_tables

PATIENTS = 2000


def write_hospital(folder: Path, patients: int = PATIENTS, seed: int = 0, annotations: Path | None = None) -> None:
    """Writes one CSV file a table, and brat files in `annotations`. The same arguments give the same files."""
    folder.mkdir(parents=True, exist_ok=True)
    stays = Stays(patients, np.random.default_rng(seed))
    tables = stays.tables() | bedside_tables(stays) | treatment_tables(stays)
    documents = summaries(stays, seed)
    for name, pieces in (tables | note_tables(stays, documents)).items():
        write_table(folder, name, pieces)
    if annotations:
        write_annotations(annotations, documents[:patients])
