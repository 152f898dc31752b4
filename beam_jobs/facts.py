"""What tasks need to know of a patient and models must not see: stays, outcomes, labels and splits."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tfrecords_spec.coded import CodedRows

FACT = np.dtype(
    [("subject_id", "<i8"), ("kind", "<i4"), ("start", "<i8"), ("end", "<i8"), ("admission", "<i8"), ("value", "<i4")]
)

ADMISSION = "admission"  # start, end, admission; the value is DIED, HOME, ELSEWHERE, or empty while unknown
ICU_STAY = "icu_stay"  # start, end, admission
POTASSIUM = "potassium"  # start is the draw; the value is a truth value, or empty without a result
LABEL = "label"  # start is the prediction time; the value is a truth value, or empty
SPLIT = "split"  # the value

DIED, HOME, ELSEWHERE = "died", "home", "elsewhere"
TRUTH = {"true": True, "false": False, "": None}


class Fact(NamedTuple):
    start: int
    end: int  # MISSING where unknown, like the others
    admission: int
    value: str


Facts = defaultdict[str, list[Fact]]
"""One patient's, by kind, in time order."""


def by_subject(coded: CodedRows) -> dict[int, Facts]:
    strings = [*coded.strings.to_pylist(), ""]
    facts: dict[int, Facts] = defaultdict(lambda: defaultdict(list))
    for subject, kind, start, end, admission, value in sorted(coded.rows.tolist()):
        facts[subject][strings[kind]].append(Fact(start, end, admission, strings[value]))
    return dict(facts)
