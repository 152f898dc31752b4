"""A hand-sized MIMIC: tests give the rows that matter, with times as hours, and everything else is filled in."""

import csv
import gzip
import hashlib
import io
from datetime import datetime, timedelta

import numpy as np

import hetev
from beam_jobs.prediction import read_patients
from tfrecords_spec.records import TIMELINE
from tfrecords_spec.timeline import HOUR, SLOTS, Timeline

ZERO = datetime(2150, 3, 1)
ZERO_US = int(np.datetime64(ZERO, "us").astype(np.int64))

_TIMED = "itemid starttime endtime storetime statusdescription"
_SHARED = {
    "admissions": "hadm_id admittime dischtime deathtime admission_type admission_location discharge_location "
    "diagnosis hospital_expire_flag",
    "icustays": "hadm_id first_careunit last_careunit intime outtime los",
    "outputevents": "itemid charttime storetime value valueuom",
    "datetimeevents": "itemid charttime storetime value",
    "chartevents": "itemid charttime storetime value valuenum valueuom",
    "microbiologyevents": "chartdate charttime spec_type_desc org_name ab_name interpretation",
    "labevents": "hadm_id itemid charttime value valuenum valueuom flag",
}
III = _SHARED | {
    "patients": "gender dob dod expire_flag",
    "inputevents_cv": "itemid charttime storetime amount amountuom rate rateuom",
    "inputevents_mv": f"{_TIMED} amount amountuom rate rateuom",
    "procedureevents_mv": f"{_TIMED} location",
    "prescriptions": "startdate enddate drug dose_val_rx dose_unit_rx route",
    "chartevents": f"{_SHARED['chartevents']} error",
    "datetimeevents": f"{_SHARED['datetimeevents']} error",
    "outputevents": f"{_SHARED['outputevents']} iserror",
}
IV = _SHARED | {
    "patients": "gender anchor_age anchor_year dod",
    "inputevents": III["inputevents_mv"],
    "procedureevents": III["procedureevents_mv"],
    "prescriptions": "starttime stoptime drug dose_val_rx dose_unit_rx route",
    "labevents": f"{_SHARED['labevents']} storetime comments",
    "microbiologyevents": f"{_SHARED['microbiologyevents']} storedate storetime test_name",
}
DICTIONARIES = {
    "d_items": "itemid,label,category\n211,Heart Rate,\n837,Sodium,Chemistry\n807,Fingerstick Glucose,Chemistry\n",
    "d_labitems": "itemid,label,fluid,category\n50971,Potassium,Blood,Chemistry\n",
}


def clock(hours):
    return (ZERO + timedelta(hours=hours)).isoformat(" ")


def write_mimic(folder, layout=III, *, upper=False, gz=False, **tables):
    """Rows are of subject 1, a woman born in 2090, unless they say otherwise."""
    folder.mkdir(parents=True, exist_ok=True)
    tables.setdefault("patients", [{"gender": "F", "dob": "2090-01-01", "anchor_age": 60, "anchor_year": 2150}])
    texts = dict(DICTIONARIES)
    for name, columns in layout.items():
        text = io.StringIO()
        names = ["subject_id", *columns.split()]
        text.write(",".join(f'"{column.upper()}"' if upper else column for column in names) + "\n")
        writer = csv.DictWriter(text, names, extrasaction="ignore", lineterminator="\n")
        for row in tables.get(name, ()):
            hours = {k: clock(v) for k, v in row.items() if k.endswith(("time", "date")) and isinstance(v, int | float)}
            writer.writerow({"subject_id": 1, "hadm_id": 1} | row | hours)
        texts[name] = text.getvalue()
    for name, text in texts.items():
        path = folder / f"{name.upper() if layout is III else name}.csv{'.gz' if gz else ''}"
        path.write_bytes(gzip.compress(text.encode()) if gz else text.encode())
    return folder


def admission(start, end, location="HOME", **more):
    died = {"deathtime": end, "hospital_expire_flag": 1} if location == "DEAD/EXPIRED" else {}
    return (
        {"admittime": start, "dischtime": end, "discharge_location": location, "hospital_expire_flag": 0} | died | more
    )


