"""Scoring patients with a trained run."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.runs import read_json, restoring
from keras_models import run_folder
from keras_models.models import model_class
from keras_models.training.dataset import in_batches, prediction_times
from tfrecords_spec.encoding import Encoder, Sample
from tfrecords_spec.event_table import check_zones, timelines_from_table, zone_kinds
from tfrecords_spec.timeline import Timeline
from tfrecords_spec.vocabulary import Vocabulary

PROBABILITY = "predicted_boolean_probability"
_ASKED = pa.schema({"subject_id": pa.int64(), "prediction_time": pa.timestamp("us")})
_SAMPLES_AT_ONCE = 512


@dataclass
class Coverage:
    """How many events of each code a source had."""

    known: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        events = self.known.total() + self.unknown.total()
        examples = ", ".join(repr(code[:60]) for code, _ in self.unknown.most_common(3))
        unknown = f"{self.unknown.total():,} of {events:,} events are of {len(self.unknown):,} types unknown to the run"
        return unknown + f", such as {examples}" * bool(examples)


class TrainedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = run_folder.read_record(folder)
        run_folder.verify(folder, self.record)
        self.vocabulary = read_json(folder / run_folder.VOCABULARY, Vocabulary)
        with restoring(folder):
            self.encoder = Encoder(self.vocabulary)
            self.model = model_class(self.record.model).restore(folder)

    def predict(self, events: Any, at: Any = None) -> pa.Table:
        """Scores a table of subject_id, time, code and optional numeric_value and text_value.

        Tables may be anything that `pyarrow.table` takes, such as a pandas or Polars frame or a dict of columns.
        `at` has subject_id and prediction_time; without it, each patient is scored at their latest event.
        """
        timelines = timelines_from_table(events := pa.table(events), self.record.layout)
        if at is None:
            return self.score(_at_latest(timelines))[0]
        if "prediction_time" in (at := pa.table(at)).column_names:
            times = {"`events`": events["time"], "`at`": at["prediction_time"]}
            check_zones({kind: name for name, column in times.items() for kind in zone_kinds(column.type)})
        return self.score(_at_times(timelines, at))[0]

    def score(self, patients: Iterable[tuple[Timeline, pa.Table]]) -> tuple[pa.Table, Coverage]:
        """The samples' own columns with their probabilities, by patient and time. Holds few timelines at once."""
        tables, coverage = [], Coverage()

        def samples() -> Iterator[Sample]:
            for timeline, table in patients:
                tables.append(table)
                self.count(timeline, coverage)
                yield from self.encoder.samples(timeline, prediction_times(table), self.record.reach)

        risks = [self.risks(batch) for batch in in_batches(samples(), _SAMPLES_AT_ONCE)]
        if not risks:
            raise DataError(f"No patient has a prediction time for {self.record.task}. Give your own times with --at.")
        self.require_shared_vocabulary(coverage)
        scored = pa.concat_tables(tables).add_column(2, PROBABILITY, pa.array(np.concatenate(risks)))
        return scored.sort_by([(name, "ascending") for name in _ASKED.names]), coverage

    def risks(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        return self.record.calibration.probabilities(self.model.log_odds(samples))

    def count(self, timeline: Timeline, coverage: Coverage) -> None:
        for code, events in zip(timeline.strings, np.bincount(timeline.code).tolist(), strict=False):
            if events:
                (coverage.known if self.encoder.knows(code) else coverage.unknown)[code] += events

    def require_shared_vocabulary(self, coverage: Coverage) -> None:
        """A source may hold much besides, so long as it has a fair part of what the run learned from."""
        mostly_unknown = coverage.unknown.total() > 9 * coverage.known.total()
        if mostly_unknown and 2 * len(coverage.known) < len(self.vocabulary.types):
            examples = ", ".join(known.code for known in self.vocabulary.types[:3])
            raise DataError(
                f"The records share almost no vocabulary with {self.folder}: {coverage}. The run learned from"
                f" {self.record.layout} records, with codes such as {examples}. Use its codes, or train on yours."
            )


def load_run(folder: str | os.PathLike[str]) -> TrainedRun:
    """Opens the run folder of an event model. No code in it is run."""
    return TrainedRun(Path(folder))


def _at_latest(timelines: Iterable[Timeline]) -> Iterator[tuple[Timeline, pa.Table]]:
    for timeline in timelines:
        if len(timeline.time):
            yield timeline, pa.table([[timeline.subject_id], timeline.time[-1:]], schema=_ASKED)


def _at_times(timelines: Iterable[Timeline], at: pa.Table) -> Iterator[tuple[Timeline, pa.Table]]:
    try:
        numeric = pa.types.is_integer(at["prediction_time"].type)
        at = at.select(_ASKED.names).cast(_ASKED).sort_by("subject_id")
    except (KeyError, pa.ArrowException):
        raise DataError("`at` needs whole numbers in subject_id and dates with times in prediction_time.") from None
    if numeric or at.drop_null().num_rows < at.num_rows:
        raise DataError("`at` needs a subject_id and a date with a time in every row.")
    subjects = at["subject_id"].to_numpy()
    missing = set(subjects.tolist())
    for timeline in timelines:
        if timeline.subject_id in missing:
            missing.remove(timeline.subject_id)
            first, end = (subjects.searchsorted(timeline.subject_id, side) for side in ("left", "right"))
            yield timeline, at.slice(first, end - first)
    if missing:
        raise DataError(f"`at` names subject {min(missing)}, of whom the table has no events.")
