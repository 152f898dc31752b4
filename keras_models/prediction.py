"""Scoring patients with a trained run."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core import runs
from hetev_core.errors import DataError
from hetev_core.event_runs import AGE_INPUT, PROBABILITY, TUNING, VOCABULARY, read_record
from hetev_core.progress import step
from hetev_core.tables import MAX_UNREADABLE_PERCENT, Reading
from keras_models import format_1
from keras_models.codes import CodeReader, is_named
from keras_models.input_checks import FEWEST_PATIENTS, InputCheck
from keras_models.models import EventModel, model_class, model_name
from keras_models.own_patients import STRANGER, OwnPatients
from keras_models.run_folder import SAMPLE_ORDER, read_table
from tfrecords_spec.blocks import Block, prediction_times
from tfrecords_spec.encoding import Encoded, Encoder
from tfrecords_spec.event_table import table_block
from tfrecords_spec.ids import output_ids
from tfrecords_spec.samples import Samples
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timelines
from tfrecords_spec.vocabulary import Vocabulary

_REMARKS = b"remarks"
_SHOWN = 8


@dataclass(frozen=True)
class Records:
    """A source that is open for a run."""

    blocks: Iterable[Block]  # with raw codes
    layout: str
    codes: CodeReader
    remarks: list[str] = field(default_factory=list)  # the reader's, complete once the blocks are read


class TrainedRun:
    """The run folder of an event model, ready to score patients."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = read_record(folder)
        runs.verify(folder, self.record.checksums)
        self.vocabulary = runs.read_json(folder / VOCABULARY, Vocabulary)
        with runs.restoring(folder):
            self.encoder = Encoder(self.vocabulary)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<{self.record.model} on {self.record.task}, in {self.folder}>"

    @cached_property
    def model(self) -> EventModel:
        return self.read_model()

    def read_model(self) -> EventModel:
        with runs.restoring(self.folder):
            old_model = format_1.restore(self.record.model, self.folder)
            return old_model or model_class(self.record.model).restore(self.folder)

    @cached_property
    def own_patients(self) -> OwnPatients | None:
        with runs.restoring(self.folder):
            return OwnPatients.read(self.folder)

    def restore_model(self, own_class: type | None = None) -> None:
        """Reads the model now, so that a damaged one is found early. `own_class` must be the one that was trained."""
        if own_class is not None and model_name(own_class) != self.record.model:
            raise DataError(f"{self.folder} holds a {self.record.model}, not a {model_name(own_class)}.")
        _ = self.model

    def predict(self, events: Any, at: Any = None, *, allow_code: str | Sequence[str] = ()) -> pa.Table:
        """Scores a table of subject_id, time, code and optional numeric_value and text_value.

        Args:
            events: A pandas or Polars frame, an Arrow table or a dict of columns.
            at: Such a table of subject_id and prediction_time. Without it, each patient's latest event is used.
            allow_code: Inputs that may be absent, or unlike those that the run learned from.

        Returns:
            subject_id, prediction_time, predicted_boolean_probability and split. `remarks_of` gives its remarks.
        """
        layout, settings = self.record.layout, self.record.lake_settings
        whole = table_block(events, at, layout, settings, self.reading())
        return self.score(self.records([whole], layout), allow_code=allow_code)

    def records(self, blocks: Iterable[Block], layout: str, concepts: Sequence[Any] = ()) -> Records:
        """Pairs the blocks of a source with the way in which this run reads its codes."""
        record = self.record
        codes = CodeReader(
            record.inputs, [layout, *record.code_layouts], [*record.concepts, *concepts], record.dropped_codes
        )
        return Records(blocks, layout, codes)

    def reading(self, *, max_unreadable: float | None = None, **options: Any) -> Reading:
        """How to read a source for this run. It takes the options of `Reading.of`."""
        if max_unreadable is None:
            max_unreadable = self.record.lake_settings.get("reading", {}).get("max_unreadable", MAX_UNREADABLE_PERCENT)
        return Reading.of(max_unreadable=max_unreadable, **options)

    def score(self, records: Records, *, allow_code: str | Sequence[str] = ()) -> pa.Table:
        """Scores a block of patients at a time, and refuses records that the run cannot use."""
        allowed, check, parts, early = self.codes_of(allow_code), self.input_check(), [], 0
        if self.record.init:  # what was allowed when it was adapted to these records
            allowed += [
                known.code for known in self.vocabulary.types if is_named(known.code, self.record.allowed_codes)
            ]
        with step("Scoring patients") as scoring:
            for timelines, samples in records.blocks:
                encoded = self.encode(records.codes.rewrite(timelines), samples, check)
                patient, has_events = encoded.samples.patient, encoded.samples.lengths > 0
                risks = np.zeros(len(samples), np.float32)
                risks[has_events] = self.risks(encoded.samples[has_events])
                known = timelines.known_by(patient, prediction_times(samples)) - timelines.bounds[patient]
                early += int(np.count_nonzero(known == 0))
                split = self.splits_of(timelines)[patient]
                columns = {
                    "subject_id": timelines.subject_id.take(patient),
                    "prediction_time": samples["prediction_time"],
                    PROBABILITY: pa.array(risks, mask=~has_events),
                    "boolean_value": samples["boolean_value"],
                    "split": pa.array(split, mask=split == STRANGER),
                }
                parts.append(pa.table(columns))
                scoring.advance(len(timelines))
        if not sum(map(len, parts)):
            problem = f"No patient has a prediction time for {self.record.task}. Give your own times with --at."
            raise DataError(" ".join([problem, *records.remarks]))
        scored = pa.concat_tables(parts)
        if early < len(scored):
            self.require_usable(check, allowed)
        scored = _finished(scored)
        said = [*records.remarks, *_unscored(scored, early), *self._about_own_patients(scored), *input_remarks(check)]
        return scored.replace_schema_metadata({_REMARKS: "\0".join(said)})

    def encode(self, timelines: Timelines, samples: pa.Table, check: InputCheck | None = None) -> Encoded:
        """Encodes a block whose codes have been rewritten. `check` notes what it holds."""
        encoded = self.encoder.encode(timelines, samples, self.record.reach)
        if check:
            check.add(timelines, encoded)
        return encoded

    def risks(self, samples: Samples) -> NDArray[np.float32]:
        return self.record.calibration.probabilities(self.model.log_odds(samples))

    def splits_of(self, timelines: Timelines) -> NDArray[np.int8]:
        """For each patient, the position in SPLITS that they had in the run's own data, or STRANGER."""
        if self.own_patients is None:
            return np.full(len(timelines), STRANGER, np.int8)
        return self.own_patients.splits_of(timelines)

    def require_other_patients(self, samples: pa.Table, fingerprint: str = "") -> list[str]:
        """For a run that keeps no list of its patients: stops if these seem to be its own, and else returns a remark.

        `samples` has subject_id and prediction_time, and `fingerprint` is their task's in a lake.
        """
        if self.own_patients is not None:
            return []
        is_own_data = fingerprint == self.record.lake_fingerprint
        if (self.folder / TUNING).exists():
            stored = read_table(self.folder / TUNING)
            subjects = stored["subject_id"].cast(pa.string())
            same_subject = pc.is_in(samples["subject_id"].cast(pa.string()), subjects)
            is_own_data |= bool(
                pc.any(pc.and_(same_subject, pc.is_in(samples["prediction_time"], stored["prediction_time"]))).as_py()
            )
        if is_own_data:
            raise DataError(
                f"These records seem to hold patients whom {self.folder} learned from, and it keeps no list by which"
                " to leave them out. Use the run that it was exported from, or train again with this version of hetev."
            )
        return [f"{self.folder.name} keeps no list of its own patients, so any who are here too were not left out."]

    def input_check(self) -> InputCheck:
        return InputCheck(self.vocabulary, self.encoder, self.record.main_inputs)

    def codes_of(self, allow_code: str | Sequence[str]) -> list[str]:
        """The run's own spelling of each code of `--allow-code`."""
        codes, inputs = [], [AGE_INPUT, *(known.code for known in self.vocabulary.types)]
        for option in [allow_code] if isinstance(allow_code, str) else allow_code:
            if not (named := [code for code in inputs if is_named(code, [option])]):
                raise DataError(f"--allow-code names {option!r}, which is no input of {self.folder}.")
            codes += named
        return codes

    def require_shared_vocabulary(self, check: InputCheck) -> None:
        """With more than a few patients, what counts is whether the main inputs are there, and not what else is."""
        mostly_unknown = check.unknown.total() > 9 * check.known.total()
        few_types = 2 * len(check.known) < len(self.vocabulary.types)
        if not check.known or (check.patients < FEWEST_PATIENTS and mostly_unknown and few_types):
            found = check.unknown_events() if check.unknown else "none of their codes is a concept that it reads"
            examples = ", ".join(known.code for known in self.vocabulary.types[:3])
            raise DataError(
                f"The records share almost no vocabulary with {self.folder}: {found}. The run learned"
                f" from {self.record.layout} records, with codes such as {examples}. Use its codes, map yours with"
                " --concepts, or train on yours."
            )

    def require_usable(self, check: InputCheck, allowed: Sequence[str] = ()) -> None:
        """Stops if the risks of the records that `check` has seen would be confident and wrong."""
        self.require_shared_vocabulary(check)
        grave = check.grave(allowed)
        if not grave:
            return
        lines = [finding.sentence for finding in grave[:_SHOWN]]
        options = " ".join(dict.fromkeys(f"--allow-code {shlex.quote(finding.code)}" for finding in grave))
        if len(grave) > _SHOWN:
            lines.append(f"So it is with {len(grave) - _SHOWN} more inputs.")
            options = "--allow-code '*'"
        if check.unknown:
            lines.append(f"{check.unknown_events()}.")
        listed = "".join(f"\n  {line}" for line in lines)
        raise DataError(
            f"These records lack inputs that {self.folder} relies on, or have values far from those that it learned"
            f" from, so its risks would be wrong:{listed}\nGive those inputs under the run's codes and in its units,"
            " map yours with --concepts, or adapt the run with `hetev train --init`. If these patients truly differ"
            f" so, pass {options}."
        )

    def _about_own_patients(self, scored: pa.Table) -> list[str]:
        if self.own_patients is None:
            return ["This run keeps no list of its own patients, so `split` is empty even for them."]
        learned_from = scored["subject_id"].filter(pc.is_in(scored["split"], pa.array(["train", "tuning"])))
        if not (count := len(learned_from.unique())):
            return []
        return [
            f"The run learned from {count:,} of these patients, whose `split` is train or tuning."
            " Leave them out of any measure of accuracy."
        ]


