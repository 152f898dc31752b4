"""hetev.evaluate"""

from typing import Any

from hetev.text.evaluation import evaluate_tagger


def evaluate(run: Any, *, annotations: Any = None, **options: Any) -> Any:
    """Scores a tagger on annotated documents, and keeps the result in its run folder for the report."""
    return evaluate_tagger(run, annotations, **options)
