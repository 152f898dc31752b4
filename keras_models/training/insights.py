"""What a trained model pays attention to: for the report, and for the checks of `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np

from hetev_core.event_runs import AGE_INPUT, Calibration, FilterCluster, Influence, Insights, MainInput, NamedType
from hetev_core.progress import track
from keras_models.input_checks import informative
from keras_models.models import EventModel
from keras_models.training.dataset import Dataset
from tfrecords_spec.encoding import FIRST_TYPE
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import last_values
from tfrecords_spec.vocabulary import EventType

_SAMPLES, _TYPES, _SHOWN = 128, 128, 20
_PATIENTS = 1024
_CLUSTERS, _TYPES_PER_CLUSTER = 8, 5


def weigh_inputs(model: EventModel, data: Dataset) -> dict[str, float]:
    """For age and the commonest types, the mean absolute change in log-odds when that input is taken away."""
    split = data.tuning if len(data.tuning) >= _SAMPLES else data.train
    samples = split[np.sort(np.random.default_rng(0).permutation(len(split))[:_SAMPLES])]
    whole = model.log_odds(samples)
    ageless = model.log_odds(replace(samples, age=np.full(len(samples), np.nan, np.float32)))
    changes = {AGE_INPUT: float(np.abs(ageless - whole).mean())}
    for number, known in enumerate(track(data.vocabulary.types[:_TYPES], "Weighing event types"), FIRST_TYPE):
        without = samples.keeping(samples.events["type"] != number)
        affected = np.flatnonzero(without.lengths < samples.lengths)
        change = model.log_odds(without[affected]) - whole[affected]
        changes[known.code] = float(np.abs(change).sum()) / len(samples)
    return changes


def main_inputs(changes: dict[str, float], data: Dataset) -> list[MainInput]:
    """The inputs with their shares of `changes`. With none, the commonest types weigh alike."""
    types, train = data.vocabulary.types[:_TYPES], data.train
    if not sum(changes.values()):
        changes = {known.code: 1.0 for known in types[:_SHOWN]}
    last_of_patient = np.flatnonzero(np.roll(starts(train.patient), -1))
    rows = np.sort(np.random.default_rng(0).permutation(last_of_patient)[:_PATIENTS])
    having = np.zeros(len(types))
    for some in np.array_split(rows, 8):
        samples = train[some]
        kind = samples.events["type"] - FIRST_TYPE
        column = np.where(informative(samples.events, data.vocabulary) & (kind < len(types)), kind, -1)
        having += (last_values(samples, column, np.ones(len(column), np.float32), len(types)) == 1).sum(0)
    shares = {known.code: count / len(rows) for known, count in zip(types, having.tolist(), strict=True)}
    shares[AGE_INPUT] = float(np.mean(~np.isnan(train.age[rows])))
    total = sum(changes.values())
    found = [MainInput(code, round(change / total, 4), round(shares[code], 4)) for code, change in changes.items()]
    return sorted((main for main in found if main.weight >= 0.001), key=lambda main: -main.weight)


def find_insights(model: EventModel, calibration: Calibration, changes: dict[str, float], data: Dataset) -> Insights:
    types = data.vocabulary.types[:_TYPES]
    influence = [Influence(known.code, known.description, calibration.slope * changes[known.code]) for known in types]
    gate = model.describe_gate() if hasattr(model, "describe_gate") else {}
    insights = Insights(
        influence=sorted(influence, key=lambda entry: -entry.mean_change)[:_SHOWN],
        periods_hours=gate.get("periods_hours", []),
        open_ratios=gate.get("open_ratios", []),
    )
    if "filter" in gate:
        insights.filter_clusters = _filter_clusters(gate["filter"][FIRST_TYPE : FIRST_TYPE + len(types)].T, types)
    return insights


def _filter_clusters(admitted: Any, types: list[EventType]) -> list[FilterCluster]:
    """Groups the units by the `(units, types)` preferences of their filters, by Ward's method."""
    from scipy.cluster.hierarchy import fclusterdata

    preference = admitted - admitted.mean(1, keepdims=True)
    if len(preference) < 2:
        return []
    cluster, clusters = fclusterdata(preference, _CLUSTERS, "maxclust", method="ward"), []
    for number in np.unique(cluster):
        units = preference[cluster == number]
        preferred = [types[n] for n in np.argsort(-units.mean(0))[:_TYPES_PER_CLUSTER]]
        clusters.append(FilterCluster(len(units), [NamedType(known.code, known.description) for known in preferred]))
    return sorted(clusters, key=lambda found: -found.units)
