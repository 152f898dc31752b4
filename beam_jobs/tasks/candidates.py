"""Possible samples, and the account of how many each step of a cohort leaves."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.blocks import sample_table
from tfrecords_spec.coded import MISSING, Mask, Text
from tfrecords_spec.histories import ADMISSION, Histories
from tfrecords_spec.ragged import at

POSITIVE, NEGATIVE, NOT_KNOWN = 1, 0, -1


@dataclass
class Candidates:
    """Columns with one row for each candidate. `keep` narrows them all."""

    patient: NDArray[np.integer]
    stay: NDArray[np.integer]  # the row among the stays of `unit`, or -1
    time: NDArray[np.int64]  # of the prediction
    label: NDArray[np.int8]
    outcome_time: NDArray[np.int64]
    unit: str = ADMISSION
    flow: dict[str, int] = field(default_factory=dict)  # how many remained after each step

    @classmethod
    def of(
        cls, patient: NDArray[np.integer], stay: NDArray[np.integer], time: NDArray[np.int64], unit: str = ADMISSION
    ) -> "Candidates":
        """With outcomes that are not known yet."""
        return cls(patient, stay, time, np.full(len(time), NOT_KNOWN, np.int8), np.full(len(time), MISSING), unit)

    def __len__(self) -> int:
        return len(self.patient)

    def count(self, step: str) -> None:
        self.flow[step] = len(self)

    def keep(self, step: str, chosen: Mask | NDArray[np.integer]) -> None:
        """Keeps those where `chosen` is true, or else those at its positions, as a step of the cohort's flow."""
        self.patient, self.stay, self.time = self.patient[chosen], self.stay[chosen], self.time[chosen]
        self.label, self.outcome_time = self.label[chosen], self.outcome_time[chosen]
        self.count(step)

    def keep_labelled(self) -> None:
        self.keep("with a known outcome", self.label != NOT_KNOWN)

    def to_table(self, histories: Histories) -> pa.Table:
        """As SAMPLES."""
        stays = histories.stays(self.unit)
        subject_id = histories.timelines.subject_id
        first_timeline = pc.index_in(subject_id, subject_id).to_numpy()  # A subject may have several.
        own_site = _site(stays.site, self.stay)
        admission_site = _site(histories.admissions.site, at(stays.admission, self.stay, -1))
        return sample_table(
            patient=self.patient,
            prediction_time=self.time,
            boolean_value=pa.array(self.label == POSITIVE, mask=self.label == NOT_KNOWN),
            split=histories.split.take(self.patient),
            site=pc.coalesce(own_site, admission_site),
            stay=np.where(self.stay < 0, MISSING, self.stay - stays.patient.searchsorted(first_timeline[self.patient])),
            outcome_time=np.where(self.label == POSITIVE, self.outcome_time, MISSING),
        )


def _site(sites: pa.StringArray, rows: NDArray[np.integer]) -> pa.StringArray:
    return Text(rows.astype(np.int32), sites).to_arrow()
