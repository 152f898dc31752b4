"""Calibration, net benefit, alerts, other hospitals, folds, Table 1 and what is written for the manuscript."""

from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score, roc_curve

from hetev.reporting.report import build_report
from hetev_core.bootstrap import main_measures
from tests.reporting.run_folders import (
    RISK,
    charts,
    invent,
    invent_hourly,
    only_section,
    rows,
    stored,
    write_evaluation,
    write_run,
    write_table,
)

OTHER_LAKE = {"lake_fingerprint": "bbbbbbbb", "layout": "eICU"}
ORIGIN = {"run": "a", "layout": "mimic-iii", "lake_name": "", "lake_fingerprint": "01234567", "how": "tuned"}


def area(table):
    return pytest.approx(roc_auc_score(table["boolean_value"], table[RISK]))


def text_of(section, title):
    (part,) = [part for part in section.parts if part.title == title]
    return " ".join(part.notes)


def test_the_table_has_the_figures_that_evaluate_prints(tmp_path):
    (row,), table = rows(only_section(write_run(tmp_path)), "performance"), invent()
    measures = main_measures(table["subject_id"], table["boolean_value"], table[RISK])
    names = {"Brier score": "brier", "Calibration slope": "calibration_slope", "AUROC": "auroc"}
    for title, name in (names | {"Calibration intercept": "calibration_intercept"}).items():
        ours, theirs = row[title], getattr(measures, name)
        assert (ours.value, ours.low, ours.high) == pytest.approx((theirs.value, theirs.low, theirs.high))


def test_the_calibration_curve_is_scikit_learns_with_counts_and_intervals(tmp_path):
    section = only_section(write_run(tmp_path, samples=1000, patients=2000))
    observed, predicted = calibration_curve(*stored(tmp_path), n_bins=10, strategy="quantile")
    (line,), groups = charts(section)["calibration"].lines, rows(section, "calibration groups")
    np.testing.assert_allclose([line.x, line.y], [predicted, observed], rtol=1e-6)
    assert [group["Samples"] for group in groups] == [100] * 10
    assert [group["Positive"] for group in groups] == pytest.approx(100 * observed)
    low, high = line.bars
    assert high[7] - low[7] == pytest.approx(2 * 1.96 * np.sqrt(observed[7] * (1 - observed[7]) / 100), rel=0.15)


def test_net_benefit_follows_from_the_confusion_matrix(tmp_path):
    found, (labels, risks) = rows(only_section(write_run(tmp_path)), "net benefit"), stored(tmp_path)
    assert len(found) == 9
    for row in found:
        threshold = row["Threshold risk"]
        for column, flagged in {"helstm": risks >= threshold, "Acting on all": risks >= 0}.items():
            _, false, _, true = confusion_matrix(labels, flagged, normalize="all").ravel()
            assert row[column].value == pytest.approx(true - false * threshold / (1 - threshold))


def hourly_run(folder, task="sepsis", without=()):
    write_run(folder, task=task)
    tables = [invent_hourly(cohort=cohort).drop_columns(without) for cohort in (0, 1)]
    write_table(folder / "held_out.parquet", tables[0])
    write_table(folder / "tuning.parquet", tables[1])
    return [table.to_pandas() for table in tables]


def challenge_utility(frame, threshold):
    """Hour by hour, as the challenge defines it."""
    earned = silent = best = 0
    for _, stay in frame.groupby("subject_id"):
        labels = stay.boolean_value.tolist()
        for hour, risk in enumerate(stay[RISK].tolist()):
            alarm, silence = -0.05, 0
            if any(labels):
                d = hour - labels.index(True) - 6
                alarm = max((d + 12) / 6, -0.05) if d <= -6 else (3 - d) / 9 if d <= 3 else 0
                silence = -2 * (d + 6) / 9 if -6 < d <= 3 else 0
            earned += alarm if risk >= threshold else silence
            silent += silence
            best += alarm if any(labels) and -12 <= d <= 3 else silence
    return (earned - silent) / (best - silent)


