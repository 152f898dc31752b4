"""One section for each task and set of held-out samples: only such runs can be compared."""

from collections.abc import Iterator

from hetev.reporting.bootstrap import METRICS, RESAMPLES, Bootstrap
from hetev.reporting.events.curves import curves_part, learning_part
from hetev.reporting.events.entries import Entry, Trained, grouped, make_entries
from hetev.reporting.events.insights import insight_parts
from hetev.reporting.events.overview import Comparison, overview_section
from hetev.reporting.events.predictions import describe_samples, size_cautions
from hetev.reporting.events.subgroups import subgroups_part
from hetev.reporting.events.thresholds import thresholds_part
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table, over_seeds
from hetev_core.metrics import CALIBRATION_BINS, calibration_error

INTERVALS = (
    f"Mean over seeds, ± their standard deviation where there are several; in brackets, the mean's 95% interval from "
    f"{RESAMPLES:,} resamples of patients."
)
PAIRED = (
    "Both sides meet the same resamples of patients, and bold marks a 95% interval that excludes zero. Intervals "
    "leave out the variation between seeds and are not adjusted for multiple comparisons."
)
_RETROSPECTIVE = (
    "This task is retrospective: its prediction time is counted back from the outcome, which nobody knows in advance. "
    "The figures may overstate what a model would achieve in use."
)


def model_sections(runs: list[Run]) -> Iterator[Section | str]:
    trained = []
    for run in runs:
        if any((run.folder / f"{split}.parquet").exists() for split in ("held_out", "tuning")):
            trained.append(Trained.read(run))
        else:
            yield f"{run.name} is left out: it holds no predictions, as is the case after `hetev export`."
    sections, comparisons = [], []
    for of_task in grouped(trained, lambda run: run.record.task):
        comparable = grouped(of_task, lambda run: run.held_out.samples_digest)
        layouts = [group[0].record.layout for group in comparable]
        by_layout = len(set(layouts)) == len(layouts)
        for number, (layout, group) in enumerate(zip(layouts, comparable, strict=True), 1):
            entries, left_out = make_entries(group)
            yield from left_out
            held_out = entries[0].seeds[0].held_out
            bootstrap = Bootstrap(held_out.subjects, held_out.labels)
            sections.append(section := _section(entries, bootstrap))
            if len(comparable) > 1:
                section.title += f", {layout}" if by_layout else f", held-out set {number}"
                apart = "Other runs of this task have different held-out samples. Do not compare across the sets."
                section.cautions = [apart, *section.cautions]
            if len(held_out.labels):
                data = layout if by_layout else f"{layout}, held-out set {number}"
                sizes = len(held_out.labels), int(held_out.labels.sum()), bootstrap.rarer_class_patients
                performance = section.parts[0].tables[0]
                comparisons.append(Comparison(data, group[0].record.task, *sizes, performance, section.generated))
    if len(comparisons) > 1:
        yield overview_section(sorted(comparisons, key=lambda each: each.data), INTERVALS)
    yield from sections


def _section(entries: list[Entry], bootstrap: Bootstrap) -> Section:
    first = entries[0].seeds[0]
    record, held_out = first.record, first.held_out
    parts = [_performance_part(entries, bootstrap)] if len(held_out.labels) else []
    parts += [curves_part(entries)] if held_out.has_both_classes else []
    parts += [_remarks_part(entries), _cohort_part(entries), learning_part(entries)]
    parts += [thresholds_part(entries, bootstrap), subgroups_part(entries)] if held_out.has_both_classes else []
    return Section(
        record.task,
        record.cohort.description,
        [*parts, *insight_parts(entries), _runs_part(entries)],
        [_RETROSPECTIVE] * record.cohort.retrospective + size_cautions(bootstrap),
        generated=held_out.generated or first.tuning.generated,
    )


def _performance_part(entries: list[Entry], bootstrap: Bootstrap) -> Part:
    scores = [bootstrap.score([run.held_out.probabilities for run in entry.seeds]) for entry in entries]
    rows: list[list[Cell]] = [
        [
            entry.label,
            len(entry.seeds),
            *(draws.estimate() for draws in score),
            over_seeds([calibration_error(run.held_out.labels, run.held_out.probabilities) for run in entry.seeds]),
        ]
        for entry, score in zip(entries, scores, strict=True)
    ]
    caption = (
        f"Performance on {describe_samples(bootstrap)}. {INTERVALS} Lower is better for cross-entropy and for the "
        f"expected calibration error ({CALIBRATION_BINS} bins of equal width)."
    )
    tables = [Table("performance", caption, ["Model", "Seeds", *METRICS, "Calibration error"], rows)]
    if len(entries) > 1:
        rows = [
            [entry.label, *(ours.minus(theirs) for ours, theirs in zip(score, scores[0], strict=True))]
            for entry, score in zip(entries[1:], scores[1:], strict=True)
        ]
        tables.append(Table("differences", f"Each model minus {entries[0].label}. {PAIRED}", ["Model", *METRICS], rows))
    return Part("Held-out performance", tables=tables)


def _remarks_part(entries: list[Entry]) -> Part:
    remarks = [(remark, entry.label) for entry in entries for run in entry.seeds for remark in run.record.remarks]
    notes = [
        f"{', '.join(dict.fromkeys(label for _, label in same))}: {same[0][0]}"
        for same in grouped(remarks, lambda pair: pair[0])
    ]
    return Part("Remarks from training", notes)


def _cohort_part(entries: list[Entry]) -> Part:
    tables = []
    for record, *_ in grouped((entry.seeds[0].record for entry in entries), lambda record: record.lake_fingerprint):
        lake = f"lake {record.lake_fingerprint[:8]} ({record.layout})"
        steps = [(step.description, step.remaining) for step in record.cohort.flow]
        tables.append(Table("cohort flow", f"Selection of the cohort from {lake}.", ["Step", "Remaining"], steps))
        header = [
            "Split",
            "Patients",
            "Samples",
            "Positive",
            "Positive share",
            "Events in windows",
            "Mean span (hours)",
        ]
        rows = [
            (name, s.patients, s.samples, s.positives, s.positives / s.samples if s.samples else None, s.events, span)
            for name, s in record.cohort.splits.items()
            for span in [s.mean_span_hours if s.samples else None]
        ]
        tables.append(Table("splits", f"The splits of {lake}. Each patient is in one split.", header, rows))
    return Part("Cohort", tables=tables)


def _runs_part(entries: list[Entry]) -> Part:
    rows = [
        (
            entry.label,
            ", ".join(run.run.name for run in entry.seeds),
            entry.tuning_auroc,
            ", ".join(f"{name}={value}" for name, value in entry.seeds[0].settings.items()),
        )
        for entry in entries
    ]
    table = Table("runs", "The runs behind each model.", ["Model", "Runs", "Tuning AUROC", "Settings"], rows)
    return Part("Runs and settings", tables=[table], folded=True)
