"""The folder that an extraction writes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TextIO

from beam_jobs.notes import Skipped
from clinical_text.ami.lexicon import TYPES
from clinical_text.ami.passage import ASSERTIONS
from clinical_text.case_lists import CASES, RECORD, VALIDATIONS
from hetev.extraction.reading import ReadBatch
from hetev.reporting.review import ListedCase, ReviewPage
from hetev.reporting.spreadsheet import write_rows
from hetev_core.errors import DataError
from hetev_core.folders import publishing

ENTITIES, SKIPPED = "entities.jsonl", "skipped.csv"


class ExtractionFolder:
    """Writes each file in a stream, as notes and then cases arrive."""

    def __init__(self, draft: Path, files: ExitStack) -> None:
        self.draft, self.brat = draft, draft / "brat"
        self.page = files.enter_context(closing(ReviewPage(draft)))
        self._entities = files.enter_context((draft / ENTITIES).open("wb"))
        self._cases = files.enter_context(_open_table(draft / CASES))
        self.brat.mkdir()
        attribute = f"Assertion\tArg:<ENTITY>, Value:{'|'.join(ASSERTIONS)}"
        lines = ["[entities]", *TYPES, "[relations]", "[events]", "[attributes]", attribute, ""]
        (self.brat / "annotation.conf").write_text("\n".join(lines), "utf-8")

    def add_notes(self, batch: ReadBatch) -> None:
        self._entities.write(batch.entities)
        self.page.add_notes(batch.shown)

    def start_cases(self, columns: Sequence[str]) -> None:
        write_rows(self._cases, [columns])

    def add_case(self, case: ListedCase) -> None:
        write_rows(self._cases, [case.cells.values()])
        self.page.add_case(case)

    def write_skipped(self, skipped: Sequence[Skipped]) -> None:
        with _open_table(self.draft / SKIPPED) as file:
            write_rows(file, [("doc_id", "cause"), *((each.doc_id, each.cause) for each in skipped)])


def _open_table(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="")


@contextmanager
def writing_folder(out: Path, *, overwrite: bool) -> Iterator[ExtractionFolder]:
    """The folder appears whole once the block has succeeded."""
    if overwrite:
        _refuse_if_edited(out)
    with publishing(out, RECORD, overwrite=overwrite, durable=False) as draft:
        with ExitStack() as files:
            yield ExtractionFolder(draft, files)
        (draft / RECORD).touch()  # It is the newest file, so that any newer one is the user's.
        _refuse_if_edited(out)  # again, since someone may have been correcting it meanwhile


def _refuse_if_edited(out: Path) -> None:
    """Corrected brat files and exported decisions are a person's work, which nothing could bring back."""
    if not (out / RECORD).is_file():
        return
    written = (out / RECORD).stat().st_ctime_ns
    for folder, _, names in os.walk(out):
        if Path(folder) == out / VALIDATIONS:  # which are of the old verdicts, and can be made again
            continue
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.lstat().st_ctime_ns > written:
                raise DataError(
                    f"{file} was added or changed after {out} was written, so the folder is left alone. "
                    "Choose another --out, or delete the folder yourself."
                )


def stored_span_lines(out: Path) -> Callable[[], bytes]:
    """A function that reads the folder's spans later, provided that they are still this extraction's."""
    file = (out / ENTITIES).resolve()
    written = file.stat().st_mtime_ns

    def read() -> bytes:
        if not file.exists() or file.stat().st_mtime_ns != written:
            raise DataError(f"{file} has been replaced or moved since this extraction. Extract again.")
        return file.read_bytes()

    return read
