"""The verdicts on one case: an admission's notes and lab results, or a single document."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from clinical_text.ami.biomarkers import SPECIFIC, Limits, trend
from clinical_text.ami.evidence import (
    AMI,
    BIOMARKER,
    CRITERIA,
    ECG_CRITERION,
    NO,
    PAIN,
    PERIOPERATIVE,
    PROLONGED,
    UNKNOWN,
    YES,
)
from clinical_text.ami.passage import ABSENT, PRESENT, Measurement
from clinical_text.ami.rules import Reading

MET, NOT_MET, INSUFFICIENT = "met", "not met", "insufficient"
_MOST_CITED = 5  # for each criterion
_LAB_NAMES = {"troponin_t": "Troponin T", "troponin_i": "Troponin I", "ck_mb": "CK-MB"}


class Citation(NamedTuple):
    criterion: str
    verdict: str
    text: str
    doc_id: str | None = None  # None for a row of the lab table
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        place = "labs" if self.doc_id is None else f"{self.doc_id}:{self.start}-{self.end}"
        return f'{self.criterion}={self.verdict} [{place}] "{self.text}"'


class NoteFindings(NamedTuple):
    """All that a case needs of a note."""

    citations: list[Citation]
    results: dict[str, list[Measurement]]

    @classmethod
    def of(cls, doc_id: str, text: str, reading: Reading) -> "NoteFindings":
        citations = [
            Citation(criterion, verdict, " ".join(text[start:end].split()), doc_id, start, end)
            for criterion, verdict, start, end in reading.evidence
        ]
        results: dict[str, list[Measurement]] = defaultdict(list)
        for mention in reading.mentions:
            if mention.analyte in SPECIFIC and mention.assertion in (PRESENT, ABSENT):
                results[mention.analyte] += mention.results
        return cls(citations, results)


class LabResult(NamedTuple):
    analyte: str
    time: datetime
    value: float
    comparison: str | None
    flagged: bool  # as abnormal, by the laboratory


class Case(NamedTuple):
    verdicts: dict[str, Any]  # the columns of cases.csv: all text, but for ami_probability
    citations: list[Citation]


def judge_case(notes: Sequence[NoteFindings], labs: Sequence[LabResult], limits: Limits) -> Case:
    """`notes` and `labs` are in time order. A finding in any note counts; the last note to conclude decides ami."""
    cited: dict[str, list[Citation]] = {criterion: [] for criterion in CRITERIA}
    series: dict[str, list[Measurement]] = defaultdict(list)
    for note in notes:
        if any(found.criterion == AMI and found.verdict != UNKNOWN for found in note.citations):
            cited[AMI].clear()
        for citation in note.citations:
            cited[citation.criterion].append(citation)
        for analyte, results in note.results.items():
            series[analyte] += results
    # Notes repeat a value when they sum up, and a repeat is no new measurement.
    series = {analyte: list(dict.fromkeys(results)) for analyte, results in series.items()}
    if labs:
        series = defaultdict(list)
        for lab in labs:
            series[lab.analyte].append(Measurement(lab.value, None, lab.comparison))
        cited[BIOMARKER][:0] = _cite_labs(labs, limits)
    verdicts = {criterion: _verdict(citations) for criterion, citations in cited.items()}
    citations = [
        citation
        for criterion, found in cited.items()
        for citation in [each for each in found if each.verdict == verdicts[criterion]][:_MOST_CITED]
    ]
    for criterion in (PERIOPERATIVE, AMI):
        verdicts[criterion] = YES if verdicts[criterion] == YES else NO
    citations = [citation._replace(verdict=verdicts[citation.criterion]) for citation in citations]
    troponins = [results for analyte, results in series.items() if analyte.startswith("troponin")]
    moves = trend(troponins) or trend(series.values())
    if verdicts[AMI] == YES:
        conclusion = {"subtype": "unspecified", "ami_probability": 0.75, "reason": "An acute MI is diagnosed."}
    else:
        conclusion = {"subtype": "", "ami_probability": 0.05, "reason": "No acute MI is diagnosed."}
    return Case(verdicts | conclusion | {"whas": worcester(verdicts), "biomarker_trend": moves}, citations)


def worcester(verdicts: dict[str, str]) -> str:
    """Two of three. It is `not met` only where no finding that the notes leave out could change that."""
    pain = {verdicts[PAIN], verdicts[PROLONGED]}
    three = [NO if NO in pain else YES if pain == {YES} else UNKNOWN, verdicts[BIOMARKER], verdicts[ECG_CRITERION]]
    if verdicts[PERIOPERATIVE] == YES or three.count(NO) >= 2:
        return NOT_MET
    return MET if three.count(YES) >= 2 else INSUFFICIENT


def _verdict(citations: Sequence[Citation]) -> str:
    verdicts = {citation.verdict for citation in citations}
    return YES if YES in verdicts else NO if NO in verdicts else UNKNOWN


def _cite_labs(labs: Sequence[LabResult], limits: Limits) -> list[Citation]:
    """The highest result of each test."""
    citations = []
    for analyte, name in _LAB_NAMES.items():
        judged = [
            (bool(lab.flagged or limits.exceeded(analyte, Measurement(lab.value, None, lab.comparison))), lab)
            for lab in labs
            if lab.analyte == analyte
        ]
        if judged:
            raised, lab = max(judged, key=lambda pair: (pair[0], pair[1].value))
            text = f"{name} {lab.comparison or ''}{lab.value:g} ng/mL at {lab.time:%Y-%m-%d %H:%M}"
            citations.append(Citation(BIOMARKER, YES if raised else NO, text))
    return citations
