"""`hetev preprocess`, as a whole command, against meds_etl and DuckDB on the MIMIC demos repeated under new ids.

`python -m benchmarks.bench_preprocess full` runs 400 copies instead, the size of MIMIC-III. That takes 30 GB of disk.
"""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb
from isal import igzip

from beam_jobs.files import open_lake
from benchmarks.harness import HETEV, SCRATCH, peer_python, print_table, real_data, time_command

FOLDER = SCRATCH / "preprocess"
OUT = FOLDER / "out"
IDS = ("row_id", "subject_id", "hadm_id", "icustay_id", "stay_id")
CSV = "all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"'"

# For each table: the time, the code and the value. DuckDB applies no rule and builds no sample.
DUCKDB_TABLES = {
    "CHARTEVENTS": ("charttime", "itemid", "valuenum", "value"),
    "LABEVENTS": ("charttime", "itemid", "valuenum", "value"),
    "INPUTEVENTS_CV": ("charttime", "itemid", "amount", "amountuom"),
    "INPUTEVENTS_MV": ("starttime", "itemid", "amount", "amountuom"),
    "OUTPUTEVENTS": ("charttime", "itemid", "value", "valueuom"),
    "PROCEDUREEVENTS_MV": ("starttime", "itemid", "value", "location"),
    "DATETIMEEVENTS": ("charttime", "itemid", "null", "value"),
    "PRESCRIPTIONS": ("startdate", "drug", "null", "dose_val_rx"),
    "MICROBIOLOGYEVENTS": ("chartdate", "spec_itemid", "dilution_value", "org_name"),
}
MEDS_ETL_TABLES = [
    *(f"icu/{name}events" for name in ("datetime", "input", "chart", "procedure", "ingredient", "output")),
    *(f"hosp/{name}" for name in ("admissions", "diagnoses_icd", "drgcodes", "hcpcsevents", "labevents", "omr")),
    *(f"hosp/{name}" for name in ("microbiologyevents", "patients", "prescriptions", "procedures_icd")),
    *(f"hosp/{name}" for name in ("services", "transfers")),
]

Result = tuple[int, float, float]
"""Rows read, seconds, peak MB."""


def scaled(demo: str, copies: int, suffix: str) -> Path:
    target = FOLDER / f"{demo}-x{copies}{suffix}"
    if target.exists():
        return target
    source, draft = real_data() / demo, FOLDER / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    for path in source.rglob("*.csv*"):
        duckdb.sql(f"create or replace table original as from read_csv('{path}', {CSV})")
        ids = [name for name in duckdb.table("original").columns if name.lower() in IDS]
        out = draft / path.relative_to(source).parent / (path.name.split(".")[0] + suffix)
        out.parent.mkdir(parents=True, exist_ok=True)
        with igzip.open(out, "wb", compresslevel=1) if suffix.endswith(".gz") else out.open("wb") as file:
            for copy in range(copies if "subject_id" in ids else 1):
                shifted = ", ".join(f"{name}::bigint + {copy * 40_000_000} as {name}" for name in ids)
                rows = f"select * replace ({shifted}) from original" if ids else "from original"
                duckdb.sql(f"copy ({rows}) to '{FOLDER}/copy.csv' (header {copy == 0})")
                file.write((FOLDER / "copy.csv").read_bytes())
    return draft.rename(target)


def timed(command: Sequence[str | Path]) -> tuple[float, float]:
    shutil.rmtree(OUT, ignore_errors=True)
    return time_command(command)


def hetev(source: Path) -> Result:
    seconds, peak = timed([*HETEV, "preprocess", source, "--lake", OUT])
    return sum(open_lake(str(OUT)).events.rows_read.values()), seconds, peak


def with_duckdb(source: Path) -> Result:
    selects = []
    for table, (time, code, number, text) in DUCKDB_TABLES.items():
        types = {"subject_id": "bigint", time: "timestamp"} | ({number: "float"} if number != "null" else {})
        selects.append(
            f"select subject_id, {time} as time, {code} as code, {number} as number, {text} as text "
            f"from read_csv('{source}/{table}.csv', {CSV}, types = {types})"
        )
    query = f"copy ({' union all '.join(selects)} order by subject_id, time) to '{OUT}/events.parquet'"
    script = "import duckdb, os, sys; os.mkdir(sys.argv[1]); duckdb.execute(sys.argv[2])"
    seconds, peak = timed([sys.executable, "-c", script, OUT, query])
    return count(f"'{OUT}/events.parquet'"), seconds, peak


def meds_etl(source: Path, copies: int) -> Result:
    program = peer_python("meds_etl", "meds_etl[cpp]==0.3.11", "polars<2").with_name("meds_etl_mimic")
    versioned = FOLDER / "versioned" / "2.2"
    versioned.parent.mkdir(exist_ok=True)
    versioned.unlink(missing_ok=True)
    versioned.symlink_to(source.resolve())
    seconds, peak = timed([program, versioned.parent, OUT, "--backend", "cpp", "--num_proc", "2", "--num_shards", "10"])
    demo = real_data() / "mimic-iv-demo"
    return copies * sum(count(f"read_csv('{demo}/{table}.csv.gz', {CSV})") for table in MEDS_ETL_TABLES), seconds, peak


def count(table: str) -> int:
    return duckdb.execute(f"select count(*) from {table}").fetchall()[0][0]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if sys.argv[1:] == ["full"]:
        results = {("MIMIC-III x400, gzipped", "hetev"): hetev(scaled("mimic-iii-demo", 400, ".csv.gz"))}
    else:
        iii, iv = scaled("mimic-iii-demo", 40, ".csv"), scaled("mimic-iv-demo", 40, ".csv.gz")
        results = {
            ("MIMIC-III demo", "hetev"): hetev(real_data() / "mimic-iii-demo"),
            ("PhysioNet 2012", "hetev"): hetev(real_data() / "physionet-2012"),
            ("MIMIC-III x40, plain", "hetev"): min(hetev(iii), hetev(iii)),
            ("MIMIC-III x40, plain", "DuckDB"): min(with_duckdb(iii), with_duckdb(iii)),
            ("MIMIC-IV x40, gzipped", "hetev"): hetev(iv),
            ("MIMIC-IV x40, gzipped", "meds_etl, C++"): meds_etl(iv, 40),
        }
    shutil.rmtree(OUT)
    table = [
        (*names, f"{rows / 1e6:.1f}", f"{seconds:.1f}", f"{rows / seconds / 1e3:,.0f}", f"{peak:,.0f}")
        for names, (rows, seconds, peak) in results.items()
    ]
    print_table("From raw tables to sorted events", ["Input", "Tool", "M rows", "s", "k rows/s", "Peak MB"], table)


if __name__ == "__main__":
    main()
