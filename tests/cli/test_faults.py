"""Every writing command meets a full disk, a kill and a rival. What it wrote before must outlive them all."""

import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cli import app
from clinical_text.words.features import has_gensim
from hetev.demo.hospital import write_hospital
from hetev_core.errors import DataError
from hetev_core.folders import only_writer
from tests.planted import write_planted

TAGGER = "--annotations brat/test --no-word-features --epochs 1 --overwrite"
COMMANDS = {  # by what each replaces
    "lake/manifest.json": "preprocess events.parquet --labels labels.parquet",
    "notes/manifest.json": "preprocess brat/test --lake notes",
    "runs/gbt-labels-0": "train gbt --overwrite",
    "runs/helstm-labels-0": "train helstm --epochs 1 --overwrite",
    "runs/brown-notes-0": "train brown --lake notes --size 9 --overwrite",
    **({"runs/word2vec-notes-0": "train word2vec --lake notes --overwrite"} if has_gensim() else {}),
    "runs/crf-test-0": f"train crf {TAGGER}",
    "runs/bilstm-crf-test-0": f"train bilstm-crf {TAGGER} --networks 1 --units 8",
    "runs/ablate-features-test": "ablate features --annotations brat/test --folds 2 --only dictionary --overwrite",
    "length/ablate-length-labels": "ablate length --seeds 1 --epochs 1 --preset paper --runs length",
    "risks.csv": "predict runs/gbt-labels-0 events.parquet --out risks.csv",
    "explain-1.html": "explain runs/gbt-labels-0 events.parquet --subject 1",
    "exports/gbt-labels-0": "export runs/gbt-labels-0 --overwrite",
    "ami": "extract notes --out ami --overwrite",
    "report.html": "report runs/gbt-labels-0 --export paper",
}
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
SIGNAL_AT_RENAME = """
def hook(event, arguments):
    if event == "os.rename" and os.path.abspath({0!r}) in map(os.path.abspath, arguments[{1}]):
        os.kill(os.getpid(), {2})
sys.addaudithook(hook)
"""


def hetev(line, fault=""):
    program = f"import os, sys\n{fault}\nfrom cli.app import main\nmain()"
    return subprocess.run([sys.executable, "-B", "-c", program, *line.split()], capture_output=True, text=True)


def in_process(line):
    assert CliRunner().invoke(app.app, line.split(), catch_exceptions=False).exit_code == 0


def files(folder="."):
    return {path: path.read_bytes() for path in [Path(folder), *Path(folder).rglob("*")] if path.is_file()}


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("faults")):
        write_planted(folder, patients=80)
        write_hospital(folder / "hospital", patients=70, annotations=folder / "brat")
        for line in COMMANDS.values():
            in_process(line)
        yield


@pytest.mark.parametrize(("out", "line"), COMMANDS.items(), ids=COMMANDS)
def test_earlier_results_outlive_a_full_disk_and_a_kill(out, line):
    before, largest = files(), max(map(len, files(out).values()))
    failed = hetev(line, FULL_DISK.format(largest * 9 // 10))
    assert failed.returncode == 1
    assert failed.stderr.endswith("Free some space, then repeat the command.\n")
    assert "Traceback" not in failed.stderr
    assert hetev(line, SIGNAL_AT_RENAME.format(out, ":2", 9)).returncode == -signal.SIGKILL
    assert before.items() <= files().items()
    in_process(line)
    assert not [*Path().rglob("*.incomplete"), *Path().rglob("*.lock")]


def test_a_kill_between_the_two_renames_loses_nothing():
    before = files(out := "exports/gbt-labels-0")
    assert hetev(COMMANDS[out], SIGNAL_AT_RENAME.format(out, "1:2", 9)).returncode == -signal.SIGKILL
    with pytest.raises(DataError, match="--overwrite"):
        in_process("export runs/gbt-labels-0")
    assert files(out) == before


def test_a_schedulers_stop_tidies_up():
    before, stopped = files(), hetev(COMMANDS["risks.csv"], SIGNAL_AT_RENAME.format("risks.csv", ":2", 15))
    assert (stopped.returncode, stopped.stderr.split()[0]) == (130, "Interrupted.")
    assert files() == before


@pytest.mark.parametrize("out", [out for out in COMMANDS if not out.endswith((".csv", ".html"))])
def test_a_second_writer_is_turned_away(out):
    before = files()
    with only_writer(Path(out)), pytest.raises(DataError, match="Another hetev command is writing"):
        in_process(COMMANDS[out])
    assert files() == before


def test_an_evaluation_leaves_no_half_file():
    line = "evaluate runs/crf-test-0 --annotations brat/test --conll tagged.tsv"
    assert "tagged.tsv: File too large" in hetev(line, FULL_DISK.format(100)).stderr
    in_process(line)


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("lake", "inspect --verify"),
        ("lake", "train logistic"),
        ("notes", "extract notes --out unwritten"),
        ("runs/helstm-labels-0", "predict runs/helstm-labels-0 events.parquet --out unwritten.csv"),
        ("runs/gbt-labels-0", "explain runs/gbt-labels-0 events.parquet --subject 2"),
        ("runs/gbt-labels-0", "export runs/gbt-labels-0 --out unwritten"),
        ("runs/crf-test-0", "extract notes --model runs/crf-test-0 --out unwritten"),
        ("runs/bilstm-crf-test-0", "evaluate runs/bilstm-crf-test-0 --annotations brat/test"),
    ],
)
def test_each_damaged_file_is_named_with_a_remedy(folder, line):
    for_reports = ("held_out.parquet", "tuning.parquet", "insights.json", "stays.parquet")
    unread = {
        "train": ("patients-", "stays-", "origins-", "late_events-", "own_labels-"),  # only tasks are made from them
        "explain": ("patients.parquet",),
        "export": ("patients.parquet",),
    }.get(line.split()[0], ())
    for path, content in files(folder).items():
        if path.name.startswith((".", *for_reports, *unread)) or "evaluations" in path.parts:
            continue
        path.write_bytes(content[: len(content) // 2])
        try:
            with pytest.raises(DataError, match=rf"{path.name} is damaged.* again"):
                in_process(line)
        finally:
            path.write_bytes(content)
    assert not [*Path().glob("*unwritten*")]
