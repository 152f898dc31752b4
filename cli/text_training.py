"""The text half of `hetev train`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs
from rich.progress import Progress

from cli.progress import progress_bars
from cli.terminal import say
from cli.text_output import irregularities
from cli.text_taggers import tagger_class
from cli.text_words import DEFAULTS, WordSchool, load_word_features
from clinical_text.annotations import FORMS, read_annotations, short_name
from clinical_text.bio import to_tags
from clinical_text.documents import Document, text_digest
from clinical_text.runs import TaggerRecord
from clinical_text.tagging.base import Epoch, Lesson, Settings
from clinical_text.tagging.hints import has_ami_types
from clinical_text.tokens import tokenize
from clinical_text.words.features import NO_GENSIM, has_gensim
from hetev_core.errors import DataError
from hetev_core.folders import continue_or_restart, publishing
from hetev_core.runs import RECORD, checksums, read_json, write_json

FEWEST_TOKENS = 10_000
"""Notes with fewer teach nothing about words, and are not used unasked."""


def train_words(model: str, lake: str, out: Path | None, seed: int, given: dict[str, Any], *, overwrite: bool) -> None:
    notes = given.pop("notes", None)
    recipe = structs.replace(DEFAULTS[model], seed=seed, **given)
    out = out or Path("runs", f"{model}-{short_name(notes[0]) if notes else 'notes'}-{seed}")
    with (
        publishing(out, RECORD, overwrite=overwrite) as draft,
        progress_bars() as progress,
        WordSchool.open(notes, lake, draft, progress) as school,
    ):
        record = school.learn(recipe, draft)
    say(f"{out}: {model} of {record.words:,} words, from {record.tokens:,} tokens in {record.notes:,} distinct notes.")
    say(f"Next: hetev train crf --annotations PATH --{'vectors' if model == 'word2vec' else 'clusters'} {out}")


def train_tagger(
    model: str, lake: str, out: Path | None, seed: int, given: dict[str, Any], *, resume: bool, overwrite: bool
) -> None:
    documents, remarks = annotated_documents(paths := given.get("annotations", ()))
    settings = choose_settings({name: given[name] for name in Settings.__struct_fields__ if name in given})
    if model == "crf" and settings.preset != "paper" and has_ami_types(documents):
        settings = structs.replace(settings, rules=True)
    home, out = None if out else Path("runs"), out or Path("runs", f"{model}-{short_name(paths[0])}-{seed}")
    with (
        publishing(out, RECORD, overwrite=overwrite, resumable=True, resume=resume) as draft,
        progress_bars() as progress,
    ):
        (working := draft / ".words").mkdir(exist_ok=True)
        with WordSchool.open(given.get("notes"), lake, working, progress) as school:
            vectors, clusters = _word_sources(model, given, school, home or working, remarks)
        lesson = Lesson(documents, load_word_features(vectors, clusters), settings, seed)
        recipe = (model, seed, settings, documents, lesson.words.digest)
        continue_or_restart(draft, recipe, must_continue=resume, spared=working)
        history = _learn(model, lesson, draft, progress)
        rows = lesson.words.vectors and lesson.words.vectors.rows
        features = [("vectors", rows, vectors), ("words' clusters", lesson.words.clusters, clusters)]
        record = TaggerRecord(
            model=model,
            seed=seed,
            settings=settings,
            spans=dict(Counter(span.type for document in documents for span in document.spans).most_common()),
            documents=[text_digest(document.text) for document in documents],
            word_features=[
                f"{len(known):,} {what} from {path.name}" for what, known, path in features if known and path
            ],
            lake_fingerprint=school.lake_fingerprint if (vectors, clusters) != _given_words(given) else None,
            history=history,
            remarks=remarks,
            checksums=checksums(draft),
        )
        write_json(draft / RECORD, record)
    say(f"{out}: {model}, from {sum(record.spans.values()):,} spans in {len(documents):,} documents.")
    for line in [f"Word features: {'; '.join(record.word_features) or 'none'}."] * (model != "dictionary") + remarks:
        say(line)
    if settings.rules:
        say("It also sees the spans that the rules of `hetev extract` find.")
    say(f"Next: hetev evaluate {out} --annotations OTHER, or hetev extract NOTES --out DIR --model {out}")


def _given_words(given: dict[str, Any]) -> tuple[Path | None, Path | None]:
    return given.get("vectors"), given.get("clusters")


def _word_sources(
    model: str, given: dict[str, Any], school: WordSchool, home: Path, remarks: list[str]
) -> tuple[Path | None, Path | None]:
    """The vectors and the clusters: those given, or else runs on the notes, which are kept in `home`."""
    vectors, clusters = _given_words(given)
    wanted = "notes" in given or not (vectors or clusters or given.get("preset") == "paper")
    if model == "dictionary" or "no_word_features" in given or not (wanted and school.sources):
        return vectors, clusters
    if school.corpus.tokens < FEWEST_TOKENS:
        remarks.append(f"The notes have under {FEWEST_TOKENS:,} tokens, too few to learn word features.")
        return vectors, clusters
    if has_gensim():
        vectors = vectors or school.obtain(DEFAULTS["word2vec"], home)
    else:
        remarks.append(NO_GENSIM)
    return vectors, clusters or school.obtain(DEFAULTS["brown"], home)


def _learn(model: str, lesson: Lesson, draft: Path, progress: Progress) -> list[Epoch]:
    """Returns every epoch, with those of the networks that finished before an interruption."""
    kept, bar = draft / ".history.json", progress.add_task(f"Training {model}", total=None)
    history = read_json(kept, list[Epoch]) if kept.exists() else []

    def on_epoch(epoch: Epoch) -> None:
        history[:] = [*(done for done in history if (done.network, done.epoch) < (epoch.network, epoch.epoch)), epoch]
        write_json(kept, history)
        score = "" if epoch.tuning_f1 is None else f", tuning F1 {epoch.tuning_f1:.3f}"
        line = f"Network {epoch.network} of {lesson.settings.networks}, epoch {epoch.epoch}{score}"
        progress.update(bar, description=line)

    lesson = replace(lesson, on_epoch=on_epoch, on_progress=lambda done: progress.update(bar, total=1, completed=done))
    tagger_class(model).learn(lesson, draft)
    return history


def annotated_documents(paths: Sequence[Path]) -> tuple[list[Document], list[str]]:
    """With a sentence for each kind of irregular span."""
    if not paths:
        raise DataError(f"A tagger learns from --annotations PATH. {FORMS}")
    documents = read_annotations(paths, counts := Counter[str]())
    if not any(document.spans for document in documents):
        raise DataError(f"{', '.join(map(str, paths))} has no spans to learn from.")
    for document in documents:
        to_tags(tokenize(document.text, document.pretokenized), document.spans, counts)
    return documents, irregularities(counts)


def choose_settings(given: dict[str, Any]) -> Settings:
    settings = Settings(**given)
    if settings.preset not in ("default", "paper"):
        raise DataError(f"--preset is default or paper, and got {settings.preset}.")
    return settings
