"""When each table's rows become known, and that nothing later reaches a window."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.beam_jobs.hospital import (
    III,
    IV,
    ZERO_US,
    admission,
    clock,
    listed,
    potassium,
    pulse,
    timeline_of,
    write_mimic,
)
from tfrecords_spec.timeline import HOUR
from tfrecords_spec.windows import window_bounds

INFUSION = {"itemid": 7, "starttime": 1, "endtime": 5, "amount": 40, "amountuom": "mg", "rate": 10, "rateuom": "mg/h"}
CULTURE = {"spec_type_desc": "URINE", "org_name": "E. COLI", "ab_name": "AMPICILLIN", "interpretation": "R"}
GROWTH = ("MICROBIOLOGY//urine", "E. COLI", "AMPICILLIN//R")
DRUG = {"drug": "Heparin", "dose_val_rx": "5,000", "dose_unit_rx": "UNIT", "route": "SC"}
DOSE = ("PRESCRIPTION//heparin//unit", "SC", 5000)

EXAMPLES = {
    "lab, 2 h after the draw": (III, "labevents", potassium(1, flag="abnormal"), [(3, "LAB//50971", "abnormal", 4)]),
    "lab, at its store time": (IV, "labevents", potassium(1, storetime=1.5), [(1.5, "LAB//50971", 4)]),
    "lab, store time empty": (IV, "labevents", potassium(1), [(3, "LAB//50971", 4)]),
    "chart, stored later": (III, "chartevents", pulse(1, storetime=4), [(4, "CHART//211", 80)]),
    "chart, stored earlier": (III, "chartevents", pulse(2, storetime=1), [(2, "CHART//211", 80)]),
    "chart, never stored": (IV, "chartevents", pulse(2), [(2, "CHART//211", 80)]),
    "output": (III, "outputevents", pulse(1, storetime=2, valueuom="mL"), [(2, "OUTPUT//211//ml", 80)]),
    "past date": (III, "datetimeevents", pulse(5, clock(1), storetime=6), [(6, "DATETIME//211", 5)]),
    "future date": (III, "datetimeevents", pulse(5, clock(90), storetime=6), [(6, "DATETIME//211")]),
    "charted input": (
        *(III, "inputevents_cv", {"itemid": 7, "charttime": 1, "storetime": 2, "amount": 40, "amountuom": "ml"}),
        [(2, "INPUT//7//ml", 40)],
    ),
    "infusion": (III, "inputevents_mv", INFUSION, [(1, "INPUT_RATE//7//mg/h", 10), (5, "INPUT//7//mg", 40, 4)]),
    "infusion, stored midway": (
        *(IV, "inputevents", INFUSION | {"storetime": 3}),
        [(3, "INPUT_RATE//7//mg/h", 10), (5, "INPUT//7//mg", 40, 4)],
    ),
    "procedure": (III, "procedureevents_mv", INFUSION, [(1, "PROCEDURE//7"), (5, "PROCEDURE_END//7", 4)]),
    "procedure, stored after": (
        *(IV, "procedureevents", INFUSION | {"storetime": 9}),
        [(9, "PROCEDURE//7"), (9, "PROCEDURE_END//7", 4)],
    ),
    "prescription, at the day's end": (III, "prescriptions", DRUG | {"startdate": 0, "enddate": 96}, [(24, *DOSE)]),
    "prescription with a time": (IV, "prescriptions", DRUG | {"starttime": 7, "stoptime": 96}, [(7, *DOSE)]),
    "culture": (III, "microbiologyevents", CULTURE | {"chartdate": 0, "charttime": 5}, [(77, *GROWTH)]),
    "culture with a date only": (III, "microbiologyevents", CULTURE | {"chartdate": 0}, [(96, *GROWTH)]),
    "culture, stored": (
        IV,
        "microbiologyevents",
        CULTURE | {"charttime": 5, "storedate": 24, "storetime": 30},
        [(30, *GROWTH)],
    ),
    "culture, store date only": (
        IV,
        "microbiologyevents",
        CULTURE | {"charttime": 5, "storedate": 24},
        [(48, *GROWTH)],
    ),
    "admission, without its end": (
        *(III, "admissions", admission(1, 50, "DEAD/EXPIRED", admission_type="URGENT", diagnosis="ORGAN DONOR")),
        [(1, "HOSPITAL_ADMISSION", "URGENT")],
    ),
    "ICU stay, without its end": (
        *(III, "icustays", {"intime": 1, "outtime": 9, "los": 0.3, "first_careunit": "MICU", "last_careunit": "CCU"}),
        [(1, "ICU_ADMISSION", "MICU")],
    ),
}


@pytest.mark.parametrize(("layout", "table", "row", "expected"), EXAMPLES.values(), ids=EXAMPLES)
def test_a_row_enters_when_it_was_known(tmp_path, layout, table, row, expected):
    assert listed(timeline_of(write_mimic(tmp_path, layout, **{table: [row]}))) == expected


def test_delays_can_be_set(tmp_path):
    tables = {"labevents": [potassium(1)], "microbiologyevents": [CULTURE | {"chartdate": 0}]}
    timeline = timeline_of(
        write_mimic(tmp_path, **tables), lab_delay_hours=5, culture_delay_hours=10, date_delay_hours=12
    )
    assert [event[0] for event in listed(timeline)] == [6, 22]


NOW = 100
HOURS = st.sampled_from([0, 20, 28, 29, 72, 76, 77, 97, 98, 99, 100, 101, 121])
CONTENT = st.fixed_dictionaries(
    dict.fromkeys(["valuenum", "amount", "rate", "dose_val_rx"], st.sampled_from([None, 1, 2.5]))
    | dict.fromkeys(["valueuom", "rateuom", "amountuom", "flag", "org_name", "route"], st.sampled_from(["", "a", "z"]))
    | dict.fromkeys(["itemid", "drug", "spec_type_desc"], st.sampled_from(["1", "211", "50971"]))
)
TABLES = ["labevents", "chartevents", "outputevents", "datetimeevents", "inputevents_cv", "inputevents_mv"]
TABLES += ["procedureevents_mv", "prescriptions", "microbiologyevents"]


@st.composite
def records(draw):
    table, time, stored = draw(st.sampled_from(TABLES)), draw(HOURS), draw(st.none() | HOURS)
    row = draw(CONTENT) | {"charttime": time, "starttime": time, "startdate": time, "storetime": stored}
    row["endtime"] = time + draw(st.sampled_from([0, 2, 50]))
    delay = {"labevents": 2, "prescriptions": 24, "microbiologyevents": 72}.get(table)
    return table, row, time + delay if delay else max(time, stored or 0)


def window(folder, rows, stay):
    tables = {"admissions": [stay], "icustays": [{"intime": 0, "outtime": stay["dischtime"]}]}
    for table, row in rows:
        tables.setdefault(table, []).append(row)
    timeline = timeline_of(write_mimic(folder, **tables))
    (start,), (end,) = window_bounds(timeline.time, np.array([ZERO_US + NOW * HOUR]), max_events=12)
    return timeline.birth_time, timeline.sex, listed(timeline, start, end)


@settings(max_examples=15, phases=[Phase.generate])  # Shrinking would take minutes.
@given(st.lists(records(), min_size=15, max_size=40), st.lists(records(), min_size=10, max_size=30), st.randoms())
def test_nothing_known_later_changes_a_window(tmp_path_factory, original, others, random):
    changed = [(table, row) for table, row, known in others if known > NOW]
    for table, row, known in original:
        if known <= NOW:
            running = table.endswith("_mv") and row["endtime"] > NOW
            changed.append(
                (table, row | {"endtime": 101, "amount": 9, "amountuom": "b"} if running else row | {"enddate": 200})
            )
    random.shuffle(changed)
    folder = tmp_path_factory.mktemp("future")
    before = window(folder, [(table, row) for table, row, _ in original], admission(0, 300))
    assert window(folder, changed, admission(0, 101, "DEAD/EXPIRED")) == before
    assert before[2]
