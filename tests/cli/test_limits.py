"""Each stated limit on size, made small."""

import gzip

import pytest
from typer.testing import CliRunner

from cli.app import app
from hetev_core.errors import DataError

EVENTS = "subject_id,time,code\n" + "1,2024-01-01,HR\n" * 101
PREPARED = "preprocess @ --labels labels.csv"


@pytest.mark.parametrize(
    ("limit", "name", "content", "line", "message"),
    [
        ("beam_jobs.engine.spill.MOST_ROWS", "e.csv", EVENTS, PREPARED, "over 100 events"),
        ("hetev_core.tables.delimited.MAX_ROW_BYTES", "e.csv", EVENTS + "x" * 70_000, PREPARED, "a row of over"),
        ("beam_jobs.sources.archives.MOST_BYTES", "set-a.tar.gz", "x" * 101, "preprocess @", "holds over"),
        ("hetev_core.tables.workbooks.MOST_BYTES", "e.xlsx", "x" * 101, PREPARED, "is over"),
        ("beam_jobs.notes.json_lines.MAX_NOTE_BYTES", "n.jsonl.gz", "x" * 101, "extract @ --out o", "line 1, is over"),
        ("beam_jobs.notes.documents.MAX_NOTE_BYTES", "n.txt", "x" * 101, "extract @ --out o", "n: over"),
        ("clinical_text.files.MOST_BYTES", "a.tsv.gz", "x\tO\n" * 26, "agreement @ @", "holds over"),
        (
            "hetev.extraction.lexicons.MOST_TERMS",
            "t.csv",
            "term,type\n" + "a,Lab\n" * 101,
            "extract . --out o --lexicon @",
            "terms",
        ),
        (
            "hetev.extraction.lexicons.LONGEST_TERM",
            "t.csv",
            f"term,type\n{'a' * 101},Lab",
            "extract . --out o --lexicon @",
            "a term",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, name, content, line, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limit, 100)
    (tmp_path / "labels.csv").write_text("subject_id,prediction_time,boolean_value\n1,2024-01-02,true\n")
    (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    with pytest.raises(DataError, match=message):
        CliRunner().invoke(app, line.replace("@", name).split(), catch_exceptions=False)
