"""The pages in a real browser, and the files that `hetev report` writes."""

import csv
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import hetev
from cli.app import app
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.pages import write_page
from hetev.reporting.sections import GENERATED
from hetev_core.errors import DataError
from tests.browser import browser, open_page  # noqa: F401
from tests.reporting.run_folders import FUTURE, some_insights, write_ablation, write_run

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
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 11
    assert "research tool" in page.inner_text("header")
    assert page.inner_text("#death .caution").startswith("Generated data.")
    assert "Generated" not in page.inner_text("#death-gate-ablation")
    assert page.get_by_role("cell", name=MARKUP, exact=True).first.is_visible()
    assert page.locator("script").count() == 0
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)")


def test_every_exported_file_carries_the_cautions(reported):
    files = [file for file in (reported / "paper").glob("death-*") if "ablation" not in file.name]
    assert {file.suffix for file in files} == {".csv", ".tex", ".svg", ".txt"}
    for file in files:
        text = "".join(ElementTree.parse(file).getroot().itertext()) if file.suffix == ".svg" else file.read_text()
        assert f"{GENERATED} {FUTURE}" in " ".join(text.split()), file.name


def test_python_gets_the_answer_and_the_tables(reported, tmp_path, monkeypatch):
    monkeypatch.setattr("hetev.reporting.charts.Chart.svg", lambda *_: "")
    written = hetev.report([str(reported / "runs/a"), SimpleNamespace(folder=reported / "runs/b")], out=tmp_path / "a")
    assert "tie, with an AUROC" in written.answers[0] and f"death: {FUTURE}" in written.cautions
    with (reported / "paper/death-performance.csv").open() as file:
        exported = [float(row["Brier score 95% low"]) for row in csv.DictReader(file)]
    assert written.tables["death-performance"]["Brier score 95% low"].to_pylist() == exported
    with pytest.raises(DataError, match="takes a folder"):
        hetev.report(reported / "runs", out=tmp_path / "b", export=written.page)


def test_exports_are_private(reported):
    paper = reported / "paper"
    with (paper / "death-performance.csv").open() as file:
        assert [row["Model"] for row in csv.DictReader(file)] == ["helstm", MARKUP]
    assert {"helstm", MARKUP} <= set(ElementTree.parse(paper / "death-roc.svg").getroot().itertext())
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
