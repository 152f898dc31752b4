"""Shapley values: each player's mean effect over all the orders in which the players could join."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Coalitions = NDArray[np.bool_]
"""`(coalitions, players)`: who has joined."""
Worth = Callable[[Coalitions], NDArray[np.float64]]


class Shares(NamedTuple):
    start: float  # the worth of nobody
    values: NDArray[np.float64]  # They add up to the worth of everybody less `start`, also when estimated.
    exact: bool


def shapley_values(worth: Worth, players: int, budget: int) -> Shares:
    """Exact where `budget` coalitions cover them all, and otherwise the mean over a fixed sample of orders."""
    if 2**players <= budget:
        return _from_every_coalition(worth, players)
    return _from_orders(worth, players, pairs=max(budget // (2 * (players + 1)), 1))


def _from_every_coalition(worth: Worth, players: int) -> Shares:
    numbers = np.arange(2**players)
    coalitions = (numbers[:, None] >> np.arange(players)) % 2 == 1  # Bit p of its number says whether p has joined.
    worths, sizes = worth(coalitions), coalitions.sum(axis=1)
    # The share of all orders in which a player joins just after one given coalition of that size.
    weight_by_size = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    values = np.empty(players)
    for player in range(players):
        before = numbers[~coalitions[:, player]]
        gains = worths[before + 2**player] - worths[before]
        values[player] = weight_by_size[sizes[before]] @ gains
    return Shares(float(worths[0]), values, exact=True)


def _from_orders(worth: Worth, players: int, pairs: int) -> Shares:
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(players), (pairs, 1)), axis=1)
    # With each order goes its reverse, which makes the estimate exact for effects between two players.
    turns = np.concatenate([turns, players - 1 - turns])
    coalitions = turns[:, None, :] < np.arange(players + 1)[:, None]
    worths = worth(coalitions.reshape(-1, players)).reshape(len(turns), players + 1)
    gains = np.take_along_axis(np.diff(worths, axis=1), turns, axis=1)
    return Shares(float(worths[0, 0]), gains.mean(axis=0), exact=False)
