"""A lake and runs of each released format, from generated events. Never regenerate them: add a folder instead."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from keras_models import load_run
from reporting.report import build_report
from tfrecords_spec.lake import Lake

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
RISK = "predicted_boolean_probability"


@pytest.mark.parametrize(
    "folder", [run for stored in FORMATS for run in sorted(stored.glob("runs/*"))], ids=lambda path: path.name
)
def test_a_stored_run_predicts_the_same_from_its_lake_and_from_raw_events(folder):
    run, stored, lake = load_run(folder), pq.read_table(folder / "held_out.parquet"), Lake.open(f"{folder}/../../lake")
    lake.verify()
    from_lake = run.score(lake.patients("labels", ("held_out",)))[0]
    from_events = run.predict(pq.read_table(folder / "../../events.parquet"), at=stored)
    for scored in from_lake, from_events:
        np.testing.assert_allclose(scored[RISK], stored[RISK], atol=1e-5)  # processors round differently


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_stored_runs_are_reported(stored):
    report = build_report([stored / "runs"])
    assert not report.left_out
    assert "helstm" in report.html()
