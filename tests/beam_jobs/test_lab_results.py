import csv
from datetime import timedelta

import duckdb
import pytest

import hetev
from beam_jobs.notes.lab_sources import read_labs
from hetev import extract
from hetev_core.errors import DataError
from hetev_core.tables import Reading
from tests.beam_jobs.hospital import IV, ZERO, admission, build, clock, ward, write_mimic


def troponin(hours, hadm_id, **result):
    return {"itemid": 51003, "charttime": hours, "storetime": hours, "hadm_id": hadm_id, "valueuom": "ng/mL"} | result


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, tables = tmp_path_factory.mktemp("labs"), ward()
    tables["admissions"].append(admission(1000, 1100, hadm_id=99))
    tables["labevents"] += [
        troponin(-500, "", valuenum=7, flag="abnormal"),  # an outpatient's
        troponin(-3, "", comments="<0.01."),  # in the emergency room
        troponin(6, 1, value="___", valuenum=0.4, flag="abnormal"),
        troponin(7, 1, itemid=50911, value="NotDone"),
        troponin(1010, 99, itemid=50911, valuenum=8),
    ]
    write_mimic(folder / "mimic", IV, **tables)
    build(folder / "mimic", folder / "lake")
    return folder


@pytest.mark.parametrize("source", ["mimic", "lake"])
def test_each_admission_gets_its_own_results(sources, source):
    labs = read_labs(str(sources / source), Reading())
    assert labs.of("1", "1", ZERO + timedelta(hours=96)) == [
        ("troponin_t", ZERO - timedelta(hours=3), 0.01, "<", False),
        ("troponin_t", ZERO + timedelta(hours=6), 0.4, None, True),
    ]
    assert [result.value for result in labs.of("1", "99", ZERO + timedelta(hours=1080))] == [8]
    assert labs.of("2", "2", ZERO) == labs.of("x", "1", ZERO) == []
    assert labs.of(None, "99", None) == labs.of("1", None, ZERO + timedelta(hours=1080)) != []


def test_extract_takes_labs_from_beside_the_notes_or_from_elsewhere(sources, tmp_path):
    notes = sources / "mimic" / "discharge.csv"
    notes.write_text(f"note_id,subject_id,hadm_id,charttime,text\na,1,1,{clock(96)},TWI.\nb,1,99,{clock(1080)},TWI.\n")
    extract(str(sources / "mimic"), out=tmp_path / "beside")
    extract(str(notes), out=tmp_path / "elsewhere", labs=sources / "lake")
    for name in ("beside", "elsewhere"):
        cases = csv.DictReader((tmp_path / name / "cases.csv").read_text().splitlines())
        assert [(case["biomarker"], case["whas"]) for case in cases] == [("yes", "met"), ("no", "insufficient")]
    with pytest.raises(DataError, match=r"discharge\.csv"):
        extract(str(notes), out=tmp_path / "none", labs=notes)


@pytest.mark.parametrize(("demo", "pattern"), [("mimic-iii-demo", "{}.csv*"), ("mimic-iv-demo", "hosp/{}.csv*")])
def test_flagged_results_of_the_real_demos_match_sql(real_data, demo, pattern):
    labs, stays = (
        next((real_data / demo).glob(pattern.format(name.upper() if "iii" in demo else name)))
        for name in ("labevents", "admissions")
    )
    expected = duckdb.sql(
        f"""
        select a.subject_id, a.hadm_id, count(l.itemid) from read_csv('{stays}') a left join read_csv('{labs}') l
        on l.subject_id = a.subject_id and l.itemid in (51003, 51002, 50911) and l.flag = 'abnormal'
        and (l.valuenum is not null or l.value ilike 'greater than%' or l.value like '>%')
        and coalesce(l.hadm_id = a.hadm_id, l.charttime between a.admittime - interval 1 day and a.dischtime)
        group by all
        """
    ).fetchall()
    found = read_labs(str(real_data / demo), Reading())
    counted = [(*ids, sum(lab.flagged for lab in found.of(*map(str, ids), None))) for *ids, _ in expected]
    assert counted == expected
    assert sum(count for *_, count in expected) > 100


def test_a_users_own_records_and_lake_give_troponins_through_their_concepts(tmp_path):
    events = {
        "subject_id": ["A", "A", "B", "B", "C"],
        "time": [f"2024-{day} 08:00" for day in ("03-01", "03-02", "01-01", "03-01", "03-01")],
        "code": ["TNT-HS"] * 5,
        "value": ["20", "900", "900", "14", "<5"],
        "unit": ["ng/L"] * 5,
    }
    notes = {"subject_id": ["A", "B", "C", "A"], "date": ["2024-03-05"] * 3 + [None], "text": ["Seen."] * 4}
    concepts = {"code": ["TNT-HS"], "concept": ["troponin_t"], "unit": [None]}
    labels = {"subject_id": ["A", "B"], "prediction_time": ["2024-03-03 08:00"] * 2, "boolean_value": [True, False]}
    lake = hetev.preprocess(events, labels=labels, lake=tmp_path / "lake")
    for labs in (events, lake):
        found = extract(notes, labs=labs, concepts=concepts)
        assert found.cases["biomarker"].to_pylist() == ["yes", "no", "no", "unknown"]
        assert found.cases["biomarker_trend"][0].as_py() == "rise"
        assert "Give each note a hadm_id or a date" in found.remarks[0]
        with pytest.raises(DataError, match=r"no results of troponin.*TNT-HS.*--concepts"):
            extract(notes, labs=labs)
