"""hetev predict"""

from pathlib import Path
from typing import Annotated

import typer

Run = Annotated[Path, typer.Argument(help="An event model's run folder.")]
Source = Annotated[str, typer.Argument(help="Raw records, in any layout that preprocess reads.")]
At = Annotated[
    str | None,
    typer.Option(help="A file of subject_id and prediction_time.", show_default="the task's, or the latest record"),
]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, where dates like 01/02/2024 leave it open.")]
MaxUnreadable = Annotated[
    float | None,
    typer.Option(help="The percentage of a file's rows that may be unreadable.", show_default="the lake's"),
]


def command(
    run: Run,
    source: Source,
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.")],
    at: At = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = None,
) -> None:
    """Score raw records with a trained run. Needs no labels and no lake.

    Example: hetev predict runs/helstm-mortality-48h-0 new-patients.csv --out risks.csv
    """
    from beam_jobs.prediction import read_patients
    from beam_jobs.settings import Settings
    from beam_jobs.sources import open_source
    from cli.prediction_file import check_prediction_path, write_prediction_file
    from cli.progress import progress_bars
    from keras_models import load_run

    check_prediction_path(out)
    open_source(source, Settings())  # A mistyped path should not wait for TensorFlow to load.
    remarks = list[str]()
    with progress_bars() as progress:
        progress.add_task(f"Predicting with {run}", total=None)
        trained = load_run(run)
        task, settings = trained.record.task, trained.record.lake_settings
        patients = read_patients(
            source, task, settings, at=at, date_order=date_order, max_unreadable=max_unreadable, say=remarks.append
        )
        scored, coverage = trained.score(progress.track(patients, description="Patients scored"))
    write_prediction_file(out, scored)
    typer.echo(f"Wrote {len(scored):,} predictions to {out}.")
    for remark in remarks + [f"{coverage}. They were left out."] * bool(coverage.unknown):
        typer.echo(remark)
