"""From a source to patients' histories, in two stages. `preprocess` runs them on Beam, and `predict` in a loop."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs import stays
from beam_jobs.billing import timed_by_admission
from beam_jobs.engine.spill import Spill, Store, Stretch, gather, spill
from beam_jobs.facts import DEATH, FACT, OWN_LABEL, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Part, Source
from beam_jobs.tally import Tally
from tfrecords_spec.coded import CodedRows, Text
from tfrecords_spec.events import EVENT, number_patients, sort_events
from tfrecords_spec.histories import OWN_LABELS, Histories, event_rows, timestamps
from tfrecords_spec.ids import without_parts
from tfrecords_spec.ragged import ranges


@dataclass(frozen=True)
class PartRead:
    spills: list[Spill]
    tally: Tally


@dataclass(frozen=True)
class Shard:
    histories: Histories  # with no splits yet
    facts: CodedRows  # all, with the labels and splits that the user gave
    dropped: Counter[str]  # events, by rule


def read_part(part: Part, settings: Settings, store: Store, subject: str | None = None) -> PartRead:
    """The first stage: rows become events and facts, and are spilled in order of their subject's bucket."""
    tally = Tally()
    return PartRead(spill(part_rows(part, settings, tally, subject), store), tally)


def part_rows(part: Part, settings: Settings, tally: Tally, subject: str | None = None) -> Iterator[CodedRows]:
    """The part's events and facts, or only that subject's. The tally is complete once the last has been taken."""
    for rows in part.read(settings, tally):
        for batch in (*rows.events, *rows.facts):
            if subject is None:
                yield batch
            else:
                yield batch.where(Text(batch.rows["subject"], without_parts(batch.subjects)).among([subject]))


def read_shard(source: Source, settings: Settings, stretches: Sequence[Stretch]) -> Shard:
    """The second stage: some buckets' rows become their patients' histories."""
    rows, coded_facts = gather(stretches, EVENT), gather(stretches, FACT)
    keys, patient = number_patients(rows)
    facts = Facts.of_patients(coded_facts, pc.index_in(coded_facts.subjects, keys).fill_null(-1).to_numpy())
    admissions, icu_stays = stays.link_stays(*source.stays(facts), facts.strings)
    read = len(patient)
    rows, patient = timed_by_admission(rows, patient, admissions, settings.coding_delay_hours, source.backdated)
    dropped = Counter({"billed in an admission that has no end": read - len(patient)})
    events = sort_events(rows, (keys, patient))
    del rows, patient  # the largest thing in memory
    timelines, happened = events.timelines, events.happened
    admission = stays.admissions_of(admissions, timelines.patient, happened, events.admission_key)
    del events

    died_in_hospital = stays.hospital_deaths(admissions, len(timelines))
    after_death = ranges(timelines.known_by(np.arange(len(timelines)), died_in_hospital), timelines.bounds[1:])
    late = after_death[happened[after_death] <= died_in_hospital[timelines.patient[after_death]]]
    late_events = event_rows(timelines, happened, admission, late)
    if len(after_death):
        kept = np.ones(len(happened), bool)
        kept[after_death] = False
        timelines, happened, admission = timelines.keep_events(kept), happened[kept], admission[kept]

    histories = Histories(
        timelines=timelines,
        happened=happened,
        admission=admission,
        late_events=late_events,
        own_labels=_own_labels(facts),
        admissions=admissions,
        icu_stays=icu_stays,
        death=stays.with_other_deaths(died_in_hospital, admissions, facts.of(DEATH)),
        split=pa.nulls(len(timelines), pa.string()),
    )
    dropped["event after an admission ended in death"] = len(after_death)
    return Shard(histories, coded_facts, dropped)


def _own_labels(facts: Facts) -> pa.Table:
    rows = facts.of(OWN_LABEL)
    name, label = Text(rows["text"], facts.strings).to_arrow(), rows["value"] == 1
    return pa.table(
        [name, rows["subject"].astype(np.int32), timestamps(rows["start"].copy()), label], schema=OWN_LABELS
    )
