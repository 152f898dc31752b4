"""The text half of `hetev.ablate`: the AMI paper's Tables 3 and 4, and its Figure 2."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs

from beam_jobs.tables import read_table
from clinical_text.annotations import short_name
from clinical_text.documents import Document, text_digest
from clinical_text.runs import AblationRecord, Arm, WordsRecipe
from clinical_text.scores import ALL, Counts
from clinical_text.tagging.base import TaggerJob, TaggerSettings
from clinical_text.tagging.experiments import cross_validate
from clinical_text.tagging.hints import has_ami_types
from clinical_text.words.features import NO_GENSIM, has_gensim
from hetev.text.annotated import reading_of, training_documents
from hetev.text.options import as_list, as_paths, flag, given_options, location, refuse_unused
from hetev.text.taggers import tagger_class
from hetev.text.variants import CLINICAL, GENERAL, VARIANTS, Variant, options_read_by
from hetev.text.word_features import DEFAULTS, WordFeatureLearner, load_word_features
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import RECORD, read_json, write_json
from hetev_core.tables import IDENTIFIER, Reading, TableOrPath

CURVE_PERCENTS = (10, 20, 40, 60, 80, 100)
_OF_EVERY_ROW = ("annotations", "lake", "notes", "patients", "folds", "seed", "encoding", "column")
_OF_SOME_ROWS = ("vectors", "clusters", "general", "general_vectors", "general_clusters", "epochs", "networks")


@dataclass(frozen=True)
class TextAblation:
    """A finished experiment, which `hetev.report` shows with intervals."""

    path: Path
    record: AblationRecord

    @property
    def scores(self) -> dict[str, Counts]:
        """By tagger, or by the mean number of training documents for a learning curve."""
        is_curve = self.record.ablation == "learning-curve"
        return {
            f"{arm.trained_on:.1f}" if is_curve else arm.name: arm.results.totals()[ALL] for arm in self.record.arms
        }

    @property
    def remarks(self) -> list[str]:
        return self.record.remarks


def ablate_text(name: str, *, out: str | Path | None = None, overwrite: bool = False, **options: Any) -> TextAblation:
    """Cross-validates taggers. Finished rows outlive an interruption, and the same call goes on from them.

    Args:
        name: features or learning-curve.
        out: The experiment's folder. By default it is in runs/.
        overwrite: Replace finished results.
        options: Those of `hetev ablate NAME`. One that acts on none of the chosen rows is refused.
    """
    given, is_curve = given_options(options), name == "learning-curve"
    variants = _chosen_variants(name, given)
    given = {"folds": 5 if is_curve else 10, "seed": 0} | given
    paths = as_paths(given.get("annotations"))
    reading = reading_of(given)
    documents, remarks = training_documents(paths, reading)
    if "patients" in given:
        _assign_patients(documents, given["patients"], reading)
    title = short_name(paths[0])
    folder = Path(out or f"runs/ablate-{name}-{title}")
    with publishing(folder, RECORD, overwrite=overwrite, resumable=True) as draft:
        working = draft / ".working"
        working.mkdir(exist_ok=True)
        with (
            WordFeatureLearner.of_options(given, working, reading) as clinical,
            WordFeatureLearner(as_list(given.get("general")), working, reading) as general,
        ):
            _keep_apart(documents, clinical)
            rows = _Rows(given, documents, {CLINICAL: clinical, GENERAL: general}, working, remarks)
            percents = CURVE_PERCENTS if is_curve else (100,)
            arms = [arm for variant in variants for arm in rows.run(variant, percents)]
        if not arms:
            raise DataError(remarks[-1])
        record = AblationRecord(
            ablation=name,
            annotations=title,
            documents=len(documents),
            folds=given["folds"],
            seed=given["seed"],
            lake_fingerprint=clinical.lake_fingerprint,
            arms=arms,
            remarks=list(dict.fromkeys([*remarks, *clinical.remarks(), *general.remarks()])),
        )
        write_json(draft / RECORD, record)
    return TextAblation(folder, record)


def _chosen_variants(name: str, given: dict[str, Any]) -> list[Variant]:
    chooser, default = ("row", ["default-crf"]) if name == "learning-curve" else ("only", list(VARIANTS))
    for option in given:
        if option not in (chooser, *_OF_EVERY_ROW, *_OF_SOME_ROWS):
            raise DataError(f"ablate {name} has no use for {flag(option)}.")
    keys = ",".join(as_list(given.get(chooser, default))).split(",")
    for key in keys:
        if key not in VARIANTS:
            raise DataError(f"There is no row {key!r}. Choose from: {', '.join(VARIANTS)}.")
    if chooser == "row" and len(keys) > 1:
        raise DataError("A learning curve is of one --row.")
    variants = [VARIANTS[key] for key in dict.fromkeys(keys)]
    acting = set().union(*map(options_read_by, variants))
    refuse_unused(given, [option for option in _OF_SOME_ROWS if option not in acting], "no chosen row reads it")
    if "notes" in given:
        refuse_unused(given, ["lake"], "--notes are read in place of the lake's")
    return variants


@dataclass
class _Rows:
    """Runs the rows of one experiment."""

    given: dict[str, Any]
    documents: Sequence[Document]
    learners: dict[str, WordFeatureLearner]  # by origin
    working: Path  # in the draft
    remarks: list[str]

    def run(self, variant: Variant, percents: Sequence[int]) -> Iterator[Arm]:
        """A row that lacks what it is about gives nothing but a remark."""
        if variant.rules and not has_ami_types(self.documents):
            self.remarks.append("The row with the AMI rules' tags is left out: the annotations have no AMI type.")
            return
        vectors = clusters = None
        if variant.vectors:
            vectors = self._word_features(variant.origin, DEFAULTS["word2vec"])
        if variant.clusters:
            clusters = self._word_features(variant.origin, structs.replace(DEFAULTS["brown"], size=variant.clusters))
        tests_word_features = variant.preset == "paper" and (variant.vectors or variant.clusters)
        if tests_word_features and not (vectors or clusters):
            return
        neural = {name: self.given[name] for name in ("epochs", "networks") if name in self.given}
        settings = TaggerSettings(variant.preset, variant.pos, variant.rules)
        if neural and variant.model == "bilstm-crf":
            settings = structs.replace(settings, **neural)
            changes = ", ".join(f"{name} {value}" for name, value in neural.items())
            variant = variant._replace(name=f"{variant.model}, {changes}")
        job = TaggerJob(self.documents, load_word_features(vectors, clusters), settings, self.given["seed"])
        for percent in percents:
            yield self._arm(variant, job, percent)

    def _word_features(self, origin: str, recipe: WordsRecipe) -> Path | None:
        learner = self.learners[origin]
        option = "vectors" if recipe.model == "word2vec" else "clusters"
        ready = self.given.get(f"general_{option}" if origin == GENERAL else option)
        if ready and recipe == DEFAULTS[recipe.model]:
            path = Path(location(ready))
            self.remarks.append(
                f"The {origin} {recipe.model} features were given as {path.name}, whatever text they saw."
            )
            return path
        if not (learner.sources and learner.corpus.tokens):
            needed = "--notes, or a lake with notes" if origin == CLINICAL else "--general"
            self.remarks.append(
                f"There are no {origin} word features: they need {needed}. "
                "Rows that test them are left out, and the others run without them."
            )
            return None
        if recipe.model == "word2vec" and not has_gensim():
            self.remarks.append(NO_GENSIM)
            return None
        return learner.find_or_learn(recipe, self.working.parent)

    def _arm(self, variant: Variant, job: TaggerJob, percent: int) -> Arm:
        folds = self.given["folds"]
        recipe = (variant, percent, folds, job.seed, job.settings, job.documents, job.words.digest)
        kept = self.working / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()}.json"
        if not kept.exists():
            label = variant.name if percent == 100 else f"{variant.name}, {percent}% of training"
            with progress.step(label, total=folds) as step:
                tagger = tagger_class(variant.model)
                results, size = cross_validate(tagger, job, folds, self.working, percent, step.advance)
            write_json(kept, Arm(variant.name, size, results))
        return read_json(kept, Arm)


def _keep_apart(documents: Sequence[Document], learner: WordFeatureLearner) -> None:
    """Every document is held out once, so word features learn from none of them, nor from their patients' notes."""
    digests = [text_digest(document.text) for document in documents]
    owners: dict[str, str | None] = dict.fromkeys(digests)
    for note in learner.notes():
        if note.subject_id and (digest := text_digest(note.text)) in owners:
            owners[digest] = note.subject_id
    for document, digest in zip(documents, digests, strict=True):
        document.subject_id = document.subject_id or owners[digest]
    patients = {*owners.values(), *(document.subject_id for document in documents)} - {None}
    learner.admits = lambda note: note.subject_id not in patients and text_digest(note.text) not in owners


def _assign_patients(documents: Sequence[Document], table: TableOrPath, reading: Reading) -> None:
    rows = read_table(table, {"doc_id": IDENTIFIER, "subject_id": IDENTIFIER.or_empty}, reading, "patients")
    patients = {row["doc_id"]: row["subject_id"] for row in rows.to_pylist()}
    for document in documents:
        if not patients.get(document.doc_id):
            raise DataError(f"--patients names no subject_id for the document {document.doc_id}.")
        document.subject_id = patients[document.doc_id]
