"""The one place that knows how run folders of format 1 differ from today's. They are never changed on disk."""

import hashlib
from pathlib import Path
from typing import Any

import google_crc32c
import msgspec

from hetev_core.cohorts import TaskSummary
from hetev_core.old_lakes import upgrade_settings, upgrade_task

_MATCHES_NO_FILE = -1
_COMMONEST = 20
_GATE = {"filter_units", "phase_gate", "log_period_range", "open_ratio"}
_IDLE_SETTINGS = {"helstm": set(), "ensemble": set(), "lstm": _GATE, "phased-lstm": {"filter_units", "phase_gate"}}


def upgrade_format_1(folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Takes the fields of a format 1 run.json, and returns them as today's format has them."""
    if record["kind"] in ("tagger", "word-features"):
        sums = record.get("checksums", {})
        record["checksums"] = {name: _as_crc32c(folder, name, sha256) for name, sha256 in sums.items()}
    if record["kind"] == "events":
        _upgrade_event_run(folder, record)
    if record["kind"] == "event-ablation":
        record["cautions"] = upgrade_task(record["task"], TaskSummary("", False, [], {}), {}, "").cautions
    return record


def _upgrade_event_run(folder: Path, record: dict[str, Any]) -> None:
    settings, cohort = record["settings"], msgspec.convert(record["cohort"], TaskSummary)
    record["reach"] = max(settings["max_events"], settings["history_events"])
    record["format_version"] = 2  # as an export of it is written
    record["hetev_version"] = "0.2.0"
    record["main_inputs"] = _main_inputs(folder, cohort.splits["train"].patients)
    upgraded = upgrade_task(record["task"], cohort, record["lake_settings"], record["lake_fingerprint"])
    record["cohort"] = msgspec.to_builtins(upgraded)
    record["lake_settings"] = upgrade_settings(record["lake_settings"], record["layout"])
    record["settings"] = _acting_settings(record["model"], settings)


def _acting_settings(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 listed all of helstm's settings for every model."""
    if model in ("gbt", "logistic"):
        reach = max(settings["max_events"], settings["history_events"])
        return {"max_events": reach, "min_count": settings["min_count"], "calibrate": settings["calibrate"]}
    idle = _IDLE_SETTINGS.get(model, _GATE | {"pooling", "forecast_weight"}) | {"anneal_epochs"}
    if not settings["phase_gate"]:
        idle |= {"log_period_range", "open_ratio"}
    if not settings["summary_path"]:
        idle |= {"history_events"}
    return {name: value for name, value in settings.items() if name not in idle}


def _main_inputs(folder: Path, patients: int) -> list[dict[str, Any]]:
    """From the insights. An export has none, so there the commonest types weigh alike."""
    types = _read_or_empty(folder / "vocabulary.json").get("types", [])
    shares = {known["code"]: known["patients"] / patients for known in types if known["patients"]}
    influence = _read_or_empty(folder / "insights.json").get("influence", [])
    weights = {entry["code"]: entry["mean_change"] for entry in influence if entry["code"] in shares}
    if not sum(weights.values()):
        weights = dict.fromkeys(list(shares)[:_COMMONEST], 1.0)
    total = sum(weights.values())
    return [{"code": code, "weight": weight / total, "usual_share": shares[code]} for code, weight in weights.items()]


def _read_or_empty(file: Path) -> dict[str, Any]:
    """Whoever needs the file itself reports that it is missing or damaged."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, Any])
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}


def _as_crc32c(folder: Path, name: str, sha256: str) -> int:
    """Text runs had SHA-256 sums. A file that fails its old sum must fail the new one."""
    file = folder / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not file.is_file():
        return _MATCHES_NO_FILE
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        return _MATCHES_NO_FILE
    return google_crc32c.value(content)
