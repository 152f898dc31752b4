"""Troponin and CK-MB results from a lake or from any source of events."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from beam_jobs.files import open_lake, visible_files
from beam_jobs.notes.lab_results import RESULTS, STAYS, LabResults
from beam_jobs.notes.listing import is_omop
from beam_jobs.notes.sources import is_lake
from beam_jobs.tables import TableReader, named_tables
from hetev_core.errors import DataError
from hetev_core.tables import ID, IDENTIFIER, NUMBER, TEXT, TIME, UTC, Reading, plain_name
from tfrecords_spec.coded import Text
from tfrecords_spec.concepts import ConceptMap, ConceptRow
from tfrecords_spec.concepts.catalogue import Conversion
from tfrecords_spec.histories import Histories, event_rows, timestamps
from tfrecords_spec.ids import without_parts
from tfrecords_spec.timeline import Timelines

MIMIC_ITEMS = {51003: "troponin_t", 51002: "troponin_i", 50911: "ck_mb"}
_MIMIC_CODE = re.compile(rf"LAB//(?:RESULT//)?({'|'.join(map(str, MIMIC_ITEMS))})(?://|$)")
_IN_WORDS = re.compile(r"\s*(?:(<|less than)|>|greater than)\s*=?\s*(\d*\.?\d+)", re.I)


def read_labs(source: str, reading: Reading, concepts: Sequence[ConceptRow] = ()) -> LabResults:
    """The results in a lake or in raw records. A source with no troponin is an error."""
    files = visible_files(source)
    if is_lake(source, files):
        labs = _from_lake(source, concepts)
    else:
        labs = _from_mimic(files, reading) or _from_records(source, reading, concepts)
    if not len(labs.results.table):
        advice = "If it has them under its own codes, map those to troponin_t or troponin_i with --concepts FILE."
        raise DataError(" ".join([f"{source} has no results of troponin or CK-MB.", *(labs.remarks or [advice])]))
    return labs


def labs_beside_notes(source: str, reading: Reading, concepts: Sequence[ConceptRow] = ()) -> LabResults | None:
    """The results in a source of notes that is also a lake with events, MIMIC or OMOP."""
    files = visible_files(source)
    if is_lake(source, files):
        return _from_lake(source, concepts) if open_lake(source).manifest.events else None
    if is_omop(files) and named_tables(files, ["measurement"]):
        return _from_records(source, reading, concepts)
    return _from_mimic(files, reading)


def _from_mimic(files: Mapping[str, int], reading: Reading) -> LabResults | None:
    """It reads two tables and keeps three items, which is many times quicker than reading MIMIC as a source."""
    tables = named_tables(files, ["labevents", "admissions"])
    if "labevents" not in tables:
        return None
    time, ids = TIME.ignoring_zones(UTC), {"subject_id": IDENTIFIER, "hadm_id": IDENTIFIER.or_empty}
    columns = {"itemid": ID, "charttime": time, "valuenum": NUMBER.or_empty, "value": TEXT.or_empty}
    labs = TableReader(ids | columns | {"flag": TEXT.or_empty, "comments": TEXT.optional}, reading)
    results = [found for path in tables["labevents"] for found in labs.map(path, _mimic_results)]
    admissions = TableReader(ids | {"admittime": time, "dischtime": time.or_empty}, reading)
    stays = admissions.read(*tables.get("admissions", {})).rename_columns(STAYS.names).cast(STAYS)
    return LabResults.of_tables(pa.concat_tables([RESULTS.empty_table(), *results]), stays, [])


def _mimic_results(batch: pa.RecordBatch) -> pa.Table:
    rows = []
    for row in batch.filter(pc.is_in(batch["itemid"], pa.array(list(MIMIC_ITEMS)))).to_pylist():
        # MIMIC-IV moves "<0.01" to the comments.
        if result := _result(row["valuenum"], [row["value"], row["comments"], row["flag"]], Conversion()):
            rows.append(row | result | {"time": row["charttime"], "analyte": MIMIC_ITEMS[row["itemid"]]})
    return pa.Table.from_pylist(rows, RESULTS)


def _result(value: float | None, texts: Sequence[str | None], conversion: Conversion) -> dict[str, Any] | None:
    """A result's value, comparison and flag. One with no number may be in words, such as `<0.01`."""
    comparison = None
    if value is None:
        if not (words := next(filter(None, (_IN_WORDS.match(text or "") for text in texts)), None)):
            return None
        value, comparison = float(words[2]), "<" if words[1] else ">"
    flagged = any(text and text.lower() == "abnormal" for text in texts)
    # Six digits drop the noise of float32, which would lift a result at the limit over it.
    return {"value": float(f"{value * conversion.factor:.6g}"), "comparison": comparison, "flagged": flagged}


