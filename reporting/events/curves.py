"""ROC, precision-recall, calibration and learning curves, one line for each seed."""

import numpy as np

from reporting.charts import COLOURS, Chart, Line
from reporting.events.entries import Entry
from reporting.metrics import calibration_bins
from reporting.sections import Part

_UNIT = (-0.02, 1.02)


def drawn(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """As many entries as there are colours, and a note if that leaves any out."""
    note = f"Figures show the first {len(COLOURS)} of the {len(entries)} models. To see others, name their runs."
    return entries[: len(COLOURS)], [note] * (len(entries) > len(COLOURS))


def curves_part(entries: list[Entry]) -> Part:
    entries, notes = drawn(entries)
    roc, precision_recall, calibration = [], [], []
    for entry in entries:
        for run in entry.seeds:
            _, true, false = run.held_out.alert_counts()
            recall, precision = np.r_[0, true / true[-1]], true / (true + false)
            roc.append(Line(entry.label, np.r_[0, false / false[-1]], recall))
            # Only a threshold that finds a new positive counts towards average precision.
            found = np.flatnonzero(np.diff(recall))
            steps = np.r_[0, recall[found + 1]], precision[np.r_[found[0], found]]
            precision_recall.append(Line(entry.label, *steps, steps="steps-pre"))
            _, predicted, observed = calibration_bins(run.held_out.labels, run.held_out.probabilities)
            calibration.append(Line(entry.label, predicted, observed, markers=True))
    rate = entries[0].seeds[0].held_out.labels.mean()
    diagonal, level = ([0, 1], [0, 1]), ([0, 1], [rate, rate])
    charts = [
        ("roc", "ROC curves, one line a seed. Dashed: chance.", "1 − specificity", "Sensitivity", roc, diagonal),
        ("precision-recall", "Precision and recall. Dashed: chance.", "Recall", "Precision", precision_recall, level),
        (
            "calibration",
            "Calibration in bins of equal width; a bin with few samples is noisy. Dashed: perfect calibration.",
            *("Mean predicted probability", "Observed rate", calibration, diagonal),
        ),
    ]
    return Part("Held-out curves", notes, charts=[Chart(*row[:5], guide=row[5], y_range=_UNIT) for row in charts])


def learning_part(entries: list[Entry]) -> Part:
    entries, _ = drawn(entries)
    labels, charts = [entry.label for entry in entries], []
    for split, loss in [("training", "train_loss"), ("tuning", "tuning_loss")]:
        lines = []
        for entry in entries:
            for run in entry.seeds:
                history = [epoch for epoch in run.record.history if getattr(epoch, loss) is not None]
                epochs, losses = [epoch.epoch for epoch in history], [getattr(epoch, loss) for epoch in history]
                kept = epochs.index(run.record.best_epoch) if run.record.best_epoch in epochs else len(epochs) - 1
                lines += [Line(entry.label, epochs, losses, markers=[kept])] if history else []
        caption = f"Loss on the {split} split. A dot marks the epoch whose weights were kept."
        charts += [Chart(f"{split} loss", caption, "Epoch", "Loss", lines, labels, whole_x=True)] if lines else []
    return Part("Learning curves", charts=charts)
