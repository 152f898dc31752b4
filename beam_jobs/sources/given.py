"""Tables that the user gives beside a source: labels, prediction times and splits."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs import facts
from beam_jobs.sources.base import Files, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import BOOLEAN, ID, TEXT, TIME
from hetev_core.errors import DataError
from tfrecords_spec.coded import Text
from tfrecords_spec.splits import SPLITS


def label_table(files: Files, *, labelled: bool) -> Table:
    columns = {"subject_id": ID, "prediction_time": TIME, "boolean_value": BOOLEAN if labelled else BOOLEAN.optional}
    return Table("labels" if labelled else "prediction times", files, columns, _labels)


def split_table(files: Files, *, strict: bool) -> Table:
    """MEDS allows splits of other names. In a file of the user's, one is more likely a slip."""
    return Table("splits", files, {"subject_id": ID, "split": TEXT}, partial(_splits, next(iter(files)), strict))


def _labels(rows: Rows) -> None:
    truth = Text.of(rows.batch["boolean_value"].cast(pa.string()))
    rows.add_facts(facts.LABEL, start=rows.integers("prediction_time"), value=truth)


def _splits(path: str, strict: bool, rows: Rows) -> None:
    split = rows.lower("split").map(lambda names: pc.replace_substring_regex(names, "[- ]", "_"))
    unknown = ~split.among(SPLITS)
    if strict and unknown.any():
        name = split.values[split.indices[unknown.argmax()]].as_py()
        raise DataError(f"{path} has the split {name[:40]!r}. The splits are {', '.join(SPLITS)}.")
    rows.drop("another split", unknown)
    rows.add_facts(facts.SPLIT, value=split)
