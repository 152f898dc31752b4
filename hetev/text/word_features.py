"""Learning word vectors and Brown clusters from notes, and finding runs that already have."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from beam_jobs.files import open_lake, visible_files
from beam_jobs.notes import Selection, Skipped, read_notes
from clinical_text.documents import Note
from clinical_text.runs import WordsRecipe, WordsRecord
from clinical_text.words.corpus import Corpus, write_corpus
from clinical_text.words.features import (
    CLUSTERS,
    NO_GENSIM,
    VECTORS,
    WordFeatures,
    has_gensim,
    read_clusters,
    read_vectors,
    write_clusters,
)
from hetev.text.options import DEFAULT_LAKE, as_list, location, source_path
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import RECORD, checksums, read_record, verify, write_json
from hetev_core.tables import Reading
from tfrecords_spec.manifest import MANIFEST

DEFAULTS = {"word2vec": WordsRecipe("word2vec", 100, 3), "brown": WordsRecipe("brown", 1000, 1)}
_LARGEST = {"word2vec": 2000, "brown": 5000}
_NAMED_FAULTS = 10


def load_word_features(vectors: Path | None, clusters: Path | None) -> WordFeatures:
    """Each is a run, or a file from elsewhere."""
    for run, name in (vectors, VECTORS), (clusters, CLUSTERS):
        if run and (run / name).is_file() and (run / RECORD).is_file():
            verify(run, _read_words_record(run).checksums)
    return WordFeatures(read_vectors(vectors) if vectors else None, read_clusters(clusters) if clusters else None)


def _read_words_record(run: Path) -> WordsRecord:
    return read_record(run, "word-features", WordsRecord, "word features")


class WordFeatureLearner:
    """Tokenizes its notes once, however many models learn from them. Use it in a `with` block.

    Args:
        sources: The notes: paths, lakes or tables.
        scratch: A private folder, for the tokenized text.
        reading: How the notes' files are written.
    """

    def __init__(self, sources: Sequence[Any], scratch: Path, reading: Reading) -> None:
        self._cleanup = ExitStack()
        self.sources = [self._cleanup.enter_context(source_path(source, "notes")) for source in sources]
        self.scratch, self.reading = scratch, reading
        self.lake_fingerprint: str | None = None
        self.admits: Callable[[Note], bool] = lambda note: True
        self._faults: list[Skipped] = []
        for source in self.sources:
            if not visible_files(source):
                self._cleanup.close()
                raise DataError(f"{source} does not exist, or holds no files.")

    @classmethod
    def of_options(cls, given: Mapping[str, Any], scratch: Path, reading: Reading) -> Self:
        """Learns from `notes`, or else `lake`. A lake without notes, or no default lake, leaves it with no sources."""
        if "notes" in given:
            return cls(as_list(given["notes"]), scratch, reading)
        learner = cls([], scratch, reading)
        if "lake" in given or Path(DEFAULT_LAKE, MANIFEST).exists():
            lake = location(given.get("lake", DEFAULT_LAKE))
            if stored := open_lake(lake).manifest.notes:
                learner.sources, learner.lake_fingerprint = [lake], stored.fingerprint
        return learner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def notes(self) -> Iterator[Note]:
        self._faults.clear()
        for source in self.sources:
            notes = read_notes(source, self._note_fault, Selection(reading=self.reading))
            yield from progress.track(notes, "Notes read")

    def _note_fault(self, skipped: Skipped) -> None:
        if skipped.fault:
            self._faults.append(skipped)

    def remarks(self) -> list[str]:
        """Names the notes that could not be read."""
        lines = [f"{fault.doc_id} is left out: {fault.cause}." for fault in self._faults[:_NAMED_FAULTS]]
        if len(self._faults) > _NAMED_FAULTS:
            lines.append(f"{len(self._faults) - _NAMED_FAULTS:,} more empty or unreadable notes are left out.")
        return lines

    @cached_property
    def corpus(self) -> Corpus:
        if not self.sources:
            raise DataError("There are no notes to learn from. Run `hetev preprocess NOTES`, or pass --notes NOTES.")
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".corpus-", dir=self.scratch))
        return write_corpus(filter(self.admits, self.notes()), Path(folder, "corpus.txt"))

    def learn(self, recipe: WordsRecipe, folder: Path) -> WordsRecord:
        """Writes a run of word features into `folder`."""
        if not 2 <= recipe.size <= _LARGEST[recipe.model]:
            raise DataError(f"The --size of {recipe.model} is from 2 to {_LARGEST[recipe.model]:,}.")
        if recipe.model == "word2vec" and not has_gensim():
            raise DataError(NO_GENSIM)
        corpus = self.corpus
        if not corpus.tokens:
            raise DataError(f"{', '.join(self.sources)} gave no text to learn from.")
        learn = _learn_vectors if recipe.model == "word2vec" else _learn_clusters
        with progress.step(f"{recipe.model} on {corpus.tokens:,} tokens") as step:
            words = learn(corpus, recipe, folder, step)
        record = WordsRecord(
            recipe=recipe,
            corpus_fingerprint=corpus.fingerprint,
            lake_fingerprint=self.lake_fingerprint,
            notes=corpus.notes,
            tokens=corpus.tokens,
            words=words,
            checksums=checksums(folder),
        )
        write_json(folder / RECORD, record)
        return record

    def find_or_learn(self, recipe: WordsRecipe, home: Path) -> Path:
        """A run of that model and size on these very notes: one in `home` or runs/, or else a new one in `home`."""
        for file in [*sorted(home.glob(f"[!.]*/{RECORD}")), *sorted(Path("runs").glob(f"[!.]*/{RECORD}"))]:
            with suppress(DataError):
                found = _read_words_record(file.parent)
                same_kind = (found.recipe.model, found.recipe.size) == (recipe.model, recipe.size)
                if same_kind and found.corpus_fingerprint == self.corpus.fingerprint:
                    return file.parent
        out = home / f"{recipe.model}-{recipe.size}-{self.corpus.fingerprint[:8]}"
        with publishing(out, RECORD, overwrite=False) as draft:
            self.learn(recipe, draft)
        return out


def _learn_vectors(corpus: Corpus, recipe: WordsRecipe, folder: Path, step: progress.Step) -> int:
    from keras_models.text.word2vec import default_epochs, train_word2vec

    step.total = epochs = recipe.epochs or default_epochs(corpus)
    return train_word2vec(corpus, folder / VECTORS, recipe, epochs, step.advance)


def _learn_clusters(corpus: Corpus, recipe: WordsRecipe, folder: Path, step: progress.Step) -> int:
    from clinical_text.words.brown import bit_paths, count_bigrams, merge_order

    bigrams = count_bigrams(corpus.path, recipe.min_count)
    step.total = len(bigrams.words)
    merges = merge_order(bigrams, recipe.size, step.advance)
    write_clusters(folder / CLUSTERS, bigrams.words, bit_paths(merges, recipe.size), bigrams.counts)
    return len(bigrams.words)
