"""The review page of `hetev extract`, written in a stream. Notes are data in it, parsed only when one is shown."""

import base64
import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from markupsafe import Markup

from clinical_text.ami.cases import Citation, worcester
from clinical_text.ami.lexicon import TYPES
from clinical_text.case_lists import CHOICES, REVIEW_COLUMNS
from hetev.reporting.generated import is_generated
from hetev.reporting.pages import render
from hetev_core.tables import is_in_memory

EMBEDDED_BYTES = 64 << 20
"""Of notes. Any more go in files beside the page, which it loads when they are needed."""

# In the order in which they run. They share one scope.
_SCRIPTS = (
    *("page", "decisions", "storage", "list", "verdicts", "notes", "spans"),
    *("csv", "exporting", "importing", "typing", "controls", "start"),
)
_DATA_GOES_HERE = "<!-- data -->"
_CRITERIA = ("pain", "pain_prolonged", "biomarker", "ecg", "perioperative")


class ListedCase(NamedTuple):
    key: str  # of its notes' ids and text: a decision stays with these notes, through any later extraction
    cells: dict[str, Any]  # its row of cases.csv
    citations: Sequence[Citation]
    notes: Sequence[tuple[str, int, int]]  # doc_id, batch, and position in the batch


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
        self.generated |= is_generated(case.cells["subject_id"])
        # The page spells out the evidence from the citations.
        cells = ["" if cell is None or name == "evidence" else str(cell) for name, cell in case.cells.items()]
        self._embed('class="case"', msgspec.json.encode((case.key, cells, case.citations, case.notes)))

    def write(self, columns: Sequence[str], source: str | None, model: str | None, skipped: int) -> None:
        scripts = files("hetev.reporting").joinpath("templates", "review")
        script = "\n".join(scripts.joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
        html = render(
            "review.html",
            setup=_setup(columns, source),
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


def _setup(columns: Sequence[str], source: str | None) -> dict[str, Any]:
    """What the page's scripts need to know, so that no rule is written in them a second time."""
    combinations = product(*(CHOICES[name] for name in _CRITERIA))
    is_stored = source and not is_in_memory(source)
    return {
        "columns": columns,
        "review_columns": REVIEW_COLUMNS,
        "choices": CHOICES,
        "types": TYPES,
        "criteria": _CRITERIA,
        "worcester": {
            ",".join(values): worcester(dict(zip(_CRITERIA, values, strict=True))) for values in combinations
        },
        "source": hashlib.sha256(bytes(Path(source or "").resolve())).hexdigest()[:16] if is_stored else None,
    }
