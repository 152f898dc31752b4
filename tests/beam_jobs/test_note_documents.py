import csv
import io
import random
from datetime import date

import docx
import pytest
from openpyxl import Workbook
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject, NumberObject

import hetev
from beam_jobs.notes import read_notes
from beam_jobs.notes.contents import source_contents
from beam_jobs.settings import Settings


def dictionary(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def write_pdf(path, *pages):
    """A page is its text, and the side of its picture in dots."""
    writer = PdfWriter()
    for text, dots in pages:
        page, content, picture = writer.add_blank_page(612, 792), DecodedStreamObject(), DecodedStreamObject()
        content.set_data(f"BT /F 12 Tf 72 700 Td ({text}) Tj ET".encode())
        picture.update(dictionary(Subtype=NameObject("/Image"), Width=NumberObject(dots), Height=NumberObject(dots)))
        font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font), XObject=dictionary(P=picture))
        page.replace_contents(content)
    writer.write(path)


def test_documents_are_read_and_scans_are_named(tmp_path):
    write_pdf(tmp_path / "a.pdf", ("Chest pain.", 100), ("Acute STEMI.", 100))
    write_pdf(tmp_path / "scan.pdf", ("", 1700))
    write_pdf(tmp_path / "fax.pdf", ("Cover sheet. " * 20, 0), ("Page 2 of 2", 1700))
    document = docx.Document()
    document.add_paragraph("Chest ").add_run("pain.")
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Diagnosis:", "NSTEMI"
    document.save(tmp_path / "a.docx")
    (tmp_path / "c.RTF").write_text(r"{\rtf1\ansi\ansicpg1252 Caf\'e9 {\b pain}\par \u-10179?\u-8704?}")
    for name in ("cut.docx", "cut.pdf", "photo.jpg"):
        (tmp_path / name).write_text("Jane Doe")
    skipped = []
    notes = {note.doc_id: note.text for note in read_notes(tmp_path, skipped.append)}
    assert notes == {
        "a.pdf": "Chest pain.\nAcute STEMI.",
        "a.docx": "Chest pain.\nDiagnosis:\tNSTEMI\n",
        "c": "Café pain\n😀",
    }
    kinds = {found.doc_id: found.cause.split(",")[0] for found in skipped}
    assert kinds == dict.fromkeys(["scan", "fax", "photo.jpg"], "is a scan") | dict.fromkeys(
        ["cut.docx", "cut.pdf"], "is damaged"
    )
    assert source_contents(str(tmp_path), Settings()) == ("notes",)


@pytest.mark.parametrize("cut", ["at a width", "at lines"])
def test_notes_split_over_rows_are_joined_in_any_order(tmp_path, cut):
    texts = {f"n{number}": f"Day {number}.\nNo chest pain.\n\nAcute NSTEMI {'is' * number}" for number in range(12)}
    rows = []
    for name, text in texts.items():
        parts = (
            text.replace("\n\n", "\n").split("\n")
            if cut == "at lines"
            else [text[at : at + 7] for at in range(0, len(text), 7)]
        )
        rows += [(name, number, "" if number > 1 else f"p{name}", part) for number, part in enumerate(parts, 1)]
    random.Random(0).shuffle(rows)
    for shard in range(2):
        csv.writer(content := io.StringIO()).writerows(
            [("NOTE_ID", "LINE", "PATIENT_ID", "NOTE_TEXT"), *rows[shard::2]]
        )
        (tmp_path / f"{shard}.csv").write_text(content.getvalue(), newline="")
    expected = {name: text.replace("\n\n", "\n") if cut == "at lines" else text for name, text in texts.items()}
    notes = list(read_notes(tmp_path))
    assert {note.doc_id: note.text for note in notes} == expected
    assert all(note.subject_id == f"p{note.doc_id}" for note in notes)


def test_dates_and_the_users_columns_reach_the_cases_from_a_workbook_and_its_lake(tmp_path):
    book = Workbook()
    book.active.append(["MRN", "Seen", "Ward", "AMI", "Note"])
    book.active.append(["007", date(2024, 2, 1), "=3 West", "no", "Acute anterior STEMI."])
    book.active.append(["008", "last week", None, "yes", "Fall."])
    book.active["C2"].data_type = "s"
    book.save(source := tmp_path / "notes.xlsx")
    column = {"subject_id": "MRN", "date": "Seen"}
    cases = hetev.extract(source, column=column, out=tmp_path / "out").cases
    assert cases.select(["subject_id", "date", "Ward", "source_AMI", "ami", "unread_date"]).to_pydict() == {
        "subject_id": ["007", "008"],
        "date": [date(2024, 2, 1), None],
        "Ward": ["=3 West", None],
        "source_AMI": ["no", "yes"],
        "ami": ["yes", "no"],
        "unread_date": [None, "last week"],
    }
    assert ",2024-02-01,2024-02-01,'=3 West,no" in (tmp_path / "out/cases.csv").read_text()
    assert hetev.extract(hetev.preprocess(source, column=column, lake=tmp_path / "lake")).cases == cases


def test_omop_gives_its_note_table_by_visit(tmp_path):
    header = "note_id,person_id,note_date,note_datetime,note_text,visit_occurrence_id\n"
    (tmp_path / "NOTE.csv").write_text(header + "2,5,2024-02-02,,Acute STEMI.,50\n1,5,2024-02-01,,Chest pain.,50\n")
    (tmp_path / "NOTE_NLP.csv").write_text("note_nlp_id,text\n1,STEMI\n")
    (tmp_path / "VISIT_OCCURRENCE.csv").write_text("visit_occurrence_id,person_id\n50,5\n")
    (case,) = hetev.extract(tmp_path).cases.select(["doc_id", "subject_id", "hadm_id", "pain", "ami"]).to_pylist()
    assert list(case.values()) == ["1", "5", "50", "yes", "yes"]
    assert source_contents(str(tmp_path), Settings()) == ("events", "notes")
