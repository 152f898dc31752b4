"""The event half of `hetev train`."""

from pathlib import Path

import pyarrow.parquet as pq
import typer

from beam_jobs.files import open_lake
from cli.next_steps import report_command
from cli.progress import progress_bars
from hetev_core.metrics import auroc, average_precision, cross_entropy
from keras_models.run_folder import HELD_OUT, Recipe, RunRecord
from keras_models.settings import Settings
from keras_models.training.dataset import choose_task
from keras_models.training.runs import Workshop

_FEW_SAMPLES = 10


def train_events(
    model: str,
    lake_path: str,
    task: str | None,
    out: Path | None,
    preset: str,
    settings: Settings,
    seed: int,
    *,
    resume: bool,
    overwrite: bool,
) -> None:
    lake = open_lake(lake_path)
    recipe = Recipe(model, preset, choose_task(lake, task), seed, settings, lake.events.fingerprint)
    out = out or Path("runs") / recipe.name
    with progress_bars() as progress:
        record = Workshop(lake, out.resolve().parent, progress).train(recipe, out, overwrite=overwrite, resume=resume)
    for line in [_training(record, out), *record.remarks, held_out_summary(out), f"Next: {report_command(out)}"]:
        typer.echo(line)


def held_out_summary(run: Path) -> str:
    table = pq.ParquetFile(run / HELD_OUT).read()
    labels, risks = table["boolean_value"].to_numpy(), table["predicted_boolean_probability"].to_numpy()
    if not len(labels):
        return "There are no held-out samples to score."
    opening = f"Held out, {labels.sum():,} positive of {len(labels):,}: "
    loss = f"cross-entropy {cross_entropy(labels, risks):.3f}"
    if labels.min() == labels.max():
        return f"{opening}{loss}. AUROC and average precision need both outcomes, so use more patients for those."
    areas = f"AUROC {auroc(labels, risks):.3f}, average precision {average_precision(labels, risks):.3f}"
    few = min(labels.sum(), (~labels).sum()) < _FEW_SAMPLES
    return f"{opening}{areas}, {loss}." + " With so few of one outcome, these are largely chance." * bool(few)


def _training(record: RunRecord, out: Path) -> str:
    epochs = f", best at epoch {record.best_epoch} of {len(record.history)}" if record.best_epoch else ""
    return f"{out}: {record.model} on {record.task}{epochs}."
