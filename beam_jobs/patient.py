"""A patient as a task sees them: the timeline, and the facts that models must not see."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from beam_jobs.facts import ADMISSION, DIED, Fact, Facts
from tfrecords_spec.coded import MISSING
from tfrecords_spec.timeline import YEAR, Timeline

_ARRIVALS = ("HOSPITAL_ADMISSION", "ICU_ADMISSION", "TRANSFER_TO//")


@dataclass(frozen=True)
class Patient:
    recorded: Timeline
    facts: Facts
    adult_age: float

    @cached_property
    def death(self) -> float:
        """The end of the first fatal admission: the earlier of death and discharge. Donors may have a second."""
        return min((a.end for a in self.facts[ADMISSION] if a.value == DIED and a.end != MISSING), default=math.inf)

    @cached_property
    def timeline(self) -> Timeline:
        """Up to death."""
        whole = self.recorded
        if self.death == math.inf:
            return whole
        end = whole.time.searchsorted(self.death, "right")
        return replace(
            whole,
            time=whole.time[:end],
            code=whole.code[:end],
            category=whole.category[:, :end],
            value=whole.value[:, :end],
        )

    @cached_property
    def sound_admissions(self) -> list[Fact]:
        """Without those of negative length, those that repeat a death, and those that start within another."""
        sound: list[Fact] = []
        for admission in self.facts[ADMISSION]:
            backwards = admission.end != MISSING and admission.end <= admission.start
            overlaps = sound and (sound[-1].value == DIED or admission.start < sound[-1].end)
            if not (backwards or overlaps or admission.start >= self.death):
                sound.append(admission)
        return sound

    def is_at_least(self, years: float, time: int) -> bool:
        """An unknown age passes."""
        return self.timeline.birth_time is None or not years or time - self.timeline.birth_time >= years * YEAR

    def has_history(self, time: int) -> bool:
        return len(self.timeline.time) > 0 and bool(self.timeline.time[0] <= time)

    def has_event(self, start: int, end: int) -> bool:
        """Whether anything but the arrival itself became known in that time, both ends included."""
        timeline = self.timeline
        codes = timeline.code[timeline.time.searchsorted(start) : timeline.time.searchsorted(end, "right")]
        return any(not timeline.strings[code].startswith(_ARRIVALS) for code in codes)
