"""The roles that a column of an export can play, and the names that each is found under, the best first."""

from hetev_core.tables import IDENTIFIER, RESULT, SHIFTED, TEXT, TIME, UNZONED, UTC, VERBATIM, Column, Columns
from tfrecords_spec.event_columns import EVENT_COLUMNS

INPUT = "input"
"""The role in --column input=NAME, which lets in a column that would be left out."""

_WITH_HOUR = ("_datetime", "_dttm", "_timestamp", "_time", "_at", "_dt")
_ENDINGS = (*_WITH_HOUR, "", "_date", "_on")
_TIME = TIME.dated()


def _named(column: Column, *names: str) -> Column:
    return column.optional.or_named(*" ".join(names).split())


def _times(stems: str, endings: tuple[str, ...] = _ENDINGS) -> str:
    """`admit` gives admit_datetime, admit_time, admit_date and the like."""
    return " ".join(stem + ending for ending in endings for stem in stems.split())


_THINGS = "event chart measurement observation collection specimen sample draw administration start"
_DEEDS = "collected measured recorded observed administered given taken"
BARE_WORDS = f"{_DEEDS} admit admitted admission discharge discharged resulted reported verified".split()
"""Names of times that may also name something else."""

PATIENT: dict[str, Column] = {
    "subject_id": _named(IDENTIFIER, "patient_id person_id pat_id mrn patient_number patient_no patient"),
    "sex": _named(TEXT, "gender"),
    "birth_time": _named(TIME.ignoring_zones(UTC, SHIFTED, UNZONED), "birth_datetime birth_date date_of_birth dob"),
    "birth_year": _named(RESULT, "year_of_birth yob"),
    "age": _named(RESULT, "age_years age_(years) age_at_admission admission_age"),
    "death_time": _named(_TIME, "death_datetime death_dttm death_date date_of_death dod"),
}
STAY: dict[str, Column] = {
    "admission_id": _named(IDENTIFIER, "hadm_id encounter_id visit_id hospitalization_id episode_id"),
    "admission_time": _named(_TIME, _times("admit admitted admission hospital_admission"), "date_of_admission"),
    "discharge_time": _named(
        _TIME, "dischtime", _times("discharged discharge hospital_discharge"), "date_of_discharge"
    ),
    "icu_start": _named(_TIME, "intime", _times("icu_admit icu_admission icu_in icu_start")),
    "icu_end": _named(_TIME, "outtime", _times("icu_discharge icu_out icu_end")),
    "died": _named(
        TEXT,
        "hospital_expire_flag died_in_hospital in_hospital_death hospital_death",
        "in_hospital_mortality hospital_mortality death dead expired deceased mortality",
    ),
    "disposition": _named(
        TEXT,
        "discharge_disposition discharge_location discharge_destination discharged_to discharge_status outcome",
    ),
    "site": _named(TEXT, "hospital hospital_id site_id facility centre center"),
}
EVENT: dict[str, Column] = {
    **{role: column for role, column in EVENT_COLUMNS.items() if role != "subject_id"},
    "time": _named(
        EVENT_COLUMNS["time"],
        "datetime timestamp date/time",
        _times(_THINGS, _WITH_HOUR),
        _times(_DEEDS),
        "date",
        _times(f"{_THINGS} visit", ("_date",)),
    ),
    "known_time": _named(
        _TIME, "storetime entry_time", _times("result", (*_WITH_HOUR, "_date")), _times("resulted reported verified")
    ),
    "code": _named(
        EVENT_COLUMNS["code"],
        "test_name lab_name test analyte component parameter variable measure measurement item_name item itemid",
        "test_code loinc event event_name drug drug_name medication",
    ),
}
LABEL: Columns = dict.fromkeys(["prediction_time", "boolean_value", "split"], VERBATIM.optional)
"""Labels and splits may lie in the same folder as the records, or even in the same table."""

ROLES: Columns = {**PATIENT, **STAY, **EVENT, **LABEL}
VALUE_ROLES = ("numeric_value", "text_value", "value")

DEAD = r"(^|[^a-z])(died|dead|death|expired|deceased|mortuary|morgue)([^a-z]|$)"
YES, NO = r"^(1(\.0)?|true|t|yes|y)$", r"^(0(\.0)?|false|f|no|n|alive|survived)$"