def _from_lake(path: str, concepts: Sequence[ConceptRow]) -> LabResults:
    lake = open_lake(path)
    stored = msgspec.convert(lake.events.settings.get("concepts", []), list[ConceptRow])
    finder = _Finder(ConceptMap([lake.events.layout], [*stored, *concepts]))
    if lake.manifest.format_version == 1:
        return finder.collect(finder.in_timelines(lake.timelines(shard)) for shard in lake.events.shards)
    return finder.collect(finder.in_histories(lake.histories(shard)) for shard in lake.events.shards)


def _from_records(path: str, reading: Reading, concepts: Sequence[ConceptRow]) -> LabResults:
    from beam_jobs.prediction import read_histories
    from beam_jobs.settings import Settings
    from beam_jobs.sources import open_source

    settings = Settings(concepts=tuple(concepts), reading=reading)
    source = open_source(path, settings)
    if reading.columns:  # Some may be meant for the notes.
        tables = source.tables()
        roles = {plain_name(role) for table in tables for role in table.roles}
        names = {plain_name(name) for table in tables for name in table.check(TableReader(table.columns, reading))}
        own = [
            (role, name)
            for role, name in reading.columns
            if plain_name(role) in roles and plain_name(name) in {"", *names}
        ]
        settings = structs.replace(settings, reading=structs.replace(reading, columns=tuple(own)))
    finder = _Finder(ConceptMap([source.layout], concepts))
    return finder.collect(map(finder.in_histories, read_histories(path, settings)))


class _Finder:
    """Picks the results out of patients' events, by the concept of each code."""

    def __init__(self, concepts: ConceptMap) -> None:
        self.concepts = concepts
        self.tests: dict[str, tuple[str, Conversion] | None] = {}  # by code

    def collect(self, shards: Iterable[tuple[pa.Table, pa.Table]]) -> LabResults:
        results, stays = zip((RESULTS.empty_table(), STAYS.empty_table()), *shards, strict=True)
        unread = [
            code
            for code, test in self.tests.items()
            if not test and re.search(r"tropon|\b(hs.?)?c?tn[it]\b", code, re.I)
        ]
        remarks = []
        if unread:
            remarks.append(
                f"These codes may be troponins, and are not read: {', '.join(unread[:5])}. In a --concepts file, give "
                "each the concept troponin_t or troponin_i, and its unit."
            )
        return LabResults.of_tables(pa.concat_tables(results), pa.concat_tables(stays), remarks)

    def in_histories(self, histories: Histories) -> tuple[pa.Table, pa.Table]:
        subjects, admissions = without_parts(histories.timelines.subject_id), histories.admissions
        stays = [subjects.take(admissions.patient), admissions.id, *map(timestamps, (admissions.start, admissions.end))]
        results = self._results(histories.events(self._wanted), subjects, admissions.id.to_pylist())
        return results, pa.table(stays, schema=STAYS)

    def in_timelines(self, timelines: Timelines) -> tuple[pa.Table, pa.Table]:
        """A lake of format 1 has only the times at which results became known, and those at which admissions began."""
        codes = Text(timelines.code, timelines.strings)
        no_admission = np.full(len(timelines.code), -1, np.int32)
        labs, admitted = (
            event_rows(timelines, timelines.time, no_admission, np.flatnonzero(wanted))
            for wanted in (self._wanted(codes), codes.matches("^HOSPITAL_ADMISSION"))
        )
        unknown = pa.nulls(len(admitted))
        stays = [timelines.subject_id.take(admitted["patient"]), unknown, admitted["happened"], unknown]
        return self._results(labs, timelines.subject_id, []), pa.table(stays, STAYS.names).cast(STAYS)

    def _wanted(self, codes: Text) -> np.ndarray:
        used = codes.values.take(np.flatnonzero(np.bincount(codes.indices))).to_pylist()
        for code in set(used) - self.tests.keys():
            self.tests[code] = self._test_of(code)
        return codes.among([code for code in used if self.tests[code]])

    def _test_of(self, code: str) -> tuple[str, Conversion] | None:
        if item := _MIMIC_CODE.match(code):
            return MIMIC_ITEMS[int(item[1])], Conversion()
        try:
            match = self.concepts.find(code)
        except DataError as error:
            if "is troponin" in str(error):
                raise
            return None  # The unit of another test does not matter here.
        return (match.concept.name, match.conversion) if match and match.concept.name in MIMIC_ITEMS.values() else None

    def _results(self, events: pa.Table, subjects: pa.Array, admission_ids: list[str | None]) -> pa.Table:
        def rows() -> Iterator[dict[str, Any]]:
            for event, subject in zip(events.to_pylist(), subjects.take(events["patient"]).to_pylist(), strict=True):
                analyte, conversion = self.tests[event["code"]] or ("", Conversion())
                if result := _result(event["value"], [event["category_0"], event["category_1"]], conversion):
                    hadm_id = admission_ids[event["admission"]] if event["admission"] >= 0 else None
                    yield result | {
                        "subject_id": subject,
                        "hadm_id": hadm_id,
                        "time": event["happened"],
                        "analyte": analyte,
                    }

        return pa.Table.from_pylist(list(rows()), RESULTS)
