"""`hetev extract`: from a source of notes to a folder of entities, cases, brat files and the review page."""

import multiprocessing
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from beam_jobs.biomarkers import Biomarkers
from beam_jobs.engine.threads import THREADS, ordered_map
from beam_jobs.notes import Selection, Skipped, read_notes
from cli.extraction_cases import CaseStore, open_case_store
from cli.extraction_workers import ReadBatch, Reader, cached_tagger, start_worker
from cli.lexicons import load_rules
from cli.progress import progress_bars
from clinical_text.ami.cases import INSUFFICIENT, MET, NOT_MET
from clinical_text.ami.evidence import YES
from clinical_text.ami.lexicon import TYPES
from clinical_text.ami.passage import ASSERTIONS
from clinical_text.documents import Note
from hetev.reporting.review import COLUMNS, ListedCase, ReviewPage
from hetev.reporting.spreadsheet import write_rows
from hetev_core.batching import by_size
from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import write_json

RECORD = "extract.json"
_BATCH_CHARACTERS = 250_000
_BATCHES_WITHOUT_WORKERS = 8  # are read in about the time that workers take to start
_NAMED_IN_MESSAGE = 10


@dataclass(frozen=True)
class Options:
    model: Path | None = None
    lexicons: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    labs: str | None = None
    date_order: str | None = None


@dataclass
class Summary:
    notes: int = 0
    entities: int = 0
    cases: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)  # by a rule, such as for being no discharge summary
    unreadable: int = 0
    first_unreadable: list[str] = field(default_factory=list)

    def warnings(self, out: Path) -> list[str]:
        more = self.unreadable - len(self.first_unreadable)
        rest = [f"Skipped {more:,} more: {out / 'skipped.csv'} names them all."] if more else []
        if count := self.cases["in no order"]:
            rest.append(
                f"Admissions with several notes, not all with a clear charttime or chartdate: {count:,}."
                " The last note decides `ami`, so theirs keep the order of the source. For dates like 01/02/2024, pass"
                " --date-order."
            )
        return [f"Skipped {note}." for note in self.first_unreadable] + rest

    def lines(self, out: Path) -> list[str]:
        cases = self.cases
        return [
            *(f"Left out {count:,} notes: {cause}." for cause, count in self.left_out.items()),
            f"Notes read: {self.notes:,}. Spans: {self.entities:,}. Cases: {cases['all']:,}"
            + (f", {cases['with labs']:,} with results from the lab table." if cases["with labs"] else "."),
            f"Acute MI diagnosed: {cases['ami']:,}. Worcester criteria: "
            + ", ".join(f"{cases[verdict]:,} {verdict}" for verdict in (MET, NOT_MET, INSUFFICIENT))
            + ".",
            f"Wrote {out}. Open {out / 'review.html'} to check the cases.",
        ]


def extract(source: str, out: Path, options: Options | None = None, *, overwrite: bool = False) -> Summary:
    options, summary = options or Options(), Summary()
    terms, rules = load_rules(options.lexicons, options.limits)
    if overwrite:
        _refuse_if_edited(out)
    if options.model:
        _check_tagger(options.model)
    with progress_bars() as progress:
        progress.add_task("Looking for lab results", total=None)
        labs = Biomarkers.read(options.labs or source)
    if options.labs and not labs:
        raise DataError(f"{options.labs} has no LABEVENTS table, and is no lake with events.")
    with publishing(out, RECORD, overwrite=overwrite) as draft:
        with open_case_store(draft / "notes.sqlite") as store, closing(ReviewPage(draft)) as page:
            reader = Reader(terms, options.limits, options.model, _brat_folder(draft))
            batches = by_size(_notes(source, options, draft, summary), lambda note: len(note.text), _BATCH_CHARACTERS)
            _write_entities(_read(reader, batches), draft, store, page, summary)
            if not summary.notes:
                raise DataError(" ".join([f"{source} holds no note that can be read.", *summary.warnings(out)[:3]]))
            _write_cases(store.cases(labs, rules.limits), draft, page, summary)
            page.write(options.model.name if options.model else None, summary.unreadable)
        record = {"source": source, "model": options.model and str(options.model), "labs": options.labs}
        write_json(draft / RECORD, record | {"terms": terms, "limits": rules.limits.table, "counts": summary})
        _refuse_if_edited(out)  # again, since someone may have been correcting it meanwhile
    return summary


