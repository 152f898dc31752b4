"""A batch of one table's rows on its way to becoming events and facts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs import facts
from beam_jobs.settings import Settings
from tfrecords_spec.coded import MISSING, CodedRows, Mask, Text, integers
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.events import CATEGORIES, EVENT, VALUES

POTASSIUM_LIMITS = (3.3, 5.1)  # mEq/L


class Rows:
    """A source reads its columns, drops rows by rule, and then says which events and facts the rest stand for."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch = batch
        self.kept = np.ones(len(batch), bool)
        self.dropped: Counter[str] = Counter()
        self.events: list[CodedRows] = []
        self.facts: list[CodedRows] = []

    def integers(self, name: str) -> NDArray[np.int64]:
        return integers(self.batch[name])

    def numbers(self, name: str) -> NDArray[np.float64]:
        return self.batch[name].to_numpy(zero_copy_only=False)

    def text(self, name: str) -> Text:
        return Text.of(self.batch[name])

    def lower(self, name: str) -> Text:
        return self.text(name).map(pc.utf8_lower)

    def times(self, name: str) -> NDArray[np.int64]:
        """A time that no row can do without."""
        times = self.integers(name)
        self.drop(NO_TIME, times == MISSING)
        return times

    def drop(self, rule: str, mask: Mask) -> None:
        self.dropped[rule] += int(np.count_nonzero(self.kept & mask))
        self.kept = self.kept & ~mask

    def add_events(
        self,
        time: NDArray[np.int64] | None,
        code: Text | str,
        categories: Sequence[Text] = (),
        values: Sequence[NDArray[Any]] = (),
        where: Mask | bool = True,
    ) -> None:
        if len(categories) == 2:  # Slot 0 fills first.
            first, second = categories
            categories = first.otherwise(second), second.where(first.present)
        slots = dict(zip(CATEGORIES, categories, strict=False)) | dict(zip(VALUES, values, strict=False))
        subjects = self.integers("subject_id")
        self.events.append(CodedRows.pack(EVENT, self.kept & where, subject_id=subjects, time=time, code=code, **slots))

    def add_facts(self, kind: str, where: Mask | bool = True, **fields: Any) -> None:
        if (chosen := self.kept & where).any():
            subjects = self.integers("subject_id")
            self.facts.append(CodedRows.pack(facts.FACT, chosen, subject_id=subjects, kind=kind, **fields))

    def add_potassium(
        self, where: Mask, drawn: NDArray[np.int64], number: NDArray[Any], flagged: Mask | None, settings: Settings
    ) -> None:
        if flagged is None or settings.potassium_limits:
            # Compared as float32, which is how MEDS stores 5.1.
            low, high = np.array(settings.potassium_limits or POTASSIUM_LIMITS, np.float32)
            result = np.clip(number, -1e9, 1e9).astype(np.float32)
            flagged = (result < low) | (result > high)
        abnormal = Text.choose(None, true=flagged, false=~np.isnan(number))
        self.add_facts(facts.POTASSIUM, where & (drawn != MISSING), start=drawn, value=abnormal)
