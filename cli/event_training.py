"""What `hetev train` and `hetev ablate` say of an event model's run."""

from typing import TYPE_CHECKING

from cli.next_steps import report_command
from cli.terminal import say

if TYPE_CHECKING:
    from hetev.prediction import Run, Scores

_FEW_SAMPLES = 10


def show_run(run: "Run") -> None:
    record = run.record
    epochs = f", best at epoch {record.best_epoch} of {len(record.history)}" if record.best_epoch else ""
    say(f"{run.path}: {record.model} on {record.task}{epochs}.")
    if record.split:
        say(f"Patients were split {record.split}.")
    for remark in run.remarks:
        say(remark)
    say(describe_scores("Tuning", run.scores("tuning")))
    say(describe_scores("Out of fold" if record.folds else "Held out", run.scores("held_out")))
    say("Choose among runs by the tuning score, so that the held-out one stays fair.")
    say(f"Next: {report_command(run.path)}")


def describe_scores(split: str, scores: "Scores") -> str:
    if not scores.samples:
        return f"{split}: there are no samples to score."
    opening = f"{split}, {scores.positives:,} positive of {scores.samples:,}:"
    loss = f"cross-entropy {scores.cross_entropy:.3f}"
    if scores.auroc is None:
        return f"{opening} {loss}. AUROC and average precision need both outcomes, so use more patients for those."
    line = f"{opening} AUROC {scores.auroc:.3f}, average precision {scores.average_precision:.3f}, {loss}."
    if min(scores.positives, scores.samples - scores.positives) < _FEW_SAMPLES:
        return f"{line} With so few of one outcome, these are largely chance."
    return line
