import tempfile
from datetime import timedelta

import pytest

from beam_jobs.prediction import read_blocks, read_patients
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import ZERO, build, clock, listed, pulse, samples_of, timelines_of, ward, write_mimic


def samples(*arguments, **options):
    rows = [row for _, table in read_patients(*arguments, **options) for row in table.to_pylist()]
    return sorted(
        (r["subject_id"], (r["prediction_time"] - ZERO) / timedelta(hours=1), r["boolean_value"]) for r in rows
    )


def test_prediction_sees_what_the_lake_holds(tmp_path, monkeypatch):
    source = str(write_mimic(tmp_path / "source", **ward()))
    lake = build(source, tmp_path / "lake", lab_delay=5)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    assert samples(source, "mortality-48h", lake.events.settings) == samples_of(lake, "mortality-48h")
    for name, task in lake.events.tasks.items():
        ((_, found),) = read_blocks(source, task.definition, lake.events.settings, labelled=True)
        assert found.drop_columns("split") == next(lake.blocks(name))[1].drop_columns("split")
    under_way = read_patients(source, "death", lake.events.settings)
    next(under_way)
    assert not list((tmp_path / "temp").iterdir())  # so a kill leaves no rows behind
    read = {
        timeline.subject_id: listed(timeline) for timeline, _ in read_patients(source, "death", lake.events.settings)
    }
    assert read == {subject: listed(timeline) for subject, timeline in timelines_of(lake).items()}
    assert not list((tmp_path / "temp").iterdir())


def test_a_retrospective_task_predicts_at_the_latest_record(tmp_path):
    source = write_mimic(tmp_path, **ward())
    assert samples(source, "death", {}, subject=3) == samples(source, "potassium", {}, subject=3) == [(3, 52, None)]


def test_patients_without_a_prediction_time_are_counted_with_the_cause(tmp_path):
    tables, said = ward(), []
    tables["icustays"][0]["outtime"] = 20
    assert len(samples(write_mimic(tmp_path, **tables), "mortality-48h", {}, say=said.append)) == 11
    assert said == [
        "Patients not scored, for having no prediction time: 1. "
        "Of 12 ICU stays, these fall out: 1 at the step 'in the ICU, alive, for 48 h or more'."
    ]


def test_a_patient_still_in_the_icu(tmp_path):
    source = write_mimic(
        tmp_path, admissions=[{"admittime": 0}], icustays=[{"intime": 1}], chartevents=[pulse(9), pulse(50)]
    )
    assert samples(str(source), "mortality-48h", {}) == [(1, 49, None)]


def test_given_times(tmp_path):
    source, at = str(write_mimic(tmp_path / "source", **ward())), tmp_path / "at.csv"
    at.write_text(f"subject_id,prediction_time\n2,{clock(9)}\n2,{clock(3)}\n")
    assert samples(source, "death", {}, at=str(at)) == [(2, 3, None), (2, 9, None)]
    at.write_text(f"subject_id,prediction_time\n99,{clock(9)}\n")
    with pytest.raises(DataError, match="names subject 99"):
        samples(source, "death", {}, at=str(at))
    with pytest.raises(DataError, match="no records of subject 99"):
        samples(source, "death", {}, subject=99)