def load_run(folder: str | os.PathLike[str], model: type | None = None) -> TrainedRun:
    """Opens the run folder of an event model. No code in it is run, and nothing that it names is imported.

    Args:
        folder: The run folder.
        model: Your own subclass of `Network`, if the run was trained with one.
    """
    run = TrainedRun(Path(folder))
    run.restore_model(model)
    return run


def remarks_of(risks: pa.Table) -> list[str]:
    """What `predict` had to say of these risks, such as how many patients it did not score and why."""
    said = (risks.schema.metadata or {}).get(_REMARKS, b"").decode()
    return said.split("\0") if said else []


def input_remarks(check: InputCheck) -> list[str]:
    remarks = [finding.sentence for finding in (*check.missing(), *check.shifted())]
    if check.unknown:
        remarks.append(f"{check.unknown_events()}. They were left out.")
    return remarks


def _finished(scored: pa.Table) -> pa.Table:
    """Sorted, with ids and splits as outputs have them, and with outcomes only if any is known."""
    scored = scored.set_column(0, "subject_id", output_ids(scored["subject_id"])).sort_by(SAMPLE_ORDER)
    scored = scored.drop_columns("split").append_column("split", pa.array(SPLITS).take(scored["split"]))
    return scored.drop_columns("boolean_value") if scored["boolean_value"].null_count == len(scored) else scored


def _unscored(scored: pa.Table, early: int) -> list[str]:
    """`early` samples have no event at all."""
    unscored = scored[PROBABILITY].null_count
    if not unscored:
        return []
    patients = len(scored["subject_id"].filter(scored[PROBABILITY].is_null()).unique())
    causes = {
        "no event is known by the prediction time": early,
        "no event is of a type that the run knows": unscored - early,
    }
    why = "; ".join(f"for {count:,}, {cause}" for cause, count in causes.items() if count)
    return [f"Not scored: {unscored:,} of {len(scored):,} prediction times, of {patients:,} patients ({why})."]
