"""A methods paragraph and a model card, written from what the runs recorded."""

from dataclasses import dataclass

from hetev.reporting.events.cautions import cautions_of
from hetev.reporting.events.comparisons import Comparison, Entry
from hetev.reporting.events.insights import influence_table
from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.events.performance import MAIN, Performance
from hetev.reporting.events.trained import as_text
from hetev.reporting.events.training import settings_text
from hetev.reporting.sections import Part
from hetev.reporting.tables import Table, cell_text
from hetev.reporting.wording import counted, listed, sentence
from hetev_core.bootstrap import RESAMPLES
from hetev_core.event_runs import RunRecord

_MODELS = {
    "helstm": "a heterogeneous event LSTM",
    "phased-lstm": "a phased LSTM",
    "lstm": "an LSTM",
    "clockwork": "a clockwork recurrent network",
    "retain": "the attention network RETAIN",
    "independent-lstm": "one LSTM for each event type",
    "shared-lstm": "one LSTM shared by the event types",
    "logistic": "penalised logistic regression on summaries of the events",
    "gbt": "gradient-boosted trees on summaries of the events",
    "ensemble": "an ensemble of heterogeneous event LSTMs and gradient-boosted trees",
}
_SPLITS = {"train": "training", "tuning": "tuning", "held_out": "held-out"}
_MOST_INPUTS_NAMED = 8


@dataclass
class Study:
    """The models that were developed on one data set, and everywhere that they were tested."""

    development: Performance
    external: list[Performance]
    columns: PatientColumns
    tables: set[str]  # the names of those that the development section has

    @classmethod
    def of(
        cls, development: Performance, of_task: list[Performance], columns: PatientColumns, parts: list[Part]
    ) -> "Study":
        data = development.comparison.data
        external = [
            other
            for other in of_task
            if other.comparison.is_external and any(entry.trained_on == data for entry in other.comparison.entries)
        ]
        return cls(development, external, columns, {table.name for part in parts for table in part.tables})

    @property
    def comparison(self) -> Comparison:
        return self.development.comparison

    @property
    def entries(self) -> list[Entry]:
        return self.comparison.own_entries


def methods_part(study: Study) -> Part:
    paragraph = " ".join([*_data(study), *_models(study), *_analysis(study)])
    return Part("Methods paragraph", [paragraph], folded=True, text_file="methods")


def cards_part(study: Study) -> Part:
    return Part("Model cards", tables=[_card(entry, study) for entry in study.entries], folded=True)


def _data(study: Study) -> list[str]:
    record = study.entries[0].record
    cohort = record.cohort
    sentences = [
        f"We predicted {cohort.outcome} from records in the {record.layout} layout, with {_software(record)}.",
        f"The task was: {cohort.description.rstrip('.')}.",
        "The inputs were age, sex and the events known by each prediction time.",
    ]
    if on_concepts := [entry.label for entry in study.entries if entry.record.inputs == "concepts"]:
        sentences.append(f"For {listed(on_concepts)}, events were limited to shared concepts in common units.")
    for division, entries in _by_division(study.entries).items():
        subject = "Patients" if len(entries) == len(study.entries) else f"For {listed(entries)}, patients"
        sentences.append(f"{subject} were {division}.")
    if record.folds:
        sentences.append("Each fold was predicted by a model that was trained and tuned on the others.")
    sentences.append("Event types and the scaling of values were learned from training patients only.")
    return sentences


def _by_division(entries: list[Entry]) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for entry in entries:
        labels.setdefault(_division(entry), []).append(entry.label)
    return labels


def _division(entry: Entry) -> str:
    """Completes "Patients were ..."."""
    record, tested = entry.record, entry.runs[0].held_out
    if record.folds:
        sizes = _sizes(len(tested.ids), len(tested), int(tested.labels.sum()))
        return f"divided into {record.folds} folds ({sizes} in all)"
    sets = [
        f"a {_SPLITS.get(name, name)} set ({_sizes(split.patients, split.samples, split.positives)})"
        for name, split in record.cohort.splits.items()
    ]
    how = f" ({record.split})" if record.split else ""
    return f"divided{how} into {listed(sets)}, with no patient in two"


def _sizes(patients: int, samples: int, positives: int) -> str:
    return f"{counted(patients, 'patient')}, {counted(samples, 'sample')}, {positives:,} positive"


