"""The user's own columns about patients: subgroups and clinical scores. They reach the report, and never a model."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev.reporting.events.comparisons import Comparison
from hetev.reporting.events.predictions import Predictions, ordered_keys
from hetev.reporting.wording import listed
from hetev_core import tables
from hetev_core.errors import DataError
from hetev_core.tables import Reading, TableOrPath, TableReader, plain_name, read_table

_KEYS = {
    "subject_id": tables.IDENTIFIER.or_named("RecordID", "patient_id", "person_id"),
    "time": tables.TIME.optional.or_named("prediction_time").dated(),
    "data_set": tables.TEXT.optional,
}
_PHYSIONET_2012_HEADER = {"recordid", "sapsi", "sofa"}
_PHYSIONET_2012_UNKNOWN = -1
_MOST_NUMBERS = 8  # a subgroup column with more is a measurement, unless its name says that they are codes
_NAMES_OF_CODES = re.compile(r"(hospital|site|centre|center|ward|unit|code|type)(id)?$")
_ALWAYS = np.iinfo(np.int64).min


@dataclass
class PatientColumns:
    """Each column is a table of subject_id, data_set, the time from which the value is `known`, and `value`."""

    subgroups: dict[str, pa.Table] = field(default_factory=dict)
    scores: dict[str, pa.Table] = field(default_factory=dict)

    @classmethod
    def read(
        cls, sources: Sequence[TableOrPath], subgroups: Sequence[str], scores: Sequence[str], reading: Reading
    ) -> "PatientColumns":
        if not sources:
            if subgroups or scores or reading.columns:
                raise DataError("--subgroup, --score and --column name columns of a table. Give it with --patients.")
            return cls()
        with ExitStack() as stack:
            paths = [stack.enter_context(tables.table_path(source, "patients")) for source in sources]
            headers = {path: TableReader(_KEYS, reading).header(path) for path in paths}
            tables.check_named_columns(reading, _KEYS, headers.values())
            if not (subgroups or scores):
                raise DataError(f"Say which columns to use, with --subgroup or --score. {_choices(headers)}")
            return cls(
                {name: _read_subgroup(name, headers, reading) for name in subgroups},
                {name: _read_column(name, tables.NUMBER, headers, reading) for name in scores},
            )

    def subgroup(self, name: str, comparison: Comparison) -> pa.Array:
        """A subgroup column's value for each sample; null where unknown."""
        return _look_up(self.subgroups[name], comparison.samples, comparison.data)

    def cuts(self, name: str) -> np.ndarray | None:
        """The quartiles of a subgroup column that is a measurement. They are the table's, so all cohorts share them."""
        values = self.subgroups[name]["value"]
        if not pa.types.is_floating(values.type) or len(values.unique()) <= _MOST_NUMBERS:
            return None
        if _NAMES_OF_CODES.search(plain_name(name)):
            return None
        return np.unique(np.quantile(values.to_numpy(), [0.25, 0.5, 0.75], method="lower"))

    def score(self, name: str, samples: Predictions, data: str) -> np.ndarray:
        """A score for each sample of the data set named `data`; NaN where unknown."""
        return _look_up(self.scores[name], samples, data).to_numpy(zero_copy_only=False)

    def check(self, comparisons: list[Comparison]) -> None:
        """Stops at a column that fits no patient, or that would be given to two people who share an id."""
        for name, rows in (self.subgroups | self.scores).items():
            if all(not _look_up(rows, each.samples, each.data).is_valid().true_count for each in comparisons):
                hint = "Check the table's ids and times against the lake's."
                if rows["data_set"].null_count < len(rows):
                    hint += f" The data sets are {listed(dict.fromkeys(each.data for each in comparisons))}."
                raise DataError(f"{name} is known for none of the patients that these runs were tested on. {hint}")
            in_any_data_set = rows.filter(pc.field("data_set").is_null())["subject_id"]
            for first, second in combinations(comparisons, 2):
                if first.data != second.data and _are_other_people(in_any_data_set, first.samples, second.samples):
                    raise DataError(
                        f"{first.data} and {second.data} use the same ids for different patients, so it is unclear "
                        f"whose {name} a row gives. Add a column data_set with those names to the table."
                    )


