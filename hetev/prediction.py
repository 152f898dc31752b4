"""hetev.predict and hetev.load_run"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from hetev.arguments import as_list, concept_rows, is_lake
from hetev.prediction_file import check_prediction_path, write_prediction_file
from hetev_core import event_runs
from hetev_core.errors import DataError
from hetev_core.metrics import auroc, average_precision, cross_entropy
from hetev_core.tables import Reading
from keras_models.codes import RAW
from keras_models.prediction import Records, TrainedRun, remarks_of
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

    def open(
        self,
        source: Any,
        *,
        at: Any = None,
        labelled: bool = False,
        subject: int | str | None = None,
        concepts: Any = None,
        **reading_options: Any,
    ) -> Records:
        """Opens raw records as the run's lake was opened. It takes the options of `hetev.predict`."""
        from beam_jobs.prediction import read_blocks

        reading, layouts, remarks = self.reading(**reading_options), list[str](), list[str]()
        rows = self.concept_rows(concepts, reading)
        if is_lake(source):
            raise DataError(f"{os.fspath(source)} is a lake. Name its raw records, or score it with `hetev evaluate`.")
        blocks = read_blocks(
            source,
            self.record.cohort.definition,
            self.record.lake_settings | {"concepts": [*self.record.concepts, *rows]},
            at=at,
            labelled=labelled,
            subject=subject,
            reading=reading,
            on_open=lambda opened: layouts.append(opened.layout),
            say=remarks.append,
        )
        first = iter(list(islice(blocks, 1)))  # by then, the layout is known
        return replace(self.records(chain(first, blocks), layouts[0], rows), remarks=remarks)

    def read(self, source: Any, remarks: list[str], **options: Any) -> Iterator[Block]:
        """The blocks of `open`, with their codes as the run reads them. The reader's remarks are added to `remarks`."""
        records = self.open(source, **options)
        for timelines, samples in records.blocks:
            yield records.codes.rewrite(timelines), samples
        remarks += records.remarks

    def concept_rows(self, concepts: Any, reading: Reading) -> list[dict[str, str | None]]:
        if concepts is not None and self.record.inputs == RAW:
            raise DataError(f"{self.folder} reads every code raw, so it has no use for --concepts.")
        return concept_rows(concepts, reading)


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
    concepts: Any = None,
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
        concepts: A table of code, concept and unit, which maps the source's own codes.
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
    opened = as_run(run)
    reading = {"column": column, "encoding": encoding, "date_order": date_order, "max_unreadable": max_unreadable}
    risks = opened.score(opened.open(source, at=at, concepts=concepts, **reading), allow_code=as_list(allow_code))
    if out is not None:
        write_prediction_file(Path(out), risks)
    return risks
