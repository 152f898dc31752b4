"""The docs' commands and Python, run as they are written, on generated stand-ins for the data that they name."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest
import typer
from typer.testing import CliRunner

from cli.app import app
from clinical_text.annotations import read_annotations
from hetev.demo.hospital import write_hospital
from tests.planted import write_planted

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def follow(title, folder):
    (section,) = [text for text in (ROOT / "docs/guides.md").read_text().split("\n## ") if text.startswith(title)]
    shell("".join(blocks(section, "sh")), folder)
    return section


def write_own_records(folder):
    write_planted(folder, patients=80)
    events, labels = (pq.read_table(folder / f"{name}.parquet") for name in ("events", "labels"))
    new = pc.field("subject_id") == 17
    csv.write_csv(events.filter(~new), folder / "events.csv")
    csv.write_csv(labels.filter(~new), folder / "labels.csv")
    csv.write_csv(events.filter(new), folder / "new-events.csv")
    csv.write_csv(labels.filter(new).drop_columns("boolean_value"), folder / "times.csv")


def write_challenge(folder):
    (folder / "set-a").mkdir(parents=True)
    died = {record: record % 3 == 0 for record in range(140_000, 140_100)}
    for record in died:
        rows = [f"00:00,RecordID,{record}", "00:00,Age,60", f"01:00,HR,{70 + 20 * died[record] + record % 29}"]
        (folder / f"set-a/{record}.txt").write_text("\n".join(["Time,Parameter,Value", *rows]))
    outcomes = "".join(f"{record},{outcome:d}\n" for record, outcome in died.items())
    (folder / "Outcomes-a.txt").write_text(f"RecordID,In-hospital_death\n{outcomes}")


def test_the_comparison_for_a_manuscript(tmp_path):
    write_hospital(tmp_path / "mimic-iv-demo", patients=100)
    write_challenge(tmp_path / "physionet-2012")
    section = follow("Compare models", tmp_path)
    assert len((tmp_path / "paper/overview-performance.csv").read_text().splitlines()) == 1 + 2 * 3
    for name in re.findall(r"`([\w…-]+\.(?:tex|svg))`", section):
        assert list(tmp_path.glob(f"paper/{name.replace('…', '*')}")), name


def test_own_records_to_risks(tmp_path):
    write_own_records(tmp_path)
    section = follow("Train on your own", tmp_path)
    assert csv.read_csv(tmp_path / "risks.csv")["subject_id"].to_pylist() == [17]
    for name, sample in zip(["events.csv", "labels.csv"], blocks(section, "csv"), strict=True):
        (tmp_path / name).write_text(sample)
    shell("hetev preprocess events.csv --labels labels.csv | grep '2 events of 1 patients'", tmp_path)


def test_notes_to_a_tagger(tmp_path):
    write_hospital(tmp_path / "hospital", patients=70, annotations=tmp_path / "brat")
    (tmp_path / "summaries").mkdir()
    for part, name in ("train", "corrected-spans.jsonl"), ("test", "held-out.jsonl"):
        with (tmp_path / name).open("w") as file:
            for each in read_annotations([tmp_path / "brat" / part], Counter()):
                (tmp_path / f"summaries/{each.doc_id}.txt").write_bytes(each.text.encode())
                print(
                    json.dumps({"id": each.doc_id, "text": each.text, "label": [s[:3] for s in each.spans]}), file=file
                )
    follow("From notes", tmp_path)
    assert len((tmp_path / "ami-2/cases.csv").read_text().splitlines()) == 1 + 60


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_hospital(tmp_path / "hospital", patients=70, annotations=tmp_path / "brat")
    assert CliRunner().invoke(app, ["preprocess", "hospital"]).exit_code == 0
    stored = ROOT / "tests/stored/format-1"
    shutil.copytree(stored / "runs/helstm", "runs/helstm-mortality-48h-0")
    shutil.copytree(stored / "notes/runs/bilstm-crf", "runs/bilstm-crf-train-0")
    shutil.copytree("brat/test", "corpus")
    Path("copy").mkdir()
    scores = np.linspace(0, 1, 40)
    given = {"events": pq.read_table(stored / "events.parquet"), "subject_ids": np.arange(40), "labels": scores > 0.6}
    given |= {"probabilities": scores, "other_probabilities": scores[::-1]}
    names = {page.name: dict(given) for page in PAGES}
    for page in PAGES:
        for example in blocks(page.read_text(), "python"):
            exec(compile(example, page.name, "exec"), names[page.name])
    assert names["python.md"]["found"].cases["ami"].to_pylist() == ["yes", "no"]
    assert names["python.md"]["run"].scores("held_out").auroc > 0.7
    assert len(names["predict.md"]["risks"]) == len(set(given["events"]["subject_id"].to_pylist()))
    assert Path("corpus.tsv").exists()


def documented_commands():
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for line in re.findall(r"^ {2,}(hetev .*)|^(hetev [a-z]+ .*--.*)|`(hetev [^`\n]+)`", text, re.M):
            yield page.name, re.sub(r"\[|\]| {3,}[a-z#].*| -- .*", "", "".join(line))


@pytest.mark.parametrize(("page", "line"), sorted(set(documented_commands())))
def test_every_command_and_option_in_the_docs_exists(page, line):
    command, words = typer.main.get_command(app), shlex.split(line)[1:]
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
    assert {word for word in words if word.startswith("--")} <= options


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
