"""PhysioNet 2012, MEDS and event tables, and the label and split files that go with any source."""

import shutil
import tarfile
from datetime import datetime

import pyarrow as pa
import pyarrow.csv as pacsv
import pyarrow.parquet as pq
import pytest

from beam_jobs.prediction import read_patients
from beam_jobs.settings import Settings
from beam_jobs.sources.physionet import PhysioNet2012
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import ZERO, build, clock, listed, samples_of, timelines_of
from tfrecords_spec.event_table import timelines_from_table
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import HOUR, YEAR

RECORD = (
    "Time,Parameter,Value\n00:00,RecordID,{}\n00:00,Age,54\n00:00,Gender,0\n00:00,Height,-1\n00:00,ICUType,4\n"
    "00:30,AST,1.8e+04\n10:00,K,6\n30:00,K,5.1\n48:00,K,5.2\n"
)


@pytest.fixture
def challenge(tmp_path):
    (tmp_path / "set-a").mkdir()
    for record in (132539, 132540):
        (tmp_path / f"set-a/{record}.txt").write_text(RECORD.format(record))
    with tarfile.open(tmp_path / "set-a.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "set-a", "set-a")
    (tmp_path / "Outcomes-a.txt").write_text("RecordID,SOFA,In-hospital_death\n132539,1,0\n132540,8,1\n")
    return tmp_path


def test_physionet_as_a_folder_a_set_or_an_archive(challenge):
    lakes = [build(challenge / name, challenge / f"lake{n}") for n, name in enumerate(["", "set-a", "set-a.tar.gz"])]
    assert len({lake.events.fingerprint for lake in lakes}) == 1
    timeline = timelines_of(lakes[0])[132539]
    start = timeline.time[0]
    assert ((start - timeline.birth_time) / YEAR, timeline.sex) == (54, "F")
    assert ((timeline.time - start) / HOUR).tolist() == [0, 0.5, 10, 30, 48]
    assert [event[1:] for event in listed(timeline)[:2]] == [("ICUType", "surgical"), ("AST", 18000)]
    zero = listed(timeline)[0][0]
    assert samples_of(lakes[0], "mortality-48h") == [(132539, zero + 48, False), (132540, zero + 48, True)]
    assert samples_of(lakes[0], "potassium")[:2] == [(132539, zero + 6, False), (132539, zero + 24, True)]


def test_physionet_as_zip_files(challenge, tmp_path_factory):
    def read(source):
        found = read_patients(source, "mortality-48h", {})
        return [(listed(timeline), samples.to_pylist()) for timeline, samples in found]

    expected = read(challenge / "set-a")
    one_set = shutil.make_archive(challenge / "set-a", "zip", challenge, "set-a")
    download = shutil.make_archive(tmp_path_factory.mktemp("download") / "challenge-2012-1.0.0", "zip", challenge)
    shutil.rmtree(challenge / "set-a")
    (challenge / "set-a.tar.gz").unlink()
    assert read(one_set) == read(download) == read(challenge) == expected
    assert expected[1][1][0]["boolean_value"]


def test_another_test_is_never_labelled_by_potassiums_limits(challenge):
    for item, message in ("AST", "no usual range of AST"), (50822, "the source has no code 50822"):
        with pytest.raises(DataError, match=message):
            build(challenge, challenge / "lake", potassium_item=item)
    for record in challenge.glob("set-a/*"):
        record.write_text(record.read_text().replace("00:30,AST", "40:00,AST"))
    lake = build(challenge, challenge / "lake", potassium_item="AST", potassium_limits=(0, 40))
    assert [label for *_, label in samples_of(lake, "potassium")] == [True, True]
    assert "AST" in lake.events.tasks["potassium"].description


def test_notes_named_by_six_digits_are_no_physionet_records(tmp_path):
    (tmp_path / "100001.txt").write_text("Chest pain.")
    assert PhysioNet2012.recognise(str(tmp_path), {str(tmp_path / "100001.txt"): 11}, Settings()) is None


def test_physionet_without_outcomes(challenge):
    (challenge / "Outcomes-a.txt").unlink()
    found = [row for _, samples in read_patients(str(challenge), "mortality-48h", {}) for row in samples.to_pylist()]
    assert [(row["prediction_time"], row["boolean_value"]) for row in found] == [(datetime(2000, 1, 3), None)] * 2
    with pytest.raises(DataError, match=r"mortality-48h has no samples.*known outcome"):
        build(challenge, challenge / "lake", task="mortality-48h")


def test_physionet_faults_name_the_record(challenge):
    (challenge / "set-a/132540.txt").write_text(RECORD.format(132540).replace("10:00,K,6", "10:00,K,six"))
    with pytest.raises(DataError, match=r"132540\.txt, row 8: value is not a number"):
        list(read_patients(str(challenge / "set-a"), "potassium", {}))
    archive = challenge / "set-a.tar.gz"
    archive.write_bytes(archive.read_bytes()[:-20])
    with pytest.raises(DataError, match=r"set-a\.tar\.gz is .*cut short"):
        list(read_patients(str(archive), "potassium", {}))


EVENTS = f"""subject_id,time,code,numeric_value,text_value
1,{clock(2)},HR,80,
1,,GENDER,,female
1,2090-01-01 00:00:00,MEDS_BIRTH,,
1,{clock(1)},Rhythm,,sinus
1,,Lactate,9,
1,{clock(3)},DIAGNOSIS//ICD//10//I21,,
1,{clock(4)},MEDS_DEATH,,
2,{clock(1)},NA,,140
"""
LABELS = f"subject_id,prediction_time,boolean_value\n1,{clock(2)},true\n2,{clock(5)},false\n3,{clock(5)},true\n"


@pytest.fixture
def own(tmp_path):
    (tmp_path / "events.csv").write_text(EVENTS)
    (tmp_path / "labels.csv").write_text(LABELS)
    return tmp_path


def test_an_event_table_with_labels(own):
    lake = build(own / "events.csv", own / "lake", labels=own / "labels.csv")
    stored = timelines_of(lake)
    assert listed(stored[1]) == [(1, "Rhythm", "sinus"), (2, "HR", 80)]
    assert (stored[1].sex, listed(stored[2])) == ("F", [(1, "NA", 140)])
    assert samples_of(lake, "labels") == [(1, 2, True), (2, 5, False)]
    assert [step.remaining for step in lake.events.tasks["labels"].flow] == [3, 2, 2, 2, 2]
    assert lake.events.rows_dropped == {"events": {"death, discharge or billing record": 2, "no time": 1}}
    for timeline in timelines_from_table(pacsv.read_csv(own / "events.csv")):
        same = stored[timeline.subject_id]
        assert (listed(timeline), timeline.birth_time, timeline.sex) == (listed(same), same.birth_time, same.sex)


def test_an_event_table_needs_labels(own):
    with pytest.raises(DataError, match="needs --labels"):
        build(own / "events.csv", own / "lake")
    with pytest.raises(DataError, match="does not support the task death"):
        build(own / "events.csv", own / "lake", task="death")


@pytest.mark.parametrize(
    ("event", "label", "refused"),
    [
        ("2024-01-31T10:00+02:00", "2024-01-31 09:00", True),
        ("2024-01-31T10:00+02:00", "31 Jan 2024", True),
        ("2024-01-31 10:00:00", "2024-01-31T09:00-05:00", True),
        ("2024-01-31T10:00+02:00", "2024-01-31T07:00Z", False),
        ("2024-01-31 10:00:00 UTC", "2024-01-31 09:00", True),
    ],
)
def test_a_zone_on_one_side_cannot_let_a_later_event_in(own, event, label, refused):
    (own / "events.csv").write_text(f"subject_id,time,code\n1,1950-01-01,MEDS_BIRTH\n1,{event},Late\n")
    (own / "labels.csv").write_text(f"subject_id,prediction_time,boolean_value\n1,{label},true\n")
    if refused:
        with pytest.raises(DataError, match=r"has times with a zone, and .* without"):
            build(own / "events.csv", own / "lake", labels=own / "labels.csv")
    else:
        lake = build(own / "events.csv", own / "lake", labels=own / "labels.csv")
        ((timeline, samples),) = lake.patients("labels", SPLITS)
        assert timeline.time[0] - samples["prediction_time"][0].value == HOUR


@pytest.mark.parametrize("table", ["events", "labels"])
def test_a_header_alone_is_named(own, table):
    (own / f"{table}.csv").write_text((own / f"{table}.csv").read_text().splitlines()[0])
    with pytest.raises(DataError, match=f"table of {table} has a header and no rows"):
        build(own / "events.csv", own / "lake", labels=own / "labels.csv")


def test_reserved_codes_may_be_in_lower_case(own):
    clean = build(own / "events.csv", own / "lake", labels=own / "labels.csv").events.fingerprint
    (own / "events.csv").write_text(EVENTS.replace("MEDS_BIRTH", "meds_birth").replace("MEDS_DEATH", "meds_death"))
    assert build(own / "events.csv", own / "lake", labels=own / "labels.csv").events.fingerprint == clean


def split_sizes(lake):
    return [split.samples for split in lake.events.tasks["labels"].splits.values()]


def test_a_splits_file(own):
    def with_splits(rows):
        (own / "splits.csv").write_text(f"subject_id,split\n{rows}")
        return build(own / "events.csv", own / "lake", labels=own / "labels.csv", splits=own / "splits.csv")

    assert split_sizes(with_splits("2,Held-out\n")) == [0, 0, 1]
    with pytest.raises(DataError, match="subject 1 in both held_out and train"):
        with_splits("1,train\n1,held_out\n")
    with pytest.raises(DataError, match="has the split 'test'"):
        with_splits("1,test\n")


def test_meds_with_its_own_splits_and_label_files(own):
    for folder in ("meds/data/train", "meds/metadata", "labels"):
        (own / folder).mkdir(parents=True)
    pq.write_table(pacsv.read_csv(own / "events.csv"), own / "meds/data/train/0.parquet")
    pq.write_table(
        pa.table({"subject_id": [1, 2], "split": ["tuning", "held_out"]}), own / "meds/metadata/subject_splits.parquet"
    )
    pq.write_table(pa.table({"code": ["HR"], "description": ["Heart rate"]}), own / "meds/metadata/codes.parquet")
    for subject in (1, 2):
        labels = {"subject_id": [subject], "prediction_time": [ZERO], "boolean_value": [True]}
        pq.write_table(pa.table(labels), own / f"labels/{subject}.parquet")
    lake = build(own / "meds", own / "lake", labels=own / "labels")
    assert (list(lake.events.tasks), split_sizes(lake)) == (["labels"], [0, 1, 1])
    assert listed(timelines_of(lake)[1]) == [(1, "Lactate", 9), (1, "Rhythm", "sinus"), (2, "HR", 80)]
    assert lake.table(lake.events.codes).to_pylist()[0] == {
        "code": "HR",
        "source": "events",
        "description": "Heart rate",
    }
    assert split_sizes(build(own / "meds", own / "lake", labels=own / "labels", split=(99.9, 0.1, 0))) == [2, 0, 0]
