"""What `hetev.extract` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from clinical_text.case_lists import ExtractionCounts

SPANS = pa.schema(
    {
        "doc_id": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "type": pa.string(),
        "text": pa.string(),
        "assertion": pa.string(),
        "code": pa.string(),
        "analyte": pa.string(),
        "value": pa.float64(),
        "unit": pa.string(),
        "comparison": pa.string(),
        "values": pa.list_(pa.float64()),
    }
)


@dataclass(frozen=True, repr=False)
class Extraction:
    """The cases found in some notes.

    Attributes:
        cases: A row for each admission, or else each note, as in cases.csv.
        spans: A row for each span, as in entities.jsonl.
        skipped: The `doc_id` and `cause` of each note or file that was not read.
        counts: The totals.
        remarks: What the user should know of this result.
        path: The folder that was written, if any.
    """

    cases: pa.Table
    skipped: pa.Table
    counts: ExtractionCounts
    remarks: list[str]
    path: Path | None
    _span_lines: Callable[[], bytes]  # A hospital's spans fill gigabytes, so they wait in the folder until asked for.

    @cached_property
    def spans(self) -> pa.Table:
        lines = self._span_lines()
        if not lines:
            return SPANS.empty_table()
        return pyarrow.json.read_json(pa.BufferReader(lines), parse_options=pyarrow.json.ParseOptions(SPANS))

    def __repr__(self) -> str:
        counts = self.counts
        totals = (
            f"Extraction: {len(self.cases):,} cases, {counts.cases['ami']:,} of them acute MI, "
            f"and {counts.entities:,} spans in {counts.notes:,} notes."
        )
        return "\n".join([totals, *self.remarks])
