"""From a source to patients, in two stages. `preprocess` runs them on Beam, and `predict` in a plain loop."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from beam_jobs import facts
from beam_jobs.engine.spill import Spill, Store, Stretch, gather, spill
from beam_jobs.patient import Patient
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Part, Source
from beam_jobs.tally import Tally
from tfrecords_spec.coded import CodedRows
from tfrecords_spec.events import EVENT, timelines
from tfrecords_spec.timeline import SLOTS, Timeline


@dataclass(frozen=True)
class PartRead:
    spills: list[Spill]
    tally: Tally


def read_part(part: Part, settings: Settings, store: Store, subject: int | None = None) -> PartRead:
    tally = Tally()
    batches = (batch for rows in part.read(settings, tally) for batch in (*rows.events, *rows.facts))
    if subject is not None:
        batches = (CodedRows(batch.rows[batch.rows["subject_id"] == subject], batch.strings) for batch in batches)
    return PartRead(spill(batches, store), tally)


def patients(source: Source, shard: Sequence[Stretch]) -> Iterator[Patient]:
    """Those with events by ascending subject_id, then those of whom there are only facts."""
    found = facts.by_subject(gather(shard, facts.FACT))

    def patient(timeline: Timeline) -> Patient:
        own = found.pop(timeline.subject_id, defaultdict(list))
        source.complete(own)
        return Patient(timeline, own, source.adult_age)

    yield from map(patient, timelines(gather(shard, EVENT)))
    no_events = (
        np.empty(0, np.int64),
        np.empty(0, np.int32),
        np.empty((SLOTS, 0), np.int32),
        np.empty((SLOTS, 0), np.float32),
    )
    for subject_id in list(found):
        yield patient(Timeline(subject_id, None, "", [], *no_events))
