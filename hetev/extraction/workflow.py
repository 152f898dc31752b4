"""`hetev.extract`: from notes to spans and cases, and to a folder with a review page."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa

from beam_jobs.notes import Selection, Skipped
from beam_jobs.notes.lab_results import LabResults
from clinical_text.ami.lexicon import TYPES
from hetev.extraction.cases import IN_NO_ORDER, case_table, open_case_store
from hetev.extraction.folder import RECORD, SKIPPED, ExtractionFolder, stored_span_lines, writing_folder
from hetev.extraction.inputs import notes_of, source_path
from hetev.extraction.lexicons import load_rules
from hetev.extraction.reading import NoteReader, cached_tagger
from hetev.extraction.result import Extraction, ExtractionCounts
from hetev.extraction.workers import read_batches
from hetev.reporting.review import ListedCase
from hetev.text.options import as_list, location
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.runs import write_json

_NAMED_IN_REMARKS = 10


def extract(
    notes: Any,
    *,
    out: str | Path | None = None,
    model: Any = None,
    lexicon: Any = None,
    limit: str | list[str] | None = None,
    labs: Any = None,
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
        labs: Records or a lake with troponin and CK-MB results. By default, those beside the notes.
        date_order: "dmy" or "mdy", where dates like 01/02/2024 leave it open.
        overwrite: Replace an earlier folder, unless someone has edited it.

    Returns:
        An Extraction, whose `cases`, `spans` and `skipped` are Arrow tables.

    Example:
        >>> hetev.extract(["Acute inferior STEMI."]).cases["ami"].to_pylist()
        ['yes']
    """
    source, limits = source_path(notes), tuple(as_list(limit))
    terms, rules = load_rules(as_list(lexicon), limits)
    tagger = _checked_tagger(model)
    lab_results = _lab_results(labs, source)
    counts, skipped, span_lines = ExtractionCounts(), list[Skipped](), list[bytes]()

    def on_skip(note: Skipped) -> None:
        if note.fault:
            skipped.append(note)
            counts.unreadable += 1
        else:
            counts.left_out[note.cause] += 1

    with (
        writing_folder(Path(out), overwrite=overwrite) if out else nullcontext() as folder,
        open_case_store(folder.draft if folder else None) as store,
    ):
        reader = NoteReader(terms, limits, tagger, folder.brat if folder else None)
        with progress.step("Notes read") as step:
            for batch in read_batches(reader, notes_of(notes, on_skip, Selection(date_order=date_order))):
                store.add(batch)
                if folder:
                    folder.add_notes(batch)
                else:
                    span_lines.append(batch.entities)
                counts.notes += len(batch.notes)
                counts.entities += batch.entities.count(b"\n")
                step.done = counts.notes
        if not counts.notes:
            causes = " ".join(_skip_remarks(skipped[:3], None))
            raise DataError(f"{source or 'The source'} holds no note that can be read. {causes}".strip())
        cases = case_table(_listed(store.cases(lab_results, rules.limits), counts, folder))
        if folder:
            folder.write_skipped(skipped)
            folder.page.write(tagger.name if tagger else None, len(skipped))
            given = {"source": source, "model": tagger and str(tagger), "labs": labs and location(labs)}
            write_json(folder.draft / RECORD, given | {"terms": terms, "limits": rules.limits.table, "counts": counts})
    path = Path(out) if out else None
    return Extraction(
        cases,
        _skipped_table(skipped),
        counts,
        _skip_remarks(skipped, path) + _order_remarks(counts),
        path,
        stored_span_lines(path) if path else lambda: b"".join(span_lines),
    )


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


def _lab_results(labs: Any, source: str | None) -> LabResults | None:
    with progress.step("Looking for lab results"):
        if labs is None:
            return LabResults.read(source) if source else None
        found = LabResults.read(location(labs))
    if not found:
        raise DataError(f"{location(labs)} has no LABEVENTS table, and is no lake with events.")
    return found


def _listed(
    cases: Iterator[tuple[ListedCase, list[str]]], counts: ExtractionCounts, folder: ExtractionFolder | None
) -> Iterator[ListedCase]:
    """Counts and writes each case on its way."""
    for case, traits in cases:
        counts.cases.update(traits)
        if folder:
            folder.add_case(case)
        yield case


def _skipped_table(skipped: list[Skipped]) -> pa.Table:
    columns = {"doc_id": [each.doc_id for each in skipped], "cause": [each.cause for each in skipped]}
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))


def _skip_remarks(skipped: list[Skipped], out: Path | None) -> list[str]:
    remarks = [f"Skipped {each.doc_id}: {each.cause}." for each in skipped[:_NAMED_IN_REMARKS]]
    if len(skipped) > _NAMED_IN_REMARKS:
        full_list = out / SKIPPED if out else "`skipped`"
        remarks.append(f"Skipped {len(skipped) - _NAMED_IN_REMARKS:,} more: {full_list} names them all.")
    return remarks


def _order_remarks(counts: ExtractionCounts) -> list[str]:
    if not counts.cases[IN_NO_ORDER]:
        return []
    return [
        f"Admissions with several notes, not all with a clear charttime or chartdate: {counts.cases[IN_NO_ORDER]:,}. "
        "The last note decides `ami`, so theirs keep the order of the source. For dates like 01/02/2024, pass "
        "--date-order."
    ]
