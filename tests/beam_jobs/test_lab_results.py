import csv
from datetime import timedelta

import duckdb
import pytest

from beam_jobs.notes.lab_results import LabResults
from hetev import extract
from hetev_core.errors import DataError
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
    labs = LabResults.read(str(sources / source))
    assert labs.of("1", "1", ZERO + timedelta(hours=96)) == [
        ("troponin_t", ZERO - timedelta(hours=3), 0.01, "<", False),
        ("troponin_t", ZERO + timedelta(hours=6), 0.4, None, True),
    ]
    assert [result.value for result in labs.of("1", "99", ZERO + timedelta(hours=1080))] == [8]
    assert labs.of("2", "2", ZERO) == labs.of("x", "1", ZERO) == labs.of(None, "1", ZERO) == []


def test_extract_takes_labs_from_beside_the_notes_or_from_elsewhere(sources, tmp_path):
    notes = sources / "mimic" / "discharge.csv"
    notes.write_text(f"note_id,subject_id,hadm_id,charttime,text\na,1,1,{clock(96)},TWI.\nb,1,99,{clock(1080)},TWI.\n")
    extract(str(sources / "mimic"), out=tmp_path / "beside")
    extract(str(notes), out=tmp_path / "elsewhere", labs=sources / "lake")
    for name in ("beside", "elsewhere"):
        cases = csv.DictReader((tmp_path / name / "cases.csv").read_text().splitlines())
        assert [(case["biomarker"], case["whas"]) for case in cases] == [("yes", "met"), ("no", "insufficient")]
    with pytest.raises(DataError, match="no LABEVENTS"):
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
    found = LabResults.read(str(real_data / demo))
    counted = [(*ids, sum(lab.flagged for lab in found.of(*map(str, ids), None))) for *ids, _ in expected]
    assert counted == expected
    assert sum(count for *_, count in expected) > 100
