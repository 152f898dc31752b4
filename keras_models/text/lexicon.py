"""From words to the network's inputs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from clinical_text.tagging.features import cluster_features, lexical_features
from clinical_text.tokens import normalise
from clinical_text.words.features import Vectors, WordFeatures

FEATURES, CHARACTERS = 14, 16  # for each word, padded with 0
_UNKNOWN, _EDGE = 1, 2  # characters
_MOST_FEATURES = 60_000
_NAMES, _MATRIX = "lexicon.json", "vectors.npy"

Words = dict[str, np.ndarray]


class _Names(msgspec.Struct):
    tags: list[str]
    features: dict[str, int]
    characters: dict[str, int]
    clusters: dict[str, str]
    vector_rows: dict[str, int]


@dataclass
class Lexicon:
    names: _Names
    matrix: np.ndarray  # its last row, of zeros, is that of unknown words

    def __post_init__(self) -> None:
        self._describe = lru_cache(maxsize=1 << 17)(self._description)

    @classmethod
    def fit(cls, words: Iterable[str], tags: list[str], known: WordFeatures) -> Self:
        clusters, features, characters = known.clusters or {}, Counter[str](), Counter[str]()
        for word, count in Counter(words).items():
            features.update(dict.fromkeys(_features(word, clusters), count))
            characters.update(word)
        rows, matrix = known.vectors or Vectors({}, np.zeros((0, 1), np.float32))
        if len(rows) > 1:  # to unit length about their centre, whatever the scale of an outside file
            matrix = matrix - matrix.mean(axis=0)
            matrix *= 0.5 * np.sqrt(matrix.shape[1]) / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
        common = [feature for feature, count in features.most_common(_MOST_FEATURES) if count > 1]
        names = _Names(
            tags,
            {feature: number for number, feature in enumerate(common, 1)},
            {character: number for number, character in enumerate((c for c, n in characters.items() if n > 1), 3)},
            clusters,
            rows,
        )
        return cls(names, np.pad(matrix, [(0, 1), (0, 0)]).astype(np.float32))

    def save(self, folder: Path) -> None:
        (folder / _NAMES).write_bytes(msgspec.json.encode(self.names))
        np.save(folder / _MATRIX, self.matrix)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(msgspec.json.decode((folder / _NAMES).read_bytes(), type=_Names), np.load(folder / _MATRIX))

    def describe(self, sentences: Sequence[Sequence[str]]) -> tuple[Words, np.ndarray]:
        """The distinct words, and which of them each token is."""
        tokens = list(chain.from_iterable(sentences))
        places = {word: place for place, word in enumerate(dict.fromkeys(tokens))}
        described = np.frombuffer(b"".join(map(self._describe, places)), np.int32).reshape(len(places), -1)
        words = {
            "features": described[:, :FEATURES].copy(),
            "characters": described[:, FEATURES:-1].copy(),
            "vectors": self.matrix[described[:, -1]],
        }
        return words, np.fromiter(map(places.__getitem__, tokens), np.int32)

    def _description(self, word: str) -> bytes:
        names, row = self.names, np.zeros(FEATURES + CHARACTERS + 1, np.int32)
        features = [names.features.get(feature, 0) for feature in _features(word, names.clusters)][:FEATURES]
        half = CHARACTERS // 2 - 1
        letters = "_" if normalise(word) == "___" else word[:half] + word[half:][-half:]  # a long word loses its middle
        characters = [_EDGE, *(names.characters.get(letter, _UNKNOWN) for letter in letters), _EDGE]
        row[: len(features)], row[FEATURES : FEATURES + len(characters)] = features, characters
        row[-1] = names.vector_rows.get(normalise(word), -1)
        return row.tobytes()


def padded(values: ArrayLike, lengths: np.ndarray) -> np.ndarray:
    table = np.zeros((len(lengths), lengths.max()), np.int32)
    table[np.arange(table.shape[1]) < lengths[:, None]] = values
    return table


def _features(word: str, clusters: dict[str, str]) -> list[str]:
    bits = clusters.get(normalise(word))
    return lexical_features(word) + ([] if bits is None else cluster_features(bits))
