"""The page of `hetev explain`."""

from datetime import datetime, timedelta

import pytest

from hetev.reporting.explanation import Driver, Explanation, render_explanation
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.pages import write_page
from tests.browser import browser, open_page  # noqa: F401

MARKUP = "<script>alert(1)</script> $x^$ {{ 1 }}"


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
