"""What the hospital records. The ids are MIMIC-III's, because tasks and rules select by them; the numbers are not."""

from typing import NamedTuple


class Measure(NamedTuple):
    itemid: int
    label: str
    unit: str
    usual: float
    noise: float
    per_severity: float = 0
    per_kidney: float = 0
    decimals: int = 0
    normal: tuple[float, float] = (0, float("inf"))  # a lab result outside this range is flagged
    most: float = float("inf")


VITALS = [
    Measure(220045, "Heart Rate", "bpm", 86, 11, per_severity=9),
    Measure(220181, "Non Invasive Blood Pressure mean", "mmHg", 78, 9, per_severity=-7),
    Measure(220210, "Respiratory Rate", "insp/min", 19, 3.5, per_severity=2.5),
    Measure(220277, "O2 saturation pulseoxymetry", "%", 96, 2, per_severity=-1, most=100),
    Measure(223762, "Temperature Celsius", "C", 37, 0.5, decimals=1),
]
LABS = [
    Measure(50971, "Potassium", "mEq/L", 4.0, 0.4, per_severity=0.12, per_kidney=0.6, decimals=1, normal=(3.3, 5.1)),
    Measure(50912, "Creatinine", "mg/dL", 0.9, 0.2, per_severity=0.1, per_kidney=1.1, decimals=1, normal=(0.5, 1.2)),
    Measure(50813, "Lactate", "mmol/L", 2.2, 0.7, per_severity=0.7, decimals=1, normal=(0.5, 2)),
    Measure(50983, "Sodium", "mEq/L", 139, 3, normal=(133, 145)),
    Measure(51301, "White Blood Cells", "K/uL", 11, 3, per_severity=1.5, decimals=1, normal=(4, 11)),
]
URINE = Measure(226559, "Foley", "mL", 520, 120, per_severity=-70, per_kidney=-90)

VERBAL_RESPONSE, CODE_STATUS, LINE_DATE = 223900, 223758, 224288
LEVOPHED, NOREPINEPHRINE, VENTILATION, BLOOD_CULTURE = 30120, 221906, 225792, 70012

# D_ITEMS: id, label, source system and table.
DICTIONARY = [
    *((vital.itemid, vital.label, "metavision", "chartevents") for vital in VITALS),
    (VERBAL_RESPONSE, "GCS - Verbal Response", "metavision", "chartevents"),
    (CODE_STATUS, "Code Status", "metavision", "chartevents"),
    (URINE.itemid, URINE.label, "metavision", "outputevents"),
    (LINE_DATE, "Arterial line Insertion Date", "metavision", "datetimeevents"),
    (LEVOPHED, "Levophed-k", "carevue", "inputevents_cv"),
    (NOREPINEPHRINE, "Norepinephrine", "metavision", "inputevents_mv"),
    (VENTILATION, "Invasive Ventilation", "metavision", "procedureevents_mv"),
    (BLOOD_CULTURE, "BLOOD CULTURE", "hospital", "microbiologyevents"),
]
