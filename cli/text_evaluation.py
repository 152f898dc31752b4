from typing import Any

from cli.text_output import show_evaluation
from hetev.text.evaluation import evaluate_tagger


def evaluate(run: Any, annotations: Any, conll: Any, *, json: bool) -> None:
    show_evaluation(evaluate_tagger(run, annotations, conll=conll), json=json)
