"""MIMIC-III's columns, and the writing of a table from the few that the generator fills."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

Rows = dict[str, Any]  # by column: an array, or one value for every row
Tables = dict[str, list[Rows]]

_ICU = "subject_id hadm_id icustay_id"
_ORDER = "storetime cgid orderid linkorderid"
_STATUS = "isopenbag continueinnextdept cancelreason statusdescription comments_editedby comments_canceledby"
COLUMNS = {
    "PATIENTS": "subject_id gender dob dod dod_hosp dod_ssn expire_flag",
    "ADMISSIONS": "subject_id hadm_id admittime dischtime deathtime admission_type admission_location "
    "discharge_location insurance language religion marital_status ethnicity edregtime edouttime diagnosis "
    "hospital_expire_flag has_chartevents_data",
    "ICUSTAYS": f"{_ICU} dbsource first_careunit last_careunit first_wardid last_wardid intime outtime los",
    "DIAGNOSES_ICD": "subject_id hadm_id seq_num icd9_code",
    "NOTEEVENTS": "subject_id hadm_id chartdate charttime storetime category description cgid iserror text",
    "D_ITEMS": "itemid label abbreviation dbsource linksto category unitname param_type conceptid",
    "D_LABITEMS": "itemid label fluid category loinc_code",
    "LABEVENTS": "subject_id hadm_id itemid charttime value valuenum valueuom flag",
    "CHARTEVENTS": f"{_ICU} itemid charttime storetime cgid value valuenum valueuom warning error resultstatus stopped",
    "DATETIMEEVENTS": f"{_ICU} itemid charttime storetime cgid value valueuom warning error resultstatus stopped",
    "OUTPUTEVENTS": f"{_ICU} charttime itemid value valueuom storetime cgid stopped newbottle iserror",
    "INPUTEVENTS_CV": f"{_ICU} charttime itemid amount amountuom rate rateuom {_ORDER} stopped newbottle "
    "originalamount originalamountuom originalroute originalrate originalrateuom originalsite",
    "INPUTEVENTS_MV": f"{_ICU} starttime endtime itemid amount amountuom rate rateuom {_ORDER} ordercategoryname "
    "secondaryordercategoryname ordercomponenttypedescription ordercategorydescription patientweight totalamount "
    f"totalamountuom {_STATUS} comments_date originalamount originalrate",
    "PROCEDUREEVENTS_MV": f"{_ICU} starttime endtime itemid value valueuom location locationcategory {_ORDER} "
    f"ordercategoryname secondaryordercategoryname ordercategorydescription {_STATUS} comments_date",
    "PRESCRIPTIONS": f"{_ICU} startdate enddate drug_type drug drug_name_poe drug_name_generic formulary_drug_cd gsn "
    "ndc prod_strength dose_val_rx dose_unit_rx form_val_disp form_unit_disp route",
    "MICROBIOLOGYEVENTS": "subject_id hadm_id chartdate charttime spec_itemid spec_type_desc org_itemid org_name "
    "isolate_num ab_itemid ab_name dilution_text dilution_comparison dilution_value interpretation",
}


def write_table(folder: Path, name: str, pieces: list[Rows]) -> None:
    """Columns that a piece lacks stay empty, and those that the table lacks are dropped."""
    columns = ["row_id", *COLUMNS[name].split()]
    with (folder / f"{name}.csv").open("wb") as file:
        file.write(",".join(columns).upper().encode() + b"\n")
        written = 0
        for piece in pieces:
            size = len(piece[columns[1]])
            filled = piece | {"row_id": written + 1 + np.arange(size)}
            table = pa.table({column: _array(filled.get(column), size) for column in columns})
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))
            written += size


def _array(values: Any, size: int) -> pa.Array:
    if isinstance(values, np.ndarray | list):
        return pa.array(values, from_pandas=True)  # NaN and NaT become empty fields
    return pa.repeat(values, size)