def _models(study: Study) -> list[str]:
    sentences = [f"We trained {listed(f'{_kind(entry.record)} [{entry.label}]' for entry in study.entries)}."]
    sentences += [f"{entry.label} was {_origin(entry.record)}." for entry in study.entries if entry.record.init]
    if calibrated := [entry.label for entry in study.entries if _is_calibrated(entry.record)]:
        subject = "Risks" if len(calibrated) == len(study.entries) else f"The risks of {listed(calibrated)}"
        sentences.append(f"{subject} were recalibrated on the tuning set by Platt scaling.")
    if (most_seeds := max(len(entry.runs) for entry in study.entries)) > 1:
        sentences.append(f"Results are means over up to {most_seeds} random seeds.")
    for performance in study.external:
        comparison, samples = performance.comparison, performance.comparison.samples
        labels = [entry.label for entry in comparison.entries if entry.trained_on == study.comparison.data]
        sizes = _sizes(len(samples.ids), len(samples), int(samples.labels.sum()))
        sentences.append(f"We applied {listed(labels)}, unchanged, to the external cohort {comparison.data} ({sizes}).")
    return sentences


def _analysis(study: Study) -> list[str]:
    sentences = []
    if "calibration groups" in study.tables:
        sentences += [
            "We measured discrimination by AUROC and average precision, overall accuracy by the Brier score, "
            "calibration by its slope, its intercept (with the slope held at 1) and a curve over groups of rising "
            "risk, and clinical use by net benefit.",
            f"We examined subgroups by {listed(['sex', 'age', *study.columns.subgroups])}.",
        ]
    if "thresholds" in study.tables:
        sentences.append("Alert thresholds were chosen on the tuning set.")
    if scores := [name for name in study.columns.scores if f"score {name}" in study.tables]:
        sentences.append(f"The models were compared with {listed(scores)} in the patients for whom each was known.")
    sentences.append(
        f"95% intervals are percentiles of {RESAMPLES:,} bootstrap resamples of patients. Differences between models "
        "are paired, and not adjusted for multiple comparisons."
    )
    return sentences


def _card(entry: Entry, study: Study) -> Table:
    record = entry.record
    influential = [str(row[0]) for row in influence_table(entry).rows[:_MOST_INPUTS_NAMED]]
    inputs = ["Age, sex and the events known by the prediction time."]
    if influential:
        inputs.append(f"The most influential: {'; '.join(influential)}.")
    if record.inputs == "concepts":
        inputs.append("Only vitals and laboratory results that are shared concepts, in common units.")
    if record.dropped_codes:
        inputs.append(f"Left out: {listed(record.dropped_codes)}.")
    calibration = ", recalibrated on the tuning set" if _is_calibrated(record) else ""
    limits = [*cautions_of(study.comparison), *record.remarks]
    results = _results(entry, study)
    if len(results) < 2:
        limits.append("It has not been evaluated on records from elsewhere.")
    rows = [
        ("Model", sentence(_kind(record) + (f", {_origin(record)}" if record.init else ""))),
        ("Use", "Research. It is not a medical device, and no patient's care should rest on it."),
        ("Task", sentence(record.cohort.description)),
        ("Output", f"The risk of {record.cohort.outcome}{calibration}."),
        ("Inputs", " ".join(inputs)),
        ("Data", f"Records in the {record.layout} layout. Patients were {_division(entry)}."),
        *results,
        ("Limits", " ".join(limits) or "Its results hold for patients and records like those above."),
        ("Settings", settings_text(entry.runs[0].settings)),
        ("The lake's options", settings_text(as_text(record.lake_settings)) or "The defaults."),
        ("Made", f"With {_software(record)}, from lake {entry.runs[0].lake[:8]}."),
        ("Runs", ", ".join(run.run.name for run in entry.runs)),
    ]
    return Table(f"model card {entry.label}", f"Model card of {entry.label}.", ["Item", "Value"], rows, is_prose=True)


def _results(entry: Entry, study: Study) -> list[tuple[str, str]]:
    """A row for each cohort that the entry's model was tested on."""
    rows = []
    for performance in [study.development, *study.external]:
        comparison = performance.comparison
        for there in comparison.entries:
            if there.trained_on == entry.trained_on and there.runs[0].identity == entry.runs[0].identity:
                found = zip(MAIN, performance.estimates(there.label), strict=True)
                measures = "; ".join(f"{name} {cell_text(estimate)}" for name, estimate in found)
                rows.append((f"Results, {comparison.role} ({comparison.data})", measures))
    return rows


def _kind(record: RunRecord) -> str:
    return _MODELS.get(record.model, "a network of our own")


def _origin(record: RunRecord) -> str:
    assert record.init is not None
    origin = f"the run {record.init.run}, which learned from other {record.init.layout} records"
    if record.init.how == "recalibrated":
        return f"{origin}, with only a slope and an intercept fitted anew, on the training and tuning sets"
    return f"{record.init.how} from {origin}"


def _is_calibrated(record: RunRecord) -> bool:
    """Whether its tuning set alone gave it a slope and an intercept."""
    if record.init and record.init.how == "recalibrated":
        return False
    return (record.calibration.slope, record.calibration.intercept) != (1, 0)


def _software(record: RunRecord) -> str:
    return f"hetev {record.hetev_version}".strip()
