"""Learning word vectors and Brown clusters from notes, and finding runs that already have."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rich.progress import Progress

from beam_jobs.files import open_lake, visible_files
from beam_jobs.notes import Skipped, read_notes
from cli.terminal import say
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
from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import RECORD, checksums, read_record, verify, write_json
from tfrecords_spec.manifest import MANIFEST

DEFAULT_LAKE = "lake"
DEFAULTS = {"word2vec": WordsRecipe("word2vec", 100, 3), "brown": WordsRecipe("brown", 1000, 1)}
_LARGEST = {"word2vec": 2000, "brown": 5000}
_SHOWN_FAULTS = 10


def load_word_features(vectors: Path | None, clusters: Path | None) -> WordFeatures:
    """Each is a run, or a file from elsewhere."""
    for run, name in (vectors, VECTORS), (clusters, CLUSTERS):
        if run and (run / name).is_file() and (run / RECORD).is_file():
            verify(run, read_record(run, "word-features", WordsRecord, "word features").checksums)
    return WordFeatures(read_vectors(vectors) if vectors else None, read_clusters(clusters) if clusters else None)


@dataclass
class WordSchool:
    """Reads its notes once, however many models learn from them."""

    sources: Sequence[str]
    scratch: Path  # a private folder, for the tokenized text
    progress: Progress
    lake_fingerprint: str | None = None
    admits: Callable[[Note], bool] = lambda note: True
    _spill: list[tempfile.TemporaryDirectory] = field(default_factory=list)

    @classmethod
    def open(cls, notes: Sequence[str] | None, lake: str, scratch: Path, progress: Progress) -> "WordSchool":
        """`notes`, else the lake's. It has no sources where the lake has no notes, or the default lake is not there."""
        if notes:
            return cls(notes, scratch, progress)
        absent = lake == DEFAULT_LAKE and not Path(lake, MANIFEST).exists()
        stored = None if absent else open_lake(lake).manifest.notes
        return cls([lake] if stored else [], scratch, progress, stored.fingerprint if stored else None)

    def __enter__(self) -> "WordSchool":
        for source in self.sources:
            if not visible_files(source):
                raise DataError(f"{source} does not exist, or holds no files.")
        return self

    def __exit__(self, *error: object) -> None:
        for folder in self._spill:
            folder.cleanup()

    def notes(self, *, quiet: bool = False) -> Iterator[Note]:
        faults = 0

        def report(skipped: Skipped) -> None:
            nonlocal faults
            if skipped.fault and not quiet and (faults := faults + 1) <= _SHOWN_FAULTS:
                say(f"Note {skipped.doc_id} is left out: {skipped.cause}.", warning=True, aside=True)

        for source in self.sources:
            yield from self.progress.track(read_notes(source, report), description="Notes read")
        if faults > _SHOWN_FAULTS:
            say(f"{faults - _SHOWN_FAULTS:,} more empty or unreadable notes are left out.", warning=True, aside=True)

    @cached_property
    def corpus(self) -> Corpus:
        if not self.sources:
            raise DataError("There are no notes to learn from. Run `hetev preprocess NOTES`, or pass --notes NOTES.")
        self._spill.append(folder := tempfile.TemporaryDirectory(prefix=".corpus-", dir=self.scratch))
        return write_corpus(filter(self.admits, self.notes()), Path(folder.name, "corpus.txt"))

    def learn(self, recipe: WordsRecipe, folder: Path) -> WordsRecord:
        if not 2 <= recipe.size <= _LARGEST[recipe.model]:
            raise DataError(f"The --size of {recipe.model} is from 2 to {_LARGEST[recipe.model]:,}.")
        if recipe.model == "word2vec" and not has_gensim():
            raise DataError(NO_GENSIM)
        corpus = self.corpus
        if not corpus.tokens:
            raise DataError(f"{', '.join(self.sources)} gave no text to learn from.")
        bar = self.progress.add_task(f"{recipe.model} on {corpus.tokens:,} tokens")
        if recipe.model == "word2vec":
            from keras_models.text.word2vec import default_epochs, train_word2vec

            self.progress.update(bar, total=(epochs := recipe.epochs or default_epochs(corpus)))
            words = train_word2vec(corpus, folder / VECTORS, recipe, epochs, lambda: self.progress.advance(bar))
        else:
            from clinical_text.words.brown import bit_paths, count_bigrams, merge_order

            bigrams = count_bigrams(corpus.path, recipe.min_count)
            self.progress.update(bar, total=(words := len(bigrams.words)))
            merges = merge_order(bigrams, recipe.size, lambda done: self.progress.advance(bar, done))
            write_clusters(folder / CLUSTERS, bigrams.words, bit_paths(merges, recipe.size), bigrams.counts)
        self.progress.remove_task(bar)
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

    def obtain(self, recipe: WordsRecipe, home: Path) -> Path:
        """A run of that model and size on these very notes: one in `home` or runs/, or else a new one in `home`."""
        for file in [*sorted(home.glob(f"[!.]*/{RECORD}")), *sorted(Path("runs").glob(f"[!.]*/{RECORD}"))]:
            with suppress(DataError):
                found = read_record(file.parent, "word-features", WordsRecord, "word features")
                same_kind = (found.recipe.model, found.recipe.size) == (recipe.model, recipe.size)
                if same_kind and found.corpus_fingerprint == self.corpus.fingerprint:
                    return file.parent
        out = home / f"{recipe.model}-{recipe.size}-{self.corpus.fingerprint[:8]}"
        say(f"Learning {recipe.model} of size {recipe.size:,} from {self.corpus.notes:,} notes.", aside=True)
        with publishing(out, RECORD, overwrite=False) as draft:
            self.learn(recipe, draft)
        return out
