"""Lakes of format 1, which hetev 0.2.0 wrote. Their timelines and notes are stored as format 2 stores them."""

from collections.abc import Mapping
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from hetev_core.cohorts import TaskSummary
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_task, potassium_task

_PRESENT_NAMES = {"death": "death-paper", "mortality-48h": "mortality-48h"}


def upgrade_task(name: str, summary: TaskSummary, settings: Mapping[str, Any], fingerprint: str) -> TaskSummary:
    """A task of a format 1 lake or run, with its definition and cautions. The last two arguments are the lake's."""
    if name == "potassium":
        items = settings.get("potassium_items", ())
        task = potassium_task(items, settings.get("potassium_limits"))
    elif name in _PRESENT_NAMES:
        task = built_in_task(_PRESENT_NAMES[name])
    else:
        return msgspec.structs.replace(summary, fingerprint=fingerprint)
    return msgspec.structs.replace(
        summary,
        retrospective=task.retrospective,
        outcome=task.outcome_name,
        cautions=task.cautions,
        definition=task,
        fingerprint=fingerprint,
    )


def upgrade_samples(samples: pa.Table, schema: pa.Schema) -> pa.Table:
    """With empty columns for what format 1 did not record."""
    for field in schema:
        if field.name not in samples.column_names:
            samples = samples.append_column(field, pa.nulls(len(samples), field.type))
    return samples


def sample_patients(samples: pa.Table, subject_id: pa.Array) -> pa.ChunkedArray:
    """Each sample's row among a shard's timelines."""
    return pc.index_in(samples["subject_id"].cast(pa.string()), subject_id)


def upgrade_settings(settings: Mapping[str, Any], layout: str) -> dict[str, Any]:
    """A format 1 run must see records as 0.2.0 read them, with the codes that are now left out of an event table."""
    return {**settings, "five_columns": True, "keep_codes": ["*"] if layout == "event table" else []}


def needs_format_2(lake: str, what: str) -> DataError:
    return DataError(
        f"{lake} was built by hetev 0.2.0, which did not keep {what}. Run `hetev preprocess` on its source again."
    )
