"""`hetev preprocess`, as a whole command, on PhysioNet 2019, eICU, OMOP and own exports of 30 M values or more.

The open data sets are repeated under new ids. Name sources to run only those, as in
`python -m benchmarks.bench_sources omop eicu`. `python -m benchmarks.bench_sources peers` races PyHealth and meds_etl.
"""

import io
import shutil
import sys
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb
from isal import igzip

from beam_jobs.files import open_lake
from benchmarks.harness import HETEV, SCRATCH, peer_python, print_table, real_data, time_command

FOLDER = SCRATCH / "sources"
OUT = FOLDER / "out"
CSV = "all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"'"
OMOP_EVENTS = ["measurement", "drug_exposure", "procedure_occurrence", "condition_occurrence"]
OMOP_STAYS = ["person", "visit_occurrence", "death"]
EICU_EVENTS = ["lab", "medication", "treatment", "diagnosis", "physicalExam"]  # those that PyHealth reads too
# Building its table of events is the step of PyHealth that compares with `preprocess`. It makes no samples yet.
PYHEALTH = """
import sys
import pyhealth.datasets
kind, root, cache, *tables = sys.argv[1:]
getattr(pyhealth.datasets, kind)(root, tables, cache_dir=cache, num_workers=2).global_event_df
"""


def kept(name: str, write: Callable[[Path], None]) -> Path:
    """A folder that is written on first use."""
    target, draft = FOLDER / name, FOLDER / "draft"
    if not target.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft)
        draft.rename(target)
    return target


def write_copies(query: str, target: Path, copies: int, ids: dict[str, str]) -> None:
    """The query's rows again and again. `ids` has an expression for each id, in which {n} is the copy's number."""
    duckdb.sql(f"create or replace table original as {query}")
    present = {name: ids[name] for name in duckdb.table("original").columns if name in ids}
    with igzip.open(target, "wb", compresslevel=1) as file:
        for copy in range(copies if present else 1):
            changed = ", ".join(f"{expression.format(n=copy)} as {name}" for name, expression in present.items())
            rows = f"select * replace ({changed}) from original" if present else "from original"
            duckdb.sql(f"copy ({rows}) to '{FOLDER}/copy.csv' (header {copy == 0})")
            file.write((FOLDER / "copy.csv").read_bytes())


def omop(copies: int, tables: Sequence[str] = ("visit_detail", "device_exposure")) -> Path:
    ids = {name: f"xor({name}::bigint, {{n}})" for name in ("person_id", "visit_occurrence_id")}

    def write(folder: Path) -> None:
        for table in [*OMOP_STAYS, *OMOP_EVENTS, *tables, "concept"]:
            rows = f"from read_csv('{real_data()}/omop-mimic-iv-demo/{table}.csv.gz', {CSV})"
            write_copies(rows, folder / f"{table}.csv.gz", copies, ids)

    return kept(f"omop-x{copies}-{len(tables)}", write)


def eicu(copies: int, tables: Sequence[str] = ()) -> Path:
    demo = real_data() / "eicu-demo"
    ids = {name: f"{name}::bigint + {{n}} * 10000000" for name in ("patientunitstayid", "patienthealthsystemstayid")}
    ids["uniquepid"] = "uniquepid || '-{n}'"

    def write(folder: Path) -> None:
        for path in [*demo.glob("*.csv.gz"), demo / "partial/lab.csv.gz"]:
            if not tables or path.name.split(".")[0] in ["patient", "hospital", *tables]:
                write_copies(f"from read_csv('{path}', {CSV})", folder / path.name, copies, ids)

    return kept(f"eicu-x{copies}-{len(tables)}", write)


def physionet_2019(copies: int) -> Path:
    def write(folder: Path) -> None:
        for archive in sorted((real_data() / "physionet-2019").glob("*.tar.gz")):
            with tarfile.open(archive) as tar:
                records = [(member, tar.extractfile(member).read()) for member in tar if member.isfile()]  # type: ignore[union-attr]
            for copy in range(copies):
                letter = chr(ord(archive.name[len("training_set")]) + 2 * copy)
                zipped = igzip.open(folder / f"training_set{letter}.tar.gz", "wb", compresslevel=1)
                with zipped, tarfile.open(fileobj=zipped, mode="w|") as tar:
                    for member, content in records:
                        entry = tarfile.TarInfo(f"p{copy}{Path(member.name).name[1:]}")
                        entry.size = len(content)
                        tar.addfile(entry, io.BytesIO(content))

    return kept(f"physionet-2019-x{copies}", write)


