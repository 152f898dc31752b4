"""medspaCy's side of the extraction benchmarks. It runs in an environment of its own, on a job given as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import medspacy
from loguru import logger
from medspacy.ner import TargetRule
from spacy.util import filter_spans

logger.remove()  # PyRuSH would log every token.


def speed(job: dict[str, Any]) -> dict[str, float]:
    """Seconds for the texts, with its own sentence splitter and with spaCy's quicker one. Loading is not counted."""
    seconds = {}
    for splitter in ("PyRuSH", "sentencizer"):
        nlp = medspacy.load(medspacy_disable=[] if splitter == "PyRuSH" else ["medspacy_pyrush"])
        if splitter != "PyRuSH":
            nlp.add_pipe("sentencizer", first=True)
        nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, kind) for term, kind in job["terms"]])
        list(nlp.pipe(job["warm_up"]))
        start = time.process_time()
        found = sum(len(document.ents) for document in nlp.pipe(job["texts"]))
        seconds[splitter] = time.process_time() - start
        assert found
    return seconds


def assertions(job: dict[str, Any]) -> dict[str, list[str]]:
    """For the given spans, from ConText alone and with the sectionizer's help."""
    nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_pyrush"])
    context, sectionizer = nlp.create_pipe("medspacy_context"), nlp.create_pipe("medspacy_sectionizer")
    answers: dict[str, list[str]] = {"ConText": [], "ConText and sections": []}
    for text, spans in zip(job["texts"], job["spans"], strict=True):
        document = nlp(text)
        targets = [document.char_span(start, end, kind, alignment_mode="expand") for start, end, kind, _ in spans]
        document.ents = filter_spans(targets)
        for found, component in zip(answers.values(), (context, sectionizer), strict=True):
            component(document)
            found += [_assertion(target._) for target in targets]
    return answers


def _assertion(flags: Any) -> str:
    named = {"Family": flags.is_family, "Absent": flags.is_negated, "Past": flags.is_historical}
    named["Possible"] = flags.is_uncertain or flags.is_hypothetical
    return next((name for name, holds in named.items() if holds), "Present")


if __name__ == "__main__":
    job = json.load(sys.stdin)
    Path(sys.argv[2]).write_text(json.dumps({"speed": speed, "assertions": assertions}[sys.argv[1]](job)))
