"""Several HE-LSTMs and the boosted trees, averaged."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hetev_core.progress import track
from keras_models.models import EventModel, Job, model_class
from tfrecords_spec.samples import Samples

MEMBERS = (("helstm", 0.2), ("helstm", 0.2), ("helstm", 0.2), ("gbt", 0.4))
"""Each with its weight on the log-odds. The weights are fixed: a tuning split is too small to improve on them."""


@dataclass
class Ensemble:
    members: list[EventModel]

    @classmethod
    def learn(cls, job: Job) -> Self:
        members = []
        for number, (name, _) in enumerate(track(MEMBERS, "Members")):
            folder = job.folder / f"{name}-{number}"
            folder.mkdir(exist_ok=True)
            seed = (job.seed * len(MEMBERS) + number) % 2**31
            members.append(model_class(name).learn(replace(job, seed=seed, folder=folder, history=[])))
        return cls(members)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return cls([model_class(name).restore(folder / f"{name}-{n}") for n, (name, _) in enumerate(MEMBERS)])

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        weighted = (
            weight * member.log_odds(samples) for member, (_, weight) in zip(self.members, MEMBERS, strict=True)
        )
        return sum(weighted, np.zeros(len(samples)))
