"""The one place that knows how run folders of format 1 differ from today's. They are never changed on disk."""

import hashlib
from pathlib import Path
from typing import Any

import google_crc32c

_MATCHES_NO_FILE = -1


def upgrade_format_1(folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Takes the fields of a format 1 run.json, and returns them as today's format has them."""
    if record["kind"] in ("tagger", "word-features"):
        sums = record.get("checksums", {})
        record["checksums"] = {name: _as_crc32c(folder, name, sha256) for name, sha256 in sums.items()}
    if record["kind"] == "events":
        _upgrade_event_run(record)
    return record


def _upgrade_event_run(record: dict[str, Any]) -> None:
    settings = record["settings"]
    record["reach"] = max(settings["max_events"], settings["history_events"])
    # Format 1 listed a network's settings for every model.
    if record["model"] in ("gbt", "logistic"):
        reach = "history_events" if settings["history_events"] >= settings["max_events"] else "max_events"
        record["settings"] = {name: settings[name] for name in (reach, "min_count", "calibrate")}


def _as_crc32c(folder: Path, name: str, sha256: str) -> int:
    """Text runs had SHA-256 sums. A file that fails its old sum must fail the new one."""
    file = folder / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not file.is_file():
        return _MATCHES_NO_FILE
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        return _MATCHES_NO_FILE
    return google_crc32c.value(content)
