"""A section for each task and set of test samples: only models that predicted the same samples can be compared."""

from collections.abc import Iterator

from hetev.reporting.events.cautions import cautions_of
from hetev.reporting.events.clinical_scores import compare_with_score
from hetev.reporting.events.cohort import cohort_part
from hetev.reporting.events.comparisons import Comparison, compare
from hetev.reporting.events.curves import curve_parts
from hetev.reporting.events.insights import insights_part
from hetev.reporting.events.manuscript import Study, cards_part, methods_part
from hetev.reporting.events.overview import overview_section
from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.events.performance import Performance, answer, differences_part, performance_part
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.events.subgroups import subgroups_part
from hetev.reporting.events.thresholds import alerts_part
from hetev.reporting.events.trained import Trained, grouped
from hetev.reporting.events.training import remarks_part, training_part
from hetev.reporting.events.tripod import tripod_part
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.wording import sentence
from hetev_core.progress import track


def model_sections(runs: list[Run], columns: PatientColumns) -> Iterator[Section | str]:
    """The sections on event models, after an overview if there are several, and a sentence on each run left out."""
    trained = []
    seen: dict[str, Predictions] = {}
    for run in runs:
        read = Trained.read(run, seen)
        if read.is_export and not read.evaluations:
            yield f"{run.name} is left out: an exported run holds no predictions until `hetev evaluate` adds some."
        else:
            trained.append(read)

    comparisons = []
    for runs_of_task in grouped(trained, lambda run: run.record.task):
        found, left_out = compare(runs_of_task)
        comparisons += found
        yield from left_out
    columns.check(comparisons)

    performances = [Performance.of(comparison) for comparison in track(comparisons, "Resampling patients")]
    measured = [performance for performance in performances if len(performance.comparison.samples)]
    if len(measured) > 1:
        yield overview_section(measured)
    for performance in track(performances, "Making tables"):
        of_task = [other for other in performances if other.comparison.task == performance.comparison.task]
        yield _section(performance, of_task, columns, below_overview=len(measured) > 1)


def _section(
    performance: Performance, of_task: list[Performance], columns: PatientColumns, *, below_overview: bool
) -> Section:
    comparison = performance.comparison
    first = comparison.entries[0]
    answers = [answer(performance)]
    parts = [remarks_part(comparison.entries)]
    if len(comparison.samples):
        parts.append(performance_part(performance, folded=below_overview))
    if comparison.samples.has_both_classes:
        scores = [compare_with_score(comparison, name, columns) for name in columns.scores]
        answers += [score.answer for score in scores]
        parts += curve_parts(comparison, folded=below_overview)
        parts += [differences_part(performance), alerts_part(comparison)]
        tables = [table for score in scores for table in score.tables]
        charts = [chart for score in scores for chart in score.charts]
        parts.append(Part("Clinical scores", tables=tables, charts=charts, folded=True))
        parts.append(subgroups_part(comparison, columns))
    parts.append(cohort_part(comparison))
    if not comparison.is_external:
        parts += [insights_part(comparison.own_entries), training_part(comparison.own_entries)]
        study = Study.of(performance, of_task, columns, parts)
        parts += [methods_part(study), cards_part(study), tripod_part(study)]
    cohort = (first.evaluation and first.evaluation.cohort) or first.record.cohort
    return Section(
        _title(comparison, [other.comparison for other in of_task]),
        sentence(cohort.description),
        parts,
        cautions_of(comparison),
        generated=comparison.samples.generated or first.runs[0].tuning.generated,
        answers=[found for found in answers if found],
    )


def _title(comparison: Comparison, of_task: list[Comparison]) -> str:
    if comparison.is_external:
        return f"{comparison.task}, external: {comparison.data}"
    if sum(not other.is_external for other in of_task) > 1:
        return f"{comparison.task}, {comparison.data}"
    return comparison.task
