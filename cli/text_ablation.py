"""The AMI paper's experiments: Tables 3 and 4, and Figure 2."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from beam_jobs.tables import VERBATIM, TableReader
from cli.progress import progress_bars
from cli.text_output import say, show_scores, write_json
from cli.text_taggers import tagger_class
from cli.text_training import annotated_documents, choose_settings
from cli.text_words import DEFAULTS, WordSchool
from clinical_text.annotations import short_name
from clinical_text.documents import Document, text_digest
from clinical_text.runs import RECORD, AblationRecord, Arm
from clinical_text.scores import ALL
from clinical_text.tagging.base import Lesson
from clinical_text.tagging.experiments import cross_validate
from clinical_text.tagging.hints import has_ami_types
from clinical_text.words.features import WordFeatures, read_clusters, read_vectors
from tfrecords_spec.errors import DataError
from tfrecords_spec.folders import publishing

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
    title = short_name(experiment.annotations[0])
    out = out or Path("runs", f"ablate-{name}-{title}")
    with publishing(out, RECORD, overwrite=overwrite, resume=True) as draft, ExitStack() as stack:
        (working := draft / "working").mkdir(exist_ok=True)
        progress = stack.enter_context(progress_bars())
        clinical = stack.enter_context(WordSchool.open(experiment.notes, experiment.lake, working, progress))
        general = stack.enter_context(WordSchool(experiment.general or (), working, progress))
        _keep_apart(documents, clinical)

        @cache
        def word_source(origin: str, model: str, size: int) -> Path | None:
            school, recipe = clinical if origin == "clinical" else general, DEFAULTS[model]
            if size == recipe.size and (path := experiment.given.get((origin, model))):
                remarks.append(f"The {origin} {model} features were given as {path.name}, whatever text they saw.")
                return path
            usable = school.sources and school.corpus.tokens
            return school.obtain(structs.replace(recipe, size=size), draft) if usable else None

        arms = []
        for variant in (VARIANTS[key] for key in keys):
            if variant.rules and not has_ami_types(documents):
                remarks.append("The row with the AMI rules' tags is left out: the annotations have no AMI type.")
                continue
            vectors = word_source(variant.origin, "word2vec", DEFAULTS["word2vec"].size) if variant.vectors else None
            clusters = word_source(variant.origin, "brown", variant.clusters) if variant.clusters else None
            if variant.preset == "paper" and (variant.vectors or variant.clusters) and not (vectors or clusters):
                option = "--notes, or a lake with notes" if variant.origin == "clinical" else "--general"
                remarks.append(f"Rows with {variant.origin} word features are left out: they need {option}.")
                continue
            neural = experiment.neural if variant.model == "bilstm-crf" else {}
            if neural:
                variant = variant._replace(name=", ".join([variant.model, *(f"{k} {v}" for k, v in neural.items())]))
            settings = choose_settings({"preset": variant.preset, "pos": variant.pos, "rules": variant.rules} | neural)
            words = WordFeatures(
                read_vectors(vectors) if vectors else None, read_clusters(clusters) if clusters else None
            )
            lesson = Lesson(documents, words, settings, experiment.seed)
            for percent in CURVE_PERCENTS if name == "learning-curve" else (100,):
                recipe = (variant, percent, experiment.folds, experiment.seed, settings, documents, vectors, clusters)
                kept = working / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()}.json"
                label = variant.name + f", {percent}% of training" * (name == "learning-curve")
                if not kept.exists():
                    bar = progress.add_task(label, total=experiment.folds)
                    results, size = cross_validate(
                        tagger_class(variant.model),
                        lesson,
                        experiment.folds,
                        working,
                        percent,
                        partial(progress.advance, bar),
                    )
                    progress.remove_task(bar)
                    write_json(kept, Arm(variant.name, size, results))
                arms.append(msgspec.json.decode(kept.read_bytes(), type=Arm))
                say(f"{label}: strict F1 {arms[-1].results.totals()[ALL].strict.f1:.3f}", warning=None)
        if not arms:
            raise DataError(remarks[-1])
        stack.close()
        shutil.rmtree(working)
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
    if name == "features":
        show_scores("Tagger", {arm.name: arm.results.totals()[ALL] for arm in arms})
    else:
        show_scores("Training documents", {f"{arm.trained_on:.1f}": arm.results.totals()[ALL] for arm in arms})
    for line in [*record.remarks, f"Wrote {out}. Next: hetev report"]:
        say(line)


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
