"""What a trained model pays attention to, for the report."""

from typing import Any

import numpy as np
from rich.progress import Progress

from keras_models.calibration import Calibration
from keras_models.models import EventModel
from keras_models.training.dataset import Dataset
from tfrecords_spec.encoding import FIRST_TYPE
from tfrecords_spec.vocabulary import EventType

_SAMPLES, _TYPES, _SHOWN = 128, 128, 20
_CLUSTERS, _TYPES_PER_CLUSTER = 8, 5


def find_insights(model: EventModel, calibration: Calibration, data: Dataset, progress: Progress) -> dict[str, Any]:
    types = data.vocabulary.types[:_TYPES]
    insights: dict[str, Any] = {"influence": _influence(model, calibration, data, types, progress)}
    gate = model.describe_gate() if hasattr(model, "describe_gate") else {}
    if (admitted := gate.pop("filter", None)) is not None:
        insights["filter_clusters"] = _filter_clusters(admitted[FIRST_TYPE : FIRST_TYPE + len(types)].T, types)
    return insights | gate


def _influence(
    model: EventModel, calibration: Calibration, data: Dataset, types: list[EventType], progress: Progress
) -> list[dict[str, Any]]:
    """The mean absolute change in log-odds, over tuning samples, when every event of a type is removed."""
    samples = data.tuning[np.random.default_rng(0).permutation(len(data.tuning))[:_SAMPLES]]
    if not len(samples):
        return []
    whole, found = model.log_odds(samples), []
    for number, known in enumerate(progress.track(types, description="Weighing event types"), FIRST_TYPE):
        without = samples.keeping(samples.events["type"] != number)
        affected = np.flatnonzero(without.lengths < samples.lengths)
        change = model.log_odds(without[affected]) - whole[affected]
        found.append(_named(known) | {"mean_change": calibration.slope * float(np.abs(change).sum()) / len(samples)})
    return sorted(found, key=lambda entry: -entry["mean_change"])[:_SHOWN]


def _filter_clusters(admitted: Any, types: list[EventType]) -> list[dict[str, Any]]:
    """Groups the units by the `(units, types)` preferences of their filters, by Ward's method."""
    from scipy.cluster.hierarchy import fclusterdata

    preference = admitted - admitted.mean(1, keepdims=True)
    if len(preference) < 2:
        return []
    cluster = fclusterdata(preference, _CLUSTERS, "maxclust", method="ward")
    groups = sorted((preference[cluster == number] for number in np.unique(cluster)), key=len, reverse=True)
    return [
        {"units": len(group), "types": [_named(types[n]) for n in np.argsort(-group.mean(0))[:_TYPES_PER_CLUSTER]]}
        for group in groups
    ]


def _named(known: EventType) -> dict[str, Any]:
    return {"code": known.code, "description": known.description}
