"""The AMI paper's experiments: Tables 3 and 4, and Figure 2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs
from rich.progress import Progress

from beam_jobs.tables import VERBATIM, TableReader
from cli.next_steps import report_command
from cli.progress import progress_bars
from cli.terminal import say
from cli.text_output import show_scores
from cli.text_taggers import sha256, tagger_class
from cli.text_training import annotated_documents, choose_settings
from cli.text_words import DEFAULTS, WordSchool, load_word_features
from clinical_text.annotations import short_name
from clinical_text.documents import Document, text_digest
from clinical_text.runs import AblationRecord, Arm, WordsRecipe
from clinical_text.scores import ALL
from clinical_text.tagging.base import Lesson
from clinical_text.tagging.experiments import cross_validate
from clinical_text.tagging.hints import has_ami_types
from clinical_text.words.features import NO_GENSIM, has_gensim
from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import RECORD, read_json, write_json

CURVE_PERCENTS = (10, 20, 40, 60, 80, 100)


class Variant(NamedTuple):
    name: str
    model: str = "crf"
    preset: str = "paper"
    pos: bool = False
    clusters: int = 0
    vectors: bool = False
    origin: str = "clinical"
    rules: bool = False


VARIANTS = {
    "dictionary": Variant("Dictionary look-up", "dictionary"),
    "crf": Variant("Basic CRF"),
    "pos": Variant("Basic CRF + POS", pos=True),
    "brown-100": Variant("Basic CRF + 100 clinical clusters", clusters=100),
    "brown-1000": Variant("Basic CRF + 1,000 clinical clusters", clusters=1000),
    "vectors": Variant("Basic CRF + clinical vectors", vectors=True),
    "general-brown-100": Variant("Basic CRF + 100 general clusters", clusters=100, origin="general"),
    "general-brown-1000": Variant("Basic CRF + 1,000 general clusters", clusters=1000, origin="general"),
    "general-vectors": Variant("Basic CRF + general vectors", vectors=True, origin="general"),
    "default-crf": Variant("crf, without the AMI rules", "crf", "default", clusters=1000, vectors=True),
    "rules-crf": Variant("crf + the AMI rules' tags", "crf", "default", clusters=1000, vectors=True, rules=True),
    "bilstm-crf": Variant("bilstm-crf, with its defaults", "bilstm-crf", "default", clusters=1000, vectors=True),
}


@dataclass
class Experiment:
    annotations: Sequence[Path]
    lake: str
    folds: int
    seed: int
    notes: Sequence[str] | None = None
    general: Sequence[str] | None = None
    patients: str | None = None
    given: dict[tuple[str, str], Path | None] = field(default_factory=dict)  # word features, by origin and model
    neural: dict[str, Any] = field(default_factory=dict)  # settings of bilstm-crf


def ablate(name: str, experiment: Experiment, keys: Sequence[str], out: Path | None, *, overwrite: bool) -> None:
    """Finished rows outlive an interruption, and the same command goes on from them."""
    if unknown := [key for key in keys if key not in VARIANTS]:
        raise DataError(f"There is no row {unknown[0]!r}. Choose from: {', '.join(VARIANTS)}.")
    documents, remarks = annotated_documents(experiment.annotations)
    if experiment.patients:
        _assign_patients(documents, experiment.patients)
    title, is_curve = short_name(experiment.annotations[0]), name == "learning-curve"
    out = out or Path("runs", f"ablate-{name}-{title}")
    with publishing(out, RECORD, overwrite=overwrite, resumable=True) as draft, progress_bars() as progress:
        (working := draft / ".working").mkdir(exist_ok=True)
        with (
            WordSchool.open(experiment.notes, experiment.lake, working, progress) as clinical,
            WordSchool(experiment.general or (), working, progress) as general,
        ):
            _keep_apart(documents, clinical)
            rows = _Rows(experiment, documents, {"clinical": clinical, "general": general}, working, progress, remarks)
            percents = CURVE_PERCENTS if is_curve else (100,)
            arms = [arm for key in keys for arm in rows.run(VARIANTS[key], percents)]
        if not arms:
            raise DataError(remarks[-1])
        record = AblationRecord(
            ablation=name,
            annotations=title,
            documents=len(documents),
            folds=experiment.folds,
            seed=experiment.seed,
            lake_fingerprint=clinical.lake_fingerprint,
            arms=arms,
            remarks=list(dict.fromkeys(remarks)),
        )
        write_json(draft / RECORD, record)
    totals = {f"{arm.trained_on:.1f}" if is_curve else arm.name: arm.results.totals()[ALL] for arm in arms}
    show_scores("Training documents" if is_curve else "Tagger", totals)
    for line in [*record.remarks, f"Wrote {out}. Next: {report_command(out)}"]:
        say(line)


@dataclass
class _Rows:
    experiment: Experiment
    documents: Sequence[Document]
    schools: dict[str, WordSchool]  # by origin
    working: Path  # in the draft
    progress: Progress
    remarks: list[str]

    def run(self, variant: Variant, percents: Sequence[int]) -> Iterator[Arm]:
        """Nothing but a remark, for a row that lacks what it is about."""
        if variant.rules and not has_ami_types(self.documents):
            self.remarks.append("The row with the AMI rules' tags is left out: the annotations have no AMI type.")
            return
        vectors = self._words(variant.origin, DEFAULTS["word2vec"]) if variant.vectors else None
        brown = structs.replace(DEFAULTS["brown"], size=variant.clusters)
        clusters = self._words(variant.origin, brown) if variant.clusters else None
        if variant.preset == "paper" and (variant.vectors or variant.clusters) and not (vectors or clusters):
            return
        neural = self.experiment.neural if variant.model == "bilstm-crf" else {}
        if neural:
            variant = variant._replace(name=", ".join([variant.model, *(f"{k} {v}" for k, v in neural.items())]))
        settings = choose_settings({"preset": variant.preset, "pos": variant.pos, "rules": variant.rules} | neural)
        lesson = Lesson(self.documents, load_word_features(vectors, clusters), settings, self.experiment.seed)
        for percent in percents:
            label = variant.name + f", {percent}% of training" * (len(percents) > 1)
            arm = self._arm(variant, lesson, percent, label)
            say(f"{label}: strict F1 {arm.results.totals()[ALL].strict.f1:.3f}", aside=True)
            yield arm

    def _words(self, origin: str, recipe: WordsRecipe) -> Path | None:
        model, school = recipe.model, self.schools[origin]
        if recipe == DEFAULTS[model] and (path := self.experiment.given.get((origin, model))):
            self.remarks.append(f"The {origin} {model} features were given as {path.name}, whatever text they saw.")
            return path
        if not (school.sources and school.corpus.tokens):
            option = "--notes, or a lake with notes" if origin == "clinical" else "--general"
            self.remarks.append(
                f"There are no {origin} word features: they need {option}. "
                "Rows that test them are left out, and the others run without them."
            )
            return None
        if model == "word2vec" and not has_gensim():
            self.remarks.append(NO_GENSIM)
            return None
        return school.obtain(recipe, self.working.parent)

    def _arm(self, variant: Variant, lesson: Lesson, percent: int, label: str) -> Arm:
        folds = self.experiment.folds
        recipe = (variant, percent, folds, lesson.seed, lesson.settings, lesson.documents, lesson.words.digest)
        kept = self.working / f"{sha256(repr(recipe).encode())}.json"
        if not kept.exists():
            bar = self.progress.add_task(label, total=folds)
            on_fold = partial(self.progress.advance, bar)
            results, size = cross_validate(tagger_class(variant.model), lesson, folds, self.working, percent, on_fold)
            write_json(kept, Arm(variant.name, size, results))
        return read_json(kept, Arm)


def _keep_apart(documents: Sequence[Document], school: WordSchool) -> None:
    """Every document is held out once, so word features learn from none of them, nor from their patients' notes."""
    digests = [text_digest(document.text) for document in documents]
    owners: dict[str, str | None] = dict.fromkeys(digests)
    for note in school.notes(quiet=True):
        if note.subject_id and (digest := text_digest(note.text)) in owners:
            owners[digest] = note.subject_id
    for document, digest in zip(documents, digests, strict=True):
        document.subject_id = document.subject_id or owners[digest]
    patients = {*owners.values(), *(document.subject_id for document in documents)} - {None}
    school.admits = lambda note: note.subject_id not in patients and text_digest(note.text) not in owners


def _assign_patients(documents: Sequence[Document], table: str) -> None:
    batches = TableReader({"doc_id": VERBATIM, "subject_id": VERBATIM.or_empty}).batches(table)
    patients = {
        row["doc_id"].strip(): (row["subject_id"] or "").strip() for batch in batches for row in batch.to_pylist()
    }
    for document in documents:
        if not patients.get(document.doc_id):
            raise DataError(f"{table} names no subject_id for the document {document.doc_id}.")
        document.subject_id = patients[document.doc_id]
