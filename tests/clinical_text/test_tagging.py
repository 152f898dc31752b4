import gzip
import random
from dataclasses import dataclass

import pycrfsuite
import pytest

from clinical_text.ami import lexicon
from clinical_text.ami.lexicon import built_in_words
from clinical_text.ami.rules import Rules
from clinical_text.bio import Mention
from clinical_text.documents import Document, Span
from clinical_text.tagging import hints
from clinical_text.tagging.abbreviations import follow_abbreviations
from clinical_text.tagging.base import TaggerJob, TaggerSettings
from clinical_text.tagging.crf import FeatureCRF, training_sentences
from clinical_text.tagging.crf_features import Features
from clinical_text.tagging.experiments import cross_validate
from clinical_text.tagging.features import cluster_features, parts_of_speech
from clinical_text.tagging.folds import group_names
from clinical_text.tagging.passages import Passage
from clinical_text.tokens import tokenize
from clinical_text.words.features import WordFeatures


def patients(count):
    return [Document(f"{n}", f"pain {n}", [Span(0, 4, "S")], subject_id=f"{n // 2}") for n in range(2 * count)]


@pytest.mark.parametrize("percent", [30, 100])
def test_each_document_is_tagged_once_by_a_tagger_that_never_met_its_patient(tmp_path, percent):
    tagged = []

    @dataclass
    class Spy:
        seen: set
        uses_one_core = False

        @classmethod
        def learn(cls, job, folder):
            return cls({document.subject_id for document in job.documents})

        def tag(self, documents):
            assert self.seen.isdisjoint(document.subject_id for document in documents)
            tagged.extend(document.doc_id for document in documents)
            return [document.spans * (document.subject_id == "3") for document in documents]

    results, size = cross_validate(Spy, TaggerJob(patients(15)), 3, tmp_path, percent)
    assert sorted(map(int, tagged)) == list(range(30))
    assert size == 20 * percent / 100
    assert {group: c["S"].exact for group, c in results.groups.items() if c["S"].exact} == {"patient 3": 2}


def test_a_crf_follows_the_rules_that_it_learned_with_except_where_it_was_corrected(tmp_path, monkeypatch):
    def found(text):
        return [text[span.start : span.end] for span in tagger.tag([text])[0]]

    texts = [f"Seen today. He has {what} now." for what in ("chest pain", "nausea", "dyspnea", "a cat", "gout", "work")]
    documents = [Document(text, text, Rules().read(text).spans) for text in texts]
    documents += [Document("added", "He has wobbles now.", [Span(7, 14, "Symptom")])]
    documents += [Document("removed", "He has vomiting now.")]
    FeatureCRF.learn(TaggerJob(documents * 5, settings=TaggerSettings(rules=True)), tmp_path)
    tagger = FeatureCRF.restore(tmp_path, TaggerSettings(rules=True))
    assert Rules().read("He has vomiting now.").spans
    text = "He has diaphoresis now. He has vomiting now. He has wobbles now. He has collywobs now."
    assert found(text) == ["diaphoresis", "wobbles"]
    later_words = built_in_words() | {"Symptom": "collywobs", "any_span": "collywobs"}
    for module in (hints, lexicon):
        monkeypatch.setattr(module, "built_in_words", lambda: later_words)
    assert [text[span.start : span.end] for span in Rules().read(text).spans] == ["collywobs"]
    tagger = FeatureCRF.restore(tmp_path, TaggerSettings(rules=True))
    assert found(text) == ["diaphoresis", "wobbles"]


@pytest.mark.parametrize(
    "settings", [TaggerSettings(rules=True), TaggerSettings("paper", pos=True)], ids=["default", "paper"]
)
def test_tagging_from_the_weights_agrees_with_crfsuite(tmp_path, settings):
    """Random spans in random text give weights with no pattern, and many close calls."""
    chance, documents = random.Random(0), []
    words = ["Chest", "pain", "no", "ST", "elevation", "5.2", "troponin", "é", "the", ".", ".\n\n"]
    for number in range(60):
        tokens = tokenize(text := " ".join(chance.choices(words, k=30)))
        firsts = chance.sample(range(0, 28, 4), 6)
        spans = [Span(tokens.starts[n], tokens.ends[n + chance.randrange(3)], chance.choice("AB")) for n in firsts]
        documents.append(Document(str(number), text, spans * (number < 40)))
    clusters = {"pain": "0101", "the": "11"}
    FeatureCRF.learn(TaggerJob(documents[:40], WordFeatures(None, clusters), settings), tmp_path)
    classes = {word: cluster_features(bits) for word, bits in clusters.items()}
    features = Features(settings, classes, Rules().lexicon if settings.rules else None)
    (oracle := pycrfsuite.Tagger()).open(str(tmp_path / "model.crfsuite"))
    unseen = TaggerJob(documents[40:], settings=settings)
    expected = [oracle.tag(items) for items, _ in training_sentences(features, unseen)]
    assert FeatureCRF.restore(tmp_path, settings).label(list(map(Passage.of, unseen.documents))) == expected
    assert len({tag for tags in expected for tag in tags}) == 5


def test_features_stop_at_the_ends_of_a_sentence():
    features = Features(TaggerSettings(), {})
    job = TaggerJob([Document("", "a b\nc\n", pretokenized=True)])
    (a, b), (c,) = (
        [{name for name in item if "word=" in name or "=" not in name or "with" in name} for item in items]
        for items, _ in training_sentences(features, job)
    )
    assert a == {"bias", "first", "0:word=a", "1:word=b", "with next=a b"}
    assert b == {"bias", "last", "0:word=b", "-1:word=a", "with previous=a b"}
    assert c == {"bias", "first", "last", "0:word=c"}


def test_copies_of_a_text_join_their_groups():
    texts = [("a", "1"), ("b", "1"), ("c", "2"), ("b ", "2"), ("c", "3"), ("d", None)]
    groups = group_names([Document(f"{n}", text, subject_id=subject) for n, (text, subject) in enumerate(texts)])
    assert len(set(groups[:5])) == 1
    assert groups[5] == "document 5"


def test_an_abbreviation_follows_its_long_form():
    words = ["chest", "pain", "(", "CP", ")", "and", "CP"]
    assert [m.first for m in follow_abbreviations(words, [Mention(0, 2, "S")])] == [0, 3, 6]
    assert follow_abbreviations(words, [Mention(6, 7, "S")]) == []
    part = [Mention(0, 4, "Cath")]
    assert follow_abbreviations(["stenosis", "of", "left", "main", "(", "LM", ")", "and", "LM"], part) == part


def test_cluster_prefixes_are_the_papers():
    assert [len(feature.partition("=")[2]) for feature in cluster_features("01" * 15)] == [4, 6, 10, 20]


@pytest.mark.parametrize(("name", "least"), [("ud_english_ewt/*test*", 0.8), ("craft_pos/*.gz", 0.75)])
def test_parts_of_speech_on_treebanks(real_data, name, least):
    with gzip.open(next(real_data.glob(name)), "rt") as file:
        sentences = [[line.split("\t") for line in block.split("\n")] for block in file.read().split("\n\n")[:500]]
    right = [
        tag == row[2]
        for rows in sentences
        for row, tag in zip(rows, parts_of_speech([r[0] for r in rows]), strict=True)
    ]
    assert sum(right) / len(right) > least
