"""The table of per-type summaries that the logistic and boosted-tree baselines learn from."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from keras_models.models import Job
from tfrecords_spec.batch import as_columns, pack
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import STATISTICS, summarise

COLUMNS = "columns.json"
MAX_CELLS = 500_000_000
"""2 GB of float32. With more samples, fewer types get columns."""
MAX_TYPES = 1000
_BATCH = 512


class Columns(Struct):
    """How many of the vocabulary's commonest types and categories are summarised, over how many events."""

    types: int
    categories: int
    reach: int

    @classmethod
    def fitting(cls, job: Job) -> "Columns":
        data = job.data
        room = min(MAX_TYPES, MAX_CELLS // (len(data.train) + len(data.tuning)) // (len(STATISTICS) + 1))
        return cls(
            min(room, len(data.vocabulary.types)), min(room, len(data.vocabulary.categories)), job.settings.reach
        )

    def table(self, samples: Samples) -> NDArray[np.float32]:
        rows = np.empty((len(samples), self.width), np.float32)
        for n, batch in enumerate(as_columns(samples).batches(_BATCH)):
            rows[n * _BATCH : (n + 1) * _BATCH] = self._rows(batch)
        return rows

    def _rows(self, samples: Samples) -> NDArray[np.float32]:
        statistics, static = summarise(pack(samples, self.reach), self.types, self.categories)
        return np.hstack([static, statistics.reshape(len(samples), -1)])

    def score(self, samples: Samples, model: Callable[[NDArray[np.float32]], NDArray]) -> NDArray[np.float64]:
        return np.concatenate(
            [np.empty(0), *(model(self._rows(batch)) for batch in as_columns(samples).batches(_BATCH))]
        )

    @property
    def width(self) -> int:
        return 2 + self.categories + self.types * len(STATISTICS)
