"""What the text commands print."""

from collections import Counter

from cli.terminal import print_table
from clinical_text.scores import Counts


def irregularities(counts: Counter[str]) -> list[str]:
    return [f"{count:,} {rule}." for rule, count in counts.items() if count]


def show_scores(first_column: str, totals: dict[str, Counts]) -> None:
    rows = [
        (name, c.gold, c.strict.precision, c.strict.recall, c.strict.f1, c.overlap.f1) for name, c in totals.items()
    ]
    print_table(None, [first_column, ">Spans", ">Precision", ">Recall", ">Strict F1", ">Overlap F1"], rows)
