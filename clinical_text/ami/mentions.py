"""Finding the five types of span."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from clinical_text.ami.lexicon import CATH, DIAGNOSIS, ECG, LAB, SYMPTOM, Lexicon
from clinical_text.ami.passage import Match, Mention, Sentence
from clinical_text.documents import Span

# Of two that overlap, the earlier here is kept: "ST elevation" within the name of a diagnosis is no ECG finding.
_CLASSES = (LAB, DIAGNOSIS, ECG, CATH, SYMPTOM, "doubtful_ECG", "doubtful_Cath", "doubtful_Diagnosis")
_AMBIGUOUS = ("mi", "cp")
_TESTS = ("about_ecg", "about_cath", "about_ct", "about_other_test")


def find_mentions(lexicon: Lexicon, sentences: Sequence[Sentence]) -> list[Mention]:
    mentions = []
    means_other = cache(lambda name: any(sentence.search(f"other_{name}") for sentence in sentences))
    needed_words = lexicon["any_span"].may_match
    patterns = [(name, lexicon[name].needs or frozenset(), lexicon[name].regex) for name in _CLASSES]
    for index, sentence in enumerate(sentences):
        if not needed_words(codes := sentence.codes):
            continue
        present = set(codes)
        found = [
            (name, match)
            for name, needs, regex in patterns
            if not (needs and needs.isdisjoint(present))
            for match in regex.finditer(codes)
        ]
        if not found:
            continue
        taken = {at for match in sentence.all("ignore") for at in range(*match.span())}
        for name, match in found:
            bare = name in (DIAGNOSIS, SYMPTOM) and len(match[0]) == 1 and sentence.tokens.words[match.start()].lower()
            if bare in _AMBIGUOUS and means_other(bare):
                continue
            if taken.isdisjoint(range(*match.span())) and _fits(name, match, sentences, index):
                taken.update(range(*match.span()))
                kind = name.removeprefix("doubtful_")
                mentions.append(Mention(kind, index, *match.span(), *sentence.offsets(*match.span())))
    return sorted(mentions, key=lambda mention: mention.start)


def place_spans(sentences: Sequence[Sentence], spans: Sequence[Span]) -> Iterator[Mention]:
    """A tagger's spans as mentions. One that runs over a sentence's end is read in its first sentence."""
    starts = [sentence.start for sentence in sentences]
    for span in sorted(spans, key=lambda span: span.start):
        index = max(bisect_right(starts, span.start) - 1, 0)
        tokens = sentences[index].tokens
        first = bisect_right(tokens.ends, span.start)
        yield Mention(span.type, index, first, max(first, bisect_left(tokens.starts, span.end)), span.start, span.end)


def _fits(name: str, match: Match, sentences: Sequence[Sentence], index: int) -> bool:
    sentence, (first, last) = sentences[index], match.span()
    if name == "doubtful_ECG":
        return _test_reported(sentences, index, first, reach=2) == "about_ecg"
    if name == CATH:
        return _test_reported(sentences, index, first, reach=2) != "about_ct"
    if name == "doubtful_Cath":
        if sentence.search("other_vessel", first - 3, last) or sentence.match("of_other_vessel", last):
            return False
        if sentence.search("coronary_context"):
            return _test_reported(sentences, index, first, reach=2) != "about_ct"
        test = _test_reported(sentences, index, first, reach=6)
        after_vessel = any(near.search("coronary_context") for near in sentences[max(index - 3, 0) : index])
        return not sentence.search("other_vessel") and (test == "about_cath" or (after_vessel and not test))
    if name == "doubtful_Diagnosis":
        nearby = sentences[max(index - 2, 0) : index + 2]
        return any(near.search("about_heart") for near in nearby) and not any(
            near.search("other_organ") for near in nearby
        )
    return True


def _test_reported(sentences: Sequence[Sentence], index: int, first: int, reach: int) -> str | None:
    """The test last named before a token, at most `reach` sentences back, or else one named later in its sentence."""
    for back in range(index, max(index - reach, 0) - 1, -1):
        named = [
            (match.end(), -match.start(), test)
            for test in _TESTS
            for match in sentences[back].all(test)
            if back < index or match.start() < first
        ]
        if named:
            return max(named)[2]
    return next((test for test in _TESTS if sentences[index].search(test, first)), None)
