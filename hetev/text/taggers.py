"""Loading a tagger's run folder, whatever its model."""

import pkgutil
from pathlib import Path
from typing import Any

from clinical_text.runs import TaggerRecord
from clinical_text.tagging.base import Tagger
from hetev.text.models import TAGGERS
from hetev.text.options import location
from hetev_core import runs


def load_tagger(run: Any) -> Tagger:
    """Loads a trained tagger, after checking its files.

    Args:
        run: The tagger's run folder, or the result of `hetev.train`.

    Returns:
        A tagger whose `tag(texts)` gives a list of spans for each text.

    Example:
        >>> hetev.load_tagger("runs/crf-corpus-0").tag(["No chest pain."])
        [[Span(start=3, end=13, type='Symptom', assertion=None)]]
    """
    folder = Path(location(run))
    record = read_tagger_record(folder)
    runs.verify(folder, record.checksums)
    with runs.restoring(folder):
        return tagger_class(record.model).restore(folder, record.settings)


def tagger_class(model: str) -> type[Tagger]:
    return pkgutil.resolve_name(TAGGERS[model])


def read_tagger_record(run: Path) -> TaggerRecord:
    record = runs.read_record(run, "tagger", TaggerRecord, f"tagger ({', '.join(TAGGERS)})")
    runs.require_known_model(run, record.model, TAGGERS)
    return record
