"""The user's --concepts file: reading it, and drafting it from a lake."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from beam_jobs.tables import read_table
from hetev.reporting.spreadsheet import write_rows
from hetev_core.errors import DataError
from hetev_core.folders import replacing
from hetev_core.tables import Reading, TableOrPath, is_path
from tfrecords_spec.concepts import CONCEPT_COLUMNS, CodeSummary, ConceptRow, draft_concepts, read_concept_rows
from tfrecords_spec.lake import Lake

_ESCAPE = re.compile(r"^'(?=[=+\-@])")  # write_rows puts it before a code that a spreadsheet would run


def read_concepts(table: TableOrPath, reading: Reading) -> list[ConceptRow]:
    """The checked rows of a table of code, concept and unit. Its columns have these names, whatever --column says."""
    typed = read_table(table, CONCEPT_COLUMNS, replace(reading, columns=()), "concepts")
    rows = read_concept_rows(typed, str(table) if is_path(table) else "The table of concepts")
    return [replace(row, code=_ESCAPE.sub("", row.code)) for row in rows]


def write_draft(lake: Lake, file: Path) -> None:
    """A row for each code with numbers that is no concept yet, after the rows that the lake was built with."""
    if file.suffix.lower() != ".csv":
        raise DataError(f"The draft is a CSV file, so its name must end in .csv, and got {file}.")
    if file.exists():
        raise DataError(f"{file} exists, and may hold your corrections. Choose another name for the draft.")
    draft = draft_concepts(_code_summaries(lake), lake.concepts)
    rows = {row["code"]: row for row in lake.events.settings.get("concepts", []) if row["concept"]}
    rows |= {row["code"]: row | {"median": float(f"{row['median']:.4g}")} for row in draft.to_pylist()}
    with replacing(file) as path, path.open("w", encoding="utf-8-sig", newline="") as opened:
        header = draft.column_names
        write_rows(opened, [header, *([row.get(name) for name in header] for row in rows.values())])


def _code_summaries(lake: Lake) -> list[CodeSummary]:
    """Shards are random sets of patients, so the median of their medians is close enough to suggest a unit."""
    by_shard = []
    for shard in lake.events.shards:
        timelines = lake.timelines(shard)
        has_value = ~np.isnan(timelines.value[0])
        values = pa.table({"code": timelines.code[has_value], "value": timelines.value[0, has_value]})
        found = values.group_by("code", use_threads=False).aggregate(
            [("value", "count"), ("value", "approximate_median")]
        )
        codes = timelines.strings.take(found["code"])
        by_shard.append(
            pa.table({"code": codes, "events": found["value_count"], "median": found["value_approximate_median"]})
        )
    totals = (
        pa.concat_tables(by_shard)
        .group_by("code", use_threads=False)
        .aggregate([("events", "sum"), ("median", "approximate_median")])
    )
    codes = lake.table(lake.events.codes)
    descriptions = dict(zip(codes["code"].to_pylist(), codes["description"].to_pylist(), strict=True))
    return [
        CodeSummary(row["code"], descriptions[row["code"]], row["events_sum"], row["median_approximate_median"])
        for row in totals.to_pylist()
    ]
