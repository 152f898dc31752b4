"""The rules of `hetev extract` on the model-labelled AMI corpus, and their assertions against medspaCy's ConText."""

import csv

from benchmarks.bench_extract import ask_medspacy
from benchmarks.harness import print_table, real_data
from clinical_text.ami.cases import NoteFindings, judge_case
from clinical_text.ami.lexicon import LAB, TYPES
from clinical_text.ami.rules import Rules
from clinical_text.brat import read_brat
from clinical_text.documents import Document
from clinical_text.scores import ALL, match_spans, score_documents


def measure(documents: list[Document], criteria: dict[str, dict[str, str]]) -> dict[str, str]:
    rules = Rules()
    readings = [rules.read(document.text) for document in documents]
    scores = score_documents([document.spans for document in documents], [reading.spans for reading in readings])
    figures = {
        f"F1, {kind}": f"{100 * scores[kind].strict.f1:.1f} / {100 * scores[kind].overlap.f1:.1f}"
        for kind in (ALL, *TYPES)
    }

    matched = [
        [
            (gold, ours)
            for gold, ours in match_spans(document.spans, reading.spans)
            if gold and ours and gold.type == ours.type
        ]
        for document, reading in zip(documents, readings, strict=True)
    ]
    job = {
        "texts": [document.text for document in documents],
        "spans": [[ours for _, ours in pairs] for pairs in matched],
    }
    truths = [gold for pairs in matched for gold, _ in pairs]
    answers = {"hetev": [ours.assertion for pairs in matched for _, ours in pairs]} | ask_medspacy("assertions", job)
    for name, found in answers.items():
        right = [(gold.type, gold.assertion == answer) for gold, answer in zip(truths, found, strict=True)]
        shares = ([is_right for kind, is_right in right if kind != without] for without in (None, LAB))
        figures[f"Assertion, {name}"] = " / ".join(f"{sum(share) / len(share):.3f}" for share in shares)

    verdicts = {
        document.doc_id: judge_case(
            [NoteFindings.of(document.doc_id, document.text, reading)], [], rules.limits
        ).verdicts
        for document, reading in zip(documents, readings, strict=True)
    }
    for name in ("pain", "biomarker", "ecg", "ami"):
        agreed = sum((found[name] == "yes") == (criteria[doc_id][name] == "yes") for doc_id, found in verdicts.items())
        figures[name] = f"{agreed} of {len(documents)} ({agreed / len(documents):.1%})"
    return figures


def main() -> None:
    folder = real_data() / "ami"
    held_out = set((folder / "test-ids.txt").read_text().split())
    criteria = {row["id"]: row for row in csv.DictReader((folder / "corpus-criteria.csv").read_text().splitlines())}
    documents = read_brat(folder / "corpus")
    columns = [
        measure([each for each in documents if (each.doc_id in held_out) == side], criteria) for side in (True, False)
    ]
    print_table(
        "F1 is strict / overlap. Assertion is accuracy on matched spans: all / without Lab.",
        ["", "Held out", "Seen in writing the rules"],
        [(name, *(column[name] for column in columns)) for name in columns[0]],
    )


if __name__ == "__main__":
    main()
