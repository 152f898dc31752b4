"""Loading a tagger's run folder, whatever its model."""

import hashlib
import pkgutil
from pathlib import Path

from cli.text_models import TAGGERS
from clinical_text.runs import TaggerRecord
from clinical_text.tagging.base import Tagger
from hetev_core import runs


def tagger_class(model: str) -> type[Tagger]:
    return pkgutil.resolve_name(TAGGERS[model][0])


def load_tagger(run: Path | str) -> Tagger:
    """>>> load_tagger("runs/crf-corpus-0").tag(["No chest pain."])
    [[Span(start=3, end=13, type='Symptom', assertion=None)]]
    """
    run = Path(run)
    record = read_tagger_record(run)
    runs.verify(run, record.checksums)
    with runs.restoring(run):
        return tagger_class(record.model).restore(run, record.settings)


def read_tagger_record(run: Path) -> TaggerRecord:
    record = runs.read_record(run, "tagger", TaggerRecord, f"tagger ({', '.join(TAGGERS)})")
    runs.require_known_model(run, record.model, TAGGERS)
    return record


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
