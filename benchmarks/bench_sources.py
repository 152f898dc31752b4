"""`hetev preprocess`, as a whole command, on PhysioNet 2019, eICU, OMOP and own exports of 30 M values or more.

The open data sets are repeated under new ids. Name sources to run only those, as in
`python -m benchmarks.bench_sources omop eicu`. The names `meds_etl` and `pyhealth` run the races with those tools.
"""

import io
import shutil
import sys
import tarfile
from collections.abc import Callable, Mapping, Sequence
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
        for table in [*OMOP_STAYS, *OMOP_EVENTS, *tables, "cdm_source"]:
            rows = f"from read_csv('{real_data()}/omop-mimic-iv-demo/{table}.csv.gz', {CSV})"
            if table == "visit_occurrence":  # meds_etl knows only the name of version 5.4.
                rows = f"select * rename (discharge_to_concept_id as discharged_to_concept_id) {rows}"
            write_copies(rows, folder / f"{table}.csv.gz", copies, ids)
        write_copies(every_concept(), folder / "concept.csv.gz", 1, {})

    return kept(f"omop-x{copies}-{len(tables)}", write)


def every_concept() -> str:
    """A query for the OMOP demo's vocabulary, with a stand-in for each concept that it lacks.

    meds_etl drops the rows of a concept that is not listed, which would be most of them.
    """
    demo = real_data() / "omop-mimic-iv-demo"
    used = " union ".join(
        f"select value as id from (unpivot read_csv('{demo}/{table}.csv.gz', {CSV}) on columns('concept_id$'))"
        for table in [*OMOP_STAYS, *OMOP_EVENTS]
    )
    listed = f"from read_csv('{demo}/concept.csv.gz', {CSV})"
    return f"""{listed} union all by name
        select id as concept_id, id as concept_name, id as concept_code, 'None' as vocabulary_id
        from ({used}) where id <> '0' and id not in (select concept_id {listed})"""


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
    "physionet-2019": (physionet_2019, 4),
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


def race_meds_etl(copies: int = 33) -> None:
    """It has no reader for eICU."""
    program = peer_python("meds_etl", "meds_etl[cpp]==0.3.11", "polars<2").with_name("meds_etl_omop")
    source = omop(copies, ())
    command: list[str | Path] = [program, source, OUT, "--backend", "cpp", "--num_proc", "2", "--num_shards", "10"]
    values, *own = hetev(source)
    print_race({(f"OMOP x{copies}", "hetev"): own, (f"OMOP x{copies}", "meds_etl, C++"): timed(command)})
    written = duckdb.execute(f"select count(*) from '{OUT}/data/*.parquet'").fetchall()[0][0]
    print(f"\nhetev wrote {values:,} events, and meds_etl {written:,}.")


def race_pyhealth(copies: int = 2) -> None:
    interpreter = sys.executable if sys.version_info >= (3, 12) else shutil.which("python3.12")
    if not interpreter:
        print("PyHealth 2 needs Python 3.12, and there is no python3.12 on the PATH.")
        return
    python, results = peer_python("pyhealth", "pyhealth==2.1.0", interpreter=interpreter), {}
    for name, source, tables in [
        ("OMOP", omop(copies, ()), OMOP_EVENTS),
        ("eICU", eicu(copies, EICU_EVENTS), EICU_EVENTS),
    ]:
        command: list[str | Path] = [python, "-c", PYHEALTH, f"{name}Dataset", source, OUT, *map(str.lower, tables)]
        results[f"{name} x{copies}", "hetev"] = hetev(source)[1:]
        results[f"{name} x{copies}", "PyHealth"] = timed(command)
    print_race(results)


def print_race(results: Mapping[tuple[str, str], Sequence[float]]) -> None:
    table = [(*names, f"{seconds:.1f}", f"{peak:,.0f}") for names, (seconds, peak) in results.items()]
    print_table("The same tables through another tool", ["Input", "Tool", "s", "Peak MB of one process"], table)


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    races: dict[str, Callable[[], None]] = {"meds_etl": race_meds_etl, "pyhealth": race_pyhealth}
    names = sys.argv[1:] or [*SOURCES, *races]
    if unknown := [name for name in names if name not in SOURCES and name not in races]:
        sys.exit(f"There is no benchmark {unknown[0]}. They are {', '.join([*SOURCES, *races])}.")
    if sources := [name for name in names if name in SOURCES]:
        sizes(sources)
    for name, race in races.items():
        if name in names:
            race()
    shutil.rmtree(OUT, ignore_errors=True)


if __name__ == "__main__":
    main()
