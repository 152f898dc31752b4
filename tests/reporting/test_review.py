# ruff: noqa: F811
import csv
import json
from collections import Counter

import pytest

from clinical_text.annotations import read_annotations
from clinical_text.case_lists import REVIEW_COLUMNS
from hetev import agreement, extract, validate
from hetev.reporting import review
from tests.browser import browser, open_page  # noqa: F401
from tests.firefox import FirefoxPage, firefox, wait_until  # noqa: F401

HOSTILE = "😀 </script><img src=x onerror=alert(1)><!-- data --><script> {{ 7*7 }}\u2028"
HOSTILE += " Chest pain for 2 hours. NSTEMI, troponin 3."
NOTES = {"n10": HOSTILE, "n9": "No chest pain." + "\nWell." * 80, "=cmd|'<b>'": "Fall."}
COLUMN = {"doc_id": 1, "pain": 2, "whas": 5, "ami": 6, "probability": 7, "review": 8}


@pytest.fixture(params=["chromium", "firefox"])
def open_in_each(request):
    """The two store the data of local files in different ways."""
    if request.param == "chromium":
        yield request.getfixturevalue("open_page")
        return
    running, pages = request.getfixturevalue("firefox"), []
    yield lambda path: pages.append(FirefoxPage(running, path)) or pages[-1]
    for page in pages:
        page.close()
    assert not running.errors


@pytest.fixture
def write(tmp_path):
    def extracted(notes=NOTES, folder="out", **options):
        lines = [json.dumps({"id": name, "text": text, "ward": "3 West"}) for name, text in notes.items()]
        (tmp_path / "notes.jsonl").write_text("\n".join(lines))
        return extract(tmp_path / "notes.jsonl", out=tmp_path / folder, overwrite=True, **options).path / "review.html"

    return extracted


def wait_for(page, selector, text=""):
    found = f"[...document.querySelectorAll({json.dumps(selector)})]"
    script = f"{found}.some(node => node.checkVisibility() && node.textContent.includes({json.dumps(text)}))"
    wait_until(lambda: page.evaluate(script), selector)


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)")


def sign_in(page, name="Ann", blind=False):
    wait_for(page, "#reviewer, #who")
    if page.text_content("#who"):
        page.click("#who")
    if blind:
        page.click("#blind")
    page.fill("#reviewer", name)
    page.keyboard.press("Enter")
    wait_for(page, "#notes p")
    return page


def reload(page):
    page.reload()
    wait_for(page, "#notes p")


def column(page, name):
    return texts(page, f"#rows .row > :nth-child({COLUMN[name]})")


def download(page, button, path):
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(path)
    return path


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load(page, path):
    page.set_input_files("#file", path)
    wait_for(page, "#problem", path.name)
    return page.text_content("#problem")


def select(page, words):
    """As a mouse would, in a stretch of the note that no span interrupts."""
    script = """words => {
      const walker = document.createTreeWalker(document.querySelector("#notes p"), NodeFilter.SHOW_TEXT);
      while (!walker.nextNode().data.includes(words));
      const node = walker.currentNode, at = node.data.indexOf(words);
      getSelection().setBaseAndExtent(node, at, node, at + words.length);
    }"""
    page.evaluate(script, words)


def test_two_reviewers_keep_their_own_work_and_an_export_restores_all_of_it(write, open_in_each, tmp_path):
    page, comment = sign_in(open_in_each(write())), '=1+1, "é"\n' + "long " * 200
    page.keyboard.type("wajo")
    page.fill("#comment", comment)
    page.click("#notes mark.Symptom")
    page.keyboard.press("2")
    reload(page)
    assert column(page, "review") == ["overruled", "overruled", "open"]
    ann = download(page, "#export", tmp_path / "ann.csv")
    exported, written = rows_of(ann), rows_of(tmp_path / "out/cases.csv")
    assert [{name: row[name] for name in written[0]} for row in exported] == written
    assert list(exported[0])[len(written[0]) :] == list(REVIEW_COLUMNS)
    decided = [(row["reviewed_ami"], row["reviewer"], bool(row["reviewed_at"])) for row in exported]
    assert decided == [("yes", "Ann", True), ("yes", "Ann", True), ("", "Ann", False)]
    assert (exported[0]["whas"], exported[0]["reviewed_whas"]) == ("met", "not met")
    assert exported[1]["comment"] == "'" + comment

    assert column(sign_in(page, "Bo"), "review") == ["open"] * 3
    page.keyboard.type("ajaja")
    bo = download(page, "#export", tmp_path / "bo.csv")
    assert column(sign_in(page, "ann"), "review") == ["overruled", "overruled", "open"]
    assert agreement(ann, bo).differences["differs"].to_pylist() == ["ami", "whas"]
    assert validate(tmp_path / "out", against=bo).cases == 3

    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    elsewhere = open_in_each(write(folder="elsewhere"))
    wait_for(elsewhere, "#reviewer")
    assert "Nothing was loaded" in load(elsewhere, tmp_path / "out/cases.csv")
    assert "Ann's work on 2 cases" in load(elsewhere, ann)
    reload(elsewhere)
    assert download(elsewhere, "#export", tmp_path / "again.csv").read_bytes() == ann.read_bytes()


