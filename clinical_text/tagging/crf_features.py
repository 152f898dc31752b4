"""What the feature CRF sees of each token, in families that each depend on one key, such as the word to its left.

Tokens share keys, so training spells out a key's features once, and tagging sums their weights once.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from clinical_text.ami.lexicon import Lexicon
from clinical_text.tagging.base import TaggerSettings
from clinical_text.tagging.features import lexical_features, parts_of_speech
from clinical_text.tokens import normalise

# Beside a word's features, of 1. It lightens the penalty on trusting the rules, so a few documents do not undo them.
_RULE_STRENGTH = 10.0
_lexical_features = lru_cache(maxsize=1 << 15)(lexical_features)


class Family(NamedTuple):
    name: str
    offset: int
    keys: list[Any]  # distinct; None stands for beyond the sentence
    of_token: np.ndarray  # a position in `keys`


@dataclass
class Features:
    """The paper's preset sees one word to each side. The default sees two, and pairs of words."""

    settings: TaggerSettings
    classes: dict[str, list[str]]  # the cluster and vector features of each normalised word
    rules: Lexicon | None = None  # where the settings say that it sees their spans

    def families(self, sentences: list[list[str]], rule_tags: list[str]) -> Iterator[Family]:
        """Over all the sentences' tokens in a row."""
        words, is_paper = list(chain.from_iterable(sentences)), self.settings.preset == "paper"
        sentence = np.pad(np.repeat(np.arange(len(sentences)), list(map(len, sentences))), 2, constant_values=-1)
        inside = {offset: np.roll(sentence, -offset)[2:-2] == sentence[2:-2] for offset in range(-2, 3)}

        def around(name: str, values: Iterable[Hashable], *offsets: int) -> Iterator[Family]:
            values = list(values)
            places = {key: place for place, key in enumerate(dict.fromkeys(chain([None], values)))}
            own = np.fromiter(map(places.__getitem__, values), np.intp, len(values))
            return (Family(name, o, list(places), np.where(inside[o], np.roll(own, -o), 0)) for o in offsets)

        yield Family("place", 0, [("first", "last"), ("last",), ("first",), ()], inside[-1] + 2 * inside[1])
        offsets = (0, -1, 1) if is_paper else (0, -1, 1, -2, 2)
        yield from around("word", words, *offsets)
        if self.settings.pos:
            yield from around("pos", chain.from_iterable(map(parts_of_speech, sentences)), *offsets)
        if not is_paper:
            plain = list(map(normalise, words))
            # A pair is filed under its second word.
            previous, following = around("pair", map(" ".join, zip(["", *plain], plain, strict=False)), 0, 1)
            yield previous._replace(of_token=np.where(inside[-1], previous.of_token, 0))
            yield following
        if self.settings.rules:
            yield from around("rule", rule_tags, 0, -1, 1)

    def spell(self, family: str, offset: int, key: Any) -> dict[str, float]:
        """A key's features, by name. The further a word is, the less it tells."""
        if family == "rule":
            return {f"{offset}:rule={key or ''}": _RULE_STRENGTH}
        if key is None:
            return {}
        if family == "pair":
            return {f"with {'next' if offset else 'previous'}={key}": 1.0}
        if family == "pos":
            return {f"{offset}:pos={key}": 1.0}
        if family == "place":
            return dict.fromkeys(["bias", *key], 1.0)
        lexical, classes = _lexical_features(key), self.classes.get(normalise(key), [])
        names = (lexical + classes, lexical[:2] + classes, lexical[:2])[abs(offset)]
        return {f"{offset}:{name}": 1.0 for name in names}
