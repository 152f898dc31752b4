"""Tables that the user gives beside a source: labels, prediction times and splits."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs.facts import SPLIT
from beam_jobs.sources.base import Files, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tasks import GivenTimes
from beam_jobs.tasks.candidates import NOT_KNOWN
from hetev_core.errors import DataError
from hetev_core.tables import BOOLEAN, IDENTIFIER, TEXT
from tfrecords_spec.coded import CodedRows, Text
from tfrecords_spec.event_table import PREDICTION_TIMES
from tfrecords_spec.ragged import starts
from tfrecords_spec.splits import SPLITS


def label_table(name: str, files: Files, *, labelled: bool = True) -> Table:
    """A table of prediction times, which must have their labels if `labelled`."""
    columns = PREDICTION_TIMES | {"boolean_value": BOOLEAN} if labelled else PREDICTION_TIMES
    title = name if name in ("labels", "prediction times") else f"labels of {name}"
    return Table(title, files, columns, partial(_add_labels, name), needs_rows=True)


def split_table(files: Files, *, strict: bool) -> Table:
    """MEDS allows splits of other names. In a file of the user's, one is more likely a slip."""
    convert = partial(_add_splits, next(iter(files)), strict)
    return Table("splits", files, {"subject_id": IDENTIFIER, "split": TEXT}, convert, needs_rows=True)


def given_times(facts: CodedRows, name: str) -> GivenTimes:
    """The rows of the label_table of that name."""
    rows = facts.rows[facts.text("kind").among([f"label {name}"])]
    return GivenTimes(facts.subjects.take(rows["subject"].copy()), rows["start"].copy(), rows["value"].copy())


def given_splits(facts: CodedRows, subject_id: pa.StringArray) -> pa.StringArray:
    """Each subject's split by the split_table, or null."""
    rows = facts.rows[facts.text("kind").among([SPLIT])]
    rows = rows[np.lexsort((rows["text"], rows["subject"]))]
    rows = rows[starts(rows["subject"], rows["text"])]
    subjects, splits = facts.subjects.take(rows["subject"].copy()), Text(rows["text"], facts.strings).to_arrow()
    if not (is_first := starts(rows["subject"])).all():
        row = is_first.argmin()
        raise DataError(
            f"The splits file puts subject {subjects[row]} in both {splits[row - 1]} and {splits[row]}. Keep one."
        )
    return splits.take(pc.index_in(subject_id, subjects))


def _add_labels(name: str, rows: Rows) -> None:
    label = rows.batch["boolean_value"].cast(pa.int8()).fill_null(NOT_KNOWN).to_numpy()
    rows.add_facts(f"label {name}", start=rows.integers("prediction_time"), value=label)


def _add_splits(path: str, strict: bool, rows: Rows) -> None:
    split = rows.lower("split").map(lambda names: pc.replace_substring_regex(names, "[- ]", "_"))
    unknown = ~split.among(SPLITS)
    if strict and unknown.any():
        name = split.values[split.indices[unknown.argmax()]].as_py()
        raise DataError(f"{path} has the split {name[:40]!r}. The splits are {', '.join(SPLITS)}.")
    rows.drop("another split", unknown)
    rows.add_facts(SPLIT, text=split)