def _choices(headers: dict[str, list[str]]) -> str:
    return " ".join(f"{path} has {', '.join(header)}." for path, header in headers.items())


def _read_subgroup(name: str, headers: dict[str, list[str]], reading: Reading) -> pa.Table:
    """As numbers if every value is one, and otherwise as text."""
    try:
        return _read_column(name, tables.NUMBER, headers, reading)
    except DataError:
        return _read_column(name, tables.TEXT, headers, reading)


def _read_column(name: str, kind: tables.Column, headers: dict[str, list[str]], reading: Reading) -> pa.Table:
    """From each table that has the column."""
    pieces = []
    for path, header in headers.items():
        names = set(map(plain_name, header))
        if plain_name(name) not in names:
            continue
        table = read_table(path, _KEYS | {name: kind.or_empty}, reading)
        values = table[name] if kind is tables.NUMBER else table[name].cast(pa.string())
        if kind is tables.NUMBER and names >= _PHYSIONET_2012_HEADER:
            values = pc.if_else(pc.equal(values, _PHYSIONET_2012_UNKNOWN), None, values)
        times = table["time"].cast(pa.int64()).fill_null(_ALWAYS).to_numpy()
        is_date = table["time_is_date"].fill_null(False).to_numpy()
        piece = {key: table[key].cast(pa.string()) for key in ("subject_id", "data_set")}
        pieces.append(pa.table(piece | {"known": tables.end_of_day(times, is_date), "value": values}))
    if not pieces:
        raise DataError(f"There is no column {name}. {_choices(headers)}")

    keys = ["subject_id", "data_set", "known"]
    rows = pa.concat_tables(pieces).filter(pc.field("value").is_valid())
    ranges = rows.group_by(keys).aggregate([("value", "min"), ("value", "max")])
    if conflicts := len(ranges.filter(pc.field("value_min") != pc.field("value_max"))):
        raise DataError(
            f"{name} has more than one value for the same patient, in {conflicts:,} cases. Keep one row for each "
            "patient, or add a column `time` that says from when each value is known."
        )
    return ranges.select([*keys, "value_min"]).rename_columns([*keys, "value"])


def _look_up(rows: pa.Table, samples: Predictions, data: str) -> pa.Array:
    """For each sample, its patient's last value known by the prediction time, or null."""
    is_here = pc.field("data_set").is_null() | (pc.field("data_set") == data)
    rows = rows.filter(is_here & pc.field("subject_id").isin(samples.ids))
    if not len(rows):
        return pa.nulls(len(samples), rows["value"].type)
    patient = pc.index_in(rows["subject_id"], samples.ids).to_numpy()
    times = samples.times.astype("datetime64[us]").astype(np.int64)
    row_keys, sample_keys = ordered_keys((patient, rows["known"].to_numpy()), (samples.patient, times))
    order = np.argsort(row_keys)
    last = np.searchsorted(row_keys[order], sample_keys, side="right") - 1
    unknown = (last < 0) | (patient[order[last]] != samples.patient)
    return rows["value"].combine_chunks().take(pa.array(order[last], mask=unknown))


def _are_other_people(ids: pa.ChunkedArray, first: Predictions, second: Predictions) -> bool:
    """Whether any of the ids is a woman's in one set of samples and a man's in the other."""
    sides = []
    for samples in (first, second):
        first_samples = np.unique(samples.patient, return_index=True)[1]
        sides.append(pa.table({"id": samples.ids, "sex": samples.column("sex").cast(pa.string()).take(first_samples)}))
    shared = sides[0].join(sides[1], "id", join_type="inner", right_suffix="_other")
    both_known = pc.field("sex").isin(["F", "M"]) & pc.field("sex_other").isin(["F", "M"])
    in_table = pc.field("id").isin(ids.combine_chunks())
    return len(shared.filter(in_table & both_known & (pc.field("sex") != pc.field("sex_other")))) > 0
