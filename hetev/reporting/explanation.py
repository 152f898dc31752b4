"""The page of `hetev explain`: one patient's risk, and how each measurement moved it from a typical patient's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hetev.reporting.charts import Chart, Line
from hetev.reporting.generated import is_generated
from hetev.reporting.pages import render

AGE_NAME, SEX_NAME = "Age", "Sex"
_SHOWN_ROWS, _SHOWN_COURSES = 12, 6
_LONGEST_GAP_HOURS = 14 * 24


@dataclass(frozen=True)
class Course:
    """Values over time."""

    hours: Sequence[float]  # from the prediction time, so 0 or less
    values: Sequence[float]


@dataclass(frozen=True)
class Contribution:
    """What one measurement, with all its readings, adds to the log-odds. Age and sex have one each too."""

    name: str  # with its unit
    log_odds: float
    readings: str = ""  # this patient's, in a few words
    course: Course | None = None
    typical_value: float | None = None  # the median in training


@dataclass(frozen=True)
class Explanation:
    """One prediction. The log-odds of `typical_risk` and the contributions add up to the log-odds of `risk`."""

    subject_id: str
    model: str
    outcome: str  # completes "the risk of ..."
    moment: str  # the prediction time, in words
    risk: float
    typical_risk: float
    base_rate: float  # the share of training samples with the outcome
    contributions: Sequence[Contribution]  # the largest first
    exact: bool = True  # False where they were estimated from a sample of orders
    earlier_risks: Course | None = None  # only for a run that learned to predict again and again
    remarks: Sequence[str] = field(default_factory=list)
    path: Path | None = None  # of the page, if one was written

    def html(self) -> str:
        """The page, which needs no other file."""
        rows = _with_small_ones_joined(self.contributions)
        return render(
            "explanation.html",
            explanation=self,
            generated=is_generated(self.subject_id),
            percent=_percent,
            rows=list(zip(rows, _risks_so_far(self.typical_risk, rows), strict=True)),
            largest=max((abs(row.log_odds) for row in rows), default=0) or 1,
            risk_chart=_risk_chart(self.earlier_risks) if self.earlier_risks else None,
            course_charts=_course_charts(rows),
        )


def _percent(risk: float) -> str:
    if risk < 0.001:
        return "under 0.1%"
    return "over 99.9%" if risk > 0.999 else f"{risk:.1%}"


def _with_small_ones_joined(contributions: Sequence[Contribution]) -> list[Contribution]:
    shown, rest = list(contributions[:_SHOWN_ROWS]), []
    for each in contributions[_SHOWN_ROWS:]:
        if each.name in (AGE_NAME, SEX_NAME):
            shown.append(each)
        else:
            rest.append(each)
    if len(rest) < 2:
        return list(contributions)
    return [*shown, Contribution("Everything else", sum(each.log_odds for each in rest))]


def _risks_so_far(start: float, rows: Sequence[Contribution]) -> list[float]:
    log_odds, risks = math.log(start) - math.log1p(-start), []
    for row in rows:
        log_odds += row.log_odds
        risks.append(0.5 + 0.5 * math.tanh(log_odds / 2))
    return risks


def _time_axis(hours: Sequence[float]) -> tuple[list[float], str]:
    if min(hours) < -120:
        return [hour / 24 for hour in hours], "Days from the prediction"
    return list(hours), "Hours from the prediction"


def _risk_chart(risks: Course) -> Chart:
    times, label = _time_axis(risks.hours)
    percents = [100 * risk for risk in risks.values]
    caption = "Each point is a prediction from the events known by then."
    line = Line("", times, percents, markers=len(times) < 100)
    return Chart("risk", caption, label, "Risk (%)", [line], y_range=(0, min(102, 1.2 * max(percents) + 1)))


def _latest_episode(course: Course) -> Course:
    """An admission of years ago would squeeze this one's readings into a single line."""
    first = len(course.hours) - 1
    while first > 0 and course.hours[first] - course.hours[first - 1] <= _LONGEST_GAP_HOURS:
        first -= 1
    return Course(course.hours[first:], course.values[first:])


def _course_charts(rows: Sequence[Contribution]) -> list[Chart]:
    charts = []
    for row in rows:
        course = _latest_episode(row.course) if row.course else None
        if course and len(course.values) > 1:
            times, label = _time_axis(course.hours)
            guide = None if row.typical_value is None else ([times[0], 0], [row.typical_value] * 2)
            line = Line("", times, course.values, markers=len(times) < 100)
            charts.append(Chart("course", f"{row.name}: {row.readings}.", label, row.name[:40], [line], guide=guide))
    return charts[:_SHOWN_COURSES]
