"""The layouts of raw records. A new one is a module with a Source, and its entry in SOURCES."""

import pkgutil

from beam_jobs.files import absolute, visible_files
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Source
from hetev_core.errors import DataError

SOURCES = (  # tried in this order
    "eicu:Eicu",
    "omop:Omop",
    "mimic:Mimic",
    "meds:Meds",
    "physionet_2019:PhysioNet2019",
    "physionet:PhysioNet2012",
    "own_tables:OwnTables",
)


def open_source(path: str, settings: Settings) -> Source:
    path = absolute(path)
    if not (files := visible_files(path)):
        raise DataError(f"{path} does not exist, or holds no files.")
    for source in SOURCES:
        if found := pkgutil.resolve_name(f"{__name__}.{source}").recognise(path, files, settings):
            return found
    raise DataError(
        f"{path} is in no layout that hetev knows. SOURCE is a folder of MIMIC-III, MIMIC-IV, MEDS, eICU, OMOP, "
        "PhysioNet 2012 or PhysioNet 2019, or your own tables in .csv, .parquet or .xlsx. Those need the columns "
        "subject_id and time, and either code or a column for each measure."
    )
