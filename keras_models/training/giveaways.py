"""Finding single codes that all but decide the label. Lists of such codes can never be complete."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.errors import DataError
from keras_models.training.stored import StoredSamples
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import Samples, last_values
from tfrecords_spec.timeline import SLOTS
from tfrecords_spec.vocabulary import Vocabulary

_PATIENTS = 2000  # of each outcome, at most
_CELLS = 4_000_000  # in a table of samples by types or categories
_SHOWN = 10


@dataclass(frozen=True)
class Giveaway:
    code: str
    evidence: str


def require_no_giveaway(train: StoredSamples, vocabulary: Vocabulary, is_allowed: Callable[[str], bool]) -> None:
    found = {giveaway.code: giveaway for giveaway in find_giveaways(train, vocabulary) if not is_allowed(giveaway.code)}
    if not found:
        return
    shown = list(found.values())[:_SHOWN]
    listed = "".join(f"\n  {giveaway.evidence}" for giveaway in shown)
    more = f"\n  There are {len(found) - _SHOWN:,} more." if len(found) > _SHOWN else ""
    drop, allow = (" ".join(f"--{verb}-code {shlex.quote(each.code)}" for each in shown) for verb in ("drop", "allow"))
    raise DataError(
        f"A single code all but decides the label among the training patients:{listed}{more}\n"
        f"It was probably recorded once the outcome was known. To train without it, pass {drop}. "
        f"If it truly is known at the prediction time, pass {allow}."
    )


def find_giveaways(train: StoredSamples, vocabulary: Vocabulary) -> Iterator[Giveaway]:
    """Each type whose presence, last value or category does so, among training patients."""
    rows, negatives_stood_for = _one_of_each_outcome(train)
    labels, types, categories = train.labels[rows], vocabulary.types, vocabulary.categories
    names = [
        f"{known.description} ({known.code})" if known.description not in ("", known.code) else known.code
        for known in types
    ]
    type_counts, category_counts = np.zeros((2, len(types))), np.zeros((2, len(categories)))
    values = []
    size = min(256, max(1, _CELLS // max(len(types), len(categories))))
    for start in range(0, len(rows), size):
        samples, outcome = train[rows[start : start + size]], labels[start : start + size]
        events = samples.events
        type_counts += _having(samples, outcome, events["type"] - FIRST_TYPE, len(types))
        for slot in range(SLOTS):
            category_counts += _having(samples, outcome, events["category"][:, slot] - FIRST_CATEGORY, len(categories))
            table = last_values(samples, events["type"] - FIRST_TYPE, events["value"][:, slot], len(types))
            sample, kind = np.nonzero(~np.isnan(table))
            values.append((kind * SLOTS + slot, table[sample, kind], outcome[sample]))

    totals = np.bincount(labels, minlength=2)
    for counts, n in _telling(type_counts, totals, negatives_stood_for):
        yield Giveaway(types[n].code, f"{names[n]} is there for {counts}.")
    for counts, n in _telling(category_counts, totals, negatives_stood_for):
        owner = categories[n].type
        yield Giveaway(types[owner].code, f"{names[owner]} is {categories[n].text!r} for {counts}.")
    column, value, outcome = (np.concatenate(part) for part in zip(*values, strict=True))
    order = np.lexsort((value, column))
    for one_column in np.split(order, np.flatnonzero(starts(column[order])))[1:]:
        if division := _dividing_value(value[one_column], outcome[one_column], totals[1]):
            owner = column[one_column[0]] // SLOTS
            yield Giveaway(types[owner].code, f"The last value of {names[owner]} is {division}.")


def _one_of_each_outcome(train: StoredSamples) -> tuple[NDArray[np.intp], float]:
    """A random sample of each outcome that a patient has, and how many negatives each stands for beside a positive."""
    shuffled, chosen, thinning = np.random.default_rng(0).permutation(len(train)), [], []
    for outcome in False, True:
        rows = shuffled[train.labels[shuffled] == outcome]
        one_each = rows[np.sort(np.unique(train.patient[rows], return_index=True)[1])]
        chosen.append(one_each[:_PATIENTS])
        thinning.append(len(one_each) / len(chosen[-1]))
    return np.sort(np.concatenate(chosen)), thinning[0] / thinning[1]


def _having(samples: Samples, labels: NDArray[np.bool_], column: NDArray[np.int32], columns: int) -> NDArray[np.int64]:
    """How many negatives, and how many positives, read an event of each column."""
    present = last_values(samples, column, np.ones(len(column), np.float32), columns) == 1
    return np.stack([present[~labels].sum(0), present[labels].sum(0)])


def _telling(
    counts: NDArray[np.float64], totals: NDArray[np.int64], negatives_stood_for: float
) -> Iterator[tuple[str, int]]:
    """The columns that divide the outcomes, or that a third of the positives have and next to no negative."""
    negatives, positives = counts
    divides = _divides(positives, totals[1], negatives, totals[0]) | _divides(
        negatives, totals[0], positives, totals[1]
    )
    common = (positives >= totals[1] / 3) & (positives >= 20)
    specific = (positives >= 50 * negatives * negatives_stood_for) & (
        positives / totals[1] >= 10 * (1 - _at_least(totals[0] - negatives, totals[0]))
    )
    for n in np.flatnonzero(divides | (common & specific)):
        yield _counted(positives[n], totals[1], negatives[n], totals[0]), int(n)


def _dividing_value(ascending: NDArray[np.float32], labels: NDArray[np.bool_], all_positives: int) -> str | None:
    """Says how a threshold divides the outcomes, if one does and a third of the positives have a value."""
    positives, negatives = labels.sum(), (~labels).sum()
    if 3 * positives < all_positives or not negatives:
        return None
    cuts = np.flatnonzero(starts(ascending))
    low_positives = np.append(0, labels.cumsum())[cuts]
    low_negatives = cuts - low_positives
    sides = {"low": (low_positives, low_negatives), "high": (positives - low_positives, negatives - low_negatives)}
    for side, (marked_positives, marked_negatives) in sides.items():
        best = np.argmax(marked_positives / positives - marked_negatives / negatives)
        if _divides(marked_positives[best], positives, marked_negatives[best], negatives):
            return f"{side} for {_counted(marked_positives[best], positives, marked_negatives[best], negatives)}"
    return None


def _divides(marked: Any, total: Any, others_marked: Any, others: Any) -> Any:
    """Whether sensitivity and specificity add up to 1.9, in so many patients that neither luck nor a merely strong
    predictor would do it. With no exception at all, fewer patients are enough."""
    seen = marked / total + 1 - others_marked / others
    sure = _at_least(marked, total) + _at_least(others - others_marked, others)
    return (seen >= 1.9) & (sure >= np.where(seen < 2, 1.72, 1.6))


def _at_least(count: Any, total: Any) -> Any:
    """The lower end of Wilson's interval for a share, at two standard errors."""
    return (count + 2 - 2 * np.sqrt(count * (total - count) / total + 1)) / (total + 4)


def _counted(positives: float, all_positives: int, negatives: float, all_negatives: int) -> str:
    return f"{positives:,.0f} of {all_positives:,} with the outcome, and {negatives:,.0f} of {all_negatives:,} without"
