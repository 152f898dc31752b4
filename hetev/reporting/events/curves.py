"""ROC, precision-recall, calibration and learning curves."""

from functools import partial

import numpy as np

from hetev.reporting.charts import COLOURS, Chart, Line
from hetev.reporting.events.entries import Entry, Trained
from hetev.reporting.sections import Part
from hetev_core.metrics import calibration_bins


def drawn(entries: list[Entry]) -> tuple[list[tuple[str, Trained]], str]:
    """The labelled runs that a figure has room for, and a sentence that says which they are."""
    runs = [(entry.label, run) for entry in entries for run in entry.seeds]
    if len(runs) <= len(COLOURS):
        return runs, "One line for each run."
    firsts = [(entry.label, entry.seeds[0]) for entry in entries[: len(COLOURS)]]
    which = "each model" if len(firsts) == len(entries) else f"the first {len(firsts)} of {len(entries)} models"
    return firsts, f"One line for {which}, from its first seed."


def curves_part(entries: list[Entry]) -> Part:
    runs, which = drawn(entries)
    roc, precision_recall, calibration = [], [], []
    for label, run in runs:
        _, true, false = run.held_out.alert_counts()
        recall, precision = np.r_[0, true / true[-1]], true / (true + false)
        roc.append(Line(label, np.r_[0, false / false[-1]], recall))
        # Only a threshold that finds a new positive counts towards average precision.
        found = np.flatnonzero(np.diff(recall))
        steps = np.r_[0, recall[found + 1]], precision[np.r_[found[0], found]]
        precision_recall.append(Line(label, *steps, steps="steps-pre"))
        _, predicted, observed = calibration_bins(run.held_out.labels, run.held_out.probabilities)
        calibration.append(Line(label, predicted, observed, markers=True))
    rate = entries[0].seeds[0].held_out.labels.mean()
    chart = partial(Chart, guide=([0, 1], [0, 1]), y_range=(-0.02, 1.02))
    charts = [
        chart("roc", f"ROC curves. {which} Dashed: chance.", "1 − specificity", "Sensitivity", roc),
        chart(
            "precision-recall",
            "Precision against recall. Dashed: chance.",
            "Recall",
            "Precision",
            precision_recall,
            guide=([0, 1], [rate, rate]),
        ),
        chart(
            "calibration",
            "Calibration in bins of equal width; a bin with few samples is noisy. Dashed: perfect calibration.",
            "Mean predicted probability",
            "Observed rate",
            calibration,
        ),
    ]
    return Part("Held-out curves", charts=charts)


def learning_part(entries: list[Entry]) -> Part:
    runs, which = drawn(entries)
    labels, charts = [entry.label for entry in entries], []
    for split, loss in [("training", "train_loss"), ("tuning", "tuning_loss")]:
        lines = []
        for label, run in runs:
            history = [epoch for epoch in run.record.history if getattr(epoch, loss) is not None]
            epochs, losses = [epoch.epoch for epoch in history], [getattr(epoch, loss) for epoch in history]
            kept = epochs.index(run.record.best_epoch) if run.record.best_epoch in epochs else len(epochs) - 1
            lines += [Line(label, epochs, losses, markers=[kept])] if history else []
        caption = f"Loss on the {split} split. {which} A dot marks the epoch whose weights were kept."
        charts += [Chart(f"{split} loss", caption, "Epoch", "Loss", lines, labels, whole_x=True)] if lines else []
    return Part("Learning curves", charts=charts)
