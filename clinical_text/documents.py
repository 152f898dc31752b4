"""Notes and the spans marked in them. Offsets count characters of the original text, and ends are exclusive."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


class Note(NamedTuple):
    doc_id: str
    text: str
    subject_id: str | None = None
    hadm_id: str | None = None
    addendum: bool = False
    time: datetime | None = None  # charttime, else chartdate
    columns: tuple[tuple[str, str], ...] = ()  # the source's other cells, by name


class Span(NamedTuple):
    start: int
    end: int
    type: str
    assertion: str | None = None


@dataclass
class Document:
    doc_id: str
    text: str
    spans: list[Span] = field(default_factory=list)
    subject_id: str | None = None
    pretokenized: bool = False  # as from CoNLL: a sentence on each line, and one space between tokens

    @property
    def group(self) -> str:
        """Documents of one group stay on one side of any split."""
        return f"document {self.doc_id}" if self.subject_id is None else f"patient {self.subject_id}"


def text_digest(text: str) -> str:
    """Equal for copies of a text, whatever became of their white space."""
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:16]
