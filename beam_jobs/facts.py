"""What tasks need to know of a patient and models must not see: stays, deaths, labels and splits."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrecords_spec.coded import CodedRows, Text

FACT = np.dtype(
    [
        ("start", "<i8"),
        ("end", "<i8"),
        ("subject", "<u4"),
        ("kind", "<i4"),
        ("id", "<i4"),  # of the admission
        ("text", "<i4"),  # a stay's site, or a split's name
        ("value", "<i1"),  # an admission's outcome, or a label
    ]
)
"""A row of CodedRows. The kinds are ADMISSION and ICU_STAY of tfrecords_spec.histories, these, and a source's own."""

DEATH = "death"  # `start` is its time, or the end of its day
OWN_LABEL = "own label"  # of the source's makers: `text` is its name, and `start` the prediction time
SPLIT = "split"

FactRows = NDArray[np.void]


@dataclass(frozen=True)
class Facts:
    """Those of a shard's patients. Here the field `subject` is the patient's row among the shard's timelines."""

    rows: FactRows
    strings: pa.StringArray

    @classmethod
    def of_patients(cls, coded: CodedRows, patient_of_subject: NDArray[np.integer]) -> "Facts":
        """Without the facts of subjects whose patient is -1."""
        patient = patient_of_subject[coded.rows["subject"]]
        rows = coded.rows[patient >= 0]
        rows["subject"] = patient[patient >= 0]
        return cls(rows, coded.strings)

    def of(self, kind: str) -> FactRows:
        """A copy of the facts of one kind, in order."""
        return in_order(self.rows[Text(self.rows["kind"], self.strings).among([kind])])


def in_order(rows: FactRows) -> FactRows:
    """By patient and start, and then by content, so that the order in a file does not matter."""
    return rows[np.lexsort([rows[name] for name in ("text", "value", "id", "end", "start", "subject")])]
