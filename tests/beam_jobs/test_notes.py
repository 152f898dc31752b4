import csv
import gzip
import json
import subprocess
import sys
from datetime import datetime

import pytest

from beam_jobs.engine.runners import Runner
from beam_jobs.files import open_lake
from beam_jobs.notes import Selection, read_notes, shards
from beam_jobs.notes.contents import source_contents
from beam_jobs.settings import Settings
from clinical_text.documents import Note
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, ward, write_mimic
from tfrecords_spec.notes import NOTE, note_records

TEXT = 'Chief Complaint:\r\n"Chest pain", 5 µg \\ [**2101-1-2**].\n\nPlan:\nSee Dr. ___.'
NOTEEVENTS = [
    ["ROW_ID", "SUBJECT_ID", "HADM_ID", "CHARTDATE", "CHARTTIME", "CATEGORY", "DESCRIPTION", "ISERROR", "TEXT"],
    [1, 7, 70, "2101-01-02", "", "Discharge summary", "Report", "", TEXT],
    [2, 7, 70, "2101-01-03", "", "Discharge summary ", "Addendum", "", "More."],
    [3, 8, 80, "2101-01-02", "", "Discharge summary", "Report", 1, "Wrong patient."],
    [4, 8, "", "2101-01-02", "2101-01-02 10:00:00", "Nursing", "Report", "", "Slept."],
    [5, 8, 80, "2101-01-02", "", "Discharge summary", "Report", "", " "],
    [6, 9, 90, "2101-01-02", "", "Discharge summary", "Report", "", "Old infarct."],
]


def write(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return str(path)


def read(source, selection=None):
    skipped = []
    notes = [note._replace(columns=()) for note in read_notes(str(source), skipped.append, selection)]
    return notes, [found[:2] for found in skipped]


def test_noteevents_gives_its_summaries_as_written(tmp_path):
    write(tmp_path / "NOTEEVENTS.csv.gz", NOTEEVENTS)
    notes, skipped = read(tmp_path)
    assert notes[:2] == [
        Note("1", TEXT, "7", "70", False, datetime(2101, 1, 2)),
        Note("2", "More.", "7", "70", True, datetime(2101, 1, 3)),
    ]
    assert skipped == [("3", "marked as an error"), ("4", "not a discharge summary"), ("5", "empty")]
    assert [note.doc_id for note in read(tmp_path, Selection(all_categories=True))[0]] == ["1", "2", "4", "6"]


def test_a_users_table_and_json_lines(tmp_path):
    rows = [
        ["Export"],
        ["Patient ID", "Category", "Note Text"],
        ["P1", "Nursing", TEXT],
        [],
        ["a", "b"],
        ["2.0", "", "x"],
    ]
    notes, skipped = read(write(tmp_path / "mine.csv", rows, delimiter=";"))
    assert notes == [Note("mine-1", TEXT, "P1"), Note("mine-2", "x", "2")]
    assert [doc_id for doc_id, _ in skipped] == ["mine.csv, row 5"]
    lines = [json.dumps({"id": 7, "Text": TEXT}), "{", json.dumps({"id": 8}), json.dumps({"id": 7, "text": "x"})]
    (tmp_path / "mine.jsonl").write_text("\n".join(lines))
    notes, skipped = read(tmp_path / "mine.jsonl")
    assert notes == [Note("7", TEXT), Note("7#2", "x")]
    assert [doc_id for doc_id, _ in skipped] == ["mine-2", "8"]


def test_text_files_that_cannot_be_read_do_not_stop_the_rest(tmp_path):
    contents = {"a/x.txt": TEXT.encode(), "b/x.TXT": b"x", "empty.txt": b"", "latin.txt": b"\xb5g", ".hidden.txt": b"x"}
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    notes, skipped = read(tmp_path)
    assert notes == [Note("a/x", TEXT), Note("b/x", "x")]
    assert [name for name, _ in skipped] == [".hidden.txt", "empty", "latin"]
    assert "--encoding" in skipped[2][1]
    assert source_contents(str(tmp_path), Settings()) == ("notes",)


def test_a_file_that_is_cut_short_is_an_error(tmp_path):
    write(path := tmp_path / "NOTEEVENTS.csv.gz", NOTEEVENTS)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match="cut short"):
        read(tmp_path)


