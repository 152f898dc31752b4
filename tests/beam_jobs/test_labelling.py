"""hetev.preprocess, hetev.label and hetev.inspect from Python: label sets, ids, added tasks and concepts."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import hetev
from beam_jobs.engine import spill
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import clock, samples_of, split_of, ward, write_mimic
from tests.beam_jobs.test_tasks import write_task
from tfrecords_spec.records import TIMELINE

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"


def labels(*rows):
    """From (subject, hours, label)."""
    subjects, hours, values = zip(*rows, strict=True)
    return {"subject_id": subjects, "prediction_time": [clock(hour) for hour in hours], "boolean_value": values}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "SHARD_BYTES", 5000)
        return hetev.preprocess(write_mimic(folder / "source", **ward()), lake=folder / "lake")


@pytest.fixture
def lake(built, tmp_path):
    return hetev.inspect(shutil.copytree(built, tmp_path / "lake")).lake


def files_of(lake):
    return {path: path.stat().st_mtime_ns for path in Path(lake).rglob("*-0*.*")}


def test_an_added_task_is_what_preprocess_would_have_made_and_leaves_the_rest_alone(built, lake, tmp_path):
    options = {"task": "decompensation", "labels": labels((1, 5, True), (2, 5, False), (99, 5, True))}
    before = files_of(lake)
    added = hetev.label(lake, **options)
    direct = hetev.preprocess(Path(built).with_name("source"), lake=tmp_path / "direct", **options)
    assert len(added.events.shards) > len(direct.events.shards)
    assert list(added.events.tasks) == ["labels", "decompensation", "death", "mortality-48h", "potassium"]
    assert added.events.tasks == lake.events.tasks | direct.events.tasks
    assert samples_of(added, "death") == samples_of(built, "death")
    after = files_of(added)
    assert {path.name.partition("-")[0] for path, _ in before.items() ^ after.items()} == {"samples"}
    assert len(after) == len(before)
    added.verify()


def test_repeated_labels_count_once_and_those_after_death_not_at_all(lake):
    given = labels((1, 5, True), (1, 5, True), (3, 99, True), (3, 100, True), (2, 200, False))
    added = hetev.label(lake, labels={"first": given, "second": labels((1, 5, False))})
    assert samples_of(added, "first") == [(1, 5, True), (2, 200, False), (3, 99, True)]
    assert samples_of(added, "second") == [(1, 5, False)]
    assert sum("Labels left out of first" in remark for remark in added.remarks) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": labels((1, 5, True), (1, 5, False))}, "subject 1 both true and false at 2150-03-01 05:00"),
        ({"labels": labels((99, 5, True))}, "labels has no samples"),
        ({"labels": [labels((1, 5, True))] * 2}, "need names"),
        ({"labels": ["a=x.csv", "a=y.csv"]}, "Two label sets are named a"),
        ({"task": "abnormal-potasium"}, "outcome.concept.*Did you mean potassium"),
        ({"task": "abnormal-weight"}, "weight has no usual range"),
        ({"task": "aki"}, "no code of the source is known to be creatinine"),
        ({"task": "sepsis"}, "comes with no labels of sepsis"),
        ({"outcome": 'code = "CHART//2111"'}, "no code CHART//2111. Did you mean CHART//211"),
        ({}, "Say what to add"),
    ],
)
def test_a_refusal_leaves_the_lake_as_it_was(lake, tmp_path, options, message):
    before = files_of(lake)
    with pytest.raises(DataError, match=message):
        hetev.label(lake, **({"task": write_task(tmp_path, **options)} if "outcome" in options else options))
    assert (files_of(lake), hetev.inspect(lake).lake.events) == (before, lake.events)


def test_several_label_files_take_their_names(lake, tmp_path):
    for name in "aki-stage", "falls", "other":
        pd.DataFrame(labels((1, 5, True))).to_csv(tmp_path / f"{name}.csv")
    given = [tmp_path / "aki-stage.csv", str(tmp_path / "falls.csv"), f"mine={tmp_path}/other.csv"]
    assert list(hetev.label(lake, labels=given).events.tasks)[:3] == ["aki-stage", "falls", "mine"]


def test_a_format_1_lake_is_told_to_preprocess_again_and_can(tmp_path):
    old = shutil.copytree(FORMAT_1 / "lake", tmp_path / "lake")
    with pytest.raises(DataError, match=r"built by hetev 0\.2\.0.*`hetev preprocess`"):
        hetev.label(old, task="aki")
    samples = hetev.inspect(old, verify=True).lake.samples("labels")
    given = samples.select(["subject_id", "prediction_time", "boolean_value"])
    again = hetev.preprocess(FORMAT_1 / "events.parquet", labels=given, lake=old)
    assert (again.manifest.format_version, again.samples("labels")) == (2, samples)


def test_frames_with_ids_as_text_and_own_concepts(tmp_path):
    ids = ["0017", "17", "RX17"]
    events = pl.DataFrame({"MRN": ids * 2, "time": clock(1), "code": ["Creatinine"] * 3 + ["=x"] * 3, "value": 88.0})
    options = {"labels": labels(*((id, 2, id == "17") for id in ids)), "column": {"subject_id": "MRN"}}
    lake = hetev.preprocess(events, lake=tmp_path / "lake", **options)
    found = {timeline.subject_id: table["split"].to_pylist() for timeline, table in lake.patients("labels")}
    assert found == {id: [split_of(id)] for id in ids}
    records = [TIMELINE.decode(record) for record in lake.records(lake.events.shards[0].timelines)]
    assert [(*record["subject_text"], *record["subject_id"]) for record in records] == [
        ("17", 17),
        ("0017",),
        ("RX17",),
    ]

    draft = tmp_path / "concepts.csv"
    hetev.inspect(lake, draft_concepts=draft)
    with draft.open(encoding="utf-8-sig") as file:
        rows = [row[:3] for row in csv.reader(file)]
    assert (rows[1][:2], rows[1][2].endswith("mol/L"), rows[2]) == (["Creatinine", "creatinine"], True, ["'=x", "", ""])
    with pytest.raises(DataError, match="may hold your corrections"):
        hetev.inspect(lake, draft_concepts=draft)
    mapped = hetev.preprocess(events, lake=lake, concepts=draft, **options)
    assert mapped.concepts.find("Creatinine").conversion.factor == pytest.approx(1 / 88.4, rel=1e-3)
    with pytest.raises(DataError, match="cannot be converted"):
        hetev.preprocess(events, lake=lake, concepts={"code": ["=x"], "concept": ["sodium"], "unit": ["kg"]}, **options)
