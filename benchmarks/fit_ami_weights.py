"""Refits clinical_text/ami/weights.toml on the studied summaries and the short notes.

Run `python -m benchmarks.fit_ami_weights` after a change to the rules that alters their clues.
"""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import summaries
from clinical_text.ami import weighing
from clinical_text.ami.evidence import verdicts_of
from clinical_text.ami.rules import Rules

NAMES = [*weighing.GROUNDS, *weighing.FOR, *weighing.AGAINST]
# Where the fit starts from, and where a weight stays if few notes have its clue.
PRIORS = {"listed": 4, "concluded": 2, "named": 0, "suggested": -1, "suspected": -3, "undated": -2}
PRIORS |= {"denied": -4, "earlier": -4, "general": -5, "unnamed": -6}
PRIORS |= dict.fromkeys(weighing.FOR, 1) | dict.fromkeys(weighing.AGAINST, -1) | {"mimic_listed": -3}
# The rules were mended on these very notes, so they misread fewer of them than of new ones. Both of these keep the
# weights from trusting the clues as far as the notes alone would.
MISREAD = 0.005  # the share of each label that goes to the other side
PENALTY = 0.25  # on a weight's squared distance from its prior


def clue_table() -> tuple[np.ndarray, np.ndarray]:
    """A row for each note, with a 1 for each clue that it has, and whether each note is an acute MI."""
    labelled = [(note["text"], note["labels"]["ami"]) for note in summaries.load(*summaries.STUDIED)]
    labelled += [(note["text"], note["expect"].get("ami")) for note in summaries.load("short-notes")]
    rules, rows, labels = Rules(), [], []
    for text, label in labelled:
        if label:
            reading = rules.read(text)
            clues = weighing.with_criteria({clue.name: "" for clue in reading.clues}, verdicts_of(reading.evidence))
            rows.append([name in clues for name in NAMES])
            labels.append(label == "yes")
    return np.array(rows, dtype=float), np.array(labels, dtype=float)


def fit(clues: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Logistic regression, in which a clue for an infarct cannot count against one, nor the other way round."""
    priors = np.array([PRIORS[name] for name in NAMES], dtype=float)
    bounds = [(0 if name in weighing.FOR else None, 0 if name in weighing.AGAINST else None) for name in NAMES]
    targets = labels * (1 - MISREAD) + (1 - labels) * MISREAD

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = clues @ weights
        loss = np.sum(np.logaddexp(0, log_odds) - targets * log_odds) + PENALTY / 2 * np.sum((weights - priors) ** 2)
        return loss, clues.T @ (expit(log_odds) - targets) + PENALTY * (weights - priors)

    return minimize(loss_and_gradient, priors, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12).x


def main() -> None:
    clues, labels = clue_table()
    weights = fit(clues, labels)
    lines = ["# What each clue adds to the log-odds of an acute MI. benchmarks/fit_ami_weights.py writes this file."]
    lines += [f"{name} = {weight:.2f}" for name, weight in zip(NAMES, weights, strict=True)]
    Path(weighing.__file__).with_name("weights.toml").write_text("\n".join(lines) + "\n")
    print(f"Fitted on {len(labels)} notes, of which it gets {np.sum((clues @ weights >= 0) == labels)} right.")


if __name__ == "__main__":
    main()
