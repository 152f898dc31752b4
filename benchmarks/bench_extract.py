"""`hetev extract` against medspaCy with the same terms, then on 60,000 summaries, and on one very long note.

HETEV_BENCH_SUMMARIES sets a smaller number of summaries.
"""

import gzip
import json
import os
import shutil
import subprocess
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.harness import HETEV, ROOT, SCRATCH, peer_python, print_table, real_data, time_command
from clinical_text.ami.rules import Rules

FOLDER = SCRATCH / "extract"
SUMMARY_WORDS = 1300


def ask_medspacy(task: str, job: dict[str, Any]) -> dict[str, Any]:
    python = peer_python("medspacy", "medspacy==1.3.1")
    answer = SCRATCH / "medspacy.json"
    subprocess.run(
        [python, ROOT / "benchmarks" / "medspacy_peer.py", task, answer], input=json.dumps(job).encode(), check=True
    )
    return json.loads(answer.read_text())


def summaries() -> list[str]:
    """Cardiac case reports, cut to a summary's length. They hold more evidence a word than most notes do."""
    with gzip.open(real_data() / "case_reports" / "cardiac.jsonl.gz", "rt", encoding="utf-8") as file:
        words = (word for line in file for word in json.loads(line)["text"].split())
        return [" ".join(summary) for summary in zip(*[words] * SUMMARY_WORDS, strict=False)]


def write_notes(texts: list[str], count: int) -> Path:
    with (path := FOLDER / f"notes-{count}.jsonl").open("w") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            file.write(json.dumps({"id": number, "subject_id": number // 2, "hadm_id": number, "text": text}) + "\n")
    return path


def cpu_seconds(rules: Rules, texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        rules.read(text)
    return time.process_time() - start


def race(texts: list[str], warm_up: list[str]) -> None:
    rules, words = Rules(), len(texts) * SUMMARY_WORDS
    cpu_seconds(rules, warm_up)
    ours = cpu_seconds(rules, texts)
    terms = {(text[span.start : span.end].lower(), span.type) for text in texts for span in rules.read(text).spans}
    theirs = ask_medspacy("speed", {"texts": texts, "warm_up": warm_up, "terms": sorted(terms)})
    rows = [("hetev", ours), *((f"medspaCy, sentences by {name}", seconds) for name, seconds in theirs.items())]
    print_table(
        f"Spans and assertions in {words:,} words, one core. medspaCy has the {len(terms):,} phrases that hetev finds.",
        ["", "k words/s", "hetev is faster by"],
        [(name, f"{words / seconds / 1000:,.0f}", f"{seconds / ours:.1f}x") for name, seconds in rows],
    )


def scale(texts: list[str], most: int) -> None:
    rows = []
    for count in (10, most // 10, most):
        notes = write_notes(texts, count)
        seconds, memory = time_command([*HETEV, "extract", notes, "--out", FOLDER / "out"])
        rows.append((f"{count:,}", f"{seconds:.1f}", f"{count * SUMMARY_WORDS / seconds / 1000:,.0f}", f"{memory:.0f}"))
        shutil.rmtree(FOLDER / "out")
        notes.unlink()
    print_table("The whole command", ["Summaries", "Seconds", "k words/s", "Largest process, MB"], rows)


def long_notes(texts: list[str]) -> None:
    rules, rows = Rules(), []
    for name, text in {
        "Case reports": " ".join(texts),
        "Evidence with no full stop": "no chest pain, troponin 5 " * 40_000,
    }.items():
        rows.append((name, *(f"{cpu_seconds(rules, [text[:size]]):.2f}" for size in (10_000, 100_000, 1_000_000))))
    print_table("Seconds for one note with no line break", ["", "10 kB", "100 kB", "1 MB"], rows)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    texts = summaries()
    scale(texts, int(os.environ.get("HETEV_BENCH_SUMMARIES", 60_000)))  # first: a child's peak memory starts at ours
    race(texts[:100], texts[100:120])
    long_notes(texts)


if __name__ == "__main__":
    main()