def test_alerts_of_hourly_predictions_equal_a_count_stay_by_stay(tmp_path):
    held_out, tuning = hourly_run(tmp_path)
    section = only_section(tmp_path)
    row, threshold = rows(section, "alerts")[0], rows(section, "thresholds")[0]["Threshold"].value
    assert row["Aim in tuning"] == "Best utility"
    assert challenge_utility(tuning, threshold) >= max(challenge_utility(tuning, threshold * k) for k in (0.8, 1.2))
    assert row["Utility"].value == pytest.approx(challenge_utility(held_out, threshold))

    held_out["flagged"], days = held_out[RISK] >= threshold, len(held_out) / 24
    new = sum(flagged for _, stay in held_out.groupby("subject_id") for flagged, _ in groupby(stay.flagged))
    in_time = held_out[held_out.flagged & (held_out.prediction_time < held_out.outcome_time)]
    warnings = (in_time.outcome_time - in_time.prediction_time).groupby(in_time.subject_id).max() / pd.Timedelta("1h")
    events = held_out[held_out.boolean_value].subject_id.nunique()
    names = ["Alerts per patient-day", "New alerts per patient-day", "Events caught", "Hours of warning"]
    expected = [held_out.flagged.sum() / days, new / days, len(warnings) / events, warnings.mean()]
    assert [row[name].value for name in names] == pytest.approx(expected)
    assert all(row[name].low < row[name].value < row[name].high for name in [*names, "Utility"])


def test_without_outcome_times_no_warning_is_claimed_and_other_tasks_have_no_utility(tmp_path):
    held_out, _ = hourly_run(tmp_path, task="labels", without=["stay", "outcome_time"])
    section = only_section(tmp_path)
    row, threshold = rows(section, "alerts")[0], rows(section, "thresholds")[0]["Threshold"].value
    assert "Hours of warning" not in row and "Utility" not in row
    positives = held_out[held_out.boolean_value]
    first_alert = positives[positives[RISK] >= threshold].groupby("subject_id").prediction_time.min()
    hours = (positives.groupby("subject_id").prediction_time.max() - first_alert) / pd.Timedelta("1h")
    assert row["Hours to the last positive label"].value == pytest.approx(hours.mean())
    assert row["Events caught"].value == pytest.approx(hours.notna().mean())


def test_external_cohorts_stand_beside_the_development_one(tmp_path):
    for seed in range(2):
        elsewhere = invent(cohort=5, samples=300, seed=seed, skill=1)
        run = write_run(tmp_path / str(seed), seed=seed)
        write_evaluation(run, "north", elsewhere, missing_inputs=["Lactate is absent."], own_patients_left_out=3)
    sections = build_report([tmp_path]).sections
    assert list(sections) == ["overview", "death", "death-external-north"]
    development, external = rows(sections["overview"], "performance")
    assert (development["Validation"], external["Validation"], external["Samples"]) == ("held-out", "external", 300)
    seeds = [invent(cohort=5, samples=300, seed=seed, skill=1) for seed in range(2)]
    expected = np.mean([roc_auc_score(table["boolean_value"], table[RISK]) for table in seeds])
    assert external["AUROC"].value == pytest.approx(expected)
    assert text_of(sections["death-external-north"], "Remarks").endswith("were left out. Lactate is absent.")
    thresholds = [rows(sections[name], "thresholds")[0]["Threshold"].value for name in list(sections)[1:]]
    assert thresholds[0] == pytest.approx(thresholds[1])
    assert "unchanged, to the external cohort north" in text_of(sections["death"], "Methods paragraph")
    assert "Results, external (north)" in [row["Item"] for row in rows(sections["death"], "model card helstm")]


def test_an_exported_run_is_reported_by_its_evaluations(tmp_path):
    write_evaluation(write_run(tmp_path), "north", invent(cohort=5))
    for split in ("held_out", "tuning"):
        (tmp_path / f"{split}.parquet").unlink()
    section = only_section(tmp_path)
    assert section.title == "death, external: north"
    assert rows(section, "performance")[0]["AUROC"].value == area(invent(cohort=5))
    assert "No threshold can be chosen" in text_of(section, "Alerts")