def _refuse_if_edited(out: Path) -> None:
    """Corrected brat files and exported decisions are a person's work, which nothing could bring back."""
    if not (out / RECORD).is_file():
        return
    written = (out / RECORD).stat().st_ctime_ns
    for folder, _, names in os.walk(out):
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.lstat().st_ctime_ns > written:
                raise DataError(
                    f"{file} was added or changed after {out} was written, so the folder is left alone. "
                    "Choose another --out, or delete the folder yourself."
                )


def _check_tagger(run: Path) -> None:
    from cli.text_taggers import read_tagger_record

    if set(TYPES).isdisjoint(learned := read_tagger_record(run).spans):
        raise DataError(
            f"{run} tags {', '.join(learned)}, and verdicts need spans of {', '.join(TYPES)}, spelt just so. "
            "Train a tagger on those types, or leave out --model."
        )
    cached_tagger.cache_clear()  # the folder may have been trained anew
    cached_tagger(run)


def _brat_folder(draft: Path) -> Path:
    (folder := draft / "brat").mkdir()
    attribute = f"Assertion\tArg:<ENTITY>, Value:{'|'.join(ASSERTIONS)}"
    lines = ["[entities]", *TYPES, "[relations]", "[events]", "[attributes]", attribute, ""]
    (folder / "annotation.conf").write_text("\n".join(lines))
    return folder


def _notes(source: str, options: Options, draft: Path, summary: Summary) -> Iterator[Note]:
    with (draft / "skipped.csv").open("w", encoding="utf-8", newline="") as file:
        write_rows(file, [("doc_id", "cause")])

        def report(skipped: Skipped) -> None:
            if not skipped.fault:
                summary.left_out[skipped.cause] += 1
                return
            write_rows(file, [(skipped.doc_id, skipped.cause)])
            summary.unreadable += 1
            if summary.unreadable <= _NAMED_IN_MESSAGE:
                summary.first_unreadable.append(f"{skipped.doc_id}: {skipped.cause}")

        yield from read_notes(source, report, Selection(date_order=options.date_order))


def _read(reader: Reader, batches: Iterator[list[Note]]) -> Iterator[ReadBatch]:
    first = list(islice(batches, _BATCHES_WITHOUT_WORKERS + 1))
    cores_are_free = THREADS > 1 and (not reader.model or cached_tagger(reader.model).uses_one_core)
    if len(first) <= _BATCHES_WITHOUT_WORKERS or not cores_are_free:
        yield from map(reader, chain(first, batches))
        return
    # Not forked: Arrow's and TensorFlow's threads are running by now.
    with ProcessPoolExecutor(THREADS, multiprocessing.get_context("spawn"), start_worker) as pool:
        yield from ordered_map(lambda batch: pool.submit(reader, batch).result(), chain(first, batches), 2 * THREADS)


def _write_entities(
    batches: Iterator[ReadBatch], draft: Path, store: CaseStore, page: ReviewPage, summary: Summary
) -> None:
    with (draft / "entities.jsonl").open("wb") as file, progress_bars() as progress:
        bar = progress.add_task("Notes read", total=None)
        for read in batches:
            file.write(read.entities)
            store.add(page.add_notes(read.shown), read)
            summary.notes += len(read.notes)
            summary.entities += read.entities.count(b"\n")
            progress.advance(bar, len(read.notes))


def _write_cases(
    cases: Iterable[tuple[ListedCase, list[str]]], draft: Path, page: ReviewPage, summary: Summary
) -> None:
    with (draft / "cases.csv").open("w", encoding="utf-8", newline="") as file:
        write_rows(file, [COLUMNS])
        for case, traits in cases:
            write_rows(file, [case.row()])
            page.add_case(case)
            summary.cases.update(["all", case.cells["whas"], *traits] + ["ami"] * (case.cells["ami"] == YES))
