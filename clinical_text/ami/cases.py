"""The verdicts on one case: an admission's notes and lab results, or a single document."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from clinical_text.ami import weighing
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
    verdicts_of,
)
from clinical_text.ami.naming import CONCLUDED, DENIED, LISTED
from clinical_text.ami.passage import ABSENT, PRESENT, Measurement
from clinical_text.ami.rules import Reading
from clinical_text.ami.subtypes import UNSPECIFIED

MET, NOT_MET, INSUFFICIENT = "met", "not met", "insufficient"
_MOST_CITED = 5  # for each criterion
_LAB_NAMES = {"troponin_t": "Troponin T", "troponin_i": "Troponin I", "troponin": "Troponin", "ck_mb": "CK-MB"}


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
    clues: dict[str, Citation]  # by name, the ground first
    subtype: str

    @property
    def ground(self) -> str:
        return next(iter(self.clues))

    @classmethod
    def of(cls, doc_id: str, text: str, reading: Reading) -> "NoteFindings":
        def cited(criterion: str, verdict: str, start: int, end: int) -> Citation:
            return Citation(criterion, verdict, " ".join(text[start:end].split()), doc_id, start, end)

        citations = [cited(*evidence) for evidence in reading.evidence]
        clues = {name: cited(AMI, UNKNOWN, start, end) for name, start, end in reading.clues}
        results: dict[str, list[Measurement]] = defaultdict(list)
        for mention in reading.mentions:
            if mention.analyte in SPECIFIC and mention.assertion in (PRESENT, ABSENT):
                results[mention.analyte] += mention.results
        return cls(citations, results, clues, reading.subtype)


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
    found = _cite_labs(labs, limits) + [citation for note in notes for citation in note.citations]
    verdicts: dict[str, Any] = verdicts_of(found)
    deciding = _deciding_note(notes)
    clues = weighing.with_criteria({name: citation.text for name, citation in deciding.clues.items()}, verdicts)
    diagnosed = weighing.is_ami(clues)
    verdicts[AMI] = YES if diagnosed else NO
    # Without an infarct by either definition, nothing was perioperative.
    has_infarct = diagnosed or worcester(verdicts | {PERIOPERATIVE: NO}) == MET
    verdicts[PERIOPERATIVE] = YES if has_infarct and _is_perioperative(notes) else NO

    citations = []
    for criterion in CRITERIA:
        agreeing = [each for each in found if each.criterion == criterion and each.verdict == verdicts[criterion]]
        citations += agreeing[:_MOST_CITED]
    against = weighing.AGAINST if diagnosed else weighing.FOR
    cited_clues = [citation for name, citation in deciding.clues.items() if citation.text and name not in against]
    citations += [citation._replace(verdict=verdicts[AMI]) for citation in cited_clues[:_MOST_CITED]]

    verdicts["subtype"] = _subtype(deciding, notes) if diagnosed else ""
    verdicts["ami_probability"] = weighing.probability(clues)
    verdicts["reason"] = weighing.reason(clues)
    verdicts["whas"] = worcester(verdicts)
    verdicts["biomarker_trend"] = _biomarker_trend(notes, labs)
    return Case(verdicts, citations)


def _deciding_note(notes: Sequence[NoteFindings]) -> NoteFindings:
    """The last note that diagnoses an infarct or rules one out, or else the one that comes nearest to it."""
    concluding = [note for note in notes if note.ground in (LISTED, CONCLUDED, DENIED)]
    if concluding:
        return concluding[-1]
    return max(reversed(notes), key=lambda note: weighing.weights()[note.ground])


def _subtype(deciding: NoteFindings, notes: Sequence[NoteFindings]) -> str:
    subtypes = [note.subtype for note in (deciding, *reversed(notes))]
    return next((subtype for subtype in subtypes if subtype != UNSPECIFIED), UNSPECIFIED)


def _is_perioperative(notes: Sequence[NoteFindings]) -> bool:
    return any(citation.criterion == PERIOPERATIVE for note in notes for citation in note.citations)


def _biomarker_trend(notes: Sequence[NoteFindings], labs: Sequence[LabResult]) -> str:
    series: dict[str, list[Measurement]] = defaultdict(list)
    for lab in labs:
        series[lab.analyte].append(Measurement(lab.value, None, lab.comparison))
    if not labs:
        for note in notes:
            for analyte, results in note.results.items():
                # Notes repeat a value when they sum up, and a repeat is no new measurement.
                series[analyte] = list(dict.fromkeys(series[analyte] + results))
    troponins = [results for analyte, results in series.items() if analyte.startswith("troponin")]
    return trend(troponins) or trend(series.values())


def worcester(verdicts: dict[str, str]) -> str:
    """Two of three. It is `not met` only where no finding that the notes leave out could change that."""
    pain = {verdicts[PAIN], verdicts[PROLONGED]}
    three = [NO if NO in pain else YES if pain == {YES} else UNKNOWN, verdicts[BIOMARKER], verdicts[ECG_CRITERION]]
    if verdicts[PERIOPERATIVE] == YES or three.count(NO) >= 2:
        return NOT_MET
    return MET if three.count(YES) >= 2 else INSUFFICIENT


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
