"""What a report is made of. Each kind of run turns its folders into sections; the page and the export need no more."""

from collections.abc import Sequence
from dataclasses import dataclass

from hetev.reporting.charts import Chart
from hetev.reporting.tables import Table

GENERATED = "Generated data, which say nothing about real patients."


@dataclass
class Part:
    """Shown in the order of its fields. One with nothing to show is left out."""

    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    html: str = ""  # from pages.render, for what is neither table nor chart; any other string is escaped
    folded: bool = False
    text_file: str = ""  # a name under which the notes are exported too

    @property
    def is_empty(self) -> bool:
        return not (self.notes or self.tables or self.charts or self.html)


@dataclass
class Section:
    title: str
    summary: str
    parts: Sequence[Part]
    cautions: Sequence[str] = ()  # what a reader of any one table or figure must know
    generated: bool = False
    answers: Sequence[str] = ()  # the findings in words, which come first
    is_overview: bool = False  # it repeats the sections below it

    @property
    def exported_cautions(self) -> list[str]:
        """A file leaves the page behind, so it carries these itself."""
        return [GENERATED, *self.cautions] if self.generated else list(self.cautions)
