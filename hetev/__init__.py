"""From raw clinical records to a result that can be published. Each command of `hetev` is a function here.

Example:
    >>> lake = hetev.preprocess(events, labels=labels, lake="lake")
    >>> run = hetev.train("helstm", lake=lake, out="runs/a")
    >>> risks = run.predict(new_events, at=times)
    >>> hetev.report(out="report.html")
    >>> cases = hetev.extract(["Acute inferior STEMI."]).cases
"""

import importlib
from typing import Any

# Now and not on first use, or importing the package hetev.demo would put it in the place of this function.
from hetev.demo import demo

# Each name is imported on first use, since Beam and TensorFlow take seconds to load.
_HOMES = {
    "DataError": "hetev_core.errors",
    "show_progress": "hetev_core.progress",
    "preprocess": "hetev.preprocessing",
    "inspect": "hetev.inspection",
    "label": "hetev.labelling",
    "train": "hetev.training",
    "ablate": "hetev.ablation",
    "report": "hetev.reporting.workflow",
    "load_run": "hetev.prediction",
    "predict": "hetev.prediction",
    "remarks_of": "hetev.prediction",
    "explain": "hetev.explanation",
    "export": "hetev.exporting",
    "evaluate": "hetev.evaluation",
    "extract": "hetev.extraction.workflow",
    "validate": "hetev.validation",
    "agreement": "hetev.agreements",
    "load_tagger": "hetev.text.taggers",
}
__all__ = ["demo", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hetev' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
