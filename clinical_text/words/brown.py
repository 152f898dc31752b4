"""Brown clustering (Brown et al., 1992), with their window of clusters that words join from the commonest down.

Each step merges the two clusters that lose the least of Q, the sum over pairs in the window of
n(i, j) log(n(i, j) / (n(i) n(j))). With f(x) = x log x, that is the sum of f(n(i, j)), less the sum of s(i) log n(i),
where s(i) counts the bigrams in the window that i begins or ends. The first sum's change for every possible merge is
kept in a table. One count affects two of its rows, so a rare word costs a few rows and not the whole table.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from hetev_core.compiled import compiled

_TABULATED = 1 << 16
_WORDS_AT_A_TIME = 500


class Bigrams(NamedTuple):
    words: list[str]  # commonest first
    counts: np.ndarray
    pairs: csr_array


class _Window(NamedTuple):
    """By slot. A cluster keeps its slot until it is merged into another."""

    pairs: np.ndarray  # [0] is n(i, j), and [1] its transpose
    size: np.ndarray  # n(i), and 0 in a vacant slot
    ends: np.ndarray  # s(i)
    gain: np.ndarray  # of the first sum on merging i and j; this and the next two are kept for j < i
    corner: np.ndarray  # the part of `gain` that puts right the four counts among i and j themselves
    log_joint_size: np.ndarray
    head: np.ndarray  # the word that stands for the slot's cluster
    slot: np.ndarray  # by head
    parent: np.ndarray  # by word, leading to its head
    f: np.ndarray


def count_bigrams(corpus: Path, min_count: int = 1) -> Bigrams:
    """The text is one stream, as in the standard program. Bigrams with a word under `min_count` are left out."""
    ids: dict[str, int] = defaultdict(count().__next__)
    pairs, counts, last = csr_array((0, 0), dtype=np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32)
    with corpus.open(encoding="utf-8", newline="\n") as file:
        while lines := file.readlines(1 << 23):
            fresh = np.fromiter(map(ids.__getitem__, "".join(lines).split()), np.int32)
            stream, last, shape = np.concatenate([last, fresh]), fresh[-1:], (len(ids), len(ids))
            counts = np.bincount(fresh, minlength=len(ids)) + np.pad(counts, (0, len(ids) - len(counts)))
            pairs.resize(shape)
            pairs += coo_array((np.ones(len(stream) - 1, np.int64), (stream[:-1], stream[1:])), shape).tocsr()
    order = np.argsort(-counts, kind="stable")[: (counts >= min_count).sum()]
    words = list(ids)
    return Bigrams([words[n] for n in order], counts[order], pairs[order][:, order])


def merge_order(bigrams: Bigrams, clusters: int, on_words: Callable[[int], object] = lambda _: None) -> np.ndarray:
    """Every merge, as the two words that stand for the kept and the absorbed cluster.

    The last `clusters - 1` join the finished clusters into a tree.
    """
    words = len(bigrams.words)
    slots, counted = min(clusters, words) + 1, np.arange(_TABULATED)
    window = _Window(
        np.zeros((2, slots, slots), np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.zeros((slots, slots)),
        np.zeros((slots, slots)),
        np.zeros((slots, slots)),
        np.zeros(slots, np.int64),
        np.zeros(words, np.int64),
        np.arange(words),
        counted * np.log(counted.clip(1)),
    )
    sides = tuple(
        tuple(array.astype(np.int64) for array in (side.indptr, side.indices, side.data))
        for side in (bigrams.pairs.tocsr(), bigrams.pairs.T.tocsr())
    )
    merges = np.zeros((max(words - 1, 0), 2), np.int64)
    steps = words + slots - 2
    for first in range(0, steps, _WORDS_AT_A_TIME):  # in pieces, so that progress shows and Ctrl-C is heard
        _advance(window, sides, bigrams.counts, merges, first, min(first + _WORDS_AT_A_TIME, steps))
        on_words(_WORDS_AT_A_TIME)
    return merges


def bit_paths(merges: np.ndarray, clusters: int) -> list[str]:
    """Each word's path from the root of the tree to its cluster."""
    paths = [""] * (len(merges) + 1)
    for depth, (kept, absorbed) in enumerate(merges[::-1].tolist(), 1):
        branch = depth < clusters
        paths[kept], paths[absorbed] = paths[kept] + "0" * branch, paths[kept] + "1" * branch
    return paths


