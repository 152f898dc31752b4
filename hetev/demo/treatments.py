"""What is done to the patients: infusions, ventilation, lines and prescriptions. The sicker get more."""

import numpy as np

from hetev.demo import items
from hetev.demo.bedside import charted
from hetev.demo.layout import Rows, Tables
from hetev.demo.stays import Moments, Stays, hours, midnight

# Name, dose in mg, and the rise in its log-odds with severity.
_DRUGS = [("Vancomycin", 1000, 0.7), ("Furosemide", 40, 0.2), ("Acetaminophen", 650, 0), ("Pantoprazole", 40, 0)]


def treatment_tables(stays: Stays) -> Tables:
    pressors, ventilated, lines = stays.by_chance(12, -2.5, 1), stays.by_chance(48, -1.5, 0.8), stays.by_chance(72, -1)
    newer = stays.metavision[pressors.stay]
    old, new = pressors.where(~newer), pressors.where(newer)
    infusions = _lasting(stays, new, items.NOREPINEPHRINE, 6) | _rates(stays, new)
    infusions |= {
        "amount": (infusions["rate"] * infusions["minutes"] * 0.08).round(2),  # for a patient of 80 kg
        "amountuom": "mg",
        "statusdescription": stays.random.choice(["FinishedRunning", "Rewritten"], len(new), p=[0.9, 0.1]),
    }
    ventilation = _lasting(stays, ventilated.where(stays.metavision[ventilated.stay]), items.VENTILATION, 20)
    return {
        "INPUTEVENTS_CV": [charted(stays, old, items.LEVOPHED) | _rates(stays, old)],
        "INPUTEVENTS_MV": [infusions],
        "PROCEDUREEVENTS_MV": [ventilation | {"value": ventilation["minutes"], "valueuom": "min"}],
        "DATETIMEEVENTS": [
            charted(stays, lines, items.LINE_DATE) | {"value": midnight(lines.time), "valueuom": "Date"}
        ],
        "PRESCRIPTIONS": [_prescribed(stays, *drug) for drug in _DRUGS],
    }


def _lasting(stays: Stays, at: Moments, itemid: int, usual_hours: float) -> Rows:
    end = np.minimum(at.time + hours(usual_hours * stays.random.uniform(0.3, 1.7, len(at))), stays.icu_out[at.stay])
    return charted(stays, at, itemid) | {
        "starttime": at.time,
        "endtime": end,
        "minutes": (end - at.time) // hours(1 / 60),
        "cancelreason": 0,
        "statusdescription": "FinishedRunning",
    }


def _rates(stays: Stays, at: Moments) -> Rows:
    return {"rate": stays.random.lognormal(-2.5 + 0.3 * at.severity, 0.5).round(3), "rateuom": "mcg/kg/min"}


def _prescribed(stays: Stays, drug: str, dose: int, per_severity: float) -> Rows:
    at = stays.by_chance(48, -0.7, per_severity)
    return at.ids | {
        "startdate": midnight(at.time),
        "enddate": midnight(at.time + hours(24)),
        "drug_type": "MAIN",
        "drug": drug,
        "dose_val_rx": dose,
        "dose_unit_rx": "mg",
        "route": "IV",
    }
