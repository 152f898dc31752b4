import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, split_of, timelines_of, ward, write_mimic
from tfrecords_spec.lake import Lake
from tfrecords_spec.records import TIMELINE
from tfrecords_spec.splits import SPLITS


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return build(write_mimic(tmp_path_factory.mktemp("source"), **ward()), tmp_path_factory.mktemp("lake"))


def test_plain_tf_data_reads_the_shards(lake):
    import tensorflow as tf

    stored = timelines_of(lake)
    paths = [f"{lake.path}/{shard.timelines.path}" for shard in lake.events.shards]
    for record in tf.data.TFRecordDataset(paths).map(TIMELINE.parse).as_numpy_iterator():
        timeline = stored.pop(record["subject_id"][0])
        assert [string.decode() for string in record["strings"]] == timeline.strings
        for name in ("time", "code", "category", "value"):
            np.testing.assert_array_equal(record[name], getattr(timeline, name).ravel())
    assert not stored


def test_a_patient_has_one_split_in_every_task(lake):
    for task in lake.events.tasks:
        found = {timeline.subject_id: split for split in SPLITS for timeline, _ in lake.patients(task, (split,))}
        assert found == {subject: split_of(subject) for subject in range(1, 13)}


DAMAGE = {
    "flipped bit": lambda content: content[:40] + bytes([content[40] ^ 1]) + content[41:],
    "cut in a record": lambda content: content[:-5],
    "cut after a record": lambda content: content[: int.from_bytes(content[:8], "little") + 16][
        : -1 if content[:3] == b"PAR" else None
    ],
    "missing": None,
}


@pytest.mark.parametrize("kind", ["timelines", "samples"])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_shard_is_reported(lake, tmp_path, kind, damage):
    copy = Lake.open(str(shutil.copytree(lake.path, tmp_path / "lake")))
    path = Path(copy.path, getattr(copy.events.shards[0], kind).path)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    for read in (copy.verify, lambda: list(copy.patients("death", SPLITS))):
        with pytest.raises(DataError, match=f"{path.name} is (damaged|missing)"):
            read()


def test_a_file_cut_short_shows_without_reading_it(lake, tmp_path):
    copy = Lake.open(str(shutil.copytree(lake.path, tmp_path / "lake")))
    copy.check_sizes()
    Path(copy.path, copy.events.codes.path).write_bytes(b"PAR1")
    with pytest.raises(DataError, match=r"codes\.parquet is damaged or cut short"):
        copy.check_sizes()


@pytest.mark.skipif(sys.platform != "linux", reason="counts native threads in /proc")
def test_reading_a_table_starts_no_thread(lake):
    """Arrow's threads, once started, race with Python's exit and now and then abort the process."""
    script = """
import os, sys
from tfrecords_spec.lake import Lake
lake = Lake.open(sys.argv[1])
before = set(os.listdir("/proc/self/task"))
lake.table(lake.events.codes)
print(len(set(os.listdir("/proc/self/task")) - before))
"""
    assert subprocess.check_output([sys.executable, "-c", script, lake.path], text=True) == "0\n"


def test_a_newer_format_is_not_called_damaged(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 3, "events": []}')
    with pytest.raises(DataError, match="Upgrade hetev"):
        Lake.open(str(tmp_path))


def test_a_reader_learns_that_its_lake_was_built_anew(tmp_path):
    source = write_mimic(tmp_path / "source", **ward())
    opened = build(source, tmp_path / "lake")
    build(source, tmp_path / "lake")
    with pytest.raises(DataError, match="built anew while it was being read"):
        opened.verify()
