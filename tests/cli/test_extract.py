import csv
import json
import stat
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import hetev
from cli.app import app
from clinical_text.brat import read_brat
from clinical_text.case_lists import RECORD
from hetev.extraction import workers
from hetev_core.errors import DataError

NOTES = {
    "stemi": "Crushing chest\r\npain for 2 hours 😀. ST elevation. Troponin I 5.2 ng/mL, then 9. Anterior STEMI.",
    "=clear": "No chest pain. Troponin negative. He feels an elephant on his chest.",
    "knee": "Knee replacement.",
}
IN_WORKERS = {"_BATCH_CHARACTERS": 1, "_BATCHES_WITHOUT_WORKERS": 1, "THREADS": 2}


def run(*arguments):
    return CliRunner().invoke(app, ["extract", *map(str, arguments)], catch_exceptions=False)


def read_cases(out):
    with (out / "cases.csv").open(newline="", encoding="utf-8") as file:
        return {row["doc_id"]: row for row in csv.DictReader(file)}


def read_entities(out):
    return [json.loads(line) for line in (out / "entities.jsonl").read_bytes().splitlines()]


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for name, text in NOTES.items():
        (folder / f"{name}.txt").write_bytes(text.encode())
    return folder


def test_a_folder_gives_entities_cases_and_brat_files(notes, tmp_path):
    (notes / "blank.txt").write_text(" \n")
    (notes / "binary.txt").write_bytes(b"\xff\xfe\x00secret")
    result = run(notes, "--out", out := tmp_path / "out")
    assert "Skipped blank: empty." in result.stderr
    assert "Skipped binary: not UTF-8 text (name its encoding" in result.stderr
    assert "blank,empty" in (out / "skipped.csv").read_text()
    assert stat.S_IMODE(out.stat().st_mode) == 0o700

    entities, cases = read_entities(out), read_cases(out)
    assert all(NOTES[each["doc_id"]][each["start"] : each["end"]] == each["text"] for each in entities)
    (lab,) = (each for each in entities if "value" in each)
    assert (lab["analyte"], lab["value"], lab["unit"], lab["values"]) == ("troponin_i", 5.2, "ng/mL", [5.2, 9])
    verdicts = {name: (case["whas"], case["ami"]) for name, case in cases.items()}
    assert verdicts == {"stemi": ("met", "yes"), "'=clear": ("not met", "no"), "knee": ("insufficient", "no")}
    assert cases["stemi"]["evidence"].startswith('pain=yes [stemi:9-20] "chest pain"; ')
    assert [(document.doc_id, *span) for document in read_brat(out / "brat") for span in document.spans] == [
        (each["doc_id"], each["start"], each["end"], each["type"], each["assertion"]) for each in entities
    ]


def test_an_admissions_notes_make_one_case_in_this_process_or_in_workers(tmp_path, monkeypatch):
    rows = [("a2", 1, 10, "AD", "Troponin 4."), ("b", 1, 11, "DS", "Fall."), ("c", 1, "", "DS", "NSTEMI.")]
    rows += [("d", 1, "", "DS", "Fall."), ("a1", 1, 10, "DS", "ST depression.")]
    with (source := tmp_path / "discharge.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("note_id", "subject_id", "hadm_id", "note_type", "text"), *rows])
    run(source, "--out", tmp_path / "one")
    cases = [(name, case["hadm_id"], case["whas"]) for name, case in read_cases(tmp_path / "one").items()]
    assert cases == [("a1", "10", "met"), *((*ids, "insufficient") for ids in [("b", "11"), ("c", ""), ("d", "")])]

    for name, value in IN_WORKERS.items():
        monkeypatch.setattr(workers, name, value)
    run(source, "--out", tmp_path / "many")
    for name in ("cases.csv", "entities.jsonl", "brat/a2.ann"):
        assert (tmp_path / "many" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        "term,type\nelephant on his chest,chest_pain\n",
        "\ufeffOur terms;\r\n\r\nType;Term\r\nChest Pain ; ELEPHANT on his  chest\r\n;\r\n",
    ],
)
def test_a_lexicon_and_a_limit_change_the_verdicts(notes, tmp_path, content):
    (tmp_path / "terms.csv").write_bytes(content.encode())
    run(notes, "--out", tmp_path / "out", "--lexicon", tmp_path / "terms.csv", "--limit", "troponin=10 ng/mL")
    cases = read_cases(tmp_path / "out")
    assert (cases["'=clear"]["pain"], cases["stemi"]["biomarker"]) == ("yes", "no")


