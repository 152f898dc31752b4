"""Skip-gram vectors, by gensim."""

import os
from collections.abc import Callable
from pathlib import Path

from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from clinical_text.runs import WordsRecipe
from clinical_text.words.corpus import Corpus
from hetev_core.errors import DataError

_TOKENS_TO_SEE = 50_000_000


def default_epochs(corpus: Corpus) -> int:
    """A small corpus needs more passes."""
    return min(max(round(_TOKENS_TO_SEE / corpus.tokens), 2), 15)


def train_word2vec(corpus: Corpus, out: Path, recipe: WordsRecipe, epochs: int, on_epoch: Callable[[], object]) -> int:
    """Writes word2vec's binary format, and counts the words. Threads race, so a seed does not fix the vectors."""

    class Reporter(CallbackAny2Vec):
        def on_epoch_end(self, model: Word2Vec) -> None:
            on_epoch()

    # A narrow window groups words by the part that they play, which is what a tagger needs.
    model = Word2Vec(
        vector_size=recipe.size,
        sg=1,
        window=3,
        sample=1e-4,
        min_count=recipe.min_count,
        seed=recipe.seed,
        workers=os.cpu_count() or 1,
    )
    model.build_vocab(corpus_file=str(corpus.path))
    if not len(model.wv):
        raise DataError(
            f"No word comes {recipe.min_count} times in these notes. Use more notes, or a lower --min-count."
        )
    model.train(corpus_file=str(corpus.path), total_words=corpus.tokens, epochs=epochs, callbacks=[Reporter()])
    model.wv.save_word2vec_format(str(out.resolve()), binary=True)
    return len(model.wv)
