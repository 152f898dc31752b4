from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from sklearn.metrics import cohen_kappa_score

from clinical_text.agreement import pair_documents, span_agreement
from clinical_text.annotations import read_annotations
from clinical_text.bio import find_mentions, to_spans, to_tags
from clinical_text.documents import Document, Span
from clinical_text.scores import ALL, Counts, score_documents
from clinical_text.tokens import tokenize
from hetev_core.errors import DataError

TAG = st.sampled_from(["O", "O", "B-A", "I-A", "B-B", "I-B"])
PAIRS = st.lists(st.tuples(TAG, TAG), max_size=15).map(lambda pairs: [("B-A", "B-A"), ("O", "O"), *pairs])


def document(tags):
    text = "w " * len(tags)
    return Document("d", text, to_spans(tokenize(text), find_mentions(tags)))


@given(st.lists(PAIRS, min_size=1, max_size=3))
def test_strict_scores_are_seqevals(sentences):
    gold, predicted = ([[pair[side] for pair in pairs] for pairs in sentences] for side in (0, 1))
    theirs = classification_report(gold, predicted, output_dict=True, zero_division=0)
    for kind, c in score_documents(*([document(tags).spans for tags in side] for side in (gold, predicted))).items():
        expected = theirs["micro avg" if kind == ALL else kind]
        assert (c.strict.precision, c.strict.recall, c.strict.f1, c.gold) == pytest.approx(tuple(expected.values()))
        assert c.gold == c.exact + c.wrong_boundary + c.wrong_type + c.missed


def test_each_class_of_error_and_one_match_for_each_span():
    gold = [Span(0, 5, "A"), Span(10, 20, "A"), Span(30, 35, "A"), Span(40, 45, "A")]
    predicted = [Span(0, 5, "A", "Past"), Span(10, 12, "A"), Span(15, 20, "A"), Span(30, 35, "B"), Span(45, 50, "A")]
    counts = score_documents([gold], [predicted])[ALL]
    assert counts == Counts(gold=4, predicted=5, exact=1, wrong_boundary=1, wrong_type=1, missed=1, spurious=2)
    assert counts.overlap.f1 == 4 / 9


@given(PAIRS)
def test_kappa_is_scikit_learns(pairs):
    first, second = map(document, zip(*pairs, strict=True))
    expected = cohen_kappa_score(*(to_tags(tokenize(side.text), side.spans) for side in (first, second)))
    assert span_agreement([(first, second)])[ALL].strict_kappa == pytest.approx(expected)


def test_unstrict_agreement_forgives_boundaries():
    found = span_agreement([(document(["B-A", "I-A", "O", "O"]), document(["O", "B-A", "O", "O"]))])["A"]
    assert (found.strict_f1, found.unstrict_f1, found.unstrict_kappa) == (0, 1, 1)
    assert found.strict_kappa < 0.2


def test_other_texts_are_not_compared():
    with pytest.raises(DataError, match="differ"):
        pair_documents([Document("d", "a\nb")], [Document("d", "a\r\nb")])


def test_the_ami_corpus_agrees_as_published(real_data):
    pairs = pair_documents(*(read_annotations([real_data / "ami" / name], Counter()) for name in ("corpus", "second")))
    assert (len(pairs), round(span_agreement(pairs)[ALL].strict_f1, 3)) == (25, 0.964)
