import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from hetev_core.errors import DataError
from keras_models import load_run
from keras_models.export import export_run

KEY = ["subject_id", "prediction_time"]
RISK = "predicted_boolean_probability"


@pytest.fixture(scope="module")
def events(planted):
    return pq.read_table(planted / "events.parquet")


@pytest.fixture(scope="module")
def run(trained):
    return load_run(trained("helstm"))


def test_a_table_of_events_gives_exactly_the_stored_predictions(run, events):
    stored = pq.read_table(run.folder / "held_out.parquet")
    shuffled = events.take(np.random.default_rng(0).permutation(len(events)))
    assert run.predict(shuffled, at=stored.select(KEY)).select([*KEY, RISK]) == stored.select([*KEY, RISK])


def test_without_times_each_patient_is_scored_at_their_latest_event(run, events):
    one = events.filter(pc.field("subject_id") == 7)
    assert run.predict(one.to_pydict())["prediction_time"].to_pylist() == [pc.max(one["time"]).as_py()]


def test_other_spellings_of_codes_and_categories_change_nothing(run, events):
    """At one time, too, where `NOISE-A` sorts before `marker` and `noise-a` after it."""
    hourly = events.set_column(1, "time", pc.floor_temporal(events["time"], 6, "hour"))
    respelt = hourly.set_column(2, "code", pc.replace_substring(hourly["code"], "noise-a", "NOISE-A"))
    respelt = respelt.set_column(4, "text_value", pc.replace_substring(hourly["text_value"], "lar", "LAR."))
    assert run.predict(respelt) == run.predict(hourly)


def test_times_with_and_without_a_zone_are_not_mixed(run, events):
    stored = pq.read_table(run.folder / "held_out.parquet")
    zoned = events.set_column(1, "time", pc.assume_timezone(events["time"], "+02:00"))
    with pytest.raises(DataError, match=r"has times with a zone, and .* has times without"):
        run.predict(zoned, at=stored)
    at = stored.set_column(1, "prediction_time", pc.assume_timezone(stored["prediction_time"], "+02:00"))
    assert run.predict(zoned, at=at)[RISK] == stored[RISK]


def test_a_foreign_vocabulary_is_refused(run, events):
    foreign = events.set_column(2, "code", pc.utf8_reverse(events["code"]))
    with pytest.raises(DataError, match="almost no vocabulary"):
        run.predict(foreign)


@pytest.mark.parametrize(
    ("at", "cause"),
    [
        ({"subject_id": [10**6], "prediction_time": ["2020-01-02"]}, "subject 1000000"),
        ({"subject_id": [1], "prediction_time": [48]}, "not a date and time"),
        ({"subject_id": [1]}, "prediction_time"),
    ],
)
def test_bad_prediction_times_name_their_cause(run, events, at, cause):
    with pytest.raises(DataError, match=cause):
        run.predict(events, at)


@pytest.mark.parametrize(("model", "file"), [("helstm", "model.keras"), ("gbt", "trees.txt"), ("gbt", "run.json")])
def test_a_damaged_run_is_reported(trained, tmp_path, model, file):
    folder = shutil.copytree(trained(model), tmp_path / "run")
    (folder / file).write_bytes((folder / file).read_bytes()[:-100])
    with pytest.raises(DataError, match=f"{file} is damaged"):
        load_run(folder)


@pytest.mark.parametrize("model", ["helstm", "ensemble"])
def test_an_export_predicts_the_same_and_holds_no_predictions(model, trained, events, tmp_path):
    assert export_run(trained(model), tmp_path / "copy", min_patients=11) == 0
    assert not [*(tmp_path / "copy").rglob("*.parquet")]
    assert load_run(tmp_path / "copy").predict(events)[RISK] == load_run(trained(model)).predict(events)[RISK]


def test_an_export_withholds_strings_of_few_patients(trained, events, tmp_path):
    vocabulary = json.loads((trained("gbt") / "vocabulary.json").read_text())
    rarest = vocabulary["categories"][-1]
    assert export_run(trained("gbt"), tmp_path / "copy", min_patients=rarest["patients"] + 1) == 1
    assert not any(rarest["text"].encode() in path.read_bytes() for path in (tmp_path / "copy").iterdir())
    assert load_run(tmp_path / "copy").predict(events)[RISK].type == pa.float32()
