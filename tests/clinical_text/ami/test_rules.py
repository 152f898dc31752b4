import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinical_text.ami.lexicon import Lexicon, plain_name
from clinical_text.ami.rules import Rules
from clinical_text.documents import Span
from hetev_core.errors import DataError

RULES = Rules()
_MARK = re.compile(r"\{([^{}|]+)\|(\w+)(?: (\w+))?\}")

# {words|Type Assertion}, where Present goes without saying.
MARKED = [
    "Severe {retrosternal chest pressure|Symptom} with {shortness of breath|Symptom} and ankle pain.",
    "She denies {chest pain|Symptom Absent}, fever, {nausea|Symptom Absent} or {syncope|Symptom Absent}.",
    "No {chest pain|Symptom Absent} or {pressure|Symptom Absent}, but he is {diaphoretic|Symptom}.",
    "No fever and he developed {chest pain|Symptom}.",
    "No change in her {angina|Symptom}.",
    "Pt c/o {SSCP|Symptom} and {SOB|Symptom}, no {N|Symptom Absent}/{V|Symptom Absent}.",
    "no fevers overnight. {chest pain|Symptom} at 3am.",
    "(+) {nausea|Symptom} (-) {chest tightness|Symptom Absent}, {dyspnea|Symptom Absent}",
    "He is now {chest pain|Symptom Absent} free.",
    "A 3-day history of {dyspnoea|Symptom}.",
    "Call your doctor if you have fever, chills or {chest pain|Symptom Possible}.",
    "Nitroglycerin 0.4 mg SL PRN {chest pain|Symptom Possible}.",
    "His wife reports {vomiting|Symptom}.",
    "ECG: {ST-segment elevation|ECG} in V1-V4, {inferior Q waves|ECG} and {new LBBB|ECG}.",
    "EKG without {ST elevations|ECG Absent} or {depressions|ECG Absent}.",
    "EKG: NSR, no LVH, {STE|ECG} in II and {TWI|ECG} in aVL.",
    "He was treated for an STD. Head CT showed ischemic changes.",
    "Diagnosed with {acute inferior ST-elevation myocardial infarction|Diagnosis} ({STEMI|Diagnosis}).",
    "{Myocardial infarction|Diagnosis Absent} ({MI|Diagnosis Absent}) was ruled out.",
    "{NSTEMI|Diagnosis Possible} cannot be ruled out.",
    "Admitted to r/o {MI|Diagnosis Possible}.",
    "He ruled out for {MI|Diagnosis Absent}.",
    "He ruled in for {MI|Diagnosis}.",
    "Man with h/o CAD s/p {MI|Diagnosis Past} in [**2098**] who presents with {NSTEMI|Diagnosis}.",
    "Old {anterior MI|Diagnosis Past}.",
    "Her father died of a {heart attack|Diagnosis Family} at 52.",
    "Risks include bleeding, stroke and {myocardial infarction|Diagnosis Possible}.",
    "Thrombolysis in Myocardial Infarction grade 3 flow. Old cerebellar infarct.",
    "Coronary angiography showed {total occlusion of the proximal LAD|Cath} and a {90% stenosis|Cath}.",
    "The RCA had no {significant stenosis|Cath Absent}. Severe aortic stenosis.",
    "Coronary CT angiography showed 70% stenosis of the LAD.",
    "{Troponin I was 5.2 ng/mL|Lab} and {CK-MB 3 ng/mL|Lab Absent}.",
    "{CK|Lab Absent}, {CK-MB|Lab Absent} and {troponin were normal|Lab Absent}.",
    "We will check serial {cardiac enzymes|Lab Possible}.",
    "There was no {troponin elevation|Lab Absent}.",
    "{Trop neg|Lab Absent} x3.",
    "{410.71 Subendocardial infarction|Diagnosis}, initial episode of care",
    "{I21.4 Non-ST elevation myocardial infarction|Diagnosis}",
    "{I21.09 STEMI|Diagnosis}",
    "{412 Old myocardial infarction|Diagnosis Past}",
    "{I25.2|Diagnosis Past}",
    "{410.42 AMI|Diagnosis Past} inferior wall, subsequent episode",
    "ICD-9 codes: 428.0, {41071|Diagnosis}, {412|Diagnosis Past}",
    "{NSTEMI|Diagnosis} ({410.71|Diagnosis})",
    "Code {I22.0|Diagnosis} applies.",
    "Platelets 410, QTc 412 ms, glucose 410.5, room 412, Plt Ct-410, call 410-555-0100.",
    "Weight:\n410 lbs",
]
LAID_OUT = [
    "She denies the following:\n- fever\n- {chest pain|Symptom Absent}\n- {palpitations|Symptom Absent}\n\n"
    "She has had {nausea|Symptom} on most mornings since the new tablets.",
    "Family History:\nEarly {MI|Diagnosis Family}.\n\nPast Medical History:\n1. HTN\n2. {NSTEMI|Diagnosis Past}\n"
    "3. Stable {angina|Symptom Past}\n\nBrief Hospital Course:\n# {NSTEMI|Diagnosis}: medically managed.",
    "Past Medical History:\n1. CARDIAC RISK FACTORS: Diabetes\n2. CARDIAC HISTORY:\n-CABG: none\n"
    "-PERCUTANEOUS CORONARY INTERVENTIONS: {STEMI|Diagnosis Past} with DES\n3. OTHER PAST MEDICAL HISTORY:\nGERD",
    "Past Medical History:\nHTN\nCardiac:\n{STEMI|Diagnosis Past}, DES\n\nPhysical Exam:\n{Diaphoretic|Symptom}.",
    "FAMILY HISTORY:,  {MI|Diagnosis Family}.,REVIEW OF SYSTEMS:,  {Chest pain|Symptom}.",
    "{Chest pain|Symptom Absent}: no\n{Dyspnea|Symptom}: yes",
    "Discharge Instructions:\nYou had a {heart attack|Diagnosis}. Watch for {dizziness|Symptom Possible}.",
    "[**2101-3-4**] 06:10AM BLOOD {CK(CPK)-1234|Lab}* {CK-MB-8|Lab Absent} MB Indx-3.6\n{cTropnT-2.45|Lab}*\n"
    "[**2101-3-9**] 05:00AM BLOOD {cTropnT-<0.01|Lab Absent}",
    "___ 06:10AM BLOOD {CK-MB-45|Lab}* {cTropnT-0.02|Lab}* proBNP-410",
    "Discharge Diagnosis:\n{410.11|Diagnosis}\n{412|Diagnosis Past}\n401.9",
    "😀 Prior {MI|Diagnosis Past} in ___.\r\nNo {chest\r\npain|Symptom Absent}.",
]


