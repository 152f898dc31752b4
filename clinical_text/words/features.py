"""Word vectors and Brown clusters, in the plain formats of word2vec and of Percy Liang's program."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clinical_text.tokens import normalise
from hetev_core.errors import DataError

VECTORS, CLUSTERS = "vectors.bin", "clusters.tsv"
MOST_VECTORS = 200_000
"""Files list the commonest words first, and a run folder holds a copy of those that it reads."""
NO_GENSIM = "Word vectors need gensim, which does not install on Python 3.14. Use Python 3.11 to 3.13 for them."
_LARGEST_COORDINATE = 1e6
_VECTOR_CLASSES, _WORDS_FOR_CLASSES = (100, 300, 1000, 3000), 20_000


class Vectors(NamedTuple):
    rows: dict[str, int]  # by normalised word
    matrix: np.ndarray


@dataclass(frozen=True)
class WordFeatures:
    vectors: Vectors | None = None
    clusters: dict[str, str] | None = None  # the bit path of each normalised word

    @cached_property
    def digest(self) -> str:
        rows, matrix = self.vectors or Vectors({}, np.zeros(0))
        return hashlib.sha256(repr((rows, self.clusters)).encode() + matrix.tobytes()).hexdigest()

    @cached_property
    def vector_classes(self) -> dict[str, list[str]]:
        """Each word's k-means class at several grains. A linear model learns more from these than from coordinates."""
        if self.vectors is None:
            return {}
        rows, matrix = self.vectors
        centred = matrix - matrix.mean(axis=0)
        points = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
        common = np.unique(points[:_WORDS_FOR_CLASSES], axis=0)
        classes = {word: list[str]() for word in rows}
        for size in dict.fromkeys(min(size, max(len(common) // 3, 1)) for size in _VECTOR_CLASSES):
            labels = _nearest(points, _k_means(common, size)).tolist()
            for word, row in rows.items():
                classes[word].append(f"class{size}={labels[row]}")
        return classes


def _k_means(points: np.ndarray, size: int) -> np.ndarray:
    """The centres after at most 15 of Lloyd's rounds, from random points. A centre with no points stays put."""
    centres = np.random.default_rng(0).choice(points, size, replace=False)
    labels = np.full(len(points), -1)
    for _ in range(15):
        previous, labels = labels, _nearest(points, centres)
        if (labels == previous).all():
            break
        used, firsts, counts = np.unique(np.sort(labels), return_index=True, return_counts=True)
        centres[used] = np.add.reduceat(points[labels.argsort()], firsts) / counts[:, None]
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each point's centre. It takes a few points at a time, as all the distances at once would fill gigabytes."""
    # The nearest centre c has the largest p·c - |c|²/2, which one more coordinate makes a single product.
    scorers = np.column_stack([centres, -(centres**2).sum(axis=1) / 2]).T.copy()
    blocks = np.array_split(np.pad(points, [(0, 0), (0, 1)], constant_values=1), len(points) // 1024 + 1)
    return np.concatenate([(block @ scorers).argmax(axis=1) for block in blocks])


def has_gensim() -> bool:
    return find_spec("gensim") is not None


def read_vectors(path: Path) -> Vectors:
    """A word2vec run, or a file of word2vec (binary if named .bin), fastText (.vec) or GloVe, gzipped or not."""
    file = _file(path, VECTORS, "word2vec")
    try:
        words, matrix = _binary_vectors(file) if ".bin" in file.suffixes[-2:] else _text_vectors(file)
    except (ValueError, EOFError, TypeError, NotImplementedError, gzip.BadGzipFile, zlib.error):
        words, matrix = [], np.zeros(0)
    # A space in a word puts the binary format out of step, and its letters are then read as huge numbers.
    if not matrix.size or not (np.abs(matrix) < _LARGEST_COORDINATE).all():
        raise DataError(
            f"{file} holds no word vectors in the format of word2vec or GloVe, or is cut short. "
            "A binary file's name ends in .bin, and its words hold no spaces. "
            "Export any other model with save_word2vec_format(binary=False)."
        )
    # No token holds a space, so such a word could never be looked up.
    kept = _first_of_each((word, row) for row, word in enumerate(words) if word and word.split() == [word])
    return Vectors({word: row for row, word in enumerate(kept)}, matrix[list(kept.values())])


def _binary_vectors(file: Path) -> tuple[list[str], np.ndarray]:
    if not has_gensim():
        raise DataError(NO_GENSIM)
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(
        str(file.resolve()), binary=True, limit=MOST_VECTORS, unicode_errors="replace"
    )
    return loaded.index_to_key, loaded.vectors


def _text_vectors(file: Path) -> tuple[list[str], np.ndarray]:
    """The numbers are counted from a line's end, since its word may hold spaces. gensim cannot read such a word."""
    with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as opened:
        lines: Iterator[str] = (line.decode("utf-8-sig", "replace").rstrip() for line in opened if line.strip())
        first = next(lines, "")
        if re.fullmatch(r"\d+ \d+", first):
            promised, size = map(int, first.split())
        else:
            promised, size, lines = 0, first.count(" "), chain([first], lines)
        words, rows = [], []
        for line in islice(lines, MOST_VECTORS):
            word, *numbers = line.rsplit(" ", size)
            if len(numbers) != size:
                raise ValueError("a line is cut short")
            words.append(word)
            rows.append(np.array(numbers, np.float32))
    if len(words) < min(promised, MOST_VECTORS):
        raise ValueError("the file is cut short")
    return words, np.array(rows)


def read_clusters(path: Path) -> dict[str, str]:
    """A brown run, or a file with a bit path, a word and its count on each line."""
    file, rows = _file(path, CLUSTERS, "brown"), []
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").split("\n"), 1):
        if match := re.fullmatch(r"([01]*)\t([^\t]+)(?:\t(\d+))?", line):
            rows.append((-int(match[3] or 0), number, match[2], match[1]))
        elif line.strip():
            raise DataError(f"{file}, line {number}: Brown clusters have a bit path, a tab and a word on each line.")
    return _first_of_each((word, bits) for _, _, word, bits in sorted(rows))


def write_clusters(file: Path, words: Iterable[str], paths: Iterable[str], counts: Iterable[int]) -> None:
    rows = sorted(zip(paths, words, counts, strict=True), key=lambda row: row[0])
    file.write_text("".join(f"{bits}\t{word}\t{count}\n" for bits, word, count in rows), "utf-8")


def _file(path: Path, name: str, model: str) -> Path:
    file = path / name if path.is_dir() else path
    if not file.is_file():
        raise DataError(f"There is no {file}. Name a run of `hetev train {model}`, or a file in its format.")
    return file


def _first_of_each(entries: Iterable[tuple[str, object]]) -> dict:
    """Outside files tell `Pain` from `pain`. The commoner one stands for both."""
    kept: dict[str, object] = {}
    for word, value in entries:
        kept.setdefault(normalise(word), value)
    return kept
