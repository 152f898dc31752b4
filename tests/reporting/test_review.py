import csv
import json
from collections import Counter

import pytest

from clinical_text.annotations import read_annotations
from hetev import extract
from hetev.reporting import review
from tests.browser import browser, open_page  # noqa: F401

HOSTILE = "😀 </script><img src=x onerror=alert(1)><!-- data --><script> {{ 7*7 }}\u2028"
HOSTILE += " Chest pain for 2 hours. NSTEMI, troponin 3."
NOTES = {"n10": HOSTILE, "n9": "No chest pain.", "=cmd|'<b>'": "Fall."}


@pytest.fixture
def out(tmp_path):
    lines = [json.dumps({"id": name, "text": text}) for name, text in NOTES.items()]
    (tmp_path / "notes.jsonl").write_text("\n".join(lines))
    extract(str(tmp_path / "notes.jsonl"), out=tmp_path / "out")
    return tmp_path / "out"


def started(page):
    page.wait_for_selector("#rows .row")
    return page


def column(page, number):
    return page.locator(f"#rows .row > :nth-child({number})").all_text_contents()


def test_notes_stay_text_with_their_evidence_marked(out, open_page):  # noqa: F811
    page = started(open_page(out / "review.html"))
    assert page.text_content("#notes p") == HOSTILE
    assert page.locator("#notes mark.cited").all_text_contents() == [
        "Chest pain",
        "for 2 hours",
        "NSTEMI",
        "troponin 3",
    ]
    page.click("#verdicts >> text=troponin 3")
    assert page.text_content("mark.current") == "troponin 3"

    page.click("#heading >> text=Note")
    assert column(page, 1) == ["=cmd|'<b>'", "n9", "n10"]
    page.select_option("select[data-column=pain]", "no")
    assert column(page, 1) == ["n9"]
    page.keyboard.type("/nothing")
    assert column(page, 1) == []


def test_decisions_survive_a_reload_and_are_exported(out, open_page):  # noqa: F811
    page = started(open_page(out / "review.html"))
    page.keyboard.type("oawc=1+1, a\n")
    page.reload()
    started(page)
    assert column(page, 7) == ["overruled", "accepted", "overruled"]
    page.keyboard.type("ju")
    with page.expect_download() as download:
        page.keyboard.press("e")
    exported, written = (
        list(csv.reader(path.read_text("utf-8").splitlines())) for path in (download.value.path(), out / "cases.csv")
    )
    assert [row[:-4] for row in exported] == written
    assert [row[-4:] for row in exported] == [
        ["review", "reviewed_ami", "reviewed_whas", "comment"],
        ["overruled", "no", "met", ""],
        ["open", "", "", ""],
        ["overruled", "no", "met", "'=1+1, a"],
    ]


def test_storage_is_left_alone_until_the_browser_knows_the_page(out, open_page):  # noqa: F811
    page = started(open_page(out / "review.html"))
    page.keyboard.type("o")
    page.add_init_script("""
      const { get } = Object.getOwnPropertyDescriptor(window, "localStorage");
      window.touched = false;
      Object.defineProperty(window, "localStorage", { get: () => ((window.touched = true), get.call(window)) });
      navigator.storage.persisted = () => new Promise((answer) => (window.answer = answer));
    """)
    page.reload()
    page.keyboard.type("a")
    assert page.evaluate("[window.touched, window.onstorage]") == [False, None]
    page.evaluate("window.answer()")
    assert column(started(page), 7) == ["overruled", "open", "open"]


def select(page, words):
    """As a mouse would, in a stretch of the note that no span interrupts."""
    script = """words => {
      const walker = document.createTreeWalker(document.querySelector("#notes p"), NodeFilter.SHOW_TEXT);
      while (!walker.nextNode().data.includes(words));
      const node = walker.currentNode, at = node.data.indexOf(words);
      getSelection().setBaseAndExtent(node, at, node, at + words.length);
    }"""
    page.evaluate(script, words)


def test_corrected_spans_follow_their_note_and_are_read_as_annotations(out, open_page, tmp_path):  # noqa: F811
    page = started(open_page(out / "review.html"))
    select(page, " onerr")  # after an emoji, and ending inside a word
    page.keyboard.press("5")
    page.click("#notes mark.Diagnosis")
    page.keyboard.press("x")
    page.click("#notes mark.Lab")
    page.click("#marking [data-type=ECG]")
    page.keyboard.type("jsjs")
    page.click("#restore")
    respaced = (tmp_path / "notes.jsonl").read_text().replace("<img src", "<img \\r\\n src")
    (tmp_path / "notes.jsonl").write_text(respaced)
    extract(str(tmp_path / "notes.jsonl"), out=out, overwrite=True)
    page.reload()
    started(page)
    assert page.text_content("#notes p") == HOSTILE.replace("<img src", "<img \r\n src")
    with page.expect_download() as download:
        page.keyboard.press("t")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    documents = read_annotations([saved], Counter())
    assert {d.doc_id: [(d.text[s.start : s.end], s.type) for s in d.spans] for d in documents} == {
        "n10": [("onerror", "Cath"), ("Chest pain", "Symptom"), ("troponin 3", "ECG")],
        "n9": [("chest pain", "Symptom")],
    }
    assert len(read_annotations([out / "brat", saved], Counter())) == len(NOTES)


def test_a_long_list_draws_the_rows_in_view_and_loads_notes_from_beside_it(tmp_path, open_page, monkeypatch):  # noqa: F811
    monkeypatch.setattr(review, "EMBEDDED_BYTES", 0)
    (tmp_path / "notes.jsonl").write_text("".join(json.dumps({"text": f"Né {n}"}) + "\n" for n in range(300)))
    extract(str(tmp_path / "notes.jsonl"), out=tmp_path / "out")
    (tmp_path / "blank.html").write_text("")
    page = open_page(tmp_path / "blank.html").context.new_page()  # one that may ask for a file
    page.goto((tmp_path / "out" / "review.html").as_uri())
    assert page.text_content("#notes p") == "Né 0"
    assert len(column(page, 1)) < 40
    page.evaluate("document.getElementById('scroller').scrollTop = 1e6")
    page.click("#rows >> text=notes-300")
    assert page.text_content("#notes p") == "Né 299"
