"""Invented notes with their right verdicts. README.md says how each file was made and used."""

import json
from pathlib import Path
from typing import Any

from clinical_text.ami.cases import NoteFindings, judge_case
from clinical_text.ami.rules import Rules

FOLDER = Path(__file__).parent
STUDIED = ("studied-1", "studied-2", "studied-3")


def load(*names: str) -> list[dict[str, Any]]:
    """The lines of those files."""
    return [json.loads(line) for name in names for line in (FOLDER / f"{name}.jsonl").read_bytes().splitlines()]


def judge(rules: Rules, text: str) -> dict[str, Any]:
    """The columns of cases.csv for one note."""
    return judge_case([NoteFindings.of("note", text, rules.read(text))], [], rules.limits).verdicts
