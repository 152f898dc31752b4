"""What a model does as an alert, at thresholds chosen on the tuning split and applied to the held-out one."""

import numpy as np

from hetev.reporting.bootstrap import Bootstrap
from hetev.reporting.events.entries import Entry
from hetev.reporting.events.predictions import FEW_PATIENTS, Predictions
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Table, over_seeds

_SENSITIVITIES = (0.8, 0.9)
_MOST_UNFOLDED = 4


def choose_thresholds(tuning: Predictions) -> dict[str, float]:
    """By rule. A sample is flagged when its probability reaches the threshold."""
    scores, true, false = tuning.alert_counts()
    chosen = {"Best F1": np.argmax(true / (true + false + true[-1]))}
    chosen |= {f"Sensitivity {aim:.0%}": np.argmax(true / true[-1] >= aim) for aim in _SENSITIVITIES}
    return {rule: float(scores[index]) for rule, index in chosen.items()}


def thresholds_part(entries: list[Entry], bootstrap: Bootstrap) -> Part:
    rows: list[list[Cell]] = []
    lacking = []
    for entry in entries:
        if not all(run.tuning.has_both_classes for run in entry.seeds):
            lacking.append(entry.label)
            continue
        chosen = [choose_thresholds(run.tuning) for run in entry.seeds]
        positive = np.tile(bootstrap.labels, (len(chosen), 1))
        for rule in chosen[0]:
            cuts = [by_rule[rule] for by_rule in chosen]
            flagged = np.array([run.held_out.probabilities >= cut for run, cut in zip(entry.seeds, cuts, strict=True)])
            shares = [(flagged, positive), (~flagged, ~positive), (positive, flagged)]
            estimates = [bootstrap.share(hits, among).estimate() for hits, among in shares]
            rows.append([entry.label, rule, over_seeds(cuts), *estimates, over_seeds(flagged.mean(axis=1))])
    caption = (
        "Held-out results when samples at or above a threshold are flagged. Each seed's threshold is the highest that "
        "meets the aim on the tuning split. The 95% intervals take it as fixed."
    )
    header = ["Model", "Aim in tuning", "Threshold", "Sensitivity", "Specificity", "Precision", "Share flagged"]
    note = f"No threshold can be chosen for {', '.join(lacking)}: the tuning split lacks positives or negatives."
    notes = [note] if lacking else []
    tuning = entries[0].seeds[0].tuning
    if rows and 0 < (positives := len(np.unique(tuning.subjects[tuning.labels]))) < FEW_PATIENTS:
        notes.append(f"These thresholds are unreliable: only {positives} of the tuning patients had the outcome.")
    tables = [Table("thresholds", caption, header, rows)] if rows else []
    return Part("Alert thresholds", notes, tables, folded=len(entries) > _MOST_UNFOLDED)
