"""The patients, their admissions and the hidden state from which every record and outcome is drawn.

An admission has a severity that drifts, and a degree of kidney failure. Records show both through noise, and death
follows from them by chance, so a model can learn much but never all.
"""

from dataclasses import dataclass

import numpy as np

from hetev.demo.layout import Rows, Tables
from hetev.reporting.generated import GENERATED_SUBJECTS

_YEAR = 8766  # hours
_NEVER = np.datetime64("NaT", "s")


def hours(count: np.ndarray | float) -> np.ndarray:
    """As a duration in whole minutes."""
    return (np.rint(np.asarray(count) * 60) * 60).astype("timedelta64[s]")


def midnight(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[D]").astype("datetime64[s]")


@dataclass
class Moments:
    """Times at which something is recorded, with the patient's state then."""

    stay: np.ndarray
    time: np.ndarray
    severity: np.ndarray
    kidney: np.ndarray
    ids: Rows

    def __len__(self) -> int:
        return len(self.stay)

    def where(self, chosen: np.ndarray) -> "Moments":
        ids = {name: values[chosen] for name, values in self.ids.items()}
        return Moments(self.stay[chosen], self.time[chosen], self.severity[chosen], self.kidney[chosen], ids)


class Stays:
    """Arrays with an element for each admission and its one ICU stay. First admissions come first, by patient."""

    def __init__(self, patients: int, random: np.random.Generator) -> None:
        self.random, self.patients = random, patients
        # Everyone gets a second admission here, and most are dropped once the first one's outcome is known.
        patient, second = np.tile(np.arange(patients), 2), np.repeat([False, True], patients)
        age = random.normal(64, 17, patients).clip(16, 96)[patient]
        kidney = random.exponential(0.7, patients)[patient]
        severity, drift = random.normal(0, 0.8, (2, 2 * patients)) * [[1], [0.7]]
        log_odds = -3.3 + 2.3 * (severity + 1.5 * drift) + 0.03 * (age - 64) + 0.4 * kidney
        died = random.logistic(size=2 * patients) < log_odds
        admitted = np.datetime64("2150-01-01", "s") + hours(random.uniform(0, 20 * _YEAR, patients))[patient]
        # MIMIC-III hides an age over 89 by making it 300.
        born = midnight(admitted - hours(np.where(age > 89, 300, age) * _YEAR))
        admitted += hours(second * random.uniform(1000, _YEAR, 2 * patients))
        kept = ~second | (~died[patient] & (random.random(2 * patients) < 0.15))
        self.patient, self.kidney, self.severity, self.drift, self.died, self.born, self.admitted = (
            values[kept] for values in (patient, kidney, severity, drift, died, born, admitted)
        )
        self.size = size = len(self.patient)
        self.icu_in = self.admitted + hours(random.uniform(0.5, 4, size))
        self.icu_out = self.icu_in + hours(random.gamma(6, 12, size).clip(10, 200))
        self.discharged = self.icu_out + hours(random.uniform(0, 12, size))
        self.metavision = random.random(size) < 0.7
        self.ids = {
            "subject_id": GENERATED_SUBJECTS.start + self.patient,
            "hadm_id": 100_001 + np.arange(size),
            "icustay_id": 200_001 + np.arange(size),
        }

    def every(self, period_hours: float) -> Moments:
        """Rounds through each ICU stay, the first soon after entry."""
        counts = np.maximum((self.icu_out - self.icu_in) // hours(period_hours), 1)
        stay = np.repeat(np.arange(self.size), counts)
        number = np.arange(len(stay)) - np.repeat(counts.cumsum() - counts, counts)
        elapsed = number * period_hours + self.random.uniform(0, min(period_hours / 2, 3), len(stay))
        severity = self.severity[stay] + self.drift[stay] * np.minimum(elapsed / 24, 1.5)
        ids = {name: values[stay] for name, values in self.ids.items()}
        return Moments(stay, self.icu_in[stay] + hours(elapsed), severity, self.kidney[stay], ids)

    def by_chance(self, period_hours: float, log_odds: float, per_severity: float = 0) -> Moments:
        rounds = self.every(period_hours)
        return rounds.where(self.random.logistic(size=len(rounds)) < log_odds + per_severity * rounds.severity)

    def tables(self) -> Tables:
        first, choice = slice(self.patients), self.random.choice
        death_time = np.where(self.died, self.discharged, _NEVER)
        death_date = np.full(self.patients, _NEVER)
        death_date[self.patient[self.died]] = midnight(self.discharged[self.died])
        patients = {
            "subject_id": self.ids["subject_id"][first],
            "gender": choice(["F", "M"], self.patients),
            "dob": self.born[first],
            "dod": death_date,
            "dod_hosp": death_date,
            "expire_flag": (~np.isnat(death_date)).astype(int),
        }
        destination = choice(["HOME", "HOME HEALTH CARE", "SNF"], self.size, p=[0.6, 0.3, 0.1])
        self.reason = reason = choice(3, self.size)
        admissions = self.ids | {
            "admittime": self.admitted,
            "dischtime": self.discharged,
            "deathtime": death_time,
            "admission_type": choice(["EMERGENCY", "ELECTIVE"], self.size, p=[0.85, 0.15]),
            "admission_location": "EMERGENCY ROOM ADMIT",
            "discharge_location": np.where(self.died, "DEAD/EXPIRED", destination),
            "insurance": choice(["Medicare", "Private", "Medicaid"], self.size),
            "ethnicity": "UNKNOWN/NOT SPECIFIED",
            "diagnosis": np.array(["SEPSIS", "PNEUMONIA", "CHEST PAIN"])[reason],
            "hospital_expire_flag": self.died.astype(int),
            "has_chartevents_data": 1,
        }
        icu_stays = self.ids | {
            "dbsource": np.where(self.metavision, "metavision", "carevue"),
            "first_careunit": "MICU",
            "last_careunit": "MICU",
            "intime": self.icu_in,
            "outtime": self.icu_out,
            "los": ((self.icu_out - self.icu_in) / hours(24)).round(4),
        }
        diagnoses = self.ids | {"seq_num": 1, "icd9_code": np.array(["0389", "486", "41071"])[reason]}
        return {
            "PATIENTS": [patients],
            "ADMISSIONS": [admissions],
            "ICUSTAYS": [icu_stays],
            "DIAGNOSES_ICD": [diagnoses],
        }
