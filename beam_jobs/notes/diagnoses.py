"""The admissions that were coded with chosen diagnoses."""

import re
from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from beam_jobs.tables import TableReader, table_files
from hetev_core.errors import DataError
from hetev_core.tables import IDENTIFIER, VERBATIM, Reading, is_table

AMI_CODES = ("410", "I21", "I22")
_COLUMNS = {"hadm_id": IDENTIFIER, "icd9_code": VERBATIM.optional, "icd_code": VERBATIM.optional}


def parse_codes(given: Iterable[str]) -> tuple[str, ...]:
    """Without dots, as MIMIC has them. `ami` stands for AMI_CODES."""
    codes: list[str] = []
    for code in ",".join(given).upper().replace(".", "").replace(",", " ").split():
        if code != "AMI" and not re.fullmatch(r"[A-Z\d]\d[A-Z\d]{0,5}", code):
            raise DataError(f"--icd takes ami, or the start of a code such as 410 or I21.4, and got {code}.")
        codes += AMI_CODES if code == "AMI" else [code]
    return tuple(codes)


def diagnosis_files(source_files: Iterable[str], given: str | None) -> list[str]:
    files = table_files(given) if given else source_files
    found = [file for file in files if is_table(file) and re.search(r"(^|/)diagnoses_icd", file, re.I)]
    if not (found or given):
        raise DataError("--icd needs MIMIC's diagnoses_icd table, and the source has none. Name it with --diagnoses.")
    return found or list(files)


def coded_admissions(files: Sequence[str], codes: Sequence[str], reading: Reading) -> frozenset[str]:
    """In any position, primary or secondary."""
    admissions: set[str] = set()
    for file in files:
        coded = 0
        for batch in TableReader(_COLUMNS, reading).batches(file):
            found = pc.replace_substring(pc.coalesce(batch["icd9_code"], batch["icd_code"]), ".", "")
            chosen = pc.match_substring_regex(found, rf"^\s*({'|'.join(codes)})", ignore_case=True)
            admissions.update(batch["hadm_id"].filter(chosen).to_pylist())
            coded += len(found) - found.null_count
        if not coded:
            raise DataError(f"{file} has no codes in a column named icd_code or icd9_code.")
    return frozenset(admissions)
