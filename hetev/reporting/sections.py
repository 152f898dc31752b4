"""What a report is made of. Each kind of run turns its folders into sections; the page and the export need no more."""

from collections.abc import Sequence
from dataclasses import dataclass

from hetev.reporting.charts import Chart
from hetev.reporting.tables import Table


@dataclass
class Part:
    """Shown in the order of its fields. One with nothing to show is left out."""

    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    html: str = ""  # from pages.render, for what is neither table nor chart; any other string is escaped
    folded: bool = False


@dataclass
class Section:
    title: str
    summary: str
    parts: Sequence[Part]
    cautions: Sequence[str] = ()
    generated: bool = False
