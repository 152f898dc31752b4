"""AMI case lists: the flow from notes to cases, the subtypes, and each validation."""

from collections import Counter
from collections.abc import Iterator

from clinical_text import case_lists
from clinical_text.case_lists import CHOICES, MEASURES, ExtractionRecord, Interval, StoredCounts, ValidationRecord
from clinical_text.intervals import proportion
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Estimate, Table


def extraction_sections(runs: list[Run]) -> Iterator[Section]:
    for run in runs:
        record = run.read(ExtractionRecord, case_lists.RECORD)
        files = sorted((run.folder / case_lists.VALIDATIONS).glob("[!.]*.json"))
        validations = [run.read(ValidationRecord, f"{case_lists.VALIDATIONS}/{file.name}") for file in files]
        cautions = [f"Against {each.against}: {remark}" for each in validations for remark in each.remarks]
        if not validations:
            cautions.append("No one has checked these verdicts yet. Review a sample, then run `hetev validate`.")
        parts = [
            Part("Case flow", tables=[_flow(record.counts)]),
            Part("Subtypes", tables=_subtypes(record.counts)),
            Part("Validation", tables=_validations(validations)),
        ]
        finder = "a trained tagger" if record.model else "the lexicon"
        summary = f"Acute myocardial infarction in notes, by hetev's own verdicts. Spans were found by {finder}."
        yield Section(f"AMI cases: {run.name}", summary, parts, cautions, record.generated)


def _flow(counts: StoredCounts) -> Table:
    cases = Counter(counts.cases)
    rows: list[list[Cell]] = [["Notes in the source", counts.notes + counts.unreadable + sum(counts.left_out.values())]]
    rows += [[f"Left out: {cause}", count] for cause, count in counts.left_out.items()]
    rows += [
        ["Left out: empty or unreadable", counts.unreadable],
        ["Notes read", counts.notes],
        ["Cases", cases[case_lists.EVERY_CASE]],
        ["No acute MI diagnosed", cases[case_lists.EVERY_CASE] - cases["ami"]],
        ["Acute MI diagnosed", cases["ami"]],
    ]
    for trait, label in (
        (case_lists.PERIOPERATIVE_AMI, "perioperative"),
        (case_lists.AMI_AND_MET, "Worcester criteria met"),
    ):
        if trait in cases:
            rows.append([f"Acute MI, {label}", cases[trait]])
    rows += [[f"All cases, Worcester criteria {verdict}", cases[verdict]] for verdict in CHOICES["whas"]]
    return Table("case flow", "From notes to cases. A case is an admission, or else a note.", ["Step", "Number"], rows)


def _subtypes(counts: StoredCounts) -> list[Table]:
    cases = Counter(counts.cases)
    total = sum(cases[name] for name in case_lists.SUBTYPES)
    rows: list[list[Cell]] = [
        [name, cases[name], _estimate(proportion(cases[name], total))] for name in case_lists.SUBTYPES
    ]
    caption = "The acute MIs by subtype, with Wilson 95% intervals."
    return [Table("subtypes", caption, ["Subtype", "Cases", "Share"], rows)] if total else []


def _validations(records: list[ValidationRecord]) -> list[Table]:
    measures: list[list[Cell]] = []
    counts: list[list[Cell]] = []
    for each in records:
        name = f"{each.against} ({each.reference})"
        measures.append([name, each.cases, *(_estimate(getattr(each, measure)) for measure in MEASURES)])
        counts.append([name, each.true_positives, each.false_positives, each.false_negatives, each.true_negatives])
    caption = "The verdict on acute MI against each reference, with 95% intervals: Wilson's, and Fleiss's for kappa."
    header = ["Reference", "True yes", "False yes", "False no", "True no"]
    tables = [
        Table("validation", caption, ["Reference", "Cases", *MEASURES.values()], measures),
        Table("validation counts", "The cases behind those figures.", header, counts),
    ]
    return tables if records else []


def _estimate(interval: Interval) -> Estimate | None:
    return None if interval.value is None else Estimate(interval.value, low=interval.low, high=interval.high)
