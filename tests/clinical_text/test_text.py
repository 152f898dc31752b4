import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinical_text.sections import find_sections
from clinical_text.sentences import find_sentences, sentence_starts
from clinical_text.tagging.passages import LONGEST_SENTENCE, Passage
from clinical_text.tokens import normalise, tokenize

PIECES = [
    "PLAN:",
    "Pain",
    "no",
    " ",
    ". ",
    ".,",
    "\n",
    "\r\n",
    "[**Name 1**]",
    "[**",
    "___",
    "1.",
    "5.2",
    "e\u0301",
    "𝛼",
    "-",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


def visible(text):
    return "".join(text.split()).replace("\u200b", "").replace("\ufeff", "")


def sentences(text):
    return [text[start:end] for start, end in find_sentences(text)]


@given(TEXTS)
def test_tokens_sentences_and_sections_point_at_all_of_the_text(text):
    tokens, sections = tokenize(text), find_sections(text)
    assert tokens.words == [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert visible("".join(tokens.words)) == visible("".join(sentences(text))) == visible(text)
    assert "".join(text[section.start : section.end] for section in sections) == text
    assert all(section.start <= section.body <= section.end for section in sections)
    firsts = sentence_starts(text, tokens)
    assert firsts == sorted(set(firsts))
    assert [word for words in Passage.of(text).sentences() for word in words] == tokens.words


def test_numbers_units_and_both_masks():
    words = tokenize("CK-MB 1,250U/L, V1 0.05 on [**2101-1-2**] by Dr. ___.").words
    assert "|".join(words) == "CK|-|MB|1,250|U|/|L|,|V1|0.05|on|[**2101-1-2**]|by|Dr|.|___|."
    assert [normalise(word) for word in ("V1", "[**Last Name**]", "_____")] == ["v0", "___", "___"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee saw her.", " ", "She denies any recent history of exertional\nchest pain."],
        ["1. Aspirin 81 mg p.o. daily", "\n", "2. Metoprolol"],
        ["Troponin was 5.", " ", "ECG was normal."],
        ["Chest pain", "\n", "Nausea", "\r\n\r\n", "vomiting"],
        ["No pain.,", "", "PLAN:, Rest."],
        ["[**2101-1-2**] 05:10AM cTropnT-0.5*", "\n", "[**2101-1-3**] 06:00AM CK-MB-9"],
    ],
)
def test_sentence_ends(expected):
    assert sentences("".join(expected)) == expected[::2]


def test_headings_are_told_from_labels_and_lead_ins():
    text = "Seen today.\nFamily History:\nNone\nTroponin: 0.5\nThe patient denies:\npain.,HOSPITAL COURSE:, Well."
    found = [(section.name, text[section.body : section.end].split()[0]) for section in find_sections(text)]
    assert found == [("", "Seen"), ("family history", "None"), ("hospital course", ",")]


def test_an_endless_sentence_is_cut_for_taggers():
    assert max(map(len, Passage.of("word " * 2000).sentences())) == LONGEST_SENTENCE
