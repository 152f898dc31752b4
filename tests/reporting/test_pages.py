"""The pages in a real browser, and the files that `hetev report` writes."""

import csv
from datetime import datetime, timedelta
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from cli.app import app
from cli.page_file import write_page
from hetev.reporting.explanation import Driver, Explanation, render_explanation
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev_core.errors import DataError
from tests.browser import browser, open_page  # noqa: F401
from tests.reporting.run_folders import some_insights, write_ablation, write_run

MARKUP = "<script>alert(1)</script> $x^$ {{ 1 }}"


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False).output


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder, generated = tmp_path_factory.mktemp("report"), {"first_subject": GENERATED_SUBJECTS.start}
    write_run(folder / "runs/a", insights=some_insights(name=MARKUP), record={"remarks": [MARKUP]}, **generated)
    write_run(folder / "runs/b", MARKUP, **generated)
    write_ablation(folder / "runs/c", "gate", ["event gate", "phase gate"], ["first epoch", "final"])
    write_ablation(folder / "runs/d", "period", ["with filter", "without filter"], ["exp(U(1,2))", "exp(U(2,3))"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        report("--export", "paper")
    return folder


def test_the_report_works_offline_and_keeps_text_as_text(reported, open_page):  # noqa: F811
    page = open_page(reported / "report.html")
    assert page.locator("nav a").all_inner_texts() == ["death", "death: gate ablation", "death: period ablation"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
    assert "research tool" in page.inner_text("header")
    assert page.inner_text("#death .caution").startswith("Generated data.")
    assert "Generated" not in page.inner_text("#death-gate-ablation")
    assert page.get_by_role("cell", name=MARKUP, exact=True).first.is_visible()
    assert page.locator("script").count() == 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_exports_are_private_and_say_that_their_data_are_generated(reported):
    paper = reported / "paper"
    with (paper / "death-performance.csv").open() as file:
        rows = [(row["Model"], row["Data"]) for row in csv.DictReader(file)]
    assert rows == [("helstm", "generated"), (MARKUP, "generated")]
    assert r"\caption{Generated data." in (paper / "death-performance.tex").read_text()
    assert {"helstm", MARKUP, "Generated data"} <= set(ElementTree.parse(paper / "death-roc.svg").getroot().itertext())
    assert (paper / "death-gate-ablation-results.tex").exists() and (paper / ".gitignore").exists()
    assert not any(path.stat().st_mode & 0o077 for path in (reported / "report.html", paper, paper / "death-roc.svg"))


def test_a_page_replaces_only_an_earlier_page(reported, tmp_path):
    (tmp_path / "page.html").write_bytes((reported / "report.html").read_bytes())
    write_page(tmp_path / "page.html", "the user's own file")
    for path in (tmp_path / "page.html", tmp_path):
        with pytest.raises(DataError, match="left alone"):
            report(reported / "runs", "--out", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the user's own file"]


def test_without_runs_the_message_says_how_to_make_one(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DataError, match="hetev train"):
            report(path, "--out", tmp_path / "report.html")


def test_the_explanation_lists_the_strongest_event_first(tmp_path, open_page):  # noqa: F811
    now = datetime(2150, 3, 2, 12, 30)
    risks = [(now, 0.42), (now - timedelta(hours=6), 0.1)]
    drivers = [Driver("Age", "81", None, 0.2), Driver(MARKUP, "4.1 mmol/L", now - timedelta(minutes=90), -0.8)]
    write_page(tmp_path / "page.html", render_explanation(Explanation(7, "death", "helstm", risks, drivers)))
    page = open_page(tmp_path / "page.html")
    assert page.inner_text(".risk") == "42.0% is the risk that helstm gives at 2150-03-02 12:30."
    cells = page.locator("tbody td").all_inner_texts()
    assert cells[:7] == [MARKUP, "4.1 mmol/L", "2150-03-02 11:00", "1.5", "−0.800", "", "Age"]
    lowers, raises = (page.locator(side).bounding_box() for side in (".lowers", ".raises"))
    assert lowers["width"] == pytest.approx(4 * raises["width"], abs=1) and lowers["x"] < raises["x"]
    assert "research tool" in page.inner_text("header") and "Generated" not in page.inner_text("body")


def test_an_explanation_needs_no_more_than_one_prediction():
    html = render_explanation(Explanation(GENERATED_SUBJECTS[0], "death", "gbt", [(datetime(2150, 1, 1), 0.0)], []))
    assert "Under 0.1%" in html and "No event moved" in html and "Generated data" in html