def unmark(marked):
    spans, removed = [], 0
    for mark in _MARK.finditer(marked):
        start = mark.start() - removed
        spans.append(Span(start, start + len(mark[1]), mark[2], mark[3] or "Present"))
        removed += len(mark[0]) - len(mark[1])
    return _MARK.sub(r"\1", marked), spans


def described(text, spans):
    return [(text[span.start : span.end], span.start, *span[2:]) for span in spans]


@pytest.mark.parametrize("marked", MARKED + LAID_OUT)
def test_spans_and_assertions(marked):
    text, spans = unmark(marked)
    assert described(text, RULES.read(text).spans) == described(text, spans)


@pytest.mark.parametrize("marked", MARKED)
def test_capitals_change_nothing(marked):
    text, spans = unmark(marked)
    assert described(text, RULES.read(text.upper()).spans) == described(text, spans)


@given(st.sampled_from([marked for marked in MARKED if not re.search(r"41\d|I2\d|:", marked)]), st.integers(45, 80))
def test_hard_wrapping_changes_nothing(marked, width):
    text, spans = unmark(marked)
    wrapped = "\n".join(textwrap.wrap(text, width, break_on_hyphens=False))
    assert RULES.read(wrapped).spans == spans


_PIECES = sorted({word for marked in MARKED + LAID_OUT for word in re.findall(r"\w+|\W", unmark(marked)[0])})
_PIECES += [
    "[ ]",
    "[x]",
    "☐",
    "|",
    "   ",
    "....",
    "Yes",
    "POD 2",
    "began at",
    "until",
    "03/2019",
    "31/31/99",
    "Admitted",
]
_WORDS = st.sampled_from([*_PIECES, "respectively", "for 2 hours", "->", "İ", "½", "²", "٣", "9" * 400, "\u200b"])


@given(st.lists(st.tuples(_WORDS, st.sampled_from([" ", "", "\n"])), min_size=20, max_size=120), st.randoms())
def test_any_text_gives_ordered_spans_and_takes_any_of_a_taggers(pieces, random):
    text = "".join(word + gap for word, gap in pieces) + "."
    reading = RULES.read(text)
    edges = [edge for span in reading.spans for edge in span[:2]]
    assert edges == sorted(edges)
    assert all(text[span.start : span.end].strip() == text[span.start : span.end] != "" for span in reading.spans)
    assert all(0 <= found.start < found.end <= len(text) for found in reading.evidence)
    assert all(0 <= clue.start <= clue.end <= len(text) for clue in reading.clues)
    cuts = sorted(random.sample(range(len(text) + 1), 12))
    types = ["Symptom", "ECG", "Lab", "Diagnosis", "Cath", "Other"]
    tagged = [Span(*pair, kind) for pair, kind in zip(zip(cuts[::2], cuts[1::2], strict=True), types, strict=True)]
    assert {span[:3] for span in tagged} <= {span[:3] for span in RULES.read(text, tagged).spans}


def test_a_taggers_spans_get_assertions_and_values():
    text = "No chest heaviness at all. Troponin came to 3.1 ng/mL."
    reading = RULES.read(text, [Span(3, 25, "Symptom"), Span(27, 35, "Lab")])
    assert reading.spans == [Span(3, 25, "Symptom", "Absent"), Span(27, 35, "Lab", "Present")]
    assert reading.mentions[1].results[0].value == 3.1


def test_a_note_without_sentences_is_read_to_its_end():
    assert len(RULES.read("chest pain and " * 2000).spans) >= 1980


def test_terms_extend_types_cues_and_patterns():
    terms = [("symptom", "Elephant’s-on-chest (feeling)"), ("Absent Before", "nil"), ("ECG", "<st> sagging")]
    text, spans = unmark("Nil {elephant's on chest (feeling)|Symptom Absent}; {ST-segment sagging|ECG}.")
    assert Rules(terms).read(text).spans == spans
    assert RULES.read(text).spans == []


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (("Symptoms!?x", "ache"), "has the type"),
        (("ECG", "<nothing> here"), "no class nothing"),
        (("ECG", "(<st> sag"), "bracket open"),
        (("ECG", "<st> sag)"), "bracket too many"),
        (("st", "<ECG> again"), "contains itself"),
        (("ECG", "-"), "no word"),
        (("ECG", "<st>?"), "no word"),
        (("ECG", "<st>{900}"), "up to 50"),
        (("ECG", "(?<= a b?) <st>"), "cannot be used"),
    ],
)
def test_a_bad_term_is_named(term, message):
    with pytest.raises(DataError, match=message):
        Lexicon([term])


def test_every_class_compiles_and_has_a_name_of_its_own():
    assert len(set(map(plain_name, RULES.lexicon))) == len(RULES.lexicon)
    assert all(pattern.regex.pattern for pattern in RULES.lexicon.values())
