"""What a model does as an alert, at thresholds chosen on the tuning split and applied to the test samples."""

import numpy as np

from hetev.reporting.bootstrap import Bootstrap, by_measure
from hetev.reporting.events.cautions import FEW_PATIENTS
from hetev.reporting.events.comparisons import Comparison, Entry
from hetev.reporting.events.episodes import Episodes
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.events.trained import Trained
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Table, over_seeds
from hetev.reporting.wording import listed
from hetev_core.bootstrap import ratio

BEST_UTILITY = "Best utility"
_SENSITIVITIES = (0.8, 0.9)
_RATES = ("Sensitivity", "Specificity", "Precision", "NPV", "Share flagged")
_CHOSEN = (
    "Each run's threshold is the highest that meets the aim on its tuning split; the 95% intervals take it as fixed."
)


def choose_thresholds(tuning: Predictions, *, with_utility: bool = False) -> dict[str, float]:
    """By aim. A sample is flagged when its probability reaches the threshold. Empty without both outcomes."""
    if not tuning.has_both_classes:
        return {}
    thresholds, true, false = tuning.sums_by_threshold(tuning.labels, ~tuning.labels)
    chosen = {}
    if with_utility and (episodes := Episodes.of(tuning)) and (gains := episodes.sepsis_gains()) is not None:
        _, earned = tuning.sums_by_threshold(gains)
        chosen[BEST_UTILITY] = np.argmax(earned)
    chosen["Best F1"] = np.argmax(true / (true + false + true[-1]))
    for aim in _SENSITIVITIES:
        chosen[f"Sensitivity {aim:.0%}"] = np.argmax(true / true[-1] >= aim)
    return {aim: float(thresholds[position]) for aim, position in chosen.items()}


def _sample_thresholds(run: Trained, tested: Predictions, with_utility: bool) -> dict[str, np.ndarray]:
    """By aim, the threshold for each tested sample. A fold's is chosen by that fold's own tuning patients."""
    fold, tuning = tested.column("fold"), run.tuning
    if fold.null_count:
        # On other records, a cross-validated run takes its threshold from all its out-of-fold predictions.
        chosen = choose_thresholds(run.held_out if run.record.folds else tuning, with_utility=with_utility)
        return {aim: np.full(len(tested), threshold) for aim, threshold in chosen.items()}
    folds, position = np.unique(np.asarray(fold), return_inverse=True)
    tuning_fold = np.asarray(tuning.column("fold"))
    by_fold = [
        choose_thresholds(tuning.take(np.flatnonzero(tuning_fold == each)), with_utility=with_utility) for each in folds
    ]
    aims = [aim for aim in by_fold[0] if all(aim in chosen for chosen in by_fold)]
    return {aim: np.array([chosen[aim] for chosen in by_fold])[position] for aim in aims}


def alerts_part(comparison: Comparison) -> Part:
    """Sensitivity and the like; for repeated predictions, the burden and the warning too; for sepsis, the utility."""
    bootstrap, episodes = comparison.bootstrap, Episodes.of(comparison.samples)
    gains = episodes.sepsis_gains() if episodes and comparison.task == "sepsis" else None
    rates: list[list[Cell]] = []
    burdens: list[list[Cell]] = []
    lacking = []
    for entry in comparison.entries:
        by_seed = [
            _sample_thresholds(run, tested, gains is not None)
            for run, tested in zip(entry.runs, entry.predictions, strict=True)
        ]
        aims = [aim for aim in by_seed[0] if all(aim in thresholds for thresholds in by_seed)]
        if not aims:
            lacking.append(entry.label)
        for aim in aims:
            flags = [risks >= thresholds[aim] for risks, thresholds in zip(entry.risks, by_seed, strict=True)]
            threshold = over_seeds([thresholds[aim].mean() for thresholds in by_seed])
            measures = by_measure([_rates(flagged, bootstrap) for flagged in flags])
            rates.append([entry.label, aim, threshold, *(draws.estimate() for draws in measures)])
            if episodes:
                measures = by_measure([_burden(flagged, episodes, gains, bootstrap) for flagged in flags])
                burdens.append([entry.label, aim, *(draws.estimate() for draws in measures)])

    notes = _unreliable(comparison.entries)
    if lacking:
        notes.append(
            f"No threshold can be chosen for {listed(lacking)}: that takes tuning samples of both outcomes, and an "
            "exported run has none at all."
        )
    tables = []
    if episodes and burdens:
        tables.append(_burden_table(burdens, episodes, with_utility=gains is not None))
    if rates:
        caption = (
            "Results when samples at or above a threshold are flagged. Precision is the positive predictive value, and "
            f"NPV the negative one. {_CHOSEN}"
        )
        tables.append(
            Table("thresholds", caption, ["Model", "Aim in tuning", "Threshold", *_RATES], rates, heading_columns=1)
        )
    return Part("Alerts", notes, tables, folded=True)


