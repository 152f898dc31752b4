"""The concept ids of OMOP that hetev acts on: those that it knows, and those that the source's vocabulary names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from beam_jobs.tables import TableReader
from hetev_core.tables import CODE, ID, VERBATIM, Reading
from tfrecords_spec import leaks
from tfrecords_spec.coded import Text

FEMALE, MALE = 8532, 8507
INPATIENT_VISITS = (9201, 262, 8717, 32037, 581379, 581383, 581385)
OUTPATIENT_VISITS = (9202, 9203, 5083, 581476, 581477, 42898160)  # also emergency, remote, home and care-home visits
STILL_PATIENT = 32220
PATIENT_DIED = 4216643
HOME_DESTINATIONS = (8536, 581476)
LABORATORY_TYPES = (32856, 44818702)
BILLING_TYPES = (
    *(32019, 32020, 32821, 32823, 32824, 44786627, 44786629, 44786630, 44786631),  # billing and discharge records
    *(
        32810,
        32812,
        32814,
        32844,
        32845,
        32846,
        *range(32852, 32856),
        32859,
        32860,
        32861,
        32871,
        32872,
        32873,
    ),  # claims
    *range(38000183, 38000245),  # a claim's diagnoses and procedures by position, in vocabularies before 2020
    *range(38000248, 38000275),
)
BILLING_STATUSES = (32896, 32902, 32903, 32908, 32909)  # discharge, primary and secondary diagnoses
OPERATORS = {4171756: "<", 4171754: "<=", 4172704: ">", 4171755: ">="}
UNITS = {
    **{8483: "/min", 8541: "/min", 8876: "mm[Hg]", 44777602: "kPa", 8554: "%", 586323: "Cel", 9289: "[degF]"},
    **{9529: "kg", 8739: "[lb_us]", 8582: "cm", 9546: "m", 9327: "[in_i]", 9330: "[in_us]", 8587: "mL", 8555: "s"},
    **{8753: "mmol/L", 8749: "umol/L", 9557: "mEq/L", 8840: "mg/dL", 8751: "mg/L", 8713: "g/dL", 8636: "g/L"},
    **{8842: "ng/mL", 8748: "ug/L", 8725: "ng/L", 8845: "pg/mL", 8859: "ug/mL", 8837: "ug/dL", 8583: "fL"},
    **{8645: "U/L", 8923: "[iU]/L", 9444: "10*9/L", 8848: "10*3/uL", 8961: "10*3/mm3", 8647: "/uL", 8784: "/uL"},
}
"""The units of the common tests. A row's source unit may be the one that its value had before it was converted."""

_INTENSIVE_CARE = (32037, 581379, 763903, 4149943, 4305366, 40481392)
_END_OF_LIFE = (4046554, 4123927)  # comfort measures, admission to hospice
_DEATH = (PATIENT_DIED, 4205519, 4317150, 4321590, 40771926, 40771960)  # and its certificates and causes
_NAMES = {
    "intensive_care": r"intensive care|critical care|coronary care unit",
    "cultures": r"culture|susceptibility",
    leaks.DISCHARGE: r"^(patient |sudden (cardiac )?|natural |cause of )?(death|died|dead)\b",
    leaks.CODE_STATUS: r"not for (cardiopulmonary )?resuscitation|terminal care",
}
_COLUMNS = {"concept_id": ID, "concept_name": VERBATIM.or_empty, "vocabulary_id": CODE.optional}


@dataclass(frozen=True)
class Vocabulary:
    """Each field holds concept ids."""

    giveaways: dict[str, np.ndarray]  # by the rule that drops them
    billed: np.ndarray  # diagnosis-related groups
    cultures: np.ndarray
    intensive_care: np.ndarray


def read_vocabulary(files: Mapping[str, int], reading: Reading) -> Vocabulary:
    """From the files of the table `concept`, of which there may be none."""
    found = {
        leaks.DISCHARGE: [np.array(_DEATH)],
        leaks.CODE_STATUS: [np.array(_END_OF_LIFE)],
        "intensive_care": [np.array(_INTENSIVE_CARE)],
        "cultures": [np.zeros(0, np.int64)],
        "billed": [np.zeros(0, np.int64)],
    }
    for batch in _concepts(files, reading):
        ids = batch["concept_id"].to_numpy()
        names = Text(np.arange(len(ids), dtype=np.int32), batch["concept_name"].fill_null(""))
        for kind, pattern in _NAMES.items():
            found[kind].append(ids[names.matches(pattern)])
        for rule, gives_away in leaks.giveaways(names, []):
            found[rule].append(ids[gives_away])
        found["billed"].append(ids[Text.of(batch["vocabulary_id"]).matches("drg")])
    ids_of = {kind: np.unique(np.concatenate(parts)) for kind, parts in found.items()}
    giveaways = {rule: ids_of[rule] for rule in leaks.RULES}
    return Vocabulary(giveaways, ids_of["billed"], ids_of["cultures"], ids_of["intensive_care"])


def concept_names(files: Mapping[str, int], reading: Reading, wanted: list[int]) -> dict[int, str]:
    names: dict[int, str] = {}
    for batch in _concepts(files, reading):
        chosen = batch.filter(pc.is_in(batch["concept_id"], pa.array(wanted, pa.int64())))
        names |= zip(chosen["concept_id"].to_pylist(), chosen["concept_name"].to_pylist(), strict=True)
    return names


def _concepts(files: Mapping[str, int], reading: Reading) -> Iterator[pa.RecordBatch]:
    # Athena's download is tab-separated with no quoting, and some of its names start with a quotation mark.
    reader = TableReader(_COLUMNS, replace(reading, quoted_tabs=False))
    for path in files:
        yield from reader.batches(path)
