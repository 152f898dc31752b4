"""The weights in a CRFsuite model file. CRFsuite's own reader trusts the file, and shows them only rounded."""

import struct
from typing import NamedTuple

import numpy as np

_FEATURE = np.dtype([("is_move", "<u4"), ("source", "<u4"), ("tag", "<u4"), ("weight", "<f8")])


class Weights(NamedTuple):
    tags: list[str]
    rows: dict[str, int]  # of `emissions`, by the feature's name
    emissions: np.ndarray  # (features, tags)
    moves: np.ndarray  # as `viterbi` takes them


def read_weights(content: bytes) -> Weights:
    """Raises ValueError or struct.error for a file that is not whole."""
    features_at, tags_at, names_at, _, index_at = struct.unpack_from("<5I", content, 28)
    tags, names = _strings(content, tags_at), _strings(content, names_at)
    (count,) = struct.unpack_from("<I", content, features_at + 8)
    features = np.frombuffer(content, _FEATURE, count, features_at + 12)
    # The file ends with an index of the features by name, which tagging does not need.
    if len(content) != index_at + 12 + 8 * len(names) + 4 * np.count_nonzero(features["is_move"] == 0):
        raise ValueError("the model is cut short")
    emissions, moves = np.zeros((len(names), len(tags))), np.zeros((len(tags) + 1, len(tags) + 1))
    for is_move, table in enumerate([emissions, moves]):
        own = features[features["is_move"] == is_move]
        table[own["source"], own["tag"]] = own["weight"]
    return Weights(tags, {name: row for row, name in enumerate(names)}, emissions, moves)


def _strings(content: bytes, start: int) -> list[str]:
    """A table lists where each string's record lies: its number, its size, then its bytes and a NUL."""
    count, list_at = struct.unpack_from("<2I", content, start + 16)
    firsts = (start + at + 8 for at in struct.unpack_from(f"<{count}I", content, start + list_at))
    return [content[first : content.index(0, first)].decode() for first in firsts]
