"""A hand-sized eICU in the documented columns. Rows are of unit stay 1 unless they say otherwise."""

from tests.beam_jobs.sources import write_tables

COLUMNS = {
    "lab": "labid labresultoffset labtypeid labname labresult labresulttext labmeasurenamesystem "
    "labmeasurenameinterface labresultrevisedoffset",
    "vitalPeriodic": "vitalperiodicid observationoffset temperature sao2 heartrate respiration cvp etco2 "
    "systemicsystolic systemicdiastolic systemicmean pasystolic padiastolic pamean st1 st2 st3 icp",
    "nurseCharting": "nursingchartid nursingchartoffset nursingchartentryoffset nursingchartcelltypecat "
    "nursingchartcelltypevallabel nursingchartcelltypevalname nursingchartvalue",
    "microLab": "culturetakenoffset culturesite organism antibiotic sensitivitylevel",
}


def unit_stay(id, **changes):
    """Of a woman of 60 who is admitted straight to the unit at 01:00, and goes home after 100 hours."""
    return {
        "patientunitstayid": id,
        "patienthealthsystemstayid": 10,
        "uniquepid": "002-1",
        "gender": "Female",
        "age": 60,
        "hospitalid": 59,
        "hospitaladmittime24": "01:00:00",
        "hospitaladmitoffset": 0,
        "hospitaldischargeoffset": 6000,
        "hospitaldischargelocation": "Home",
        "hospitaldischargestatus": "Alive",
        "unitstaytype": "admit",
        "unitdischargeoffset": 3000,
        "unitdischargestatus": "Alive",
    } | changes


def write_eicu(folder, **tables):
    tables.setdefault("patient", [unit_stay(1)])
    for name, rows in tables.items():
        empty = dict.fromkeys(COLUMNS.get(name, "").split())
        tables[name] = [{"patientunitstayid": 1} | empty | row for row in rows]
    return write_tables(folder, **tables)
