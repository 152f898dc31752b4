"""Trained taggers with their evaluations, and word features."""

from collections import defaultdict
from collections.abc import Iterator

from clinical_text.runs import EVALUATIONS, Evaluation, TaggerRecord, WordsRecord
from hetev.reporting.charts import Chart, Line
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table
from hetev.reporting.text.scores import Scored, describe, detail_table, error_table, f1_table, is_generated


def tagger_sections(runs: list[Run]) -> Iterator[Section]:
    records = {run.name if sum(other.name == run.name for other in runs) == 1 else str(run.folder): run for run in runs}
    by_corpus: dict[str, dict[str, Evaluation]] = defaultdict(dict)  # a file is named after the documents it scores
    rows: list[list[Cell]] = []
    charts, cautions = [], []
    for name, run in records.items():
        record, files = run.read(TaggerRecord), sorted((run.folder / EVALUATIONS).glob("[!.]*.json"))
        for file in files:
            by_corpus[file.name][name] = run.read(Evaluation, f"{EVALUATIONS}/{file.name}")
        features = "; ".join(record.word_features) or "none"
        rows.append([name, record.model, len(record.documents), sum(record.spans.values()), features])
        charts += [_training(name, record)] if record.history else []
        cautions += [f"{name}: {remark}" for remark in record.remarks]
        if not files:
            cautions.append(f"{name} has no scores yet. Run `hetev evaluate` with documents that it has not seen.")
    parts, generated = [], False
    for evaluations in by_corpus.values():
        first, scored = next(iter(evaluations.values())), {name: Scored(e.results) for name, e in evaluations.items()}
        intervals, generated = describe(first.results), generated or is_generated(first.results)
        cautions += [
            f"{name} learned from {found.seen_in_training:,} of the {found.documents:,} documents of "
            f"{found.annotations}, so its scores there are too high."
            for name, found in evaluations.items()
            if found.seen_in_training
        ]
        tables = [f1_table("Run", scored, intervals), error_table("Run", scored, by_type=False)]
        details = [detail_table("Run", scored, intervals), error_table("Run", scored, by_type=True)]
        parts.append(Part(f"Scores on {first.annotations}", tables=tables))
        parts.append(Part(f"Scores on {first.annotations}, in full", tables=details, folded=True))
    table = Table("runs", "What each learned from.", ["Run", "Model", "Documents", "Spans", "Word features"], rows)
    parts.append(Part("Training", tables=[table], charts=charts, folded=bool(by_corpus)))
    yield Section("Taggers", "Models that mark spans in notes.", parts, cautions, generated)


def word_feature_sections(runs: list[Run]) -> Iterator[Section]:
    records = [(run.name, run.read(WordsRecord)) for run in runs]
    rows: list[list[Cell]] = [[name, r.recipe.model, r.recipe.size, r.notes, r.tokens, r.words] for name, r in records]
    header = ["Run", "Model", "Size", "Notes", "Tokens", "Words"]
    table = Table("runs", "Size is the number of dimensions or of clusters.", header, rows)
    summary = "Learned from unlabelled notes. `hetev ablate features` measures what they give a tagger."
    yield Section("Word features", summary, [Part("Runs", tables=[table], folded=True)])


def _training(name: str, record: TaggerRecord) -> Chart:
    tuned = all(epoch.tuning_f1 is not None for epoch in record.history)
    lines = []
    for network in sorted({epoch.network for epoch in record.history}):
        values = [e.tuning_f1 if tuned else e.train_loss for e in record.history if e.network == network]
        lines.append(Line(f"Network {network}", range(1, len(values) + 1), [value or 0 for value in values]))
    measure = "Tuning F1" if tuned else "Training loss"
    return Chart(
        f"training {name}", f"{name}: {measure[0].lower()}{measure[1:]}.", "Epoch", measure, lines, whole_x=True
    )
