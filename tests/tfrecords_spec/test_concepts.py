"""Codes as concepts: units, the user's file, and that every real data set then tells the same story."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_jobs.prediction import read_blocks
from hetev_core.errors import DataError
from hetev_core.tables import read_table
from tfrecords_spec.concepts import (
    CONCEPT_COLUMNS,
    CONCEPTS,
    CodeSummary,
    ConceptMap,
    ConceptRow,
    as_concepts,
    concept_of_code,
    draft_concepts,
    read_concept_rows,
)
from tfrecords_spec.timeline import NO_CATEGORY, Timeline, Timelines

GCS_PARTS = ["CHART//220739", "CHART//223900", "CHART//223901"]


def timelines(*patients):
    """Each patient is a list of (time, code, value)."""
    built = []
    for number, events in enumerate(patients):
        events = sorted(events)
        strings = sorted({code for _, code, _ in events})
        values = np.array([[value for *_, value in events], [np.nan] * len(events)], np.float32)
        times = np.array([time for time, *_ in events], np.int64)
        codes = np.array([strings.index(code) for _, code, _ in events], np.int32)
        built.append(Timeline(number, None, "", strings, times, codes, np.full(values.shape, NO_CATEGORY), values))
    return Timelines.of(built)


def rewritten(patients, layout="event table", rows=(), only=False):
    block = as_concepts(timelines(*patients), ConceptMap([layout], rows), only=only)
    return [
        [(time, each.strings[code], round(value, 2)) for time, code, value in columns]
        for each in block.each()
        for columns in [zip(each.time.tolist(), each.code.tolist(), each.value[0].tolist(), strict=True)]
    ]


@pytest.mark.parametrize(
    ("layout", "code", "value", "concept", "expected"),
    [
        ("MIMIC-III", "CHART//211//bpm", 80, "heart_rate", 80),
        ("MIMIC-III", "CHART//220045//bpm", 80, "heart_rate", 80),
        ("MIMIC-III", "CHART//223761//?f", 98.6, "temperature", 37),
        ("MIMIC-III", "CHART//190//torr", 0.4, "fio2", 40),
        ("MIMIC-III", "LAB//50889//mg/dl", 1.5, "crp", 15),
        ("MIMIC-IV", "CHART//226531", 154, "weight", 69.85),
        ("MEDS", "LAB//RESULT//50912//mg/dL", 1.1, "creatinine", 1.1),
        ("PhysioNet 2019", "Calcium", 8.8, "calcium", 8.8),
        ("PhysioNet 2019", "Calcium", 1.2, "ionised_calcium", 1.2),
        ("eICU", "LAB//ionized calcium", 4.8, "ionised_calcium", 1.2),
        ("OMOP", "MEASUREMENT//3020891//[degF]", 212, "temperature", 100),
        ("MEDS", "LOINC/2160-0//umol/L", 88.4, "creatinine", 1),
        ("event table", "Creatinine//µmol/L", 176.8, "creatinine", 2),
        ("event table", "Platelets//x10⁹/L", 200, "platelets", 200),
        ("event table", "Heart Rate", 80, "heart_rate", 80),
    ],
)
def test_a_known_code_becomes_its_concept_in_its_unit(layout, code, value, concept, expected):
    assert rewritten([[(0, code, value)]], layout) == [[(0, CONCEPTS[concept].code, expected)]]


@pytest.mark.parametrize("code", ["Creatinine", "Neutrophils", "Glucose//stick", "HR", "MEASUREMENT//3016723"])
def test_a_code_whose_meaning_or_unit_is_in_doubt_stays_raw(code):
    assert rewritten([[(0, code, 5)]]) == [[(0, code, 5)]]
    assert rewritten([[(0, code, 5)], [(1, "heart_rate", 70)]], only=True) == [[], [(1, "heart_rate///min", 70)]]


def test_every_concepts_own_code_is_itself():
    known = ConceptMap([])
    assert len(CONCEPTS) == 56
    assert all(known.find(each.code) == (each, (1, 0), None) for each in CONCEPTS.values())


def test_the_users_rows_come_first_and_a_rows_own_unit_outranks_theirs():
    rows = [ConceptRow("KREA", "creatinine", "µmol/L"), ConceptRow("pH", None)]
    events = [(0, "KREA", 88.4), (1, "KREA//mg/dL", 2), (2, "pH", 5)]
    assert rewritten([events], rows=rows) == [[(0, "creatinine//mg/dL", 1), (1, "creatinine//mg/dL", 2), (2, "pH", 5)]]
    assert ConceptMap([], rows).check(["pH"]) == ["KREA"]


@pytest.mark.parametrize(
    ("code", "rows", "message"),
    [
        ("KREA//g", [ConceptRow("KREA", "creatinine")], "'g' cannot be converted to mg/dL"),
        ("KREA", [ConceptRow("KREA", "creatinine")], "has no unit"),
        ("MEASUREMENT//3016723//%", [], "'%' cannot be converted"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_an_error(code, rows, message):
    with pytest.raises(DataError, match=message):
        ConceptMap([], rows).find(code)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("KREA,creatinin,mg/dL", "Did you mean creatinine"),
        ("HB,hemoglobin,g/L", "Did you mean haemoglobin"),
        ("KREA,creatinine,mg", "cannot be converted"),
        ("K,potassium,\nK,sodium,", "two different rows"),
    ],
)
def test_a_mistake_in_the_users_file_is_named(tmp_path, lines, message):
    (tmp_path / "concepts.csv").write_text(f"code,concept,unit\n{lines}\n")
    with pytest.raises(DataError, match=message):
        read_concept_rows(read_table(tmp_path / "concepts.csv", CONCEPT_COLUMNS))


def test_a_draft_suggests_concepts_and_units_and_reads_back():
    medians = {"S-Creat": 80, "Hb (g/L)": 130, "Glucose//mg/dL": 99, "NA": 139, "Pain": 3, "Urea//g": 1}
    draft = draft_concepts([CodeSummary(code, code, 9, median) for code, median in medians.items()], ConceptMap([]))
    assert set(read_concept_rows(read_table(draft, CONCEPT_COLUMNS))) == {
        ConceptRow("S-Creat", "creatinine", "µmol/L"),
        ConceptRow("Hb (g/L)", "haemoglobin", "g/L"),
        ConceptRow("NA", "sodium", "mmol/L"),
        ConceptRow("Pain", None),
        ConceptRow("Urea//g", None),
    }


def test_the_coma_scale_is_the_sum_of_three_parts_known_together():
    whole = [(1, code, value) for code, value in zip(GCS_PARTS, (4, 5, 6), strict=True)]
    with_total = [*((2, code, 2) for code in GCS_PARTS), (2, "CHART//198", 7)]
    found = rewritten(
        [[*whole, *with_total, (3, GCS_PARTS[0], 1)], [(3, code, 1) for code in GCS_PARTS[1:]]], "MIMIC-IV"
    )
    assert [[event for event in events if event[1] == "gcs//points"] for events in found] == [
        [(1, "gcs//points", 15), (2, "gcs//points", 7)],
        [],
    ]


EVENTS = st.lists(st.tuples(st.integers(0, 3), st.sampled_from([*GCS_PARTS, "CHART//678", "other"]), st.integers(1, 6)))


@given(EVENTS, EVENTS, st.integers(0, 3), st.booleans())
def test_neither_later_events_nor_other_patients_change_what_is_known(own, other, cut, only):
    _, whole = rewritten([other, own], "MIMIC-III", only=only)
    (alone,) = rewritten([[event for event in own if event[0] <= cut]], "MIMIC-III", only=only)
    assert alone == [event for event in whole if event[0] <= cut]


DATA_SETS = {
    "mimic-iii-demo": ("MIMIC-III", 52),
    "mimic-iv-demo": ("MIMIC-IV", 52),
    "mimic-iv-demo-meds": ("MEDS", 52),
    "omop-mimic-iv-demo": ("OMOP", 48),
    "omop-synthea27nj": ("OMOP", 20),
    "physionet-2012/set-a.tar.gz": ("PhysioNet 2012", 31),
    "physionet-2019": ("PhysioNet 2019", 34),
    "eicu-demo": ("eICU", 40),
}
# How many times a median may differ from the others'. Each bound is well under the nearest wrong unit's factor. Tests
# that are ordered only on suspicion vary most between hospitals.
WIDE = dict.fromkeys(["alt", "ast", "bilirubin", "creatine_kinase", "crp", "urine_output"], 4)
WIDE |= {"direct_bilirubin": 6, "troponin_i": 20, "troponin_t": 20, "gcs_verbal": 4.5}
NARROW = dict.fromkeys(["magnesium", "sodium", "potassium", "chloride", "ph", "temperature", "height", "calcium"], 1.13)


def medians_of(source, layout):
    values = defaultdict(list)
    for block, _ in read_blocks(source, None, {}, say=lambda remark: None):
        block = as_concepts(block, ConceptMap([layout]), only=True)
        for code in np.unique(block.code):
            values[concept_of_code(block.strings[code].as_py()).name].append(block.value[0, block.code == code])
    joined = {name: np.concatenate(parts) for name, parts in values.items()}
    return {name: float(np.median(found)) for name, found in joined.items() if len(found) >= 20}


def test_each_concept_has_about_one_median_in_every_real_data_set(real_data, tmp_path):
    eicu = tmp_path / "eicu-demo"
    eicu.mkdir()
    for file in [*(real_data / "eicu-demo").glob("*.csv.gz"), real_data / "eicu-demo/partial/lab.csv.gz"]:
        (eicu / file.name).symlink_to(file)
    by_concept = defaultdict(dict)
    for name, (layout, fewest_concepts) in DATA_SETS.items():
        medians = medians_of(eicu if name == eicu.name else real_data / name, layout)
        assert len(medians) >= fewest_concepts, name
        for concept, median in medians.items():
            by_concept[concept][name] = median
    assert by_concept.keys() == CONCEPTS.keys()
    assert max(map(abs, by_concept.pop("base_excess").values())) < 3
    for concept, medians in by_concept.items():
        centre, allowed = np.median(list(medians.values())), (WIDE | NARROW).get(concept, 1.7)
        assert all(centre / allowed <= median <= centre * allowed for median in medians.values()), (concept, medians)
