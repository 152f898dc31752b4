"""The page of `hetev explain`."""

import math

import pytest

from hetev.reporting.explanation import Contribution, Course, Explanation
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.pages import write_page
from tests.browser import browser, open_page  # noqa: F401

MARKUP = "<script>alert(1)</script> $x^$ {{ 1 }}"


def explanation(contributions, subject="7", risk=None, **more):
    risk = 1 / (1 + 9 * math.exp(-sum(each.log_odds for each in contributions))) if risk is None else risk
    return Explanation(subject, "helstm", "death in hospital", "at noon", risk, 0.1, 0.14, contributions, **more)


def test_the_rows_lead_from_a_typical_risk_to_this_one_and_fit_a_phone(tmp_path, open_page):  # noqa: F811
    course = Course([-9000, -5, -1], [3.9, 4.4, 4.1])
    small = [Contribution(f"Test {number}", 0.01) for number in range(30)]
    found = explanation(
        [
            Contribution(MARKUP + "x" * 60, -0.8, "last 4.1; 1,017 readings from 3.125 to 5.875", course, 4.0),
            Contribution("Age", 0.2, "81 years"),
            *small,
        ],
        earlier_risks=Course([-6, 0], [0.1, 0.08]),
    )
    write_page(tmp_path / "page.html", found.html())
    page = open_page(tmp_path / "page.html")
    assert page.inner_text(".risk") == "7.6% is the risk of death in hospital that helstm gives at noon."
    assert "followed 14.0%" in page.inner_text("main")
    assert page.locator("tbody td:first-child").all_inner_texts()[1].startswith(MARKUP)
    risks = page.locator("tbody td:last-child").all_inner_texts()
    assert (len(risks), risks[0], risks[1], risks[-2], risks[-1]) == (15, "10.0%", "4.8%", "7.6%", "7.6%")
    lowers, raises = (page.locator(side).first.bounding_box() for side in (".lowers", ".raises"))
    assert lowers["width"] == pytest.approx(4 * raises["width"], abs=2) and lowers["x"] < raises["x"]
    assert page.locator(".chart").count() == 2
    assert page.locator(".chart img").first.get_attribute("alt").endswith("Hours from the prediction")
    assert "research tool" in page.inner_text("header") and "Generated" not in page.inner_text("body")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_one_prediction_draws_no_risk_over_time():
    html = explanation([], str(GENERATED_SUBJECTS[0]), risk=0.0).html()
    assert "Under 0.1%" in html and "Risk over time" not in html and "Generated data" in html
