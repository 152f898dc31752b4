"""How the runs were trained: their settings, remarks and learning curves."""

from collections.abc import Mapping

from hetev.reporting.charts import Chart, Line
from hetev.reporting.events.comparisons import Entry
from hetev.reporting.events.curves import drawn
from hetev.reporting.events.trained import grouped
from hetev.reporting.sections import Part
from hetev.reporting.tables import Table
from hetev.reporting.wording import listed

_MOST_UNFOLDED_REMARKS = 4


def remarks_part(entries: list[Entry]) -> Part:
    """What training, or the evaluation on other records, had to say. It may change the reading."""
    remarks = [(entry.label, remark) for entry in entries for remark in _remarks(entry)]
    notes = []
    for same in grouped(dict.fromkeys(remarks), lambda pair: pair[1]):
        labels, (remark, *_) = zip(*same, strict=True)
        notes.append(remark if len(labels) == len(entries) else f"{listed(labels)}: {remark}")
    return Part("Remarks", notes, folded=len(notes) > _MOST_UNFOLDED_REMARKS)


def _remarks(entry: Entry) -> list[str]:
    evaluation = entry.evaluation
    if evaluation is None:
        return [remark for run in entry.runs for remark in run.record.remarks]
    remarks = []
    if evaluation.own_patients_left_out:
        remarks.append(f"{evaluation.own_patients_left_out:,} patients of the model's own data were left out.")
    return [*remarks, *evaluation.missing_inputs, *evaluation.shifted_inputs, *evaluation.remarks]


def training_part(entries: list[Entry]) -> Part:
    rows = [
        (
            entry.label,
            ", ".join(run.run.name for run in entry.runs),
            entry.tuning_auroc,
            settings_text(entry.runs[0].settings),
        )
        for entry in entries
    ]
    caption = "The runs behind each model, with the settings that act on it."
    table = Table("runs", caption, ["Model", "Runs", "Tuning AUROC", "Settings"], rows, is_prose=True)
    return Part("Runs and learning curves", tables=[table], charts=_learning_charts(entries), folded=True)


def settings_text(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items() if value != "null")


def _learning_charts(entries: list[Entry]) -> list[Chart]:
    runs, which = drawn(entries)
    colour_order = [entry.label for entry in entries]
    charts = []
    for split, measure in [("training", "train_loss"), ("tuning", "tuning_loss")]:
        lines = []
        for entry, position in runs:
            record = entry.runs[position].record
            history = [epoch for epoch in record.history if getattr(epoch, measure) is not None]
            if history:
                epochs = [epoch.epoch for epoch in history]
                kept = epochs.index(record.best_epoch) if record.best_epoch in epochs else len(epochs) - 1
                lines.append(Line(entry.label, epochs, [getattr(epoch, measure) for epoch in history], markers=[kept]))
        if lines:
            caption = f"Loss on the {split} split. {which} A dot marks the epoch whose weights were kept."
            charts.append(Chart(f"{split} loss", caption, "Epoch", "Loss", lines, colour_order, whole_x=True))
    return charts
