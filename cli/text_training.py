"""The text half of `hetev train`."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from cli.progress import progress_bars
from cli.text_output import irregularities, say, write_json
from cli.text_taggers import checksums, tagger_class
from cli.text_words import DEFAULTS, WordSchool
from clinical_text.annotations import read_annotations, short_name
from clinical_text.bio import to_tags
from clinical_text.documents import Document, text_digest
from clinical_text.runs import RECORD, TaggerRecord
from clinical_text.tagging.base import Epoch, Lesson, Settings
from clinical_text.tagging.hints import has_ami_types
from clinical_text.tokens import tokenize
from clinical_text.words.features import WordFeatures, read_clusters, read_vectors
from tfrecords_spec.errors import DataError
from tfrecords_spec.folders import publishing

FEWEST_TOKENS = 10_000
"""Notes with fewer teach nothing about words, and are not used unasked."""
_WORKING = "working"  # a folder of the draft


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
    with publishing(out, RECORD, overwrite=overwrite, resume=resume) as draft, progress_bars() as progress:
        (working := draft / _WORKING).mkdir(exist_ok=True)
        vectors, clusters = given.get("vectors"), given.get("clusters")
        wanted = (
            model != "dictionary"
            and "no_word_features" not in given
            and (settings.preset != "paper" or "notes" in given)
        )
        with WordSchool.open(given.get("notes"), lake, working, progress) as school:
            if wanted and school.sources and ("notes" in given or not (vectors or clusters)):
                if school.corpus.tokens >= FEWEST_TOKENS:
                    vectors = vectors or school.obtain(DEFAULTS["word2vec"], home or working)
                    clusters = clusters or school.obtain(DEFAULTS["brown"], home or working)
                else:
                    remarks.append(f"The notes have under {FEWEST_TOKENS:,} tokens, too few to learn word features.")
        words = WordFeatures(vectors and read_vectors(vectors), clusters and read_clusters(clusters))
        history = _start(working, (model, seed, settings, documents, vectors, clusters), out)
        bar = progress.add_task(f"Training {model}", total=None)

        def on_epoch(epoch: Epoch) -> None:
            history[:] = [
                *(done for done in history if (done.network, done.epoch) < (epoch.network, epoch.epoch)),
                epoch,
            ]
            write_json(working / "history.json", history)
            score = "" if epoch.tuning_f1 is None else f", tuning F1 {epoch.tuning_f1:.3f}"
            line = f"Network {epoch.network} of {settings.networks}, epoch {epoch.epoch}{score}"
            progress.update(bar, description=line)
            if progress.disable and epoch.epoch % 5 == 0:
                say(line, warning=None)

        tagger_class(model).learn(Lesson(documents, words, settings, seed, on_epoch), draft)
        shutil.rmtree(working)
        record = TaggerRecord(
            model=model,
            seed=seed,
            settings=settings,
            spans=dict(Counter(span.type for document in documents for span in document.spans).most_common()),
            documents=[text_digest(document.text) for document in documents],
            word_features=[
                f"{len(known):,} {what} from {path.name}"
                for what, known, path in [
                    ("vectors", words.vectors and words.vectors.rows, vectors),
                    ("words' clusters", words.clusters, clusters),
                ]
                if known and path
            ],
            lake_fingerprint=school.lake_fingerprint if vectors and "vectors" not in given else None,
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


def annotated_documents(paths: Sequence[Path]) -> tuple[list[Document], list[str]]:
    """With a sentence for each kind of irregular span."""
    if not paths:
        raise DataError("A tagger learns from --annotations PATH: a folder of brat files, or a CoNLL file.")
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


def _start(working: Path, recipe: tuple, out: Path) -> list[Epoch]:
    """The epochs so far, once it is sure that an interrupted run is this one."""
    digest, kept, history = (
        hashlib.sha256(repr(recipe).encode()).hexdigest(),
        working / "recipe",
        working / "history.json",
    )
    if kept.exists() and kept.read_text() != digest:
        raise DataError(
            f"The interrupted run of {out} had other settings or annotations. "
            "Repeat its command, or leave out --resume to start again."
        )
    kept.write_text(digest)
    return msgspec.json.decode(history.read_bytes(), type=list[Epoch]) if history.exists() else []
