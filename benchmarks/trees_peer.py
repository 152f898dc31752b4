"""Per-type summaries by DuckDB, and LightGBM with the settings of `gbt` on small data. It checks nothing."""

import sys

import duckdb
import lightgbm
import numpy as np

SUMMARIES = """
    select subject_id, code, count(*), arg_min(numeric_value, time), arg_max(numeric_value, time), min(numeric_value),
        max(numeric_value), avg(numeric_value), stddev_pop(numeric_value), min(hours), max(hours), sum(exp(-hours / 8)),
        sum(numeric_value * exp(-hours / 8)) / sum(exp(-hours / 8))
    from (select *, epoch(prediction_time - time) / 3600 as hours from read_csv($events) join labels using (subject_id))
    where hours >= 0 group by all
"""
PARAMETERS = {"objective": "binary", "learning_rate": 0.02, "num_leaves": 6, "max_bin": 63, "feature_fraction": 0.2}
PARAMETERS |= {"bagging_fraction": 0.8, "bagging_freq": 1, "lambda_l2": 10, "extra_trees": True, "verbose": -1}


def main(job: str, events: str, label_file: str) -> None:
    labels = duckdb.read_csv(label_file).order("subject_id")
    subjects, _, outcomes = labels.fetchnumpy().values()
    subject, code, *statistics = duckdb.execute(SUMMARIES, {"events": events}).fetchnumpy().values()
    codes, column = np.unique(np.asarray(code, str), return_inverse=True)
    cells = np.full((len(subjects), len(codes), len(statistics)), np.nan)
    cells[np.searchsorted(subjects, subject), column] = np.ma.column_stack(statistics).filled(np.nan)
    table = cells.reshape(len(subjects), -1)
    if job == "predict":
        np.savetxt("peer-risks.csv", np.asarray(lightgbm.Booster(model_file="trees.txt").predict(table)))
        return
    part = np.random.default_rng(0).random(len(table))
    train, tuning = (lightgbm.Dataset(table[rows], outcomes[rows]) for rows in (part < 0.7, part > 0.9))
    stop = lightgbm.early_stopping(150, verbose=False)
    lightgbm.train(PARAMETERS, train, 2000, [tuning], callbacks=[stop]).save_model("trees.txt")


if __name__ == "__main__":
    main(*sys.argv[1:])
