"""One run on PhysioNet 2012's concepts, scored on the other data sets, and on the same patients in two layouts.

python -m benchmarks.portability [MODEL]
"""

import sys
from pathlib import Path

import duckdb
import pyarrow as pa

import hetev
from benchmarks.harness import SCRATCH, print_table, real_data

OTHERS = ("mimic-iii-demo", "mimic-iv-demo", "omop-mimic-iv-demo", "eicu-demo")
_AGREEMENT = """
    with pairs as (
        select mimic.predicted_boolean_probability::double a, omop.predicted_boolean_probability b
        from mimic join person on person_source_value = mimic.subject_id::text
        join omop on omop.subject_id::text = person_id
            and abs(epoch(omop.prediction_time - mimic.prediction_time)) < 3600
    )
    select count(*), round(corr(a, b), 3), round(median(abs(a - b)), 3),
        round(max(abs(a - b)), 3), round(avg(b - a), 3)
    from pairs
"""


def agreement(mimic: pa.Table, omop: pa.Table, omop_folder: Path) -> tuple:
    """The risks of the stays that both tables have."""
    database = duckdb.connect()
    database.register("mimic", mimic)
    database.register("omop", omop)
    database.register("person", database.read_csv(str(next(omop_folder.rglob("person.csv*"))), all_varchar=True))
    return database.sql(_AGREEMENT).fetchall()[0]


def main(model: str = "helstm") -> None:
    data, work = real_data(), SCRATCH / "portability"
    lake = hetev.preprocess(data / "physionet-2012", lake=work / "lake", task="mortality-48h")
    run = hetev.train(model, lake=lake, inputs="concepts", out=work / model, overwrite=True)
    rows = []
    for name in OTHERS:
        found = hetev.evaluate(run, data / name)
        auroc = f"{found.auroc.value:.3f} ({found.auroc.low:.3f} to {found.auroc.high:.3f})"
        rows.append([name, found.samples, found.positives, auroc, f"{found.calibration_intercept.value:+.2f}"])
    print_table(f"{model}, elsewhere", ["Data", "Stays", "Deaths", "AUROC", "Calibration intercept"], rows)

    omop_folder = data / "omop-mimic-iv-demo"
    omop = run.predict(omop_folder)
    urine_items = ["226559", "226560", "226561", "226567"]
    no_urine = {"code": [f"OUTPUT//{item}" for item in urine_items], "concept": [""] * len(urine_items)}
    variants = {
        "As they are": run.predict(data / "mimic-iv-demo"),
        "MIMIC-IV without urine": run.predict(data / "mimic-iv-demo", concepts=no_urine),
    }
    rows = [[name, *agreement(mimic, omop, omop_folder)] for name, mimic in variants.items()]
    header = ["Risks", "Stays", "Correlation", "Median gap", "Largest gap", "Mean, OMOP less MIMIC-IV"]
    print_table("The same stays in MIMIC-IV and in OMOP", header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
