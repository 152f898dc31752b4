"""The experiments of the AMI paper."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cli.text_options import ColumnNames, Encoding

Annotations = Annotated[list[Path], typer.Option(help="A brat folder, .jsonl or CoNLL file. May be repeated.")]
LakePath = Annotated[str, typer.Option(help="The lake whose notes give the clinical word features.")]
Notes = Annotated[list[str] | None, typer.Option(help="Notes to read in place of the lake's. May be repeated.")]
Vectors = Annotated[Path | None, typer.Option(help="Clinical vectors that are ready: a run or a file.")]
Clusters = Annotated[Path | None, typer.Option(help="1,000 clinical Brown clusters that are ready: a run or a file.")]
Patients = Annotated[str | None, typer.Option(help="A table of doc_id and subject_id, to split by patient.")]
Folds = Annotated[int, typer.Option(min=2, help="Each holds out this part of the patients, or else of the documents.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of the folds and the networks.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most epochs that bilstm-crf will take.")]
Networks = Annotated[int | None, typer.Option(min=1, max=10, help="How many networks of bilstm-crf vote.")]
Out = Annotated[Path | None, typer.Option(help="Its folder.", show_default="runs/ablate-NAME-ANNOTATIONS")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace finished results.")]
_ROWS = (
    "dictionary, crf, pos, brown-100, brown-1000, vectors, the last three after general-, "
    "default-crf, rules-crf, bilstm-crf"
)


def features(
    annotations: Annotations,
    lake: LakePath = "lake",
    notes: Notes = None,
    general: Annotated[list[str] | None, typer.Option(help="General English text, in any form of notes.")] = None,
    vectors: Vectors = None,
    clusters: Clusters = None,
    general_vectors: Annotated[Path | None, typer.Option(help="General vectors that are ready.")] = None,
    general_clusters: Annotated[Path | None, typer.Option(help="1,000 general clusters that are ready.")] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"Run just these rows: {_ROWS}.")] = None,
    patients: Patients = None,
    folds: Folds = 10,
    seed: Seed = 0,
    epochs: Epochs = None,
    networks: Networks = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Taggers and word features, clinical and general, by cross-validation (the AMI paper's Tables 3 and 4).

    Example: hetev ablate features --annotations corpus --general newswire
    """
    _run("features", locals())


def learning_curve(
    annotations: Annotations,
    lake: LakePath = "lake",
    notes: Notes = None,
    vectors: Vectors = None,
    clusters: Clusters = None,
    row: Annotated[str, typer.Option(help=f"The tagger, as a row of `ablate features`: {_ROWS}.")] = "default-crf",
    patients: Patients = None,
    folds: Folds = 5,
    seed: Seed = 0,
    epochs: Epochs = None,
    networks: Networks = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """F1 as the training documents grow in number (the AMI paper's Figure 2, whose tagger is --row brown-1000).

    Example: hetev ablate learning-curve --annotations corpus
    """
    _run("learning-curve", locals())


def _run(name: str, options: dict[str, Any]) -> None:
    from cli.progress import shown_progress
    from cli.text_output import show_ablation
    from hetev.text.ablation import ablate_text

    with shown_progress():
        ablation = ablate_text(name, **options)
    show_ablation(ablation)
