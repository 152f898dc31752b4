from datetime import datetime
from itertools import product

import pytest

from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.cases import LabResult, NoteFindings, judge_case, worcester
from clinical_text.ami.rules import Rules
from hetev_core.errors import DataError

RULES = Rules()


def judge(*texts, labs=()):
    notes = [NoteFindings.of(f"n{number}", text, RULES.read(text)) for number, text in enumerate(texts)]
    return judge_case(notes, labs, RULES.limits)


@pytest.mark.parametrize(
    ("text", "values", "unit", "assertion"),
    [
        ("Troponin T 9 ng/L", [9], "ng/L", "Absent"),
        ("Troponin T 0.02 µg/L", [0.02], "ng/mL", "Present"),
        ("hs-TnI 12", [12], "ng/L", "Absent"),
        ("trop .35", [0.35], None, "Present"),
        ("Troponin I 0,03 ng/ml", [0.03], "ng/mL", "Absent"),
        ("Troponin I 0,148 ng/ml", [0.148], "ng/mL", "Present"),
        ("CK=13,780", [13780], None, "Present"),
        ("Troponin <0.10", [0.1], None, "Absent"),
        ("Troponin I >50 ng/mL", [50], "ng/mL", "Present"),
        ("Troponin I 0.3 ng/mL (normal <0.5)", [0.3], "ng/mL", "Absent"),
        ("Troponin I 0.03 (0-0.02) ng/mL", [0.03], "ng/mL", "Present"),
        ("Troponin I 30 pg/mL, reference range 0 to 0.02 ng/mL", [30], "ng/L", "Present"),
        ("Troponin was negative at 0.09", [0.09], None, "Absent"),
        ("Troponin was mildly elevated at 0.03", [0.03], None, "Present"),
        ("Troponin was not elevated", [], None, "Absent"),
        ("Troponin 0.01 and elevated D-dimer", [0.01], None, "Absent"),
        ("Troponin was initially negative at 0.01 but rose to 2.4", [0.01, 2.4], None, "Present"),
        ("Troponin 0.01 -> 0.8 -> 0.3 at 12 hours", [0.01, 0.8, 0.3], None, "Present"),
        ("Troponin rose to 5.1 from 0.2", [0.2, 5.1], None, "Present"),
        ("Troponin and BNP were 0.01 ng/mL and 900 pg/mL, respectively", [0.01], "ng/mL", "Absent"),
        ("Troponin 0.01, 2 units of blood given", [0.01], None, "Absent"),
        ("Troponin negative x 3", [], None, "Absent"),
        ("Troponin 4 mg/dL", [4], "mg/dL", "Possible"),
    ],
)
def test_lab_values(text, values, unit, assertion):
    (mention,) = RULES.read(text).mentions
    assert [result.value for result in mention.results] == values
    assert {result.unit for result in mention.results} <= {unit}
    assert mention.assertion == assertion


def test_limits_can_be_set_but_the_notes_range_comes_first():
    rules = Rules(limits=["Troponin T = 100 ng/L", "CK-MB=4ng/ml"])
    text = "Troponin T 0.05 ng/mL. CK-MB-8. Troponin T 0.05 ng/mL (normal <0.03)."
    assert [span.assertion for span in RULES.read(text).spans] == ["Present", "Absent", "Present"]
    assert [span.assertion for span in rules.read(text).spans] == ["Absent", "Present", "Present"]


