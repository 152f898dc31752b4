"""Observations: labs, charts, outputs and cultures, with a few of the faulty rows that real tables have."""

import numpy as np

from hetev.demo import items
from hetev.demo.layout import Rows, Tables
from hetev.demo.stays import Moments, Stays, hours, midnight

_VERBAL = np.array(["Oriented", "Confused", "Inappropriate Words", "Incomprehensible sounds", "No Response"])


def bedside_tables(stays: Stays) -> Tables:
    draws, outputs = stays.every(12), stays.every(8)
    itemids, labels, systems, tables = map(list, zip(*items.DICTIONARY, strict=True))
    return {
        "D_ITEMS": [{"itemid": itemids, "label": labels, "dbsource": systems, "linksto": tables}],
        "D_LABITEMS": [{"itemid": [lab.itemid], "label": lab.label, "fluid": "Blood"} for lab in items.LABS],
        "LABEVENTS": [_measured(stays, draws, lab) for lab in items.LABS],
        "CHARTEVENTS": _charts(stays),
        "OUTPUTEVENTS": [_measured(stays, outputs, items.URINE)],
        "MICROBIOLOGYEVENTS": [_cultures(stays)],
    }


def charted(stays: Stays, at: Moments, itemid: int) -> Rows:
    stored = at.time + hours(stays.random.uniform(0, 0.7, len(at)))
    return at.ids | {"itemid": itemid, "charttime": at.time, "storetime": stored, "error": 0}


def _measured(stays: Stays, at: Moments, measure: items.Measure) -> Rows:
    # Part of the noise is the patient's own level, which no number of readings averages away.
    noise = 0.8 * stays.random.normal(size=len(at)) + 0.6 * stays.random.normal(size=stays.size)[at.stay]
    value = measure.usual + measure.per_severity * at.severity + measure.per_kidney * at.kidney + measure.noise * noise
    value = value.clip(measure.usual / 5, measure.most).round(measure.decimals)
    low, high = measure.normal
    flag = np.array([None, "abnormal"])[((value < low) | (value > high)).astype(int)]
    return charted(stays, at, measure.itemid) | {
        "value": value,
        "valuenum": value,
        "valueuom": measure.unit,
        "flag": flag,
    }


def _charts(stays: Stays) -> list[Rows]:
    rounds, checks, random = stays.every(6), stays.every(12), stays.random
    vitals = [
        _measured(stays, rounds, vital) | {"error": (random.random(len(rounds)) < 0.002).astype(int)}
        for vital in items.VITALS
    ]
    grade = (checks.severity + random.normal(0.5, 1, len(checks))).clip(0, 4).astype(int)
    verbal = charted(stays, checks, items.VERBAL_RESPONSE) | {"value": _VERBAL[grade], "valuenum": 5 - grade}
    # This one gives the outcome away, as it does in real records, and preprocessing must block it.
    dying = checks.where(stays.died[checks.stay] & (checks.time > stays.icu_out[checks.stay] - hours(36)))
    return [*vitals, verbal, charted(stays, dying, items.CODE_STATUS) | {"value": "Comfort measures only"}]


def _cultures(stays: Stays) -> Rows:
    at = stays.by_chance(48, -0.5, per_severity=0.5)
    organisms = np.array([None, None, None, "ESCHERICHIA COLI", "STAPH AUREUS COAG +"])
    return at.ids | {
        "chartdate": midnight(at.time),
        "charttime": at.time,
        "spec_itemid": items.BLOOD_CULTURE,
        "spec_type_desc": "BLOOD CULTURE",
        "org_name": stays.random.choice(organisms, len(at)),
    }
