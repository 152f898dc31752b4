"""A discharge summary for each admission, and brat annotations of a few."""

import random
import re
from pathlib import Path

from clinical_text.brat import write_brat
from clinical_text.documents import Document, Span
from hetev.demo.layout import Tables
from hetev.demo.stays import Stays

ANNOTATED = {"train": 40, "test": 20}  # patients

# {name} draws from _WORDS, and <Type Assertion words> marks a span.
_WORDS = {
    "pain": "chest pain|substernal chest pressure|chest tightness|retrosternal chest pain|pain in the chest",
    "symptom": "nausea|diaphoresis|dyspnea|shortness of breath|vomiting|dizziness|palpitations|jaw pain|syncope",
    "other": "fever|chills|productive cough|fatigue|dysuria|confusion|back pain|malaise|wheezing|poor appetite",
    "wall": "inferior|anterior|lateral|anteroseptal|inferolateral|posterior",
    "change": "ST elevation|ST-segment elevations|ST depression|T-wave inversions|Q waves",
    "marker": "troponin T|troponin I|cTnT",
    "high": "0.42|0.96|1.8|2.35|4.1|7.62|12.4",
    "vessel": "LAD|RCA|circumflex|left anterior descending artery|right coronary artery|first diagonal",
    "lesion": "90% stenosis|total occlusion|thrombotic occlusion|80% lesion|subtotal occlusion",
    "illness": "hypertension|type 2 diabetes|COPD|chronic kidney disease|hyperlipidemia|atrial fibrillation|gout",
    "drug": "aspirin 81 mg|metoprolol 25 mg|atorvastatin 80 mg|lisinopril 10 mg|furosemide 40 mg|omeprazole 20 mg",
    "antibiotic": "ceftriaxone|vancomycin|levofloxacin|cefepime",
    "count": "2|3|4|6",
}
_HISTORY = (
    "{illness} and {illness}.|{illness}. Prior <Diagnosis Past myocardial infarction> in [**2141**].|{illness}.|"
    "{illness}. Father had a <Diagnosis Family heart attack>."
)
_MEDICATIONS = "1. {drug} daily\n2. {drug} daily"
# By section, the sentences of a summary. Each is drawn from those between the bars.
_INFARCT = {
    "History of Present Illness": [
        "Presented with {count} hours of <Symptom Present {pain}>, not relieved by nitroglycerin.|"
        "Awoke with <Symptom Present {pain}> that lasted {count} hours.|Admitted with {other} for {count} days.",
        "There was also <Symptom Present {symptom}> and {other}.|Denies <Symptom Absent {symptom}> or {other}.",
    ],
    "Past Medical History": [_HISTORY],
    "Pertinent Results": [
        "ECG showed <ECG Present {wall} {change}>.|ECG: sinus rhythm with <ECG Present new LBBB>.|"
        "ECG showed sinus rhythm with no <ECG Absent {change}>.",
        "The first <Lab Present {marker} was {high} ng/mL>.|<Lab Present Cardiac enzymes were elevated>.",
    ],
    "Brief Hospital Course": [
        "Catheterization found <Cath Present {lesion} of the {vessel}>, which was stented.|"
        "Angiography by Dr. [**Last Name 12**] showed <Cath Present {lesion} of the {vessel}>.|Treated with heparin."
    ],
    "Discharge Medications": [_MEDICATIONS],
    "Discharge Diagnosis": [
        "<Diagnosis Present 410.71 Acute {wall} myocardial infarction>|<Diagnosis Present Acute myocardial infarction>"
    ],
}
_INFECTION = {
    "History of Present Illness": [
        "Presented with {count} days of {other} and {other}.|Came in with {other} and <Symptom Present {symptom}>.",
        "Denies <Symptom Absent {pain}> or <Symptom Absent {symptom}>.|Seen at [**Hospital 3**] with {other}.",
    ],
    "Past Medical History": [_HISTORY],
    "Pertinent Results": [
        "ECG showed sinus tachycardia with no <ECG Absent {change}>.|Chest film showed an opacity.",
        "<Lab Absent Cardiac enzymes were negative>.|Lactate was {high} mmol/L.|The <Lab Absent {marker} was normal>.",
    ],
    "Brief Hospital Course": ["Given fluids and {antibiotic}.|Treated with {antibiotic} for {count} days."],
    "Discharge Medications": [_MEDICATIONS],
}


def summaries(stays: Stays, seed: int) -> list[Document]:
    """In the order of the admissions, and named by patient."""
    chance, documents = random.Random(seed), []
    for subject, reason in zip(stays.ids["subject_id"].tolist(), stays.reason.tolist(), strict=True):
        plan = _INFARCT if reason == 2 else _INFECTION | {"Discharge Diagnosis": [("Sepsis", "Pneumonia")[reason]]}
        marked = f"Admission Date: [**2150-{chance.randint(1, 12)}-{chance.randint(1, 28)}**]\n" + "".join(
            f"\n{heading}:\n" + " ".join(chance.choice(line.split("|")) for line in lines) + "\n"
            for heading, lines in plan.items()
        )
        marked = re.sub(r"{(\w+)}", lambda slot: chance.choice(_WORDS[slot[1]].split("|")), marked)
        documents.append(document := Document(str(subject), ""))
        for plain, kind, assertion, words in re.findall(r"([^<]+)(?:<(\w+) (\w+) ([^>]+)>)?", marked):
            start = len(document.text) + len(plain)
            document.text += plain + words
            document.spans += [Span(start, start + len(words), kind, assertion)] if words else []
    return documents


def note_tables(stays: Stays, documents: list[Document]) -> Tables:
    notes = {"chartdate": stays.discharged.astype("datetime64[D]"), "text": [document.text for document in documents]}
    return {"NOTEEVENTS": [stays.ids | notes | {"category": "Discharge summary", "description": "Report"}]}


def write_annotations(folder: Path, documents: list[Document]) -> None:
    remaining = iter(documents)
    for name, count in ANNOTATED.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for _, document in zip(range(count), remaining, strict=False):
            write_brat(folder / name, document)
