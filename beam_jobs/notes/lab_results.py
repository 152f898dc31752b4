"""An admission's troponin and CK-MB results, from MIMIC's tables or from a lake built from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs.files import open_lake, visible_files
from beam_jobs.sources.mimic import files_by_table
from beam_jobs.tables import TableReader
from clinical_text.ami.cases import LabResult
from hetev_core.tables import ID, NUMBER, TEXT, TIME
from tfrecords_spec.lake import Lake
from tfrecords_spec.manifest import MANIFEST
from tfrecords_spec.records import decode_timeline
from tfrecords_spec.timeline import NO_CATEGORY

ITEMS = {51003: "troponin_t", 51002: "troponin_i", 50911: "ck_mb"}
EMERGENCY_ROOM = timedelta(hours=24)
"""Blood drawn this long before the admission belongs to it."""

_DAY = timedelta(days=1)  # MIMIC dates a summary by the day of discharge, with no hour.
_LAB_CODE = re.compile(rf"LAB//(?:RESULT//)?({'|'.join(map(str, ITEMS))})(?://|$)")
_IN_WORDS = re.compile(r"\s*(?:(<|less than)|>|greater than)\s*=?\s*(\d*\.?\d+)", re.I)
_RESULTS = pa.schema(
    [
        ("subject_id", ID.type),
        ("hadm_id", ID.type),
        ("itemid", ID.type),
        ("charttime", TIME.type),
        ("valuenum", NUMBER.type),
        ("value", pa.string()),
        ("flagged", pa.bool_()),
    ]
)
_STAYS = pa.schema([("subject_id", ID.type), ("hadm_id", ID.type), ("admittime", TIME.type), ("dischtime", TIME.type)])


class _BySubject:
    def __init__(self, table: pa.Table, time: str) -> None:
        self.table = table.sort_by([("subject_id", "ascending"), (time, "ascending")]).combine_chunks()
        self.subjects = self.table["subject_id"].to_numpy()

    def rows(self, subject: int) -> list[dict]:
        first, end = (self.subjects.searchsorted(subject, side) for side in ("left", "right"))
        return self.table.slice(first, end - first).to_pylist()


@dataclass(frozen=True)
class LabResults:
    """Holds these three tests alone, which are about 1% of MIMIC's labs."""

    results: _BySubject
    stays: _BySubject

    @classmethod
    def read(cls, source: str) -> "LabResults | None":
        """None where the source has no lab table, or is a lake without events."""
        files = visible_files(source)
        if any(PurePath(file) == PurePath(source, MANIFEST) for file in files):
            lake = open_lake(source)
            if lake.manifest.events is None:
                return None
            results, stays = _from_lake(lake)
        else:
            tables = files_by_table(files)
            if "labevents" not in tables:
                return None
            results = pa.Table.from_batches(_lab_rows(list(tables["labevents"])), _RESULTS)
            reader = TableReader({"subject_id": ID, "hadm_id": ID, "admittime": TIME, "dischtime": TIME.or_empty})
            batches = [batch for path in tables.get("admissions", {}) for batch in reader.batches(path)]
            stays = pa.Table.from_batches(batches, _STAYS)
        return cls(_BySubject(results, "charttime"), _BySubject(stays, "admittime"))

    def of(self, subject_id: str | None, hadm_id: str, noted: datetime | None) -> list[LabResult]:
        """In time order. A lake has no hadm_id, so there the admission is the last to begin by the note's date."""
        if not (subject_id or "").isdecimal() or len(subject_id or "") > 18:
            return []
        rows, stays = self.results.rows(int(subject_id or "")), self.stays.rows(int(subject_id or ""))
        stay = next((stay for stay in stays if str(stay["hadm_id"]) == hadm_id), None)
        if not stay and noted:
            begun = [each for each in stays if each["hadm_id"] is None and each["admittime"] < noted + _DAY]
            # One that began on the note's own day may be a readmission: the lake cannot tell.
            same_day = len(begun) > 1 and begun[-1]["admittime"] >= noted
            stay = {**begun[-1], "dischtime": noted + _DAY} if begun and not same_day else None

        def belongs(row: dict) -> bool:
            if row["hadm_id"] is not None or not stay:
                return str(row["hadm_id"]) == hadm_id
            return stay["admittime"] - EMERGENCY_ROOM <= row["charttime"] <= (stay["dischtime"] or stay["admittime"])

        return [result for row in rows if belongs(row) and (result := _result(row))]


def _result(row: dict) -> LabResult | None:
    value, comparison = row["valuenum"], None
    if value is None:
        if not (words := _IN_WORDS.match(row["value"] or "")):
            return None
        value, comparison = float(words[2]), "<" if words[1] else ">"
    return LabResult(ITEMS[row["itemid"]], row["charttime"], value, comparison, row["flagged"])


def _lab_rows(paths: list[str]) -> Iterator[pa.RecordBatch]:
    def wanted(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = batch.filter(pc.is_in(batch["itemid"], pa.array(list(ITEMS))))
        value, comments, flag = (batch[name].cast(pa.string()) for name in ("value", "comments", "flag"))
        worded = pc.match_substring_regex(value, r"\d").fill_null(False)  # MIMIC-IV moves "<0.01" to the comments
        flagged = pc.equal(pc.utf8_lower(flag), "abnormal").fill_null(False)
        columns = [batch[name] for name in _RESULTS.names[:5]]
        return pa.record_batch([*columns, pc.if_else(worded, value, comments), flagged], schema=_RESULTS)

    columns = {"subject_id": ID, "hadm_id": ID.or_empty, "itemid": ID, "charttime": TIME, "valuenum": NUMBER.or_empty}
    reader = TableReader(columns | {"value": TEXT.or_empty, "flag": TEXT.or_empty, "comments": TEXT.optional})
    for path in paths:
        yield from reader.map(path, wanted)


def _from_lake(lake: Lake) -> tuple[pa.Table, pa.Table]:
    results, stays = [_RESULTS.empty_table()], [_STAYS.empty_table()]
    for shard in lake.events.shards:
        found, admitted = [], []
        for timeline in map(decode_timeline, lake.records(shard.timelines)):
            subject, strings = timeline.subject_id, timeline.strings
            items = {code: int(lab[1]) for code, name in enumerate(strings) if (lab := _LAB_CODE.match(name))}
            if not items:
                continue
            admissions = [code for code, name in enumerate(strings) if name.startswith("HOSPITAL_ADMISSION")]
            times = timeline.time[np.isin(timeline.code, admissions)].tolist()
            admitted += [(subject, None, time, None) for time in times]
            for at in np.flatnonzero(np.isin(timeline.code, list(items))):
                words = [strings[code] for code in timeline.category[:, at] if code != NO_CATEGORY]
                flagged, text = "abnormal" in words, next(iter(words), None)
                value = None if np.isnan(timeline.value[0, at]) else float(str(timeline.value[0, at]))  # from float32
                found.append((subject, None, items[timeline.code[at]], int(timeline.time[at]), value, text, flagged))
        for rows, tables, schema in ((found, results, _RESULTS), (admitted, stays, _STAYS)):
            tables += [pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)] if rows else []
    return pa.concat_tables(results), pa.concat_tables(stays)
