"""The file that `hetev predict` writes."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from beam_jobs.files import write_file
from hetev.reporting.spreadsheet import safe_cell
from hetev_core.errors import DataError
from hetev_core.event_runs import PROBABILITY

_VERDICT = "predicted_boolean_value"


def check_prediction_path(path: Path) -> None:
    """Predictions replace earlier predictions, and nothing else."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise DataError(f"--out must end in .csv or .parquet, and got {path}.")
    if path.exists() and path.stat().st_size and not _is_ours(path):
        raise DataError(
            f"{path} exists and is not a file of `hetev predict`, so it is left alone. Choose another --out."
        )


def write_prediction_file(path: Path, table: pa.Table) -> None:
    table = table.replace_schema_metadata()
    content = pa.BufferOutputStream()
    if path.suffix.lower() == ".csv":
        csv.write_csv(_with_safe_ids(table), content, csv.WriteOptions(quoting_header="none"))
    else:
        # meds-evaluation fails without this column. It stays empty, since choosing a threshold is the user's call.
        pq.write_table(table.append_column(_VERDICT, pa.nulls(len(table), pa.bool_())), content)
    write_file(str(path), [content.getvalue()])


def _with_safe_ids(table: pa.Table) -> pa.Table:
    """A text id such as =1+1 must stay text in a spreadsheet."""
    if not pa.types.is_string(table["subject_id"].type):
        return table
    ids = table["subject_id"].combine_chunks().dictionary_encode()
    safe = pa.array([safe_cell(text) for text in ids.dictionary.to_pylist()], pa.string())
    return table.set_column(0, "subject_id", safe.take(ids.indices))


def _is_ours(path: Path) -> bool:
    try:
        schema = csv.open_csv(path).schema if path.suffix.lower() == ".csv" else pq.read_schema(path)
    except (pa.ArrowException, OSError):
        return False
    return set(schema.names) - {"boolean_value", "split", _VERDICT} == {"subject_id", "prediction_time", PROBABILITY}
