"""The layouts of raw records. A new one is a module with a Source, and its entry in SOURCES."""

import pkgutil

from beam_jobs.files import absolute, visible_files
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Source
from hetev_core.errors import DataError

SOURCES = ("mimic:Mimic", "meds:Meds", "physionet:PhysioNet2012", "event_table:EventTable")  # tried in this order


def open_source(path: str, settings: Settings) -> Source:
    path = absolute(path)
    if not (files := visible_files(path)):
        raise DataError(f"{path} does not exist, or holds no files.")
    for source in SOURCES:
        if found := pkgutil.resolve_name(f"{__name__}.{source}").recognise(path, files, settings):
            return found
    raise DataError(
        f"{path} is in no layout that hetev knows. SOURCE is a folder of MIMIC-III, MIMIC-IV, MEDS or PhysioNet 2012, "
        "or one .csv or .parquet file with subject_id, time and code. From a spreadsheet, save as CSV UTF-8."
    )