def test_a_foreign_model_is_paired_with_local_and_adapted_ones_on_their_held_out_patients(tmp_path):
    whole_hospital = invent(cohort=5, samples=400, skill=1)
    held_out = whole_hospital["subject_id"].to_numpy() % 3 == 0
    write_evaluation(write_run(tmp_path / "a"), "north", whole_hospital)
    for name, skill, record in [("local", 1.2, OTHER_LAKE), ("tuned", 2, OTHER_LAKE | {"init": ORIGIN})]:
        run = write_run(tmp_path / name, skill=skill, record=record)
        write_table(run / "held_out.parquet", invent(cohort=5, samples=400, skill=skill).filter(held_out))
    section = build_report([tmp_path]).sections["death-eicu"]
    found = {row["Model"]: row["AUROC"].value for row in rows(section, "performance")}
    assert list(found) == ["helstm (tuned)", "helstm", "helstm (trained on mimic-iii)"]
    assert found["helstm (trained on mimic-iii)"] == area(whole_hospital.filter(held_out))
    assert "helstm (tuned) was tuned from the run a" in text_of(section, "Methods paragraph")
    assert {row["Item"]: row for row in rows(section, "tripod ai")}["24"]["In this report"] == "Performance"


def test_folds_are_pooled_and_each_has_its_own_threshold(tmp_path):
    write_run(tmp_path, record={"folds": 2})
    held_out, tunings = invent(), [invent(cohort=7, skill=0.5), invent(cohort=8, skill=3)]
    fold = held_out["subject_id"].to_numpy() // 50 + 1
    write_table(tmp_path / "held_out.parquet", held_out.append_column("fold", [fold]))
    marked = [table.append_column("fold", [np.full(len(table), n)]) for n, table in enumerate(tunings, 1)]
    write_table(tmp_path / "tuning.parquet", pa.concat_tables(marked))
    section = only_section(tmp_path)
    assert rows(section, "performance")[0]["AUROC"].value == area(held_out)
    groups = {row["Group"]: row for row in rows(section, "subgroups")}
    assert groups["Fold: 2"]["AUROC"].value == area(held_out.filter(fold == 2))
    curves = [roc_curve(table["boolean_value"], table[RISK], drop_intermediate=False) for table in tunings]
    cuts = np.array([thresholds[sensitivity >= 0.9][0] for _, sensitivity, thresholds in curves])
    labels, risks = stored(tmp_path)
    expected = recall_score(labels, risks >= cuts[fold - 1])
    assert rows(section, "thresholds")[-1]["Sensitivity"].value == pytest.approx(expected)
    assert "divided into 2 folds" in text_of(section, "Methods paragraph")


def test_table_1_and_missing_inputs(tmp_path):
    stays = {
        "subject_id": [1, 1, 2, 3, 4, 5],
        "split": ["train"] * 5 + ["held_out"],
        "boolean_value": [False, False, False, False, True, True],
        "samples": [2, 3, 4, 5, 6, 7],
        "age": [40.0, 50, 60, None, 70, 80],
        "sex": ["F", "F", "M", "", "M", "F"],
        "input:Ventilated": [1.0, 0, None, None, None, 1],
        "input:Lactate (mmol/L)": [1.0, None, 2, None, None, 4.25],
    }
    write_table(write_run(tmp_path) / "stays.parquet", pa.table(stays))
    section = only_section(tmp_path)
    table = rows(section, "table 1")
    assert [row["Training, no outcome"] for row in table] == [
        *("4", "3", "14", "50 (45 to 55)", "2 (50.0%)", "1 (25.0%)", "1 (25.0%)", "1.5 (1.25 to 1.75)")
    ]
    assert (table[-1]["Training, outcome"], table[-1]["Held-out, outcome"]) == ("n/a", "4.25 (4.25 to 4.25)")
    assert rows(section, "missing inputs")[2] == {"Input": "Lactate (mmol/L)", "Training": 0.6, "Held-out": 0}


def test_the_checklist_has_every_item_and_claims_only_what_the_report_has(tmp_path):
    section = only_section(write_run(tmp_path))
    items = {row["Item"]: row for row in rows(section, "tripod ai")}
    assert len(items) == 52 and {int(item.rstrip("abcdefg")) for item in items} == set(range(1, 28))
    places = {place for row in items.values() for place in row["In this report"].split(", ") if place}
    assert places <= {part.title for part in section.parts if not part.is_empty}
    assert not any(items[item]["In this report"] for item in ("1", "16", "20b", "24"))
