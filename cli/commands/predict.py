"""hetev predict"""

from pathlib import Path
from typing import Annotated

import typer

Run = Annotated[Path, typer.Argument(help="An event model's run folder.")]
Source = Annotated[str, typer.Argument(help="Raw records, in any layout that preprocess reads.")]
At = Annotated[str | None, typer.Option(help="A file of subject_id and prediction_time.", show_default="the task's")]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, where dates like 01/02/2024 leave it open.")]


def command(
    run: Run,
    source: Source,
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.")],
    at: At = None,
    date_order: DateOrder = None,
) -> None:
    """Score raw records with a trained run. Needs no labels and no lake.

    Example: hetev predict runs/helstm-mortality-48h-0 new-patients.csv --out risks.csv
    """
    from beam_jobs.prediction import read_patients
    from cli.prediction_file import check_prediction_path, write_prediction_file
    from cli.progress import progress_bars
    from keras_models import load_run

    check_prediction_path(out)
    trained = load_run(run)
    patients = read_patients(source, trained.record.task, trained.record.lake_settings, at=at, date_order=date_order)
    with progress_bars() as progress:
        scored, coverage = trained.score(progress.track(patients, description="Scoring patients"))
    write_prediction_file(out, scored)
    typer.echo(f"Wrote {len(scored):,} predictions to {out}.")
    if coverage.unknown:
        typer.echo(f"{coverage}, and were left out.")
    if trained.record.cohort.retrospective and not at:
        typer.echo("This task is timed by its outcome, so each patient was scored at their latest record.")
