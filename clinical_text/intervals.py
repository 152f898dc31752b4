"""95% intervals for proportions and for Cohen's kappa."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from clinical_text.case_lists import Interval

_Z = 1.959963984540054


def proportion(count: int, total: int) -> Interval:
    """With Wilson's interval."""
    if not total:
        return Interval()
    share = count / total
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half_width = _Z * sqrt(count * (1 - share) + _Z**2 / 4) / (total + _Z**2)
    low = centre - half_width if count else 0.0
    high = centre + half_width if count < total else 1.0
    return Interval(share, low, high)


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> Interval:
    """Of two raters' answers, with the large-sample interval of Fleiss, Cohen and Everitt (1969).

    Their variance is 0 where the raters always agree, or one never varies. The interval is then that of the share
    agreed on, rescaled as kappa is.
    """
    names = sorted({answer for pair in pairs for answer in pair})
    if len(names) < 2:
        return Interval()
    counts = np.zeros((len(names), len(names)))
    for first, second in pairs:
        counts[names.index(first), names.index(second)] += 1
    shares = counts / len(pairs)
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    agreed, by_chance = int(np.trace(counts)), float(rows @ columns)

    def rescaled(share: float | None) -> float:
        return max(((share or 0) - by_chance) / (1 - by_chance), -1.0)

    kappa = rescaled(agreed / len(pairs))
    influence = np.eye(len(names)) - (1 - kappa) * np.add.outer(columns, rows)  # of one case in each cell
    spread = np.sum(shares * (influence - np.sum(shares * influence)) ** 2)
    if spread < 1e-12:
        share = proportion(agreed, len(pairs))
        return Interval(kappa, rescaled(share.low), rescaled(share.high))
    half_width = _Z * sqrt(spread / len(pairs)) / (1 - by_chance)
    return Interval(kappa, max(kappa - half_width, -1.0), min(kappa + half_width, 1.0))
