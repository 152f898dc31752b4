"""Weighs the clues into the probability of an acute MI, and says why in words."""

import math
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from clinical_text.ami.evidence import BIOMARKER, ECG_CRITERION, UNKNOWN, YES

# The first clue of a note is one of these. {} stands for the note's own words.
GROUNDS = {
    "listed": "The final diagnoses include {}",
    "concluded": "The writer diagnoses {}",
    "named": "The note names {}",
    "suggested": "The note points to {}",
    "suspected": "The note only suspects {}",
    "undated": "The note recalls {} without saying when it was",
    "denied": "The writer rules out {}",
    "earlier": "The note places {} before this episode",
    "general": "The note names {} only in general, or of someone else",
    "unnamed": "The note names no infarct",
}
FOR = {
    "markers_raised": "a biomarker is raised",
    "ischaemic_ecg": "the ECG is ischaemic",
    "named_again": "it is named more than once",
    "called_acute": "it is named as an acute one",
    "acute_lesion": "angiography found {}",
    "reperfusion": "an artery was treated ({})",
}
AGAINST = {
    "markers_normal": "the biomarkers are normal",
    "no_markers": "no biomarker is reported",
    "also_denied": "it is also denied",
    "also_earlier": "an earlier infarct could be meant",
    "not_listed": "the final diagnoses leave it out",
    "mimic_listed": "the diagnosis is {}",
    "mimic_diagnosed": "the writer diagnoses {}",
    "rival_diagnosed": "the writer finds {}",
    "mimic_named": "the note goes on to name {}",
    "open_arteries": "the arteries are open ({})",
    "antithrombotics_stopped": "treatment was withdrawn ({})",
}
_AFFIRMING = ("listed", "concluded", "named", "suggested")
_MOST_REASONS = 2  # beside the ground

Clues = Mapping[str, str]
"""The name of each clue, the ground first, and the words that gave it."""


@cache
def weights() -> dict[str, float]:
    """What each clue adds to the log-odds. benchmarks/fit_ami_weights.py fits them."""
    return tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))


def with_criteria(clues: Clues, verdicts: Mapping[str, str]) -> Clues:
    """Adds the clues that the case's criteria give, which may come from other notes or from a lab table."""
    clues = dict(clues)
    if verdicts[BIOMARKER] != UNKNOWN:
        clues.pop("no_markers", None)
        clues["markers_raised" if verdicts[BIOMARKER] == YES else "markers_normal"] = ""
    if verdicts[ECG_CRITERION] == YES:
        clues["ischaemic_ecg"] = ""
    return clues


def probability(clues: Clues) -> float:
    log_odds = sum(weights()[name] for name in clues)
    return round(1 / (1 + math.exp(-log_odds)), 4)


def is_ami(clues: Clues) -> bool:
    return probability(clues) >= 0.5


def reason(clues: Clues) -> str:
    """One sentence: the ground, and the weightiest of the clues that agree with the verdict."""
    ground, *others = clues
    diagnosed = is_ami(clues)
    phrases = FOR if diagnosed else AGAINST
    if not diagnosed and ground in ("unnamed", "general", "earlier"):
        others = [name for name in others if name in ("mimic_listed", "mimic_diagnosed", "markers_normal")]
    agreeing = sorted((name for name in others if name in phrases), key=lambda name: -abs(weights()[name]))
    support = " and ".join(phrases[name].format(f'"{clues[name]}"') for name in agreeing[:_MOST_REASONS])
    opening = GROUNDS[ground].format(f'"{clues[ground]}"')
    if diagnosed == (ground in _AFFIRMING):
        return f"{opening}; {support}." if support else f"{opening}."
    return f"{opening}, but {support or 'nothing bears it out'}."
