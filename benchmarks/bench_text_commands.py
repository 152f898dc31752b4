"""The notes job at one and ten times the input, and Brown clustering, as whole commands with their start-up."""

import csv
import gzip
import tempfile
from pathlib import Path

from beam_jobs.notes import read_notes
from benchmarks.harness import HETEV, SCRATCH, print_table, real_data, time_command


def noteevents(texts: list[str], copies: int) -> Path:
    """The case reports in MIMIC-III's layout, written on first use."""
    path = SCRATCH / f"notes-x{copies}" / "NOTEEVENTS.csv.gz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(draft := path.with_name(".draft"), "wt", 1, "utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["ROW_ID", "SUBJECT_ID", "HADM_ID", "CATEGORY", "DESCRIPTION", "TEXT"])
            writer.writerows([n, n, n, "Discharge summary", "Report", text] for n, text in enumerate(texts * copies))
        draft.rename(path)
    return path


def main() -> None:
    source = real_data() / "case_reports"
    texts = [note.text for note in read_notes(str(source))]
    words = sum(len(text.split()) for text in texts)
    sources = {copies: noteevents(texts, copies) for copies in (1, 10)}
    rows = []
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        commands: list[tuple[str, int, list[str | Path]]] = [
            ("preprocess", copies, ["preprocess", path, "--lake", f"{folder}/lake"]) for copies, path in sources.items()
        ]
        commands.append(("brown, 1,000 clusters", 1, ["train", "brown", "--notes", source, "--out", f"{folder}/brown"]))
        for name, copies, arguments in commands:
            seconds, memory = time_command([*HETEV, *arguments])
            size = copies * words
            rows.append([name, f"{size / 1e6:.1f}", f"{seconds:.1f}", f"{size / seconds / 1e3:,.0f}", f"{memory:,.0f}"])
    print_table("Case reports", ["Command", "M words", "Seconds", "k words/s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
