"""What the text commands print."""

from dataclasses import astuple
from typing import TYPE_CHECKING

import typer

from cli.next_steps import report_command
from cli.terminal import as_json, print_table, say
from clinical_text.scores import ALL, Counts

if TYPE_CHECKING:
    from hetev.agreements import SpanAgreement
    from hetev.text.ablation import TextAblation
    from hetev.text.evaluation import TaggerScores
    from hetev.text.training import TrainedTagger, TrainedWords


def show_trained(run: "TrainedTagger | TrainedWords") -> None:
    from hetev.text.training import TrainedWords

    if isinstance(run, TrainedWords):
        _show_words(run)
    else:
        _show_tagger(run)


def _show_words(run: "TrainedWords") -> None:
    record, model = run.record, run.record.recipe.model
    show_remarks(run.remarks)
    say(f"{run.path}: {model} of {record.words:,} words, from {record.tokens:,} tokens in {record.notes:,} notes.")
    option = "--vectors" if model == "word2vec" else "--clusters"
    say(f"Next: hetev train crf --annotations PATH {option} {run.path}")


def _show_tagger(run: "TrainedTagger") -> None:
    record = run.record
    say(
        f"{run.path}: {record.model}, from {sum(record.spans.values()):,} spans in {len(record.documents):,} documents."
    )
    if record.model != "dictionary":
        say(f"Word features: {'; '.join(record.word_features) or 'none'}.")
    for remark in run.remarks:
        say(remark)
    if record.settings.rules:
        say("It also sees the spans that the rules of `hetev extract` find.")
    say(f"Next: hetev evaluate {run.path} --annotations OTHER, or hetev extract NOTES --out DIR --model {run.path}")


def show_evaluation(scores: "TaggerScores", *, json: bool) -> None:
    counts = scores.counts
    if json:
        sizes = {"documents": scores.documents, "seen_in_training": scores.seen_in_training}
        types = {kind: _as_fields(each) for kind, each in scores.types.items()}
        typer.echo(as_json(_as_fields(counts) | sizes | {"irregular": scores.irregular, "types": types}))
    else:
        _show_scores("Type", scores.types | {ALL: counts})
        say(
            f"Errors: {counts.missed:,} missed, {counts.spurious:,} spurious, "
            f"{counts.wrong_boundary:,} wrong boundary, {counts.wrong_type:,} wrong type."
        )
    show_remarks(scores.remarks)


def _as_fields(counts: Counts) -> dict[str, object]:
    return {"strict": counts.strict, "overlap": counts.overlap, "counts": counts}


def show_ablation(ablation: "TextAblation") -> None:
    is_curve = ablation.record.ablation == "learning-curve"
    _show_scores("Training documents" if is_curve else "Tagger", ablation.scores)
    for remark in ablation.remarks:
        say(remark)
    say(f"Wrote {ablation.path}. Next: {report_command(ablation.path)}")


def show_span_agreement(found: "SpanAgreement", *, json: bool) -> None:
    if json:
        typer.echo(as_json({"documents": found.documents, "types": found.types}))
    else:
        header = ["Type", ">Spans,\nfirst", ">Spans,\nsecond"]
        header += [f">{measure},\n{way}" for measure in ("Kappa", "F1") for way in ("strict", "un-strict")]
        print_table(None, header, [(kind, *astuple(row)) for kind, row in found.types.items()])
        say(
            f"On the {found.documents:,} documents in both. "
            f"The first has {found.in_first:,}, and the second {found.in_second:,}."
        )
    show_remarks(found.remarks)


def show_remarks(remarks: list[str]) -> None:
    for remark in remarks:
        say(remark, warning=True, aside=True)


def _show_scores(first_column: str, totals: dict[str, Counts]) -> None:
    rows = [
        (name, counts.gold, counts.strict.precision, counts.strict.recall, counts.strict.f1, counts.overlap.f1)
        for name, counts in totals.items()
    ]
    print_table(None, [first_column, ">Spans", ">Precision", ">Recall", ">Strict F1", ">Overlap F1"], rows)
