"""Samples as a shard stores them, and what the manifest says of each task."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs.tasks.candidates import POSITIVE, Candidates
from hetev_core.cohorts import CohortStep, SplitSummary, TaskSummary
from hetev_core.errors import DataError
from hetev_core.tasks import Task
from tfrecords_spec.coded import hashes, scrambled
from tfrecords_spec.histories import Histories
from tfrecords_spec.ragged import at
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timelines
from tfrecords_spec.windows import DEMOGRAPHICS, MAX_EVENTS

_COLUMNS = [
    "task",
    "split",
    "subject_id",
    "prediction_time",
    "boolean_value",
    "patient",
    "site",
    "stay",
    "outcome_time",
]
_IN_SPLITS_FILE = "of a patient in the splits file"


@dataclass
class TaskCounts:
    """Integers only, so that totals depend neither on the order of adding nor on the shards."""

    flow: Counter[str] = field(default_factory=Counter)
    splits: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    digest: int = 0

    @classmethod
    def total(cls, parts: Iterable["TaskCounts"]) -> "TaskCounts":
        total = cls()
        for part in parts:
            total.flow.update(part.flow)
            total.digest = (total.digest + part.digest) % 2**64
            for split, counts in part.splits.items():
                total.splits[split].update(counts)
        return total

    @property
    def samples(self) -> int:
        return sum(counts["samples"] for counts in self.splits.values())

    @property
    def why_empty(self) -> str:
        first, count = next(iter(self.flow.items()), ("", 0))
        if not count:
            return "there are no records of the kind that it needs"
        step = next(step for step, remaining in self.flow.items() if not remaining)
        return f"of {count:,} {first}, none is left at the step '{step}'"


def stored_ids(timelines: Timelines, *, text_ids: bool) -> pa.Array:
    return timelines.subject_id if text_ids else timelines.subject_id.cast(pa.int64())


def stored_samples(
    histories: Histories, cohorts: Mapping[str, Candidates], *, text_ids: bool
) -> tuple[pa.Table, dict[str, TaskCounts]]:
    """The labelled samples of each task, in one table, and each task's counts."""
    ids = stored_ids(histories.timelines, text_ids=text_ids)
    split = pc.index_in(histories.split, pa.array(SPLITS)).fill_null(-1).to_numpy()
    tables, counts = [], {}
    for name, found in cohorts.items():
        found.keep_labelled()
        order = np.lexsort((found.time, found.patient))
        found.keep(_IN_SPLITS_FILE, order[split[found.patient[order]] >= 0])
        counts[name] = _count(found, histories.timelines, split[found.patient])
        table = found.to_table(histories).append_column("subject_id", ids.take(found.patient))
        tables.append(table.append_column("task", pa.repeat(name, len(table))).select(_COLUMNS))
    return pa.concat_tables(tables), counts


def _count(found: Candidates, timelines: Timelines, split: np.ndarray) -> TaskCounts:
    end = timelines.known_by(found.patient, found.time)
    start = np.maximum(end - (MAX_EVENTS - DEMOGRAPHICS), timelines.bounds[found.patient])
    span = np.where(end > start, at(timelines.time, end - 1, 0) - at(timelines.time, start, 0), 0)
    subject = hashes(timelines.subject_id)[found.patient]
    content = scrambled(scrambled(subject ^ found.time.view(np.uint64)) + (2 * split + found.label).astype(np.uint64))
    counts = TaskCounts(Counter(found.flow), digest=int(content.sum()))
    for position, name in enumerate(SPLITS):
        chosen = split == position
        counts.splits[name].update(
            patients=len(pa.array(subject[chosen]).unique()),
            samples=int(chosen.sum()),
            positives=int((found.label[chosen] == POSITIVE).sum()),
            events=int((end - start + DEMOGRAPHICS)[chosen].sum()),
            span_seconds=int((span[chosen] // 1_000_000).sum()),
        )
    return counts


def summarise_tasks(
    definitions: Mapping[str, Task | None], counts: Mapping[str, TaskCounts], needed: Collection[str], digest: int
) -> tuple[dict[str, TaskSummary], dict[str, str]]:
    """The tasks that have samples, and why the others have none. That is an error for a `needed` one, or for all.

    A definition is None for the user's labels. `digest` is that of the timelines.
    """
    empty = {name: counts[name].why_empty for name in definitions if not counts[name].samples}
    if refused := [name for name in empty if name in needed or len(empty) == len(definitions)]:
        raise DataError(" ".join(f"The task {name} has no samples: {empty[name]}." for name in refused))
    tasks = {
        name: _summary(name, task, counts[name], digest) for name, task in definitions.items() if name not in empty
    }
    return tasks, empty


def lake_fingerprint(tasks: Mapping[str, TaskSummary]) -> str:
    return _fingerprint(*sorted(task.fingerprint for task in tasks.values()))


def _fingerprint(*contents: object) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def _summary(name: str, task: Task | None, counts: TaskCounts, timelines_digest: int) -> TaskSummary:
    flow = [CohortStep(step, remaining) for step, remaining in counts.flow.items()]
    if flow[-1].remaining == flow[-2].remaining:  # No splits file left anyone out.
        flow.pop()
    splits = {split: _split_summary(counts.splits[split]) for split in SPLITS}
    digest = _fingerprint(timelines_digest, counts.digest)
    if task is None:
        which = "labels" if name == "labels" else f"labels of {name}"
        description = f"The {which} given with --labels, at their prediction times"
        return TaskSummary(
            description, False, flow, splits, "the outcome" if name == "labels" else name, [], None, digest
        )
    outcome = task.outcome_name or "the outcome"
    return TaskSummary(task.description, task.retrospective, flow, splits, outcome, task.cautions, task, digest)


def _split_summary(totals: Counter[str]) -> SplitSummary:
    hours = totals["span_seconds"] / 3600 / max(totals["samples"], 1)
    return SplitSummary(totals["patients"], totals["samples"], totals["positives"], totals["events"], hours)
