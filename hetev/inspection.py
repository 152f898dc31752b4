"""hetev.inspect: what went into a lake, and what was left out."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from beam_jobs.files import is_url, open_lake
from hetev.concept_files import write_draft
from tfrecords_spec.lake import Lake


@dataclass(frozen=True)
class Inspection:
    """A lake's manifest as tables. All but `as_dict` need a lake that holds events."""

    lake: Lake

    @property
    def remarks(self) -> list[str]:
        return self.lake.remarks

    @property
    def samples(self) -> pa.Table:
        """By task and default split: patients, samples, positives, and their windows' mean length and span."""
        rows = [
            {
                "task": name,
                "split": split,
                "patients": found.patients,
                "samples": found.samples,
                "positives": found.positives,
                "mean_events": found.events / max(found.samples, 1),
                "mean_span_hours": found.mean_span_hours,
            }
            for name, task in self.lake.events.tasks.items()
            for split, found in task.splits.items()
        ]
        return pa.Table.from_pylist(rows)

    @property
    def cohorts(self) -> pa.Table:
        """By task, how many remained after each step."""
        rows = [
            {"task": name, "step": step.description, "remaining": step.remaining}
            for name, task in self.lake.events.tasks.items()
            for step in task.flow
        ]
        return pa.Table.from_pylist(rows)

    @property
    def rows(self) -> pa.Table:
        """By table, the rows read, and how many each rule dropped."""
        events = self.lake.events
        rows = [
            {"table": table, "read": events.rows_read.get(table), "rule": rule, "dropped": dropped}
            for table in {**events.rows_read, **events.rows_dropped}
            for rule, dropped in events.rows_dropped.get(table, {None: None}).items()
        ]
        return pa.Table.from_pylist(rows)

    @property
    def codes(self) -> pa.Table:
        """Each code, the kind of record that it comes from, and its description."""
        return self.lake.table(self.lake.events.codes)

    def as_dict(self) -> dict[str, Any]:
        """What `hetev inspect --json` prints."""
        manifest = msgspec.to_builtins(self.lake.manifest)
        events = manifest.pop("events", None) or {"tasks": {}}
        tasks = events.pop("tasks")
        events["shards"] = len(events.get("shards", ()))
        events["tasks"] = {name: task.pop("splits") for name, task in tasks.items()}
        events["cohorts"] = tasks
        for internal in ("codes", "timelines_digest", "records_end", "zones"):
            events.pop(internal, None)
        if manifest["notes"]:
            manifest["notes"]["shards"] = len(manifest["notes"]["shards"])
        return manifest | events | {"remarks": self.remarks}


def inspect(
    lake: str | os.PathLike[str] = "lake", *, verify: bool = False, draft_concepts: str | os.PathLike[str] | None = None
) -> Inspection:
    """Says what a lake holds, and checks that none of a local lake's files is missing or cut short.

    Args:
        lake: the lake, or its folder or gs:// path.
        verify: also reads every file and checks its checksum.
        draft_concepts: a new .csv file to write: a draft for `concepts` in preprocess, with suggestions to check.

    Returns:
        The tables `samples`, `cohorts`, `rows` and `codes`, and `remarks` on what was left out.

    Example:
        >>> hetev.inspect("lake").cohorts.to_pandas()
    """
    opened = open_lake(os.fspath(lake))
    if verify:
        opened.verify()
    elif not is_url(opened.path):
        opened.check_sizes()
    if draft_concepts is not None:
        write_draft(opened, Path(draft_concepts))
    return Inspection(opened)
