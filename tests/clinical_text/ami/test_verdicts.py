import textwrap

import msgspec
import numpy as np
import pytest

from benchmarks import fit_ami_weights, summaries
from clinical_text.ami import weighing
from clinical_text.ami.cases import NoteFindings, judge_case
from clinical_text.ami.rules import Rules
from hetev_core.errors import DataError

RULES = Rules()
STUDIED = summaries.load(*summaries.STUDIED)


def verdicts(text, rules=RULES):
    return summaries.judge(rules, text)


@pytest.mark.parametrize("note", summaries.load("short-notes"), ids=lambda note: note["id"])
def test_short_notes(note):
    found = verdicts(note["text"])
    assert {name: found[name] for name in note["expect"]} == note["expect"]


def test_the_studied_summaries_stay_right():
    found = [verdicts(note["text"]) for note in STUDIED]
    least = {"ami": 0.98, "subtype": 0.97, "perioperative": 0.98, "pain": 0.96, "biomarker": 0.95, "ecg": 0.96}
    for name, share in least.items():
        assert np.mean([case[name] == note["labels"][name] for case, note in zip(found, STUDIED, strict=True)]) >= share
    for case in found:
        assert (case["ami"] == "yes") == (case["ami_probability"] >= 0.5) == bool(case["subtype"])
        assert case["reason"].endswith(".") and '""' not in case["reason"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n".join(textwrap.fill(line, 72) for line in text.split("\n")),
        lambda text: text.replace("\n", "  "),
        str.upper,
    ],
    ids=["Windows line ends", "hard-wrapped", "spaces for line breaks", "capitals"],
)
def test_the_way_a_summary_is_saved_hardly_matters(saved):
    notes = STUDIED[:136:2]
    assert np.mean([verdicts(saved(note["text"]))["ami"] == note["labels"]["ami"] for note in notes]) >= 0.95


def test_the_shipped_weights_are_those_that_the_summaries_give():
    fitted = fit_ami_weights.fit(*fit_ami_weights.clue_table())
    assert dict(zip(fit_ami_weights.NAMES, fitted, strict=True)) == pytest.approx(weighing.weights(), abs=0.02)


@pytest.mark.parametrize(
    ("text", "subtype"),
    [
        ("Acute inferior ST-elevation myocardial infarction.", "STEMI"),
        ("Troponin 3. He ruled in for a non-Q-wave MI.", "NSTEMI"),
        ("Discharge diagnosis: NSTEMI\n\nCardiology diagnosed a type 2 MI.", "type 2"),
        ("Troponin 3. She was diagnosed with NSTEMI. This was not a type 2 MI.", "NSTEMI"),
        ("Code STEMI was called. Troponin 3. Final diagnosis: NSTEMI.", "NSTEMI"),
        ("Discharge diagnosis: acute MI. Type 2 diabetes.", "unspecified"),
        ("ICD-10: I21.A1", "type 2"),
        ("STEMI in 2009.", ""),
    ],
)
def test_subtype(text, subtype):
    assert verdicts(text)["subtype"] == subtype


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Knee replacement.", "The note names no infarct."),
        ("STEMI in 2009.", 'The note places "STEMI" before this episode.'),
        ("MI was ruled out. Troponin negative.", 'The writer rules out "MI"; the biomarkers are normal.'),
        ("Discharge diagnosis: MI. Troponin 3.", 'The final diagnoses include "MI"; a biomarker is raised.'),
    ],
)
def test_reason(text, reason):
    assert verdicts(text)["reason"] == reason


def test_more_evidence_gives_a_higher_probability():
    texts = ["Gout.", "Possible NSTEMI. Troponin 3.", "Heparin for NSTEMI.", "Final diagnosis: NSTEMI. Troponin 3."]
    probabilities = [verdicts(text)["ami_probability"] for text in texts]
    assert probabilities == sorted(set(probabilities))


@pytest.mark.parametrize(("dated", "ami"), [("13/03/2022", "yes"), ("13/01/2021", "no"), ("Nov 2021", "no")])
def test_a_date_is_compared_with_that_of_admission(dated, ami):
    assert verdicts(f"Date of admission: 12/03/2022\nDiagnoses:\nAnterior STEMI ({dated})")["ami"] == ami


@pytest.mark.parametrize("term", ["ischemic stroke", "cerebral infarction"])
def test_another_diagnosis_in_a_lexicon_is_a_span_and_no_infarct(term):
    rules, text = Rules([("Diagnosis", term)]), f"Troponin 0.3. Discharge diagnosis: {term}."
    assert rules.read(text).spans[-1][2:] == ("Diagnosis", "Present")
    assert verdicts(text, rules)["ami"] == "no"


def test_a_lexicon_can_name_an_infarct():
    assert verdicts("Discharge diagnosis: Herzinfarkt.", Rules([("infarction", "Herzinfarkt")]))["ami"] == "yes"


@pytest.mark.parametrize(
    ("text", "unit", "biomarker"),
    [
        ("Troponin 8.", None, "yes"),
        ("Troponin 8.", "ng/L", "no"),
        ("Troponin 8 ng/mL.", "ng/L", "yes"),
        ("Troponin 6, then 8.", None, "no"),
        ("Troponin 6, then 8.", "ng/mL", "yes"),
    ],
)
def test_the_unit_of_a_bare_troponin_can_be_set(text, unit, biomarker):
    assert verdicts(text, Rules(troponin_unit=unit))["biomarker"] == biomarker


def test_an_unknown_troponin_unit_is_refused():
    with pytest.raises(DataError, match="ng/mL or ng/L"):
        Rules(troponin_unit="mmol/L")


def test_findings_survive_being_stored_and_a_later_note_in_passing_decides_nothing():
    texts = ["Discharge diagnosis: NSTEMI. Troponin 3.", "Addendum: she was told the signs of a heart attack."]
    stored = [msgspec.msgpack.encode(NoteFindings.of("n", text, RULES.read(text))) for text in texts]
    case = judge_case([msgspec.msgpack.decode(each, type=NoteFindings) for each in stored], [], RULES.limits)
    assert (case.verdicts["ami"], case.verdicts["subtype"]) == ("yes", "NSTEMI")
