"""`hetev.extract`: from notes to spans and cases, and to a folder with a review page."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from beam_jobs.notes import Selection, check_columns, read_notes
from beam_jobs.notes.lab_results import LabResults
from beam_jobs.notes.lab_sources import labs_beside_notes, read_labs
from clinical_text.ami.lexicon import TYPES
from clinical_text.case_lists import RECORD
from clinical_text.documents import Note
from hetev.concept_files import read_concepts
from hetev.extraction.cases import CaseStore, case_table, open_case_store
from hetev.extraction.folder import ExtractionFolder, stored_span_lines, writing_folder
from hetev.extraction.inputs import notes_path, plain_notes
from hetev.extraction.lexicons import LEXICON_COLUMNS, load_rules
from hetev.extraction.reading import NoteReader, cached_tagger
from hetev.extraction.result import Extraction
from hetev.extraction.tally import Tally
from hetev.extraction.workers import read_batches
from hetev.reporting.review import ListedCase
from hetev.text.options import as_list, location
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.runs import write_json
from hetev_core.tables import ColumnOption, Reading, table_path


def extract(
    notes: Any,
    *,
    out: str | Path | None = None,
    model: Any = None,
    lexicon: Any = None,
    limit: str | list[str] | None = None,
    troponin_unit: str | None = None,
    labs: Any = None,
    concepts: Any = None,
    column: ColumnOption = None,
    encoding: str | None = None,
    date_order: str | None = None,
    overwrite: bool = False,
) -> Extraction:
    """Finds evidence of acute myocardial infarction in notes, and gives each admission its verdicts.

    Args:
        notes: A list of texts, a dict of texts by id, a table with a `text` column, a lake, or the path of any source
            of notes.
        out: A folder to write, with cases.csv and the review page. Without it, nothing is written.
        model: A trained tagger, which finds the spans in place of the lexicon.
        lexicon: A table of further terms, with the columns `term` and `type`, or a list of such tables.
        limit: An upper limit of normal, such as "troponin T=14 ng/L", or a list of them.
        troponin_unit: "ng/mL" or "ng/L", the unit of a troponin that a note gives without one.
        labs: A lake, or records in any layout, with troponin results. By default, those beside the notes.
        concepts: A table of `code`, `concept` and `unit`, which says which of their codes are troponins.
        column: The columns that have other names, as "text=BODY", a list of those, or a dict.
        encoding: That of the files, where it is not UTF-8.
        date_order: "dmy" or "mdy", where dates like 01/02/2024 leave it open.
        overwrite: Replace an earlier folder, unless someone has edited it.

    Returns:
        An Extraction, whose `cases`, `spans` and `skipped` are Arrow tables.

    Example:
        >>> hetev.extract(["Acute inferior STEMI."]).cases["ami"].to_pylist()
        ['yes']
    """
    reading, limits = Reading.of(column=column, encoding=encoding, date_order=date_order), tuple(as_list(limit))
    folder_path = Path(out) if out else None
    tally = Tally()
    with ExitStack() as stack:
        source = stack.enter_context(notes_path(notes))
        lexicons = [stack.enter_context(table_path(each, "lexicon")) for each in as_list(lexicon)]
        labs_path = None if labs is None else stack.enter_context(table_path(labs, "labs"))
        # Records of any layout may have roles of their own.
        other_roles = [role for role, _ in reading.columns] if labs_path else LEXICON_COLUMNS
        check_columns(reading, filter(None, [source, labs_path, *lexicons]), other_roles)
        terms, rules = load_rules(lexicons, limits, troponin_unit, reading)
        tagger = _checked_tagger(model)
        lab_results = _lab_results(labs_path, source, concepts, reading)
        folder = stack.enter_context(writing_folder(folder_path, overwrite=overwrite)) if folder_path else None
        store = stack.enter_context(open_case_store(folder.draft if folder else None))

        found = read_notes(source, tally.skip, Selection(reading=reading)) if source else plain_notes(notes, tally.skip)
        reader = NoteReader(terms, limits, troponin_unit, tagger, folder.brat if folder else None)
        span_lines = _read_all(reader, found, store, folder, tally)
        if not tally.counts.notes:
            causes = tally.why_no_notes()
            raise DataError(f"{source or 'The source'} holds no note that can be read. {causes}".strip())
        if folder:
            folder.start_cases(store.columns)
        cases = case_table(_listed(store.cases(lab_results, rules.limits), tally, folder), store.columns)
        if folder:
            given = {
                "source": source,
                "model": tagger and str(tagger),
                "labs": labs_path,
                "troponin_unit": troponin_unit,
            }
            folder.write_skipped(tally.skipped)
            folder.page.write(store.columns, source, tagger.name if tagger else None, tally.counts.unreadable)
            record: dict[str, Any] = given | {"terms": terms, "limits": rules.limits.table, "counts": tally.counts}
            record["generated"] = folder.page.generated
            write_json(folder.draft / RECORD, record)
    read_spans = stored_span_lines(folder_path) if folder_path else span_lines.getvalue
    remarks = tally.remarks(folder_path) + (tally.lab_remarks(lab_results, labs is not None) if lab_results else [])
    return Extraction(cases, tally.skipped_table(), tally.counts, remarks, folder_path, read_spans)


def _read_all(
    reader: NoteReader, notes: Iterator[Note], store: CaseStore, folder: ExtractionFolder | None, tally: Tally
) -> io.BytesIO:
    """Returns the lines of entities.jsonl, where there is no folder to hold them."""
    span_lines = io.BytesIO()
    with progress.step("Notes read") as step:
        for batch in read_batches(reader, notes):
            store.add(batch)
            if folder:
                folder.add_notes(batch)
            else:
                span_lines.write(batch.entities)
            tally.counts.notes += len(batch.notes)
            tally.counts.entities += batch.entities.count(b"\n")
            step.advance(len(batch.notes))
    return span_lines


def _checked_tagger(model: Any) -> Path | None:
    if model is None:
        return None
    from hetev.text.taggers import read_tagger_record

    run = Path(location(model))
    learned = read_tagger_record(run).spans
    if set(TYPES).isdisjoint(learned):
        raise DataError(
            f"{run} tags {', '.join(learned)}, and verdicts need spans of {', '.join(TYPES)}, spelt just so. "
            "Train a tagger on those types, or leave out --model."
        )
    cached_tagger.cache_clear()  # the folder may have been trained anew
    cached_tagger(run)
    return run


def _lab_results(labs: str | None, source: str | None, concepts: Any, reading: Reading) -> LabResults | None:
    rows = [] if concepts is None else read_concepts(concepts, reading)
    with progress.step("Looking for lab results"):
        if labs:
            return read_labs(labs, reading, rows)
        found = labs_beside_notes(source, reading, rows) if source else None
    if rows and not found:
        raise DataError(
            "--concepts would do nothing: it names the troponins of --labs. Give that too, or leave it out."
        )
    return found


def _listed(
    cases: Iterator[tuple[ListedCase, list[str]]], tally: Tally, folder: ExtractionFolder | None
) -> Iterator[ListedCase]:
    """Counts and writes each case on its way."""
    for case, traits in cases:
        tally.counts.cases.update(traits)
        if folder:
            folder.add_case(case)
        yield case
