"""From a lake to the vocabulary and the encoded samples that a model learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec import structs

from hetev_core.cohorts import SplitSummary
from hetev_core.errors import DataError
from hetev_core.event_runs import Recipe
from hetev_core.progress import step
from keras_models.codes import CONCEPTS_ONLY, RAW, CodeReader, is_named
from keras_models.input_checks import InputCheck
from keras_models.own_patients import describe_patients
from keras_models.stays import describe_stays
from keras_models.training.origins import Adaptation
from keras_models.training.splitting import TRAIN, Division
from keras_models.training.stored import SampleWriter, StoredSamples
from tfrecords_spec.blocks import Block, block
from tfrecords_spec.concepts import CONCEPTS
from tfrecords_spec.encoding import Encoder
from tfrecords_spec.ids import output_ids
from tfrecords_spec.lake import Lake
from tfrecords_spec.ragged import starts
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import HOUR
from tfrecords_spec.vocabulary import Vocabulary
from tfrecords_spec.vocabulary_fitting import fit_vocabulary
from tfrecords_spec.windows import DEMOGRAPHICS, MAX_EVENTS, windows


@dataclass(frozen=True)
class Dataset:
    vocabulary: Vocabulary
    train: StoredSamples
    tuning: StoredSamples
    held_out: StoredSamples
    summaries: dict[str, SplitSummary]
    patients: pa.Table  # for the run's files of those names
    stays: pa.Table
    remarks: list[str] = field(default_factory=list)


class DatasetBuilder:
    """Reads a task's samples twice: once to fit the vocabulary on the training split, and once to encode them all."""

    def __init__(
        self, lake: Lake, recipe: Recipe, division: Division, reach: int, adaptation: Adaptation | None = None
    ) -> None:
        self.lake, self.recipe, self.division, self.reach = lake, recipe, division, reach
        self.adaptation = adaptation
        self.codes = CodeReader(recipe.inputs, code_layouts(lake, adaptation), recipe.concepts, recipe.dropped_codes)
        self.known_samples = 0  # left out because the adapted run learned from their patients

    def fit_vocabulary(self, min_count: int | None) -> Vocabulary:
        descriptions = self._descriptions()
        for option in self.recipe.dropped_codes:
            if not any(is_named(code, [option]) for code in descriptions):
                raise DataError(f"--drop-code names {option!r}, and the lake at {self.lake.path} has no such code.")

        def training_blocks() -> Iterator[Block]:
            for (everyone, all_samples), split in self._blocks("Counting events"):
                timelines, samples = block(everyone, all_samples.filter(split == TRAIN))
                yield self.codes.rewrite(timelines), samples

        vocabulary = fit_vocabulary(training_blocks, descriptions, self.reach, min_count)
        if not vocabulary.types and self.recipe.inputs == CONCEPTS_ONLY:
            raise DataError(
                f"No code of {self.lake.path} is a concept that occurs {vocabulary.min_count} times in training. Map"
                " your codes with --concepts FILE, of which `hetev inspect` writes a draft."
            )
        if not vocabulary.types:
            raise DataError(
                f"No event type occurs {vocabulary.min_count} times in training windows. Lower --min-count."
            )
        return vocabulary

    def encode(self, vocabulary: Vocabulary, scratch: Path, check: InputCheck | None = None) -> Dataset:
        """`check` is shown every sample that the run may learn from."""
        encoder, id_type = Encoder(vocabulary), output_ids(self.division.subject_id).type
        writers = {name: SampleWriter(scratch) for name in SPLITS}
        events, span_hours = dict.fromkeys(SPLITS, 0), dict.fromkeys(SPLITS, 0.0)
        patients, stays = [], []
        for (all_timelines, all_samples), split in self._blocks("Encoding events"):
            for number, name in enumerate(SPLITS):
                timelines, samples = block(all_timelines, all_samples.filter(split == number))
                patients.append(describe_patients(timelines, np.full(len(timelines), number, np.int8)))
                timelines = self.codes.rewrite(timelines)
                encoded = encoder.encode(timelines, samples, self.reach)
                if check and name != "held_out":
                    check.add(timelines, encoded)
                subjects = timelines.subject_id.cast(id_type).take(samples["patient"])
                writers[name].add(
                    encoded.samples, samples.drop_columns(["patient", "split"]).add_column(0, "subject_id", subjects)
                )
                stays.append(describe_stays(timelines, samples, encoded, vocabulary, name))
                first, end = windows(timelines, encoded.samples.patient, encoded.samples.prediction_time, MAX_EVENTS)
                events[name] += int((end - first + DEMOGRAPHICS).sum())
                spans = timelines.time[end[end > first] - 1] - timelines.time[first[end > first]]
                span_hours[name] += float((spans / HOUR).sum())
        stored = {name: writer.finish() for name, writer in writers.items()}
        summaries = {name: _summary(stored[name], events[name], span_hours[name]) for name in SPLITS}
        ages = stored["train"].age[starts(stored["train"].patient)]
        median_age = None if np.isnan(ages).all() else round(float(np.nanmedian(ages)), 1)
        vocabulary = structs.replace(vocabulary, patients=summaries["train"].patients, median_age=median_age)
        all_stays = pa.concat_tables(stays)
        all_stays = all_stays.set_column(0, "subject_id", all_stays["subject_id"].cast(id_type))
        train, tuning, held_out = stored.values()
        return Dataset(vocabulary, train, tuning, held_out, summaries, pa.concat_tables(patients), all_stays)

    def _descriptions(self) -> dict[str, str]:
        """Of the lake's codes, and of the concepts as which any may be read."""
        codes = self.lake.table(self.lake.events.codes)
        descriptions = dict(zip(codes["code"].to_pylist(), codes["description"].to_pylist(), strict=True))
        if self.recipe.inputs == RAW:
            return descriptions
        return descriptions | {concept.code: concept.description for concept in CONCEPTS.values()}

    def _blocks(self, description: str) -> Iterator[tuple[Block, np.ndarray]]:
        """Each block, with each of its samples' splits."""
        with step(description, total=len(self.division.subject_id)) as reading:
            for timelines, samples in self.lake.blocks(self.recipe.task):
                split = self.division.of_samples(timelines.subject_id, samples)
                if self.adaptation:
                    whole, split = split, self.adaptation.without_known_patients(timelines, samples, split)
                    self.known_samples += int(np.count_nonzero(split != whole))
                yield (timelines, samples), split
                reading.advance(len(timelines))


def code_layouts(lake: Lake, adaptation: Adaptation | None) -> list[str]:
    earlier = adaptation.run.record.code_layouts if adaptation else []
    return list(dict.fromkeys([lake.events.layout, *earlier]))


def _summary(samples: StoredSamples, events: int, span_hours: float) -> SplitSummary:
    patients = int(samples.patient.max(initial=-1)) + 1
    return SplitSummary(patients, len(samples), int(samples.labels.sum()), events, span_hours / max(len(samples), 1))
