"""The text half of `hetev.train`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from clinical_text.annotations import short_name
from clinical_text.documents import Document, Span, text_digest
from clinical_text.runs import TaggerRecord, WordsRecord
from clinical_text.tagging.base import TaggerEpoch, TaggerJob, TaggerSettings
from clinical_text.tagging.hints import has_ami_types
from clinical_text.words.features import NO_GENSIM, WordFeatures, has_gensim
from hetev.text.annotated import reading_of, training_documents
from hetev.text.models import TAGGERS, TEXT_OPTIONS
from hetev.text.options import as_list, as_paths, flag, given_options, location, refuse_unused
from hetev.text.taggers import load_tagger, tagger_class
from hetev.text.word_features import DEFAULTS, WordFeatureLearner, load_word_features
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.folders import continue_or_restart, publishing
from hetev_core.runs import RECORD, checksums, read_json, write_json
from hetev_core.tables import is_path

FEWEST_TOKENS = 10_000
"""A lake's notes with fewer teach nothing about words, and are not used unasked."""


@dataclass(frozen=True)
class TrainedWords:
    """A run of word2vec or brown. A tagger takes it as `vectors` or `clusters`."""

    path: Path
    record: WordsRecord
    remarks: list[str]


@dataclass(frozen=True)
class TrainedTagger:
    """A tagger's run. `hetev.evaluate` takes it, and so does `hetev.extract` as `model`."""

    path: Path
    record: TaggerRecord
    remarks: list[str]

    def tag(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's spans. For many calls, load the tagger once with `hetev.load_tagger`."""
        return load_tagger(self.path).tag(texts)


@dataclass
class _WordFiles:
    """The runs or files that give a tagger its word features."""

    vectors: Path | None = None
    clusters: Path | None = None
    lake_fingerprint: str | None = None


def train_text(
    model: str, *, out: str | Path | None = None, seed: int = 0, overwrite: bool = False, **options: Any
) -> TrainedTagger | TrainedWords:
    """Trains a text model, and writes its run folder.

    Args:
        model: dictionary, crf, bilstm-crf, word2vec or brown.
        out: The run folder. By default it is in runs/.
        seed: Fixes the random draws of bilstm-crf and word2vec. The others draw nothing.
        overwrite: Replace an earlier run.
        options: Those that TEXT_OPTIONS lists for the model. Any other is refused.
    """
    given_options({"seed": seed})
    given, known = given_options(options), TEXT_OPTIONS[model]
    for name in given:
        if name not in known:
            raise DataError(f"{model} has no use for {flag(name)}. It takes {', '.join(map(flag, known))}.")
    if "resume" in given and overwrite:
        raise DataError("Choose one of --resume and --overwrite.")
    if "notes" in given:
        refuse_unused(given, ["lake"], "--notes are read in place of the lake's")
    train = _train_tagger if model in TAGGERS else _train_words
    return train(model, Path(out) if out else None, seed, given, overwrite)


def _train_words(model: str, out: Path | None, seed: int, given: dict[str, Any], overwrite: bool) -> TrainedWords:
    chosen = {name: given[name] for name in ("size", "min_count", "epochs") if name in given}
    recipe = structs.replace(DEFAULTS[model], seed=seed, **chosen)
    first_source = as_list(given.get("notes", "notes"))[0]
    source_name = short_name(first_source) if is_path(first_source) else "notes"
    out = out or Path("runs", f"{model}-{source_name}-{seed}")
    with (
        publishing(out, RECORD, overwrite=overwrite) as draft,
        WordFeatureLearner.of_options(given, draft, reading_of(given)) as learner,
    ):
        record = learner.learn(recipe, draft)
    return TrainedWords(out, record, learner.remarks())


def _train_tagger(model: str, out: Path | None, seed: int, given: dict[str, Any], overwrite: bool) -> TrainedTagger:
    learns_words = model != "dictionary" and _learns_word_features(given)
    paths = as_paths(given.get("annotations"))
    reading = reading_of(given)
    documents, remarks = training_documents(paths, reading)
    settings = _choose_settings(model, given, documents)
    run = out or Path("runs", f"{model}-{short_name(paths[0])}-{seed}")
    resume = "resume" in given
    with publishing(run, RECORD, overwrite=overwrite, resumable=True, resume=resume) as draft:
        working = draft / ".words"
        working.mkdir(exist_ok=True)
        vectors, clusters = (Path(location(given[name])) if name in given else None for name in ("vectors", "clusters"))
        files = _WordFiles(vectors, clusters)
        if learns_words:
            with WordFeatureLearner.of_options(given, working, reading) as learner:
                remarks += _add_learned(files, learner, given, home=working if out else Path("runs"))
        job = TaggerJob(documents, load_word_features(files.vectors, files.clusters), settings, seed)
        recipe = (model, seed, settings, documents, job.words.digest)
        continue_or_restart(draft, recipe, overwrite=overwrite, spared=working)
        history = _learn(model, job, draft)
        record = TaggerRecord(
            model=model,
            seed=seed,
            settings=settings,
            spans=dict(Counter(span.type for document in documents for span in document.spans).most_common()),
            documents=[text_digest(document.text) for document in documents],
            word_features=_describe(job.words, files),
            lake_fingerprint=files.lake_fingerprint,
            history=history,
            remarks=remarks,
            checksums=checksums(draft),
        )
        write_json(draft / RECORD, record)
    return TrainedTagger(run, record, remarks)


def _choose_settings(model: str, given: dict[str, Any], documents: Sequence[Document]) -> TaggerSettings:
    settings = TaggerSettings(**{name: given[name] for name in TaggerSettings.__struct_fields__ if name in given})
    sees_rules = model == "crf" and settings.preset != "paper" and has_ami_types(documents)
    return structs.replace(settings, rules=sees_rules)


def _learns_word_features(given: dict[str, Any]) -> bool:
    """Whether word features come from notes. It refuses options that the others would leave idle."""
    if "no_word_features" in given:
        refuse_unused(given, ["notes", "lake"], "--no-word-features learns nothing from notes")
        return False
    if "vectors" in given and "clusters" in given:
        refuse_unused(given, ["notes", "lake"], "--vectors and --clusters leave nothing to learn from notes")
        return False
    if "notes" in given or "lake" in given:
        return True
    return not ("vectors" in given or "clusters" in given or given.get("preset") == "paper")


def _add_learned(files: _WordFiles, learner: WordFeatureLearner, given: dict[str, Any], home: Path) -> list[str]:
    """Fills in the kinds that were not given with runs on the notes, which are kept in `home`. Returns remarks."""
    if not learner.sources:
        refuse_unused(given, ["lake"], "that lake holds no notes")
        return []
    if learner.corpus.tokens < FEWEST_TOKENS:
        too_few = f"The notes have under {FEWEST_TOKENS:,} tokens, too few to learn word features."
        return [*learner.remarks(), too_few]
    remarks = learner.remarks()
    if not has_gensim():
        remarks.append(NO_GENSIM)
    elif not files.vectors:
        files.vectors = learner.find_or_learn(DEFAULTS["word2vec"], home)
    if not files.clusters:
        files.clusters = learner.find_or_learn(DEFAULTS["brown"], home)
    files.lake_fingerprint = learner.lake_fingerprint
    return remarks


def _describe(words: WordFeatures, files: _WordFiles) -> list[str]:
    lines = []
    if words.vectors and files.vectors:
        lines.append(f"{len(words.vectors.rows):,} vectors from {files.vectors.name}")
    if words.clusters and files.clusters:
        lines.append(f"{len(words.clusters):,} words' clusters from {files.clusters.name}")
    return lines


def _learn(model: str, job: TaggerJob, draft: Path) -> list[TaggerEpoch]:
    """Returns every epoch, with those of the networks that finished before an interruption."""
    kept = draft / ".history.json"
    history = read_json(kept, list[TaggerEpoch]) if kept.exists() else []

    def on_epoch(epoch: TaggerEpoch) -> None:
        earlier = [done for done in history if (done.network, done.epoch) < (epoch.network, epoch.epoch)]
        history[:] = [*earlier, epoch]
        write_json(kept, history)
        step.description = f"Network {epoch.network} of {job.settings.networks}, epoch {epoch.epoch}"
        if epoch.tuning_f1 is not None:
            step.description += f", tuning F1 {epoch.tuning_f1:.3f}"

    def on_progress(share: float) -> None:
        step.total, step.done = 1, share

    with progress.step(f"Training {model}") as step:
        tagger_class(model).learn(replace(job, on_epoch=on_epoch, on_progress=on_progress), draft)
    return history
