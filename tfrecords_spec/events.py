"""From events in any order to timelines."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.coded import MISSING, CodedRows
from tfrecords_spec.timeline import NO_CATEGORY, SLOTS, YEAR, Timeline

CATEGORIES = [f"category_{slot}" for slot in range(SLOTS)]
VALUES = [f"value_{slot}" for slot in range(SLOTS)]
EVENT = np.dtype(
    [("subject_id", "<i8"), ("time", "<i8"), ("code", "<i4")]
    + [(name, "<i4") for name in CATEGORIES]
    + [(name, "<f4") for name in VALUES]
)
"""A row of CodedRows. An event whose time is MISSING is static: it enters with the patient's first timed event."""

BIRTH = "MEDS_BIRTH"
SEX = r"^(gender|sex)(//|$)"
"""Events with these codes fill a timeline's birth_time and sex. The sex ends the code, or is the first category."""

_SEXES = {"F": "F", "FEMALE": "F", "M": "M", "MALE": "M"}
_AGE_MASK = int((300 - 91.4) * YEAR)  # MIMIC-III writes ages over 89 as 300. Their true median is 91.4.


def timelines(events: CodedRows) -> Iterator[Timeline]:
    """Each subject's timeline, by ascending subject_id. `events` comes from CodedRows.concat."""
    strings = np.array(events.strings.to_pylist(), object)
    demographic = pc.match_substring_regex(events.strings, f"(?i){SEX}|^{BIRTH}$").to_numpy(zero_copy_only=False)
    renumbered = np.full(len(strings) + 1, NO_CATEGORY, np.int32)
    order = np.argsort(events.rows["subject_id"], kind="stable")
    subjects = events.rows["subject_id"][order]
    for start, end in pairwise([*np.flatnonzero(_starts(subjects)), len(order)]):
        rows = events.rows.take(order[start:end])
        birth_time, sex, is_event = _demographics(rows, demographic, strings)
        time = rows["time"][is_event]
        if (static := time == MISSING).any():
            is_event &= not static.all()
            time = time[:0] if static.all() else np.where(static, time[~static].min(), time)
            rows["time"][is_event] = time
        rows = _sorted(rows, np.flatnonzero(is_event), time)
        if birth_time is not None and len(rows) and rows["time"][0] - birth_time > 200 * YEAR:
            birth_time += _AGE_MASK

        indices = np.stack([rows[name] for name in ("code", *CATEGORIES)])
        used = np.sort(indices[indices != NO_CATEGORY])
        used = used[_starts(used)]
        renumbered[used] = np.arange(len(used))
        indices = renumbered.take(indices)
        yield Timeline(
            subject_id=int(subjects[start]),
            birth_time=birth_time,
            sex=sex,
            strings=strings[used].tolist(),
            time=rows["time"].copy(),
            code=indices[0],
            category=indices[1:],
            value=np.stack([rows[name] for name in VALUES]),
        )


def _starts(ordered: NDArray[np.integer]) -> NDArray[np.bool_]:
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def _demographics(
    rows: NDArray[np.void], demographic: NDArray[np.bool_], strings: NDArray[np.object_]
) -> tuple[int | None, str, NDArray[np.bool_]]:
    """The earliest birth time and sex on record, and which rows are neither."""
    births, sexes, is_event = [], [], np.ones(len(rows), bool)
    for row in np.flatnonzero(demographic.take(rows["code"])):
        _, time, code, category, *_ = rows[row].item()
        spelled = re.sub(SEX, "", strings[code], flags=re.I) or (strings[category] if category != NO_CATEGORY else "")
        if strings[code].upper() == BIRTH:
            births += [time] if time != MISSING else []
        elif spelled.upper() in _SEXES:
            sexes.append((time, _SEXES[spelled.upper()]))
        else:
            continue
        is_event[row] = False
    return min(births, default=None), min(sexes)[1] if sexes else "", is_event


def _sorted(rows: NDArray[np.void], chosen: NDArray[np.intp], time: NDArray[np.int64]) -> NDArray[np.void]:
    """The chosen rows by time, code, categories and values. Two plain sorts settle nearly all; lexsort is slow."""
    by_time = np.argsort(time)
    chosen = chosen[by_time]
    key = np.cumsum(_starts(time[by_time])) << 32 | rows["code"][chosen]
    by_key = np.argsort(key)
    chosen, key = chosen[by_key], key[by_key]
    tied = ~_starts(key)
    if tied.any():
        tied[:-1] |= tied[1:]
        ties = rows.take(chosen[tied])
        rest = [ties[name].view(np.int32) for name in reversed([*CATEGORIES, *VALUES])]
        chosen[tied] = chosen[tied][np.lexsort([*rest, key[tied]])]
    return rows.take(chosen)
