"""What a reader must know before trusting a comparison's figures."""

from hetev.reporting.bootstrap import Bootstrap
from hetev.reporting.events.comparisons import Comparison
from hetev.reporting.events.trained import as_text, differing
from hetev.reporting.wording import counted, listed
from hetev_core.bootstrap import FEWEST_PATIENTS

FEW_PATIENTS = 20


def cautions_of(comparison: Comparison) -> list[str]:
    """They are shown at the top of its section, and go into each exported file."""
    cautions = []
    for entry in comparison.entries:
        cautions += entry.record.cohort.cautions
        if entry.evaluation and entry.evaluation.cohort:
            cautions += entry.evaluation.cohort.cautions
        if entry.record.allowed_codes:
            codes = listed(entry.record.allowed_codes)
            cautions.append(f"{entry.label} was allowed to read {codes}, which all but decides the label.")
    cautions += _lake_cautions(comparison) + size_cautions(comparison.bootstrap, comparison.role)
    return list(dict.fromkeys(cautions))


def _lake_cautions(comparison: Comparison) -> list[str]:
    """Lakes can share their held-out samples and still give the models different events."""
    runs = [entry.runs[0] for entry in comparison.own_entries]
    if len({run.lake for run in runs}) < 2:
        return []
    names = differing([as_text(run.record.lake_settings) for run in runs])
    how = f"made with different {listed(names)}" if names else "made from different records"
    return [f"These models learned from different lakes, {how}. A gap between them may come from the data."]


def size_cautions(bootstrap: Bootstrap, role: str = "held-out") -> list[str]:
    """Says in plain words what the samples are too few to show."""
    labels, rarer = bootstrap.labels, bootstrap.rarer_class_patients
    if not len(labels):
        return [f"The {role} split has no samples, so there is nothing to measure the models on."]
    if not rarer:
        return [
            f"Every {role} sample is {'positive' if labels[0] else 'negative'}. AUROC, average precision and their "
            "curves compare positives with negatives, so they do not exist here. This is common with few patients: "
            "use more patients, or test on them all with `hetev train --folds 5`."
        ]
    few = f"The rarer outcome occurs in only {counted(rarer, f'{role} patient')}"
    if rarer < FEWEST_PATIENTS:
        return [f"{few}: too few for an interval. The figures are mostly chance; draw no conclusion from them."]
    if rarer < FEW_PATIENTS:
        return [f"{few}, so the figures are rough and their intervals may be too narrow."]
    return []
