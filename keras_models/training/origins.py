"""Adapting a finished run to other records."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import google_crc32c
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hetev_core.event_runs import VOCABULARY, Origin
from hetev_core.runs import RECORD
from keras_models.prediction import TrainedRun
from keras_models.training.splitting import LEFT_OUT, TRAIN, TUNING
from tfrecords_spec.timeline import Timelines

RECALIBRATED, TUNED = "recalibrated", "tuned"


@dataclass(frozen=True)
class Adaptation:
    run: TrainedRun
    how: str  # RECALIBRATED or TUNED

    def origin(self) -> Origin:
        record, checksum = self.run.record, google_crc32c.value((self.run.folder / RECORD).read_bytes())
        name = self.run.folder.resolve().name
        return Origin(name, record.layout, record.lake_name, record.lake_fingerprint, self.how, checksum)

    def without_known_patients(
        self, timelines: Timelines, samples: pa.Table, split: NDArray[np.int8]
    ) -> NDArray[np.int8]:
        """The samples' splits, without those that would flatter the new run, since the old one learned from them."""
        learned_from = np.isin(self.run.splits_of(timelines), [TRAIN, TUNING])[samples["patient"].to_numpy()]
        may_stay = (split == TRAIN) & (self.how == TUNED)
        return np.where(learned_from & ~may_stay, LEFT_OUT, split).astype(np.int8)

    def known_patients(self) -> list[pa.Table]:
        """The rows of those whom the old run learned from. The new run has learned from them too."""
        if self.run.own_patients is None:
            return []
        table = self.run.own_patients.table
        return [table.filter(np.isin(table["split"].to_numpy(), ["train", "tuning"]))]

    def copy_model(self, folder: Path) -> None:
        for name in self.run.record.checksums:
            if name != VOCABULARY:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.run.folder / name, folder / name)
