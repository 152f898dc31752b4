"""Which of a source's codes a run reads, and as what."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tfrecords_spec.concepts import ConceptMap, ConceptRow, as_concepts
from tfrecords_spec.timeline import Timelines
from tfrecords_spec.vocabulary import fold, look_up

ALL, CONCEPTS_ONLY, RAW = "all", "concepts", "raw"
"""The choices of --inputs: mapped codes as their concepts and others raw, concepts alone, or every code raw."""


class CodeReader:
    """Rewrites raw timelines into those that a run encodes. Training and prediction both come through here.

    Args:
        inputs: ALL, CONCEPTS_ONLY or RAW.
        layouts: The layouts whose known codes may occur.
        concepts: Rows of `--concepts` files, as JSON. A later row for a code replaces an earlier one.
        dropped: The values of `--drop-code`, which may name raw codes or concepts.
    """

    def __init__(self, inputs: str, layouts: Iterable[str], concepts: Sequence[Any], dropped: Sequence[str]) -> None:
        self.inputs, self.dropped = inputs, dropped
        self.concepts = ConceptMap(layouts, msgspec.convert(list(concepts), list[ConceptRow]))

    def rewrite(self, timelines: Timelines) -> Timelines:
        timelines = self._without_dropped(timelines)
        if self.inputs == RAW:
            return timelines
        return self._without_dropped(as_concepts(timelines, self.concepts, only=self.inputs == CONCEPTS_ONLY))

    def _without_dropped(self, timelines: Timelines) -> Timelines:
        if not self.dropped:
            return timelines
        is_dropped = look_up(timelines.strings, timelines.code, lambda code: is_named(code, self.dropped))
        return timelines.keep_events(is_dropped == 0)


def is_named(code: str, options: Iterable[str]) -> bool:
    """Whether a value of --drop-code or --allow-code means this code.

    `creatinine` also means `creatinine//mg/dL`, and `DISCHARGE*` means every code that begins so.
    """
    beginnings = (fold(option[:-1]) if option.endswith("*") else f"{fold(option)}//" for option in options)
    return f"{fold(code)}//".startswith(tuple(beginnings))