def test_no_row_of_a_lexicon_is_dropped(notes, tmp_path):
    (tmp_path / "terms.csv").write_text("term,type\n" + "ache,Symptom\n" * 200 + "agony,\n")
    with pytest.raises(DataError, match="row 202: type is empty"):
        run(notes, "--out", tmp_path / "out", "--lexicon", tmp_path / "terms.csv")


def test_overwrite_spares_corrections(notes, tmp_path):
    run(notes, "--out", out := tmp_path / "out")
    with pytest.raises(DataError, match="--overwrite"):
        run(notes, "--out", out)
    run(notes, "--out", out, "--overwrite")
    corrected, written = out / "brat" / "knee.ann", (out / RECORD).stat().st_ctime_ns
    while corrected.write_text("T1\tSymptom 0 4\tKnee\n") and corrected.stat().st_ctime_ns <= written:
        pass  # until the file system's clock has ticked
    with pytest.raises(DataError, match=r"knee\.ann was added or changed"):
        run(notes, "--out", out, "--overwrite")
    assert "Knee" in corrected.read_text()


def test_nothing_is_published_without_a_readable_note(tmp_path):
    (tmp_path / "only.txt").write_text("")
    with pytest.raises(DataError, match=r"no note that can be read.*only: empty"):
        run(tmp_path / "only.txt", "--out", tmp_path / "out")
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_a_tagger_with_no_ami_type_is_refused(notes, tmp_path):
    (corpus := tmp_path / "drugs.tsv").write_text("Took\tO\naspirin\tB-Drug\n")
    train = ["train", "crf", "--annotations", str(corpus), "--out", str(tmp_path / "run")]
    assert CliRunner().invoke(app, train, catch_exceptions=False).exit_code == 0
    assert not json.loads((tmp_path / "run" / "run.json").read_text())["settings"]["rules"]
    with pytest.raises(DataError, match=r"tags Drug, and verdicts need spans of Symptom, ECG"):
        run(notes, "--out", tmp_path / "out", "--model", tmp_path / "run")
    assert not (tmp_path / "out").exists()


def test_a_tagger_trained_on_corrected_files_replaces_the_lexicon(notes, tmp_path, monkeypatch):
    (corrected := tmp_path / "corrected").mkdir()
    for number in range(4):
        (corrected / f"{number}.txt").write_text(f"Knee pain on day {number}.")
        (corrected / f"{number}.ann").write_text("T1\tSymptom 0 4\tKnee\n")
    train = ["train", "dictionary", "--annotations", str(corrected), "--out", str(tmp_path / "run")]
    assert CliRunner().invoke(app, train, catch_exceptions=False).exit_code == 0
    run(notes, "--out", tmp_path / "out", "--model", tmp_path / "run")
    assert [(each["text"], each["assertion"]) for each in read_entities(tmp_path / "out")] == [("Knee", "Present")]
    for name, value in IN_WORKERS.items():
        monkeypatch.setattr(workers, name, value)
    run(notes, "--out", tmp_path / "many", "--model", tmp_path / "run")
    assert read_entities(tmp_path / "many") == read_entities(tmp_path / "out")


@pytest.mark.parametrize("name", ["notes.csv", "notes.jsonl"])
@pytest.mark.parametrize(
    ("later", "earlier", "options", "first"),
    [
        ("2024-02-01 08:00", "2024-01-31", [], "early"),
        ("2/1/2024 8:00 AM", "1/31/2024", [], "early"),
        ("1 Feb 2024", "31.01.2024", [], "early"),
        ("01/03/2024", "02/01/2024", ["--date-order", "dmy"], "early"),
        ("01/03/2024", "02/01/2024", [], "late"),
        ("2024-02-01", "45322", [], "late"),
    ],
)
def test_notes_are_in_time_order_or_the_user_is_told(tmp_path, name, later, earlier, options, first):
    rows = [{"id": "late", "charttime": later}, {"id": "early", "charttime": earlier}]
    rows = [row | {"hadm_id": 1, "text": "Fall."} for row in rows]
    with (tmp_path / name).open("w", newline="") as file:
        if name.endswith("csv"):
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    result = run(tmp_path / name, "--out", tmp_path / "out", *options)
    assert list(read_cases(tmp_path / "out")) == [first]
    assert ("not all with a clear charttime" in result.stderr) == (first == "late")


def test_a_lexicons_mistake_names_its_file(notes, tmp_path):
    (tmp_path / "terms.csv").write_text("term,type\n<b>ache</b>,Symptom\n")
    with pytest.raises(DataError, match=r"terms\.csv: The lexicon has no class b"):
        run(notes, "--out", tmp_path / "out", "--lexicon", tmp_path / "terms.csv")


