"""The files of a case list: the columns of cases.csv and of a review, and the JSON that reports read."""

from collections import Counter

from msgspec import Struct, field

RECORD, CASES, VALIDATIONS = "extract.json", "cases.csv", "validations"

COLUMNS = (
    *("doc_id", "pain", "biomarker", "ecg", "pain_prolonged", "perioperative", "whas", "ami", "evidence"),
    *("subject_id", "hadm_id", "biomarker_trend", "subtype", "ami_probability", "reason", "date"),
)
SUBTYPES = ("STEMI", "NSTEMI", "type 2", "unspecified")
_ANSWERS = ("yes", "no", "unknown")
CHOICES = {
    "ami": ("yes", "no"),
    "subtype": SUBTYPES,
    "whas": ("met", "not met", "insufficient"),
    "pain": _ANSWERS,
    "pain_prolonged": _ANSWERS,
    "biomarker": _ANSWERS,
    "ecg": _ANSWERS,
    "perioperative": ("yes", "no"),
}
"""The verdicts that a reviewer can give, with their values."""
REVIEW_COLUMNS = (
    *("review", "reviewed_ami", "reviewed_whas", "comment"),
    *(f"reviewed_{name}" for name in CHOICES if name not in ("ami", "whas")),
    *("reviewer", "reviewed_at", "blind", "review_details"),
)
"""What the review page's export adds to cases.csv."""

# Beside "ami", the values of whas and the subtypes, ExtractionCounts.cases counts these.
EVERY_CASE, WITH_LABS, IN_NO_ORDER = "all", "with labs", "in no order"
AMI_AND_MET, PERIOPERATIVE_AMI = "ami and met", "perioperative ami"


class ExtractionCounts(Struct):
    notes: int = 0
    entities: int = 0
    cases: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)  # notes, by a rule such as "not a discharge summary"
    unreadable: int = 0


class StoredCounts(Struct):
    """ExtractionCounts, as they are read back."""

    notes: int
    cases: dict[str, int]
    left_out: dict[str, int]
    unreadable: int


class ExtractionRecord(Struct):
    """The part of extract.json that reports read."""

    counts: StoredCounts
    model: str | None = None
    generated: bool = False


class Interval(Struct, frozen=True):
    """A measure with its 95% interval. All three are None where it is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class ValidationRecord(Struct, kw_only=True):
    """How a case list's `ami` compares with a reference."""

    against: str  # the reference's name
    reference: str  # its kind: "chart review" or "ICD codes"
    cases: int  # that both have
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    sensitivity: Interval
    specificity: Interval
    ppv: Interval
    npv: Interval
    kappa: Interval
    remarks: list[str]


MEASURES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV", "kappa": "Kappa"}