def own_export(copies: int) -> Path:
    """The MIMIC-IV demo as a hospital would export it: long laboratory results, wide vital signs, and admissions."""
    demo, mrn = real_data() / "mimic-iv-demo", "'P' || subject_id as MRN"
    items = {"Pulse": 220045, "Resp": 220210, "SpO2": 220277, "Rhythm": 220048, "Temp": 223761, "MAP": 220052}
    columns = ", ".join(f"max(if(itemid = '{item}', value, null)) as {name}" for name, item in items.items())
    pressure = "max(if(itemid = '220179', value, null)) || '/' || max(if(itemid = '220180', value, null)) as BP"
    tables = {
        "admissions": f"""select {mrn}, admittime as Admitted, dischtime as Discharged,
            discharge_location as Disposition from read_csv('{demo}/hosp/admissions.csv.gz', {CSV})""",
        "labs": f"""select {mrn}, charttime as Collected, storetime as Resulted, itemid as Test, value as Result,
            valueuom as Units from read_csv('{demo}/hosp/labevents.csv.gz', {CSV})""",
        "vitals": f"""select {mrn}, charttime as Time, {columns}, {pressure}
            from read_csv('{demo}/icu/chartevents.csv.gz', {CSV}) group by all order by all""",
    }

    def write(folder: Path) -> None:
        for name, query in tables.items():
            write_copies(query, folder / f"{name}.csv.gz", copies, {"MRN": "MRN || '-{n}'"})

    return kept(f"own-x{copies}", write)


SOURCES: dict[str, tuple[Callable[[int], Path], int]] = {
    "physionet-2019": (physionet_2019, 3),
    "eicu": (eicu, 24),
    "omop": (omop, 99),
    "own": (own_export, 180),
}


def timed(command: Sequence[str | Path]) -> tuple[float, float]:
    shutil.rmtree(OUT, ignore_errors=True)
    return time_command(command)


def hetev(source: Path) -> tuple[int, float, float]:
    """The values that reached the lake, the seconds and the peak MB."""
    seconds, peak = timed([*HETEV, "preprocess", source, "--lake", OUT, "--only", "events"])
    return sum(kind.events for kind in open_lake(str(OUT)).events.sources.values()), seconds, peak


def sizes(names: Sequence[str]) -> None:
    """Each source at its full size, and at a third of it to show that memory is flat."""
    table = []
    for name in names:
        make, most = SOURCES[name]
        for copies in (most // 3, most):
            values, seconds, peak = hetev(make(copies))
            figures = f"{values / 1e6:.1f}", f"{seconds:.1f}", f"{values / seconds / 1e6:.2f}", f"{peak:,.0f}"
            table.append((f"{name} x{copies}", *figures))
    print_table("From raw records to a lake", ["Input", "M values", "s", "M values/s", "Peak MB"], table)


def races() -> None:
    meds_etl = peer_python("meds_etl", "meds_etl[cpp]==0.3.11", "polars<2").with_name("meds_etl_omop")
    omop_folder, eicu_folder = omop(10, ()), eicu(10, EICU_EVENTS)
    results = {
        ("OMOP x10", "hetev"): hetev(omop_folder)[1:],
        ("OMOP x10", "meds_etl, C++"): timed(
            [meds_etl, omop_folder, OUT, "--backend", "cpp", "--num_proc", "2", "--num_shards", "10"]
        ),
        ("eICU x10", "hetev"): hetev(eicu_folder)[1:],
    }
    if python := pyhealth_python():
        results["OMOP x10", "PyHealth"] = timed([python, "-c", PYHEALTH, "OMOPDataset", omop_folder, OUT, *OMOP_EVENTS])
        tables = [table.lower() for table in EICU_EVENTS]
        results["eICU x10", "PyHealth"] = timed([python, "-c", PYHEALTH, "eICUDataset", eicu_folder, OUT, *tables])
    table = [(*names, f"{seconds:.1f}", f"{peak:,.0f}") for names, (seconds, peak) in sorted(results.items())]
    print_table("The same tables through other tools", ["Input", "Tool", "s", "Peak MB of one process"], table)


def pyhealth_python() -> Path | None:
    interpreter = sys.executable if sys.version_info >= (3, 12) else shutil.which("python3.12")
    if not interpreter:
        print("PyHealth 2 needs Python 3.12, and there is no python3.12 on the PATH.")
        return None
    return peer_python("pyhealth", "pyhealth==2.1.0", interpreter=interpreter)


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if sys.argv[1:] == ["peers"]:
        races()
    else:
        sizes(sys.argv[1:] or list(SOURCES))
    shutil.rmtree(OUT, ignore_errors=True)


if __name__ == "__main__":
    main()