@pytest.mark.parametrize("name", ["notes.csv", "notes.jsonl"])
@pytest.mark.parametrize("missing", ["NULL", "NA", "nan", r"\N"])
def test_a_missing_id_joins_no_notes(tmp_path, name, missing):
    rows = [{"subject_id": missing, "hadm_id": missing, "text": text} for text in ("Acute STEMI.", "Knee pain.")]
    lines = [json.dumps(row) for row in rows] if "json" in name else map(",".join, [rows[0], *map(dict.values, rows)])
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    cases = hetev.extract(tmp_path / name).cases.select(["subject_id", "hadm_id", "ami"])
    assert cases.to_pydict() == {"subject_id": [None, None], "hadm_id": [None, None], "ami": ["yes", "no"]}


@pytest.mark.parametrize("last", ['Stuck by a needle 1"', 'A 2" cut.', "Fall."])
def test_a_stray_quote_gives_no_note_to_another_patient(tmp_path, last):
    rows = ["subject_id\ttext", '1\t"Feels fine, she says.', "2\tAcute anterior STEMI.", f"3\t{last}"]
    (tmp_path / "notes.tsv").write_text("\n".join(rows) + "\n")
    with pytest.raises(DataError, match="quotation mark"):
        hetev.extract(tmp_path / "notes.tsv")


def test_quotes_within_a_note_of_a_tsv_are_text(tmp_path):
    (tmp_path / "notes.tsv").write_text(
        'subject_id\ttext\n1\tA 2" cut.\n2\tAcute STEMI, "like a vice".\n3\tIs 5\' 4"\n'
    )
    assert hetev.extract(tmp_path / "notes.tsv").cases["ami"].to_pylist() == ["no", "yes", "no"]


def test_every_file_of_a_folder_is_read_or_listed(notes):
    others = ["scan.tiff", "old.doc", "NOTE", "_draft.txt", "README.txt", "ages.csv", "cut.csv.gz"]
    for name in others:
        (notes / name).write_text("age\n70\n")
    first = hetev.extract(notes, out=notes / "ami")
    assert sorted(first.skipped["doc_id"].to_pylist()) == sorted(others)
    assert all(name in (notes / "ami/skipped.csv").read_text() for name in others)
    assert hetev.extract(notes).cases == first.cases  # its own brat files are no further notes


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
@pytest.mark.parametrize("name", ["note.txt", "notes.csv", "notes.jsonl"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding, name):
    text = "Café: he feels serré."
    content = {"txt": text, "csv": f"text\n{text}\n", "jsonl": f'{{"text": "{text}"}}\n'}[name.partition(".")[2]]
    (tmp_path / name).write_text(content, encoding)
    (lexicon := tmp_path / "terms.csv").write_text("term,type\nserré,Symptom\n", encoding)
    with pytest.raises(DataError, match="--encoding"):
        hetev.extract(tmp_path / name)
    assert hetev.extract(tmp_path / name, lexicon=lexicon, encoding=encoding).spans["text"].to_pylist() == ["serré"]


def test_frames_and_strings_need_no_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts = ["Acute inferior STEMI.", None, "No chest pain."]
    columns = {"MRN": ["007", "8", "9"], "body": texts}
    results = [hetev.extract(given) for given in (texts, pd.Series(texts), pl.Series(texts), dict(enumerate(texts)))]
    assert {tuple(result.cases["doc_id"].to_pylist()) for result in results} == {("0", "2")}
    for frame in (columns, pd.DataFrame(columns), pl.DataFrame(columns)):
        results.append(hetev.extract(frame, column={"text": "body", "subject_id": "MRN"}))
        assert results[-1].cases["subject_id"].to_pylist() == ["007", "9"]
    for result in results:
        assert result.cases["ami"].to_pylist() == ["yes", "no"]
        assert result.spans["assertion"].to_pylist() == ["Present", "Absent"]
        assert result.skipped["cause"].to_pylist() == ["empty"]
    assert not list(tmp_path.iterdir())
    assert capsys.readouterr() == ("", "")
    assert hetev.extract(texts, out="out").spans == results[0].spans
    with pytest.raises(DataError, match="no table has"):
        hetev.extract(columns, column=["text=body", "subject_id=patient"])
    with pytest.raises(DataError, match="as a list") as error:
        hetev.extract("Jane Doe has chest pain.")
    assert "Jane" not in str(error.value)


def test_workers_do_not_run_an_unguarded_script_again(tmp_path):
    script = f"""
import hetev, hetev.extraction.workers as workers
vars(workers).update({IN_WORKERS})
print(hetev.extract(["Acute STEMI."] * 6).counts.cases["ami"])
"""
    (tmp_path / "study.py").write_text(script)
    done = subprocess.run([sys.executable, tmp_path / "study.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("6\n", "")