def test_notes_join_a_lakes_events_and_tf_data_reads_them(tmp_path, monkeypatch):
    import tensorflow as tf

    monkeypatch.setattr(shards, "SHARD_BYTES", 100)
    (source := tmp_path / "source").mkdir()
    events = build(write_mimic(source, **ward()), tmp_path / "lake").events
    write(source / "NOTEEVENTS.csv", NOTEEVENTS[:1])
    assert source_contents(str(source), Settings()) == ("events",)
    write(source / "NOTEEVENTS.csv", NOTEEVENTS)
    assert source_contents(str(source), Settings()) == ("events", "notes")
    build(source, tmp_path / "lake", only="notes")
    lake = open_lake(str(tmp_path / "lake"))
    lake.verify()
    assert lake.events == events
    assert read(lake.path)[0] == read(source)[0]
    assert (len(lake.manifest.notes.shards), lake.manifest.notes.unreadable) == (3, [("5", "empty")])
    note = next(iter(tf.data.TFRecordDataset(f"{lake.path}/{lake.manifest.notes.shards[0].path}").map(NOTE.parse)))
    words = [TEXT[start:end] for start, end in zip(note["token_start"], note["token_end"], strict=True)]
    assert words == [token.decode() for token in note["tokens"].numpy()]
    assert [words[first] for first in note["sentence_first_token"]] == ["Chief", "Plan"]
    assert note["section_name"].numpy().tolist() == [b"chief complaint", b"plan"]


def test_mimic_iv_by_diagnosis(tmp_path):
    codes = ["41071", "4110", "I214", "I252", "I22.1"]
    notes = [
        ["note_id", "subject_id", "hadm_id", "note_type", "text"],
        *([f"n{n}", n, n, "DS", TEXT] for n in range(5)),
    ]
    write(tmp_path / "discharge.csv.gz", notes)
    write(tmp_path / "diagnoses_icd.csv", [["hadm_id", "icd_code"], *enumerate(codes)])
    source, lake = str(tmp_path / "discharge.csv.gz"), str(tmp_path / "lake")
    diagnoses = tmp_path / "diagnoses_icd.csv"
    build(source, lake, icd="ami", diagnoses=diagnoses, beam_options=["--direct_runner_bundle_repeat=1"])
    assert [note["doc_id"] for note in note_records(open_lake(lake), "doc_id")] == [["n0"], ["n2"], ["n4"]]
    with pytest.raises(DataError, match="gave no notes"):
        build(source, lake, icd="999", diagnoses=diagnoses)
    with pytest.raises(DataError, match="--diagnoses"):
        build(source, lake, icd="410")


def test_the_dataflow_graph_is_valid(tmp_path):
    source, said = write(tmp_path / "NOTEEVENTS.csv", NOTEEVENTS), []
    options = ["--project", "hetev-test", "--region", "us-central1"]
    build(source, tmp_path / "lake", Runner("dataflow", options, dry_run=True), say=said.append)
    assert "The Dataflow job graph is valid" in said[0]


def test_workers_need_no_models_and_reading_needs_no_beam(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("cli keras_models typer rich sklearn scipy numba joblib gensim".split()))
import beam_jobs.notes.shards
assert len(list(beam_jobs.notes.read_notes(sys.argv[1]))) == 3 and "apache_beam" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, write(tmp_path / "NOTEEVENTS.csv", NOTEEVENTS)], check=True)


EICU_NOTE = "noteid,patientunitstayid,notepath,notetext\n1,2,notes/Progress Notes,Performed\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"100001.txt": "Chest pain.", "100002.txt": "Fall.", "ages.csv": "age\n70\n"}, "notes"),
        ({"set-a/132539.txt": "Time,Parameter,Value\n00:00,RecordID,132539\n"}, "events"),
        ({"note.csv": EICU_NOTE, "patient.csv": "patientunitstayid\n2\n", "LICENSE.txt": "Open."}, "events"),
        ({"events.txt": "subject_id\ttime\tcode\n1\t2024-01-31\tK\n"}, "events"),
    ],
)
def test_notes_are_told_from_events_by_what_the_files_hold(tmp_path, files, expected):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert source_contents(str(tmp_path), Settings()) == (expected,)
    if "note.csv" in files:
        for source in (tmp_path, tmp_path / "note.csv"):
            with pytest.raises(DataError, match=r"no (written )?notes"):
                read(source)
