"""hetev.predict and hetev.load_run"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from hetev.arguments import as_list
from hetev.prediction_file import check_prediction_path, write_prediction_file
from hetev_core import event_runs
from hetev_core.errors import DataError
from hetev_core.metrics import auroc, average_precision, cross_entropy
from keras_models.prediction import TrainedRun, remarks_of
from keras_models.run_folder import read_table
from tfrecords_spec.blocks import Block

__all__ = ["Run", "Scores", "load_run", "predict", "remarks_of"]


@dataclass(frozen=True)
class Scores:
    """How a run did on one of its own splits. A measure is None where it is undefined."""

    samples: int
    positives: int
    auroc: float | None
    average_precision: float | None
    cross_entropy: float | None


class Run(TrainedRun):
    """A trained event model. `record` says how it was made, and `predict` scores new records."""

    @property
    def path(self) -> Path:
        return self.folder

    @property
    def remarks(self) -> list[str]:
        """What training had to say."""
        return self.record.remarks

    def predictions(self, split: str = "tuning") -> pa.Table:
        """The run's stored predictions for "tuning" or "held_out"."""
        files = {"tuning": event_runs.TUNING, "held_out": event_runs.HELD_OUT}
        if split not in files:
            raise DataError(f"A run stores predictions for tuning and held_out, and not for {split!r}.")
        if not (self.folder / files[split]).exists():
            raise DataError(f"{self.folder} stores no predictions for {split}. An exported run has none.")
        return read_table(self.folder / files[split])

    def scores(self, split: str = "tuning") -> Scores:
        """Measures of those predictions. Choose among runs by "tuning", and look at "held_out" once."""
        table = self.predictions(split)
        pair = table["boolean_value"].to_numpy(), table[event_runs.PROBABILITY].to_numpy()
        return Scores(len(table), int(pair[0].sum()), auroc(*pair), average_precision(*pair), cross_entropy(*pair))

    def predict(self, events: Any, at: Any = None, **options: Any) -> pa.Table:
        """Scores a frame of events, or the path of any source. It takes the options of `hetev.predict`."""
        return predict(self, events, at=at, **options)

    def read(
        self,
        source: Any,
        remarks: list[str],
        *,
        at: Any = None,
        labelled: bool = False,
        subject: int | str | None = None,
        column: Any = None,
        encoding: str | None = None,
        date_order: str | None = None,
        max_unreadable: float | None = None,
    ) -> Iterator[Block]:
        """Reads a source as the run's lake was read. What the reader has to say is added to `remarks`."""
        from beam_jobs.prediction import read_blocks

        reading = self.reading(column=column, encoding=encoding, date_order=date_order, max_unreadable=max_unreadable)
        task, settings = self.record.cohort.definition, self.record.lake_settings
        return read_blocks(
            source, task, settings, at=at, labelled=labelled, subject=subject, reading=reading, say=remarks.append
        )


def load_run(folder: str | os.PathLike[str], model: type | None = None) -> Run:
    """Opens the run folder of an event model. No code in it is run, and nothing that it names is imported.

    Args:
        folder: The run folder.
        model: Your own subclass of `keras_models.Network`, if the run was trained with one.

    Returns:
        The run.

    Example:
        >>> risks = hetev.load_run("runs/a").predict(new_events)
    """
    run = Run(Path(folder))
    run.restore_model(model)
    return run


def as_run(run: str | os.PathLike[str]) -> Run:
    """Takes a run, or its folder. The model is read only when it is needed."""
    return run if isinstance(run, Run) else Run(Path(run))


def predict(
    run: str | os.PathLike[str],
    source: Any,
    *,
    at: Any = None,
    out: str | os.PathLike[str] | None = None,
    allow_code: str | Iterable[str] | None = None,
    column: Any = None,
    encoding: str | None = None,
    date_order: str | None = None,
    max_unreadable: float | None = None,
) -> pa.Table:
    """Scores raw records with a trained run. It needs no labels and no lake.

    Records are refused if inputs that the run relies on are absent, or far from what it learned from.

    Args:
        run: The run, or its folder.
        source: A frame of events, or the path of anything that `preprocess` reads.
        at: A table of subject_id and prediction_time. By default the task's own times, or else the latest record.
        out: A .csv or .parquet file to write as well.
        allow_code: Inputs that may be absent or far from what the run learned from.
        column: The source's own names for columns, as "subject_id=MRN".
        encoding: That of text files, where it is not UTF-8.
        date_order: "dmy" or "mdy", where dates such as 01/02/2024 leave it open.
        max_unreadable: The percentage of a file's rows that may be unreadable.

    Returns:
        subject_id, prediction_time, predicted_boolean_probability (null for a sample with no events), boolean_value
        if any outcome is known, and split, which marks the run's own patients. `hetev.remarks_of(risks)` says what
        was left out or not scored, and why.

    Example:
        >>> risks = hetev.predict("runs/a", "new-patients.csv", out="risks.csv")
    """
    if out is not None:
        check_prediction_path(Path(out))
    opened, remarks = as_run(run), list[str]()
    reading = {"column": column, "encoding": encoding, "date_order": date_order, "max_unreadable": max_unreadable}
    risks = opened.score(opened.read(source, remarks, at=at, **reading), remarks, allow_code=as_list(allow_code))
    if out is not None:
        write_prediction_file(Path(out), risks)
    return risks
