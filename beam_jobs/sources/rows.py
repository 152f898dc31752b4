"""A batch of one table's rows on its way to becoming events and facts."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs.billing import WHEN_CODED
from beam_jobs.facts import DEATH, FACT, OWN_LABEL
from beam_jobs.settings import Settings
from tfrecords_spec import leaks
from tfrecords_spec.coded import MISSING, CodedRows, Mask, Text, integers
from tfrecords_spec.event_table import NO_TIME, known_times
from tfrecords_spec.events import AGE, BIRTH, CATEGORIES, EVENT, VALUES, admission_key
from tfrecords_spec.histories import ADMISSION, BILLED, ICU_STAY, UNKNOWN

Times = NDArray[np.int64]
"""In microseconds, with MISSING for an empty cell."""


class Rows:
    """A source reads its columns, drops rows by rule, and then says which events and facts the rest stand for.

    In each `add_` method, `where` chooses among the rows that are left, and a constant serves for every row.
    """

    def __init__(self, batch: pa.RecordBatch, settings: Settings) -> None:
        self.batch = batch
        self.settings = settings
        self.kept = np.ones(len(batch), bool)
        self.dropped: Counter[str] = Counter()
        self.events: list[CodedRows] = []
        self.facts: list[CodedRows] = []
        self.records_end = MISSING

    @cached_property
    def subject(self) -> Text:
        """Each row's patient. Assign to it where the table has no column subject_id."""
        return self.text("subject_id")

    def integers(self, name: str) -> NDArray[np.int64]:
        """A column of whole numbers, or of times as they are written."""
        return integers(self.batch[name])

    def numbers(self, name: str) -> NDArray[np.float64]:
        return self.batch[name].to_numpy(zero_copy_only=False)

    def text(self, name: str) -> Text:
        return Text.of(self.batch[name])

    def lower(self, name: str) -> Text:
        return self.text(name).map(pc.utf8_lower)

    def known(self, name: str) -> Times:
        """A column of TIME.dated(), with each date that has no time moved to the end of its day."""
        is_date = self.batch[f"{name}_is_date"].to_numpy(zero_copy_only=False)
        return known_times(self.integers(name), is_date, self.settings.date_delay_hours)

    def times(self, name: str) -> Times:
        """`known`, for a time that no row can do without."""
        times = self.known(name)
        self.drop(NO_TIME, times == MISSING)
        return times

    def drop(self, rule: str, mask: Mask) -> None:
        """Leaves rows out of all that is added from now on, and counts them under the rule."""
        self.dropped[rule] += int(np.count_nonzero(self.kept & mask))
        self.kept = self.kept & ~mask

    def repeated(self, positions: NDArray[np.intp]) -> "Rows":
        """The rows at those positions, for a table with several events in a row. What is added to it is added here."""
        other = Rows(self.batch.select([]), self.settings)
        other.subject = Text(self.subject.indices[positions], self.subject.values)
        other.kept, other.dropped, other.events = self.kept[positions], self.dropped, self.events
        return other

    def add_events(
        self,
        time: Times | int | None,
        code: Text | str,
        categories: Sequence[Text] = (),
        values: Sequence[NDArray[Any]] = (),
        where: Mask | bool = True,
        *,
        happened: Times | None = None,
        admission: Text | None = None,
    ) -> None:
        """Adds an event for each row, but for those that would give the outcome away.

        Args:
            time: when it became known. None is for facts that hold from the start.
            code: its type, with the unit if that can vary.
            categories: up to two, as are the values.
            happened: when it happened, where that is earlier, as a draw is before its result. Labels go by this.
            admission: the id of its admission. By default it belongs to the one that was under way.
        """
        if isinstance(code, str):
            code = Text.constant(code, len(self.kept))
        untimed = np.broadcast_to(time is None or time == MISSING, self.kept.shape)
        for rule, gives_away in leaks.giveaways(code, categories, untimed, self.settings.keep_codes):
            self.drop(rule, gives_away & where)
        if len(categories) == 2:  # Slot 0 fills first.
            first, second = categories
            categories = first.otherwise(second), second.where(first.present)
        columns: dict[str, Any] = dict(zip(CATEGORIES, categories, strict=False))
        columns |= zip(VALUES, values, strict=False)
        columns |= {
            "time": time,
            "happened": time if happened is None else happened,
            "code": code,
            "admission": None if admission is None else admission_key(admission),
        }
        self.events.append(CodedRows.pack(EVENT, self.kept & where, self.subject, **columns))

    def add_billed(
        self, code: Text, where: Mask | bool = True, *, admission: Text | None = None, happened: Times | None = None
    ) -> None:
        """Adds events `BILLED//code`, which are known some days after their admission ends.

        That is the one with the id, or else the one under way when they happened. With none, they count from then.
        """
        happened = np.full(len(self.kept), MISSING) if happened is None else happened
        self.add_events(WHEN_CODED, code.prefixed(BILLED), where=where, happened=happened, admission=admission)

    def add_ages(self, years: NDArray[np.float64], time: Times | int | None = None, where: Mask | bool = True) -> None:
        """For patients without a birth time: their age at `time`, or else at their first event."""
        self.add_events(time, AGE, values=[years], where=~np.isnan(years) & where)

    def add_births(self, time: Times, where: Mask | bool = True) -> None:
        self.add_events(time, BIRTH, where=where)

    def add_sexes(self, sex: Text, where: Mask | bool = True) -> None:
        """F, M, female or male, in any letter case. Any other text stays an event."""
        self.add_events(None, "GENDER", [sex], where=sex.present & where)

    def add_admissions(
        self,
        start: Times | int,
        end: Times | int,
        outcome: NDArray[np.integer] | int = UNKNOWN,
        where: Mask | bool = True,
        *,
        id: Text | None = None,
        site: Text | str | None = None,
    ) -> None:
        """`end` is the earlier of death and discharge. `outcome` is UNKNOWN, DIED, HOME or ELSEWHERE."""
        self.add_stay_facts(ADMISSION, where, start=start, end=end, value=outcome, id=id, text=site)

    def add_icu_stays(
        self, start: Times | int, end: Times | int, where: Mask | bool = True, *, admission: Text | None = None
    ) -> None:
        """Tasks use only ICU stays that lie in an admission: the one with that id, or else the one under way."""
        self.add_stay_facts(ICU_STAY, where, start=start, end=end, id=admission)

    def add_deaths(self, time: Times, where: Mask | bool = True) -> None:
        """Deaths on record, in hospital or after it."""
        self.add_facts(DEATH, (time != MISSING) & where, start=time)

    def add_own_labels(self, name: str, time: Times, label: Mask, where: Mask | bool = True) -> None:
        """Labels that come with the source, for a task whose outcome is `given = name`. List it in Traits.labels."""
        self.add_facts(OWN_LABEL, where, start=time, text=name, value=label)

    def add_stay_facts(self, kind: str, where: Mask | bool = True, **fields: Any) -> None:
        """Like `add_facts`, for those whose times show how far the source's records reach."""
        for times in fields["start"], fields.get("end", MISSING):
            self.records_end = int(np.where(self.kept & where, times, MISSING).max(initial=self.records_end))
        self.add_facts(kind, where, **fields)

    def add_facts(self, kind: str, where: Mask | bool = True, **fields: Any) -> None:
        """Facts of any kind, with the fields of FACT. A source reads its own kinds back in `Source.stays`."""
        chosen = self.kept & where
        if chosen.any():
            self.facts.append(CodedRows.pack(FACT, chosen, self.subject, kind=kind, **fields))
