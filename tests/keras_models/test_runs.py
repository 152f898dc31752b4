import json
import stat

import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec import structs

from hetev_core.errors import DataError
from keras_models.calibration import fit_calibration
from keras_models.training.runs import RunBuilder
from tfrecords_spec.encoding import Encoder
from tfrecords_spec.lake import Lake, open_local


def test_a_run_on_another_lake_is_named_before_it_could_be_replaced(builder, recipe, trained):
    other = structs.replace(recipe("gbt"), lake_fingerprint="other")
    with pytest.raises(DataError, match=r"holds a run on another lake \(event table.*Choose another --out"):
        builder.train(other, trained("gbt"), resume=True)


def test_a_run_folder_is_private_whole_and_never_replaced_unasked(builder, recipe, trained):
    folder = trained("helstm")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {path.name for path in folder.iterdir()} == {
        *(".gitignore", "run.json", "vocabulary.json", "model.keras", "insights.json"),
        *("held_out.parquet", "tuning.parquet", "patients.parquet", "stays.parquet"),
    }
    assert json.loads((folder / "insights.json").read_text())["influence"][0]["code"] == "marker"
    assert "outcome" not in (folder / "vocabulary.json").read_text()  # it postdates every prediction time
    with pytest.raises(DataError, match="--overwrite"):
        builder.train(recipe(), folder)


def test_a_lake_is_read_only_through_its_opener(planted, recipe, trained, tmp_path):
    remote = Lake.open("store://lake", lambda url: open_local(url.replace("store:/", str(planted))))
    RunBuilder(remote, tmp_path).train(recipe("logistic"), tmp_path / "run")
    assert pq.read_table(tmp_path / "run/held_out.parquet") == pq.read_table(trained("logistic") / "held_out.parquet")


def test_stored_samples_in_any_order_equal_those_encoded_directly(builder, recipe):
    data, direct = builder.data(recipe(preset="paper", max_events=9)), {}
    for timelines, table in builder.lake.blocks("labels", ("tuning",)):
        samples = Encoder(data.vocabulary).encode(timelines, table, 9).samples
        for subject, first, end in zip(timelines.subject_id.to_pylist(), samples.first, samples.end, strict=True):
            direct[int(subject)] = samples.events[first:end].tobytes()
    rows = np.random.default_rng(0).integers(len(data.tuning), size=40)
    stored, subjects = data.tuning[rows], data.tuning.table["subject_id"].take(rows).to_pylist()
    for subject, first, end in zip(subjects, stored.first, stored.end, strict=True):
        assert stored.events[first:end].tobytes() == direct[subject]


def test_a_run_describes_the_lakes_own_split_as_the_lake_does(builder, recipe):
    for split, summary in builder.data(recipe()).summaries.items():
        expected = builder.lake.events.tasks["labels"].splits[split]
        assert structs.astuple(summary) == pytest.approx(structs.astuple(expected))


def test_repeating_each_patients_sample_does_not_move_the_calibration_further():
    rng = np.random.default_rng(0)
    raw, labels, patient = rng.normal(-3, 1, 100), rng.random(100) < 0.2, np.arange(100)
    hourly = fit_calibration(*(column.repeat(40) for column in (raw, labels, patient)))
    assert structs.astuple(hourly) == pytest.approx(structs.astuple(fit_calibration(raw, labels)), abs=1e-3)
