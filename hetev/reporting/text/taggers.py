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
    by_corpus: dict[str, dict[str, Evaluation]] = defaultdict(dict)  # a file is named after the documents it scores
    unscored = []
    for run in runs:
        files = sorted((run.folder / EVALUATIONS).glob("[!.]*.json"))
        for file in files:
            by_corpus[file.name][run.name] = run.read(Evaluation, f"{EVALUATIONS}/{file.name}")
        if not files:
            unscored.append(f"{run.name} has no scores yet. Run `hetev evaluate` with documents that it has not seen.")
    records = {run.name: run.read(TaggerRecord) for run in runs}
    evaluations = [(name, evaluation) for by_run in by_corpus.values() for name, evaluation in by_run.items()]

    cautions = [f"{name}: {remark}" for name, record in records.items() for remark in record.remarks]
    for name, evaluation in evaluations:
        if evaluation.seen_in_training:
            cautions.append(
                f"{name} learned from {evaluation.seen_in_training:,} of the {evaluation.documents:,} documents of "
                f"{evaluation.annotations}, so its scores there are too high."
            )
    parts = [part for by_run in by_corpus.values() for part in _score_parts(by_run)]
    parts += [Part("Not scored", unscored), _training_part(records, folded=bool(by_corpus))]
    generated = any(is_generated(evaluation.results) for _, evaluation in evaluations)
    yield Section("Taggers", "Models that mark spans in notes.", parts, cautions, generated)


def _score_parts(by_run: dict[str, Evaluation]) -> list[Part]:
    """For the evaluations on one set of documents."""
    first = next(iter(by_run.values()))
    scored = {name: Scored(evaluation.results) for name, evaluation in by_run.items()}
    intervals = describe(first.results)
    tables = [f1_table("Run", scored, intervals), error_table("Run", scored, by_type=False)]
    details = [detail_table("Run", scored, intervals), error_table("Run", scored, by_type=True)]
    return [
        Part(f"Scores on {first.annotations}", tables=tables),
        Part(f"Scores on {first.annotations}, in full", tables=details, folded=True),
    ]


def _training_part(records: dict[str, TaggerRecord], *, folded: bool) -> Part:
    rows: list[list[Cell]] = []
    for name, record in records.items():
        features = "; ".join(record.word_features) or "none"
        rows.append([name, record.model, len(record.documents), sum(record.spans.values()), features])
    table = Table("runs", "What each learned from.", ["Run", "Model", "Documents", "Spans", "Word features"], rows)
    charts = [_training(name, record) for name, record in records.items() if record.history]
    return Part("Training", tables=[table], charts=charts, folded=folded)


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
