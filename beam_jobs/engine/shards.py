"""Writing one shard of the lake: its patients' timelines, and their samples for every task."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.spill import Stretch
from beam_jobs.extraction import patients
from beam_jobs.facts import SPLIT
from beam_jobs.patient import Patient
from beam_jobs.plan import Plan
from beam_jobs.tasks import TASKS
from beam_jobs.tasks.base import passes
from hetev_core.errors import DataError
from tfrecords_spec.framing import frame
from tfrecords_spec.manifest import SAMPLE_SCHEMA, EventShard
from tfrecords_spec.records import encode_timeline
from tfrecords_spec.splits import DEFAULT_SHARES, split_of
from tfrecords_spec.windows import DEMOGRAPHICS, window_bounds

Sample = tuple[str, str, int, int, bool]


@dataclass
class Counts:
    """Integers only, so that totals do not depend on the order of adding."""

    patients: int = 0
    events_after_death: int = 0
    codes: Counter[str] = field(default_factory=Counter)
    flows: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by task
    splits: dict[tuple[str, str], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, other: "Counts") -> None:
        self.patients += other.patients
        self.events_after_death += other.events_after_death
        self.codes.update(other.codes)
        for task, flow in other.flows.items():
            self.flows[task].update(flow)
        for key, totals in other.splits.items():
            self.splits[key].update(totals)


@dataclass(frozen=True)
class ShardWritten:
    number: int
    files: EventShard
    digest: bytes
    counts: Counts


def write_shard(plan: Plan, draft: Draft, number: int, stretches: Sequence[Stretch]) -> ShardWritten:
    counts = Counts()
    samples: list[Sample] = []

    def records() -> Iterator[bytes]:
        for patient in patients(plan.source, stretches):
            samples.extend(_samples(plan, patient, counts))
            timeline = patient.timeline
            counts.events_after_death += len(patient.recorded.time) - len(timeline.time)
            if len(patient.recorded.time) or timeline.birth_time is not None:
                counts.patients += 1
                frequency = np.bincount(timeline.code)
                for code, count in zip(
                    np.flatnonzero(frequency).tolist(), frequency[frequency > 0].tolist(), strict=True
                ):
                    counts.codes[timeline.strings[code]] += count
                yield frame(encode_timeline(timeline))

    timelines = draft.store(f"timelines-{number:05}.tfrecord", records())
    columns = list(zip(*samples, strict=True)) or [()] * len(SAMPLE_SCHEMA)
    table = pa.table(
        [pa.array(*typed) for typed in zip(columns, SAMPLE_SCHEMA.types, strict=True)], SAMPLE_SCHEMA.names
    )
    files = EventShard(timelines, draft.store_table(f"samples-{number:05}.parquet", table))
    # Parquet files name the library that wrote them, so the samples are hashed as values.
    digest = hashlib.sha256(msgspec.json.encode([timelines.size, timelines.crc32c, samples])).digest()
    return ShardWritten(number, files, digest, counts)


def _samples(plan: Plan, patient: Patient, counts: Counts) -> Iterator[Sample]:
    timeline, split = patient.timeline, _split(plan, patient)
    for task in plan.tasks:
        chosen = []
        for time, label, criteria in TASKS[task].candidates(patient):
            criteria["with a known outcome"] = label is not None
            if plan.splits_given:
                criteria["of a patient in the splits file"] = bool(split)
            if passes(criteria, counts.flows[task]):
                chosen.append((time, bool(label)))
        if not chosen:
            continue
        yield from ((task, split, timeline.subject_id, time, label) for time, label in chosen)
        start, end = window_bounds(timeline.time, np.array([time for time, _ in chosen]))
        spans = timeline.time[end[end > start] - 1] - timeline.time[start[end > start]]
        counts.splits[task, split].update(
            patients=1,
            samples=len(chosen),
            positives=sum(label for _, label in chosen),
            events=int((end - start + DEMOGRAPHICS).sum()),
            span_seconds=int((spans // 1_000_000).sum()),
        )


def _split(plan: Plan, patient: Patient) -> str:
    subject_id = patient.timeline.subject_id
    if not plan.splits_given:
        return split_of(subject_id, plan.request.settings.split or DEFAULT_SHARES)
    given = sorted({fact.value for fact in patient.facts[SPLIT]})
    if len(given) > 1:
        raise DataError(f"The splits file puts subject {subject_id} in both {given[0]} and {given[1]}. Keep one.")
    return given[0] if given else ""
