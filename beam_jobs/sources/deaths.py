"""Admissions' outcomes, for sources that record deaths apart from them and often by the date alone."""

import numpy as np
from numpy.typing import NDArray

from beam_jobs.facts import FactRows
from tfrecords_spec.coded import MISSING, Mask
from tfrecords_spec.histories import DIED, NEVER, UNKNOWN
from tfrecords_spec.ragged import at
from tfrecords_spec.timeline import DAY


def settled_by_deaths(admissions: FactRows, deaths: FactRows, survived: int) -> FactRows:
    """The admissions, with the outcomes that their own rows did not give. Both arguments are in order.

    A death that has only a date is the midnight at that day's end. `survived` is the outcome of those who did not die.
    """
    first = deaths["subject"].searchsorted(admissions["subject"])
    is_own = at(deaths["subject"].astype(np.int64), first, -1) == admissions["subject"]
    death = np.where(is_own, at(deaths["start"], first, NEVER), NEVER)
    is_date = is_own & (death % DAY == 0)
    start, end, stated = admissions["start"], admissions["end"], admissions["value"]

    has_end = end != MISSING
    latest_end = np.where(has_end & (end % DAY == 0), end + DAY - 1, end)
    within = (start < death) & (death - is_date * DAY <= latest_end)
    # One who went home may have died later that day, so a date does not overrule the admission's own record.
    died = (stated == DIED) | (within & ((stated == UNKNOWN) | ~is_date))
    is_last = np.append(admissions["subject"][1:], -1)[: len(admissions)] != admissions["subject"]
    in_doubt = is_last & is_date & has_end & (_earliest_meant(np.where(is_date, death, 0)) <= latest_end)
    alive = (stated == UNKNOWN) & has_end & ~in_doubt

    settled = admissions.copy()
    settled["value"] = np.select([died, alive], [DIED, survived], stated)
    ends_it: Mask = (
        died & is_own & (start < death) & ((within & ~is_date & (end % DAY == 0)) | (death < end) | ~has_end)
    )
    settled["end"][ends_it] = death[ends_it]
    return settled


def _earliest_meant(day_end: NDArray[np.int64]) -> NDArray[np.int64]:
    """A registry that knows only the month or the year gives its last day."""
    day, after = (day_end - DAY).astype("datetime64[us]"), day_end.astype("datetime64[us]")
    earliest = day
    for unit in ("datetime64[M]", "datetime64[Y]"):
        earliest = np.where(day.astype(unit) != after.astype(unit), day.astype(unit), earliest)
    return earliest.astype("datetime64[us]").astype(np.int64)
