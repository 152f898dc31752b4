"""Lakes and runs of each released format, from generated data. Never regenerate them: add a folder instead."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import hetev
from beam_jobs.notes import read_notes
from clinical_text.words.features import read_clusters, read_vectors
from hetev.reporting.report import build_report
from keras_models import load_run
from tests.marks import needs_gensim
from tfrecords_spec.lake import Lake
from tfrecords_spec.notes import note_records

STORED = Path(__file__).parent
RISK = "predicted_boolean_probability"


def each(pattern):
    return pytest.mark.parametrize("folder", sorted(STORED.glob(pattern)), ids=lambda path: path.name)


@each("format-*/runs/*")
def test_an_event_run_predicts_the_same_from_its_lake_and_from_raw_events(folder):
    run, stored, lake = load_run(folder), pq.read_table(folder / "held_out.parquet"), Lake.open(f"{folder}/../../lake")
    lake.verify()
    from_lake = run.score(run.records(lake.blocks("labels", ("held_out",)), lake.events.layout))
    from_events = run.predict(pq.read_table(folder / "../../events.parquet"), at=stored)
    for scored in from_lake, from_events:
        np.testing.assert_allclose(scored[RISK], stored[RISK], atol=1e-5)  # processors round differently


@each("format-*/notes")
def test_taggers_mark_the_same_spans(folder):
    expected = json.loads((folder / "expected.json").read_text())
    for name, spans in expected["spans"].items():
        found = hetev.load_tagger(folder / "runs" / name).tag(expected["texts"])
        assert [[list(span[:3]) for span in text] for text in found] == spans
        assert any(spans)


@needs_gensim
@each("format-*/notes")
def test_notes_and_word_features_open_whole(folder):
    lake = Lake.open(f"{folder}/lake")
    lake.verify()
    counts = lake.manifest.notes.counts
    assert len(list(read_notes(lake.path))) == counts["notes"]
    assert sum(len(note["tokens"]) for note in note_records(lake, "tokens")) == counts["tokens"]
    for name, known in ("word2vec", lambda run: read_vectors(run).rows), ("brown", read_clusters):
        assert len(known(folder / "runs" / name)) == json.loads((folder / f"runs/{name}/run.json").read_text())["words"]


# Format 2's runs were also scored on another cohort, which adds its section and an overview.
@pytest.mark.parametrize(("name", "sections", "ablation"), [("format-1", 5, "gate"), ("format-2", 7, "length")])
def test_every_kind_of_run_is_reported(name, sections, ablation):
    folder = STORED / name
    report = build_report([folder / "runs", folder / "ablations", folder / "notes/runs"])
    assert not report.left_out
    assert len(report.sections) == sections
    assert all(text in report.html() for text in ("helstm", f"{ablation} ablation", "bilstm-crf", "Basic CRF", "brown"))


@each("format-*/lake-with-stays")
def test_a_lakes_stays_still_give_its_task(folder, tmp_path):
    stored = Lake.open(str(folder))
    stored.verify()
    copy = shutil.copytree(folder, tmp_path / "lake")
    labelled = hetev.label(copy, task=["mortality-48h", "long-stay"])
    assert labelled.samples("mortality-48h").equals(stored.samples("mortality-48h"))
    assert len(labelled.samples("long-stay")) >= len(stored.samples("mortality-48h")) > 0
