"""The review page of `hetev extract`, written in a stream. Notes are data in it, parsed only when one is shown."""

import base64
import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import msgspec
from markupsafe import Markup

from clinical_text.ami.cases import Citation
from clinical_text.ami.lexicon import TYPES
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.pages import render

COLUMNS = (
    *("doc_id", "pain", "biomarker", "ecg", "pain_prolonged", "perioperative", "whas", "ami", "evidence"),
    *("subject_id", "hadm_id", "biomarker_trend"),
)
EMBEDDED_BYTES = 64 << 20
"""Of notes. Any more go in files beside the page, which it loads when they are needed."""

_SCRIPTS = ("review.js", "review_spans.js", "review_controls.js")
_DATA_GOES_HERE = "<!-- data -->"


class ListedCase(NamedTuple):
    key: str  # of its notes' ids and text: a decision stays with these notes, through any later extraction
    cells: dict[str, str]  # every column but evidence
    citations: Sequence[Citation]
    notes: Sequence[tuple[str, int, int]]  # doc_id, batch, and position in the batch

    def row(self) -> list[str]:
        cells = self.cells | {"evidence": "; ".join(map(str, self.citations))}
        return [cells[name] or "" for name in COLUMNS]


class ReviewPage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.batches, self.generated = 0, False

    def add_notes(self, notes: bytes) -> int:
        """Takes a JSON list of [text, spans], and returns the batch's number."""
        number, self.batches = self.batches, self.batches + 1
        if self.data.tell() < EMBEDDED_BYTES:
            self._embed(f'id="notes-{number}"', notes)
        else:
            (self.folder / "review").mkdir(exist_ok=True)
            (self.folder / "review" / f"{number}.js").write_bytes(b"document.currentScript.notes = %b;" % notes)
        return number

    def add_case(self, case: ListedCase) -> None:
        subject = case.cells["subject_id"] or ""
        self.generated |= subject.isdecimal() and len(subject) == 10 and int(subject) in GENERATED_SUBJECTS
        cells = [case.cells.get(name) or "" for name in COLUMNS]
        self._embed('class="case"', msgspec.json.encode((case.key, cells, case.citations, case.notes)))

    def write(self, model: str | None, skipped: int) -> None:
        script = "".join(files("hetev.reporting").joinpath("templates", name).read_text("utf-8") for name in _SCRIPTS)
        html = render(
            "review.html",
            columns=COLUMNS,
            types=TYPES,
            model=model,
            skipped=skipped,
            generated=self.generated,
            has_files=(self.folder / "review").exists(),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            data=Markup(_DATA_GOES_HERE),
        )
        before, after = str(html).encode().split(_DATA_GOES_HERE.encode())
        self.data.seek(0)
        with (self.folder / "review.html").open("wb") as page:
            page.write(before)
            shutil.copyfileobj(self.data, page)
            page.write(after)

    def close(self) -> None:
        self.data.close()

    def _embed(self, attribute: str, content: bytes) -> None:
        escaped = content.replace(b"<", rb"\u003c")  # so that no text can end the element
        self.data.write(b'<script type="application/json" %b>%b</script>\n' % (attribute.encode(), escaped))