@compiled
def _advance(window: _Window, sides: tuple, counts: np.ndarray, merges: np.ndarray, first: int, end: int) -> None:
    clusters = len(window.size) - 1
    for step in range(first, end):
        if step < len(counts):
            _admit(window, sides, step, counts[step])
        if step >= clusters:
            kept, absorbed = _cheapest(window)
            merges[step - clusters, 0], merges[step - clusters, 1] = window.head[kept], window.head[absorbed]
            _merge(window, kept, absorbed)


@compiled
def _admit(window: _Window, sides: tuple, word: int, size: int) -> None:
    slot, parent = window.size.argmin(), window.parent
    window.head[slot], window.slot[word], window.size[slot] = word, slot, size
    for side in range(2):
        starts, neighbours, counts = sides[side]
        by_slot = np.zeros(len(window.size), np.int64)
        for at in range(starts[word], starts[word + 1]):
            other = neighbours[at]
            if other < word or (other == word and side == 0):
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                by_slot[window.slot[other]] += counts[at]
        for other in by_slot.nonzero()[0]:
            _add(window, side, slot, other, by_slot[other])
    _refresh(window, slot)


@compiled
def _merge(window: _Window, kept: int, absorbed: int) -> None:
    for side in range(2):
        for other in window.pairs[side, absorbed].nonzero()[0]:
            moved = window.pairs[side, absorbed, other]
            _add(window, side, absorbed, other, -moved)
            _add(window, side, kept, other, moved)
    window.size[kept] += window.size[absorbed]
    window.size[absorbed] = 0
    window.parent[window.head[absorbed]] = window.head[kept]
    for table in window.gain, window.corner:  # to exactly 0, so that rounding errors do not build up
        table[absorbed, :absorbed] = 0
        table[absorbed:, absorbed] = 0
    _refresh(window, kept)


@compiled
def _add(window: _Window, side: int, i: int, j: int, change: int) -> None:
    """Changes n(i, j), or n(j, i) on side 1."""
    pairs, gain, f = window.pairs, window.gain, window.f
    old = pairs[side, i, j]
    new = old + change
    own = _f(f, new) - _f(f, old)
    for slot, rivals in (i, pairs[1 - side, j]), (j, pairs[side, i]):
        for other in range(len(rivals)):
            if rivals[other] and other != slot:
                joint = _f(f, new + rivals[other]) - _f(f, old + rivals[other])
                gain[max(slot, other), min(slot, other)] += joint - own
        window.ends[slot] += change
    pairs[side, i, j] = pairs[1 - side, j, i] = new


@compiled
def _refresh(window: _Window, i: int) -> None:
    pairs, f = window.pairs, window.f
    for j in range(len(window.size)):
        a, b, c, d = pairs[0, i, i], pairs[0, i, j], pairs[1, i, j], pairs[0, j, j]
        corner = _f(f, a + b + c + d) + _f(f, a) + _f(f, b) + _f(f, c) + _f(f, d)
        corner -= _f(f, a + b) + _f(f, c + d) + _f(f, a + c) + _f(f, b + d)
        at = max(i, j), min(i, j)
        window.gain[at] += corner - window.corner[at]
        window.corner[at] = corner
        window.log_joint_size[at] = np.log(window.size[i] + window.size[j])


@compiled
def _cheapest(window: _Window) -> tuple[int, int]:
    """The larger cluster comes first: the smaller one has fewer counts to move."""
    ends = window.ends.astype(np.float64)
    apart = np.where(window.size > 0, ends * np.log(np.maximum(window.size, 1)), -np.inf)
    least, first, second, losses = np.inf, 0, 0, np.empty(len(ends))
    for i in window.size.nonzero()[0]:
        log_joint_size, gain, own_ends, own_apart, better = (
            window.log_joint_size[i],
            window.gain[i],
            ends[i],
            apart[i],
            0,
        )
        for j in range(i):  # counted without a branch, so that it is vectorised
            losses[j] = (own_ends + ends[j]) * log_joint_size[j] - own_apart - apart[j] - gain[j]
            better += losses[j] < least
        if better:
            first, second = int(losses[:i].argmin()), int(i)
            least = losses[first]
    return (first, second) if window.size[first] >= window.size[second] else (second, first)


@compiled(inline="always")
def _f(table: np.ndarray, x: int) -> float:
    return table[np.uint64(x)] if x < _TABULATED else x * np.log(x)