def pulse(hours, value=80, **more):
    return {"itemid": 211, "charttime": hours, "value": value, "valuenum": value} | more


def potassium(hours, value=4.0, **more):
    return {"itemid": 50971, "charttime": hours, "value": value, "valuenum": value} | more


def ward(patients=12):
    """Tables in which every task has samples."""
    tables = {"patients": [], "admissions": [], "icustays": [], "chartevents": [], "labevents": []}
    for subject in range(1, patients + 1):
        own = {"subject_id": subject, "hadm_id": subject}
        tables["patients"].append(
            {"gender": "MF"[subject % 2], "dob": "2090-01-01", "anchor_age": 60, "anchor_year": 2150} | own
        )
        tables["admissions"].append(admission(0, 100, "HOME" if subject % 3 else "DEAD/EXPIRED", **own))
        tables["icustays"].append({"intime": 1, "outtime": 60} | own)
        tables["chartevents"] += [pulse(hour // 2, 60 + subject + hour, **own) for hour in range(4, 24)]
        tables["labevents"].append(potassium(50, flag="abnormal" if subject % 2 else "", **own))
    return tables


def listed(timeline, start=0, end=None):
    """Events as (hours, code, categories..., values...), without the absent."""
    return [
        (
            (time - ZERO_US) / HOUR,
            timeline.strings[code],
            *(timeline.strings[index] for index in categories if index >= 0),
            *(round(value, 3) for value in values if not np.isnan(value)),
        )
        for time, code, categories, values in zip(
            *(column.T.tolist() for column in (timeline.time, timeline.code, timeline.category, timeline.value)),
            strict=True,
        )
    ][start:end]


def timeline_of(source, **settings):
    ((timeline, _),) = read_patients(str(source), "death", settings, subject=1)
    return timeline


def build(source, lake, runner=None, **options):
    if runner:
        options |= {"runner": runner.name, "beam_options": runner.beam_options, "dry_run": runner.dry_run}
    return hetev.preprocess(source, lake=lake, **options)


def samples_of(lake, task):
    """As (subject, hours, label), sorted."""
    rows = [row for shard in lake.events.shards for row in lake.table(shard.samples).to_pylist() if row["task"] == task]
    return sorted(
        (r["subject_id"], (r["prediction_time"] - ZERO) / timedelta(hours=1), r["boolean_value"]) for r in rows
    )


def decode_timeline(record):
    """Through protobuf, which the lake's own reader does not use."""
    columns = TIMELINE.decode(record)
    return Timeline(
        subject_id=columns["subject_text"][0] if columns["subject_text"] else int(columns["subject_id"][0]),
        birth_time=next(iter(columns["birth_time"].tolist()), None),
        sex=columns["sex"][0],
        strings=columns["strings"],
        time=columns["time"],
        code=columns["code"],
        category=columns["category"].reshape(SLOTS, -1),
        value=columns["value"].reshape(SLOTS, -1),
    )


def timelines_of(lake):
    found = (decode_timeline(record) for shard in lake.events.shards for record in lake.records(shard.timelines))
    return {timeline.subject_id: timeline for timeline in found}


def content_of(lake):
    """Every stored byte, by file name."""
    stored = [lake.events.codes]
    for shard in lake.events.shards:
        stored += [shard.timelines, shard.samples, *shard.tables.values()]
    contents = {}
    for file in stored:
        with lake.opener(f"{lake.path}/{file.path}") as opened:
            contents[file.path.split("/")[1]] = opened.read()
    return contents


def split_of(subject_id, shares=(70, 10, 20)):
    """As hetev 0.2.0 chose it, which every later release must keep to."""
    position = int.from_bytes(hashlib.sha256(str(subject_id).encode()).digest()[:4]) / 2**32 * 100
    return ["train", "tuning", "held_out"][(position >= shares[0]) + (position >= shares[0] + shares[1])]
