"""Scoring with the trees that LightGBM wrote, several times as fast as LightGBM and without importing it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled

_NODE = np.dtype([("threshold", "f8"), ("column", "u4"), ("missing_goes_right", "u4"), ("children", "u4", 2)])
_DEFAULT_LEFT, _NAN_IS_MISSING = 2, 8  # bits of LightGBM's decision_type
_ROWS_AT_ONCE = 64


class Forest:
    """Takes the text of a LightGBM model with numeric splits, and the width of the tables that it will score."""

    def __init__(self, text: str, width: int) -> None:
        blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [_read_tree(block) for block in blocks]
        nodes, values, depths = zip(*trees, strict=True)
        sizes = np.array([len(tree) for tree in nodes])
        self._roots, self._depths = (sizes.cumsum() - sizes).astype(np.uint32), np.array(depths)
        self._nodes, self._values = np.concatenate(nodes), np.concatenate(values)
        self._nodes["children"] += np.repeat(self._roots, sizes)[:, None]
        if self._nodes["column"].max() >= width:  # the compiled loop checks nothing
            raise ValueError("a tree reads a column that the table lacks")

    def log_odds(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        return _descend(table, self._nodes, self._values, self._roots, self._depths)


def _read_tree(block: str) -> tuple[NDArray[np.void], NDArray[np.float64], int]:
    """The nodes, splits first and then leaves, which lead to themselves; each node's value; and the depth."""
    fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)

    def numbers(name: str, kind: type) -> Any:
        return np.array(fields[name].split(), kind)

    leaf_values = numbers("leaf_value", float)
    splits = len(leaf_values) - 1
    nodes = np.zeros(splits + len(leaf_values), _NODE)
    nodes["children"] = np.arange(len(nodes))[:, None]
    threshold, decision = numbers("threshold", float), numbers("decision_type", int)
    children = np.stack([numbers("left_child", int), numbers("right_child", int)], axis=1)
    children = np.where(children < 0, splits + ~children, children)  # LightGBM numbers its leaves -1, -2, ...
    nodes["threshold"][:splits] = threshold
    nodes["column"][:splits] = numbers("split_feature", int)
    nodes["children"][:splits] = children
    # A column that had no NaN in training takes NaN for 0.
    nodes["missing_goes_right"][:splits] = np.where(
        decision & _NAN_IS_MISSING, ~decision & _DEFAULT_LEFT, threshold < 0
    )

    depth = [0] * len(nodes)
    for parent, (left, right) in enumerate(children.tolist()):
        depth[left] = depth[right] = depth[parent] + 1  # which also fails on a child outside the tree
    return nodes, np.append(np.zeros(splits), leaf_values), max(depth)


@compiled
def _descend(table: Any, nodes: Any, values: Any, roots: Any, depths: Any) -> Any:
    """Many rows go down a tree in step and with no branch, so the processor has nothing to wait for or to guess."""
    totals, places = np.zeros(len(table)), np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table[start : start + _ROWS_AT_ONCE]
        for tree in range(len(roots)):
            places[:] = roots[tree]
            for _ in range(depths[tree]):
                for n in range(len(rows)):
                    node = nodes[places[n]]
                    value = rows[n, node["column"]]
                    goes_right = (value > node["threshold"]) | (np.isnan(value) & (node["missing_goes_right"] != 0))
                    places[n] = node["children"][np.uint8(goes_right)]
            for n in range(len(rows)):
                totals[start + n] += values[places[n]]
    return totals
