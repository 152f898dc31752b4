"""The verdicts of `hetev extract` on invented, model-labelled discharge summaries."""

from typing import Any

import numpy as np
from scipy.stats import binomtest

from benchmarks import summaries
from benchmarks.harness import print_table
from clinical_text.ami.rules import Rules


def share(right: np.ndarray) -> str:
    """With its 95% Wilson interval."""
    if not len(right):
        return "none"
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return f"{right.sum()} of {len(right)}, {right.mean():.1%} ({low:.0%} to {high:.0%})"


def measure(labels: list[dict[str, str]], verdicts: list[dict[str, Any]]) -> dict[str, str]:
    truth = {name: np.array([each[name] for each in labels]) for name in labels[0]}
    found = {name: np.array([each[name] for each in verdicts]) for name in verdicts[0]}
    right = {name: truth[name] == found[name] for name in truth if name in found}
    is_case = truth["ami"] == "yes"
    figures = {
        "ami": share(right["ami"]),
        "ami, sensitivity": share(right["ami"][is_case]),
        "ami, PPV": share(right["ami"][found["ami"] == "yes"]),
        **{name: share(right[name]) for name in ("pain", "biomarker", "ecg")},
        "perioperative, sensitivity": share(right["perioperative"][truth["perioperative"] == "yes"]),
        "perioperative, PPV": share(right["perioperative"][found["perioperative"] == "yes"]),
    }
    if "ami_probability" in found:
        probability = found["ami_probability"]
        least_certain = np.argsort(np.abs(probability - 0.5), kind="stable")[: len(labels) // 5]
        errors = ~right["ami"]
        figures["subtype, of the infarcts"] = share(right["subtype"][is_case])
        figures["Errors in the least certain fifth"] = f"{errors[least_certain].sum()} of {errors.sum()}"
        figures["Errors that the probabilities expect"] = f"{np.minimum(probability, 1 - probability).sum():.1f}"
        figures["Brier score"] = f"{np.mean((probability - is_case) ** 2):.3f}"
    return figures


def main() -> None:
    rules, columns = Rules(), []
    for notes in (summaries.load("unread"), summaries.load(*summaries.STUDIED)):
        verdicts = [summaries.judge(rules, note["text"]) for note in notes]
        columns.append(measure([note["labels"] for note in notes], verdicts))
    print_table(
        "Invented summaries that are judged right, with 95% intervals.",
        ["", "Unread", "Studied and fitted on"],
        [(name, *(column[name] for column in columns)) for name in columns[0]],
    )


if __name__ == "__main__":
    main()