def _rates(flagged: np.ndarray, bootstrap: Bootstrap) -> list[np.ndarray]:
    """In the order of _RATES."""
    (true_negatives, false_alerts), (misses, true_alerts) = bootstrap.counts_by_bin(flagged.astype(int), 2)
    alerts, silences = true_alerts + false_alerts, true_negatives + misses
    return [
        ratio(true_alerts, true_alerts + misses),
        ratio(true_negatives, true_negatives + false_alerts),
        ratio(true_alerts, alerts),
        ratio(true_negatives, silences),
        ratio(alerts, alerts + silences),
    ]


def _burden(
    flagged: np.ndarray, episodes: Episodes, gains: np.ndarray | None, bootstrap: Bootstrap
) -> list[np.ndarray]:
    """In the order of _burden_table's columns."""
    values = [flagged, episodes.new_alerts(flagged), episodes.watched_hours / 24, episodes.starts_outcome]
    alerts, new_alerts, days, outcomes, caught, warning = bootstrap.sums(*values, *episodes.warnings(flagged))
    measures = [ratio(alerts, days), ratio(new_alerts, days), ratio(caught, outcomes), ratio(warning, caught)]
    if gains is not None:
        measures.append(ratio(*bootstrap.sums(gains * flagged, np.maximum(gains, 0))))
    return measures


def _burden_table(rows: list[list[Cell]], episodes: Episodes, *, with_utility: bool) -> Table:
    header = ["Model", "Aim in tuning", "Alerts per patient-day", "New alerts per patient-day", "Events caught"]
    caption = [
        f"Alerts over {episodes.watched_hours.sum() / 24:,.0f} patient-days with {episodes.starts_outcome.sum():,} "
        "events. An alert is new if the stay's previous prediction gave none."
    ]
    if episodes.outcome_times_known:
        header.append("Hours of warning")
        caption.append(
            "An event is caught by an alert before it and within the task's horizon. The warning is the mean time "
            "from the first such alert."
        )
    else:
        header.append("Hours to the last positive label")
        caption.append(
            "The labels do not say when events happened, so an event is an unbroken row of positive labels. It is "
            "caught by an alert on any of them, and the hours are the mean from the first such alert."
        )
    if with_utility:
        header.append("Utility")
        caption.append("Utility is the score of the PhysioNet 2019 challenge: 1 at best, and 0 for no alerts.")
    return Table("alerts", " ".join([*caption, _CHOSEN]), header, rows, heading_columns=1)


def _unreliable(entries: list[Entry]) -> list[str]:
    tunings = [entry.runs[0].tuning for entry in entries]
    fewest = min(len(np.unique(tuning.patient[tuning.labels])) for tuning in tunings)
    if 0 < fewest < FEW_PATIENTS:
        return [f"Some thresholds are unreliable: only {fewest} of the tuning patients had the outcome."]
    return []