@pytest.mark.parametrize("limit", ["troponin=0.04", "BNP=100 ng/L", "troponin=0,04 ng/mL", "troponin=1 mg"])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(DataError, match="should read like"):
        Limits([limit])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Knee replacement.", "pain=unknown biomarker=unknown ecg=unknown whas=insufficient ami=no perioperative=no"),
        ("Chest pain for 2 hours. Troponin 3.2.", "pain=yes pain_prolonged=yes biomarker=yes whas=met ami=no"),
        ("Chest pain. Troponin 3.2.", "pain=yes pain_prolonged=unknown whas=insufficient"),
        ("Chest pain today. It was not relieved by nitroglycerin. ST depression.", "pain_prolonged=yes whas=met"),
        ("Chest pain lasting 5 minutes. Troponin 3.2. Normal ECG.", "pain=yes pain_prolonged=no ecg=no whas=not_met"),
        ("Chest pain began 3 hours after lunch.", "pain_prolonged=unknown"),
        ("Exertional chest pain relieved by rest.", "pain=no"),
        ("No chest pain. Troponin negative.", "pain=no biomarker=no ecg=unknown whas=not_met"),
        ("No chest pain. Troponin positive.", "whas=insufficient"),
        ("Nausea and jaw pain. CK 900 U/L. RBBB.", "pain=unknown biomarker=unknown ecg=no"),
        ("Known LBBB. Q waves, unchanged from prior.", "ecg=no"),
        ("Anterior STEMI.", "ecg=yes ami=yes"),
        ("Non-ST elevation acute coronary syndrome.", "ecg=unknown ami=no"),
        ("Non-ST elevation MI.", "ecg=unknown ami=yes"),
        ("Troponin 0.02, then 1.5, then 0.7.", "biomarker_trend=rise_and_fall"),
        ("Troponin T 500 ng/L. Troponin T 0.2 ng/mL. CK-MB 40.", "biomarker_trend=fall"),
        ("Troponin 0.10 and 0.11.", "biomarker_trend=flat"),
        ("Troponin 0.5.", "biomarker_trend="),
        ("On POD 2 he had chest pain for an hour. Troponin 4. NSTEMI.", "perioperative=yes whas=not_met ami=yes"),
        ("Perioperative myocardial infarction with ST elevation, troponin 8.", "perioperative=yes whas=not_met"),
        ("NSTEMI, troponin 4, ST depression. After CABG he had chest pain.", "perioperative=no whas=met"),
        ("POSTOPERATIVE DIAGNOSIS: Acute MI.", "perioperative=no ami=yes"),
        ("History of STEMI in 2009, with troponin 40 and ST elevation.", "ami=no biomarker=unknown ecg=unknown"),
        ("Troponin-l was 3.1 ng/mL.", "biomarker=yes"),
    ],
)
def test_verdicts(text, expected):
    expected = {name: value.replace("_", " ") for name, value in (pair.split("=") for pair in expected.split())}
    case = judge(text)
    assert {name: case.verdicts[name] for name in expected} == expected
    assert all(text[citation.start : citation.end] == citation.text for citation in case.citations)
    cited = {citation.criterion for citation in case.citations}
    assert {name for name, verdict in case.verdicts.items() if verdict == "yes"} <= cited
    assert all(citation.verdict == case.verdicts[citation.criterion] for citation in case.citations)


def test_whas_is_decided_only_where_every_completion_of_the_unknowns_agrees():
    names = ("pain", "pain_prolonged", "biomarker", "ecg")
    completions = {"yes": [True], "no": [False], "unknown": [True, False]}
    for stated in product(completions, repeat=4):
        outcomes = {(a and b) + c + d >= 2 for a, b, c, d in product(*map(completions.get, stated))}
        expected = "insufficient" if len(outcomes) == 2 else "met" if True in outcomes else "not met"
        assert worcester(dict(zip(names, stated, strict=True), perioperative="no")) == expected


def test_an_admission_pools_its_notes_and_the_last_conclusion_stands():
    case = judge("NSTEMI. Chest pain for 3 hours.", "ST depression.", "On review, MI was ruled out.")
    assert (case.verdicts["whas"], case.verdicts["ami"]) == ("met", "no")
    assert str(case.citations[1]) == 'ecg=yes [n1:0-13] "ST depression"'


def test_the_lab_table_counts():
    labs = [
        LabResult("troponin_t", datetime(2101, 1, day), value, None, value > 0.01)
        for day, value in [(1, 0.01), (2, 0.9)]
    ]
    case = judge("ST depression. Troponin negative.", labs=labs)
    assert [case.verdicts[name] for name in ("biomarker", "biomarker_trend", "whas")] == ["yes", "rise", "met"]
    assert str(case.citations[0]) == 'biomarker=yes [labs] "Troponin T 0.9 ng/mL at 2101-01-02 00:00"'
    assert judge("Fall.", labs=labs[:1]).verdicts["biomarker"] == "no"
