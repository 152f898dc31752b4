"""Several HE-LSTMs and the boosted trees, averaged."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hetev_core.progress import track
from keras_models.models import EventModel, Job, model_class, require_continuable
from tfrecords_spec.samples import Samples

MEMBERS = ("helstm", "helstm", "helstm", "gbt")
WEIGHTS = [0.2, 0.2, 0.2, 0.4]
"""On the log-odds. They are fixed: a tuning split is too small to improve on them."""


@dataclass
class Ensemble:
    members: list[EventModel]
    weights: list[float]

    @classmethod
    def learn(cls, job: Job) -> Self:
        earlier = require_continuable(job, cls)
        members = []
        for number, name in enumerate(track(MEMBERS, "Members")):
            folder = job.folder / f"{name}-{number}"
            folder.mkdir(exist_ok=True)
            seed = (job.seed * len(MEMBERS) + number) % 2**31
            init = earlier.members[number] if earlier else None
            members.append(model_class(name).learn(replace(job, seed=seed, folder=folder, history=[], init=init)))
        job.remarks[:] = dict.fromkeys(job.remarks)  # the members share the list, and say the same
        return cls(members, WEIGHTS)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        members = [model_class(name).restore(folder / f"{name}-{number}") for number, name in enumerate(MEMBERS)]
        return cls(members, WEIGHTS)

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        total = np.zeros(len(samples))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * member.log_odds(samples)
        return total