def test_a_decision_outlives_new_verdicts_and_an_edited_note_reopens_it(write, open_in_each, tmp_path):
    page = sign_in(open_in_each(write()))
    page.keyboard.type("ajacSee ECG\n")
    before = download(page, "#export", tmp_path / "before.csv")
    write(NOTES | {"n9": "No chest pain. Edited."}, limit="troponin=10 ng/mL")
    for from_file in (False, True):
        reload(page)
        said = load(page, before) if from_file else page.text_content("#problem")
        assert "have changed since you reviewed them: 1" in said
        first, second, _ = rows_of(download(page, "#export", tmp_path / "after.csv"))
        assert (first["review"], first["biomarker"], first["reviewed_biomarker"]) == ("accepted", "no", "yes")
        assert (second["review"], second["reviewed_ami"], second["comment"]) == ("note changed", "", "See ECG")
        page.evaluate("localStorage.clear()")


def test_no_stray_key_or_click_decides_a_case_or_misplaces_a_comment(write, open_in_each):
    page = sign_in(open_in_each(write()))
    page.click("#accept", click_count=2)
    page.keyboard.press("Space")
    page.keyboard.type("jaw pain, not acute\n")  # whose first three letters are shortcuts
    assert column(page, "review") == ["accepted", "open", "open"]
    assert (page.text_content("#name"), page.input_value("#comment")) == ("n10", "jaw pain, not acute")
    page.keyboard.press("Enter")
    assert (page.text_content("#name"), page.input_value("#comment")) == ("n9", "")
    page.keyboard.press("Control+z")
    assert (page.text_content("#name"), page.input_value("#comment")) == ("n9", "")
    page.click("#notes mark.Symptom")
    page.evaluate("document.getElementById('notes').scrollTop = 1e6")
    page.keyboard.press("2")
    assert "out of view" in page.text_content("#hint")
    page.click("#notes mark.Symptom")
    page.keyboard.press("2")
    assert page.eval_on_selector("#notes mark.ECG", "mark => mark.dataset.assertion") == "absent"


def test_undo_and_redo_take_one_step(write, open_in_each):
    def state():
        spans = len(texts(page, "#notes mark:is(.Symptom, .Diagnosis, .Lab)"))
        return spans, page.input_value("#comment"), page.input_value("#verdict-pain"), column(page, "review")[0]

    page = sign_in(open_in_each(write()))
    states = [state()]
    for kind in ("Lab", "Diagnosis"):
        page.click(f"#notes mark.{kind}")
        page.keyboard.press("x")
        states.append(state())
    page.select_option("#verdict-pain", "no")
    states.append(state())
    page.keyboard.type("cTwo words")
    states.append(state())
    assert len(set(states)) == 5
    for key, expected in ("Control+z", states[-2::-1]), ("Control+Shift+Z", states[1:]):
        assert [page.keyboard.press(key) or state() for _ in expected] == expected


