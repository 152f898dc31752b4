import gzip
import pickle
from collections import Counter
from itertools import combinations, pairwise
from math import log

import numpy as np
import pytest

from clinical_text.documents import Note
from clinical_text.words.brown import bit_paths, count_bigrams, merge_order
from clinical_text.words.corpus import write_corpus
from clinical_text.words.features import read_clusters, read_vectors, write_clusters
from hetev_core.errors import DataError
from tests.marks import needs_gensim


def quality(clusters, stream):
    """The mutual information of neighbouring clusters, times the stream's length, from nothing but its definition."""
    of = {word: cluster for cluster in clusters for word in cluster}
    sizes = Counter(of[word] for word in stream if word in of)
    pairs = Counter((of[a], of[b]) for a, b in pairwise(stream) if a in of and b in of)
    return sum(n * log(n * len(stream) / (sizes[a] * sizes[b])) for (a, b), n in pairs.items())


@pytest.mark.parametrize(("seed", "size"), [(0, 2), (1, 5), (2, 8), (3, 40)])
def test_every_brown_merge_is_the_best_that_brute_force_finds(tmp_path, seed, size):
    rng, stream = np.random.default_rng(seed), [0]
    chances = rng.dirichlet(np.full(16, 0.3), 16)
    while len(stream) < 400:
        stream.append(rng.choice(16, p=chances[stream[-1]]))
    stream = [f"w{word}" for word in stream]
    (tmp_path / "corpus").write_text(" ".join(stream))
    bigrams = count_bigrams(tmp_path / "corpus")
    merges, waiting = merge_order(bigrams, size), [frozenset([word]) for word in bigrams.words]
    paths = dict(zip(bigrams.words, bit_paths(merges, size), strict=True))
    window, waiting = set(waiting[:size]), waiting[size:]
    for merge in merges:
        if waiting:
            window.add(waiting.pop(0))
        elif len(window) == size:
            assert window == {frozenset(w for w in paths if paths[w] == path) for path in paths.values()}
        ours = {cluster for cluster in window for word in merge if bigrams.words[word] in cluster}
        best = max(quality(window - {a, b} | {a | b}, stream) for a, b in combinations(window, 2))
        window = window - ours | {frozenset().union(*ours)}
        assert quality(window, stream) == pytest.approx(best, abs=1e-8)
    assert len(window) == 1
    assert len(set(paths.values())) == min(size, len(paths))
    assert not any(a != b and b.startswith(a) for a in paths.values() for b in paths.values())


def test_the_corpus_is_normalised_and_holds_a_text_once(tmp_path):
    corpus = write_corpus([Note("1", "CK 250. By [**Dr 1**]"), Note("2", "CK 250.\nBy [**Dr 1**] ")], tmp_path / "c")
    assert (corpus.path.read_text(), corpus.notes, corpus.tokens) == ("ck 000 .\nby ___\n", 1, 5)


@needs_gensim
@pytest.mark.parametrize(("name", "header"), [("glove.txt", ""), ("fast.vec", "3 2\n"), ("glove.txt.gz", "")])
def test_outside_vectors(tmp_path, name, header):
    content = f"{header}Pain 1 2\npain 3 4\nV1 5 6\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    rows, matrix = read_vectors(tmp_path / name)
    assert {word: matrix[row].tolist() for word, row in rows.items()} == {"pain": [1, 2], "v0": [5, 6]}


@needs_gensim
@pytest.mark.parametrize("content", [b"", b"some words\n", b"2 2\npain 1 2\n", pickle.dumps({"pain": [1.0]})])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(DataError, match="no word vectors"):
        read_vectors(tmp_path / "vectors")


def test_clusters_in_the_standard_format(tmp_path):
    write_clusters(tmp_path / "paths", ["Pain", "pain", "CK"], ["0", "10", "11"], [2, 9, 1])
    assert read_clusters(tmp_path / "paths") == {"pain": "10", "ck": "11"}


@pytest.mark.parametrize("header", ["4 2\n", ""])
def test_a_word_with_a_space_shifts_no_vector(tmp_path, header):
    (file := tmp_path / "vectors.txt").write_text(f"{header}chest 1 2\n  3 4\ntype 2 5 6\npain 7 8\n")
    rows, matrix = read_vectors(file)
    assert {word: matrix[row].tolist() for word, row in rows.items()} == {"chest": [1, 2], "pain": [7, 8]}
