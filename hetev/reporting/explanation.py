"""The page of `hetev explain`: one patient's risk over time, and the events that drove the last prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from hetev.reporting.charts import Chart, Line
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.pages import render


@dataclass(frozen=True)
class Driver:
    name: str
    value: str  # as it should be read, unit included; empty if the event has none
    time: datetime | None  # when it became known; None for age and sex
    change: float  # the log-odds with the event minus the log-odds without it


@dataclass(frozen=True)
class Explanation:
    subject_id: int
    task: str
    model: str
    risks: Sequence[tuple[datetime, float]]  # at least one; the latest is the prediction that `drivers` explain
    drivers: Sequence[Driver]
    remarks: Sequence[str] = ()


def render_explanation(explanation: Explanation) -> str:
    times, risks = zip(*sorted(explanation.risks), strict=True)

    def hours_before(time: datetime) -> float:
        return (times[-1] - time) / timedelta(hours=1)

    unit, hours = ("Days", 24) if hours_before(times[0]) > 120 else ("Hours", 1)
    line = Line("", [-hours_before(time) / hours for time in times], [100 * risk for risk in risks], markers=True)
    caption = "Each point is a prediction from the events known by then."
    x_label = f"{unit} from the last prediction"
    drivers = sorted(explanation.drivers, key=lambda driver: -abs(driver.change))
    return render(
        "explanation.html",
        explanation=explanation,
        generated=int(explanation.subject_id) in GENERATED_SUBJECTS,
        last_time=times[-1],
        risk_text="Under 0.1%" if risks[-1] < 0.001 else "Over 99.9%" if risks[-1] > 0.999 else f"{risks[-1]:.1%}",
        chart=Chart("risk", caption, x_label, "Risk (%)", [line], y_range=(0, min(102, 120 * max(risks) + 1)), width=9),
        drivers=drivers,
        largest=max((abs(driver.change) for driver in drivers), default=0) or 1,
        hours_before=hours_before,
        moment=lambda time: time.isoformat(" ", "minutes"),
    )