def test_notes_stay_text_and_the_list_shows_the_reviewers_verdicts(write, open_page):
    page = sign_in(open_page(write()))
    assert page.text_content("#notes p") == HOSTILE
    assert {"Chest pain", "NSTEMI", "troponin 3"} <= set(page.locator("#notes mark.cited").all_text_contents())
    page.click("#verdicts >> text=troponin 3")
    assert page.text_content("mark.current") == "troponin 3"
    page.select_option("#verdict-perioperative", "yes")
    assert column(page, "whas")[0] == "not met"
    page.select_option("#verdict-pain", "no")
    page.click("#heading >> text=Note")
    assert column(page, "doc_id") == ["=cmd|'<b>'", "n9", "n10"]
    page.select_option("select[data-column=pain]", "no")
    assert column(page, "doc_id") == ["n9", "n10"]
    page.keyboard.type("/nothing")
    assert column(page, "doc_id") == []


def test_a_blind_review_shows_nothing_of_the_machines_and_the_note_has_room(write, open_in_each, tmp_path):
    page = open_in_each(write())
    page.set_viewport_size({"width": 1280, "height": 585})
    assert sign_in(page).eval_on_selector("#notes", "pane => pane.clientHeight") > 380
    sign_in(page, "Bo", blind=True)
    assert [column(page, name) for name in ("pain", "whas", "ami", "probability")] == [[""] * 3] * 4
    assert not texts(page, "#notes mark, .evidence *")
    assert not page.text_content("#reason")
    page.keyboard.type("njy")
    assert (column(page, "ami"), column(page, "review")) == (["no", "yes", ""], ["done", "done", "open"])
    reload(page)
    first = rows_of(download(page, "#export", tmp_path / "bo.csv"))[0]
    assert (first["reviewed_ami"], first["reviewed_pain"], first["blind"]) == ("no", "", "yes")


def test_storage_is_left_alone_until_the_browser_knows_the_page(write, open_page):
    page = sign_in(open_page(write()))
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
    page.wait_for_selector("#notes p")
    assert column(page, "review") == ["overruled", "open", "open"]


def test_corrected_spans_follow_their_note_and_are_read_as_annotations(write, open_page, tmp_path):
    page = sign_in(open_page(write()))
    select(page, " onerr")  # after an emoji, and ending inside a word
    page.keyboard.press("5")
    page.click("#notes mark.Diagnosis")
    page.keyboard.press("x")
    page.click("#notes mark.Lab")
    page.click("#mark-ECG")
    page.keyboard.type("jsjs")
    page.click("#undo")
    write(NOTES | {"n10": (respaced := HOSTILE.replace("<img src", "<img \r\n src"))})
    reload(page)
    assert page.text_content("#notes p") == respaced
    saved = download(page, "#training", tmp_path / "corrected-spans.jsonl")
    documents = read_annotations([saved], Counter())
    assert {d.doc_id: [(d.text[s.start : s.end], s.type) for s in d.spans] for d in documents} == {
        "n10": [("onerror", "Cath"), ("Chest pain", "Symptom"), ("troponin 3", "ECG")],
        "n9": [("chest pain", "Symptom")],
    }
    assert len(read_annotations([tmp_path / "out/brat", saved], Counter())) == len(NOTES)


def test_a_long_list_draws_the_rows_in_view_and_loads_notes_from_beside_it(write, open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "EMBEDDED_BYTES", 0)
    (tmp_path / "blank.html").write_text("")
    page = open_page(tmp_path / "blank.html").context.new_page()  # one that may ask for a file
    page.goto(write({f"note-{number}": f"Né {number}" for number in range(300)}).as_uri())
    assert sign_in(page).text_content("#notes p") == "Né 0"
    assert len(column(page, "doc_id")) < 40
    page.evaluate("document.getElementById('scroller').scrollTop = 1e6")
    page.click("#rows >> text=note-299")
    page.wait_for_selector("#notes p:has-text('Né 299')")


def test_firefox_loads_notes_from_beside_the_page(write, firefox, monkeypatch):
    monkeypatch.setattr(review, "EMBEDDED_BYTES", 0)
    assert sign_in(FirefoxPage(firefox, write())).text_content("#notes p") == HOSTILE


def test_the_least_certain_cases_can_come_first(write, open_page):
    page = sign_in(open_page(write(NOTES | {"unsure": "Possible NSTEMI. Troponin 0.05."})))
    page.click("#uncertain")
    distances = [abs(float(probability) - 0.5) for probability in column(page, "probability")]
    assert distances == sorted(distances)
    assert distances[0] < distances[-1]
