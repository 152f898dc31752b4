"""What the report computes and refuses. Nothing here draws a figure."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import precision_recall_curve, precision_score, recall_score, roc_auc_score, roc_curve

from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.report import build_report
from hetev_core.errors import DataError
from tests.reporting.run_folders import some_insights, write_ablation, write_predictions, write_run


def only_section(folder):
    (section,) = build_report([folder]).sections.values()
    return section


def rows(section, name):
    (table,) = [table for part in section.parts for table in part.tables if table.name == name]
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def charts(section):
    return {chart.name: chart for part in section.parts for chart in part.charts}


def stored(run, split="held_out"):
    table = pq.read_table(run / f"{split}.parquet")
    return table["boolean_value"].to_numpy(), table["predicted_boolean_probability"].to_numpy()


def test_seeds_are_pooled_and_differences_are_from_helstm(tmp_path):
    helstm = [roc_auc_score(*stored(write_run(tmp_path / f"h{seed}", seed=seed))) for seed in range(3)]
    gbt = roc_auc_score(*stored(write_run(tmp_path / "g", "gbt", skill=3)))
    section = only_section(tmp_path)
    first, second = rows(section, "performance")
    assert (first["Model"], first["Seeds"], second["Model"], second["AUROC"].spread) == ("helstm", 3, "gbt", None)
    assert (first["AUROC"].value, first["AUROC"].spread) == pytest.approx((np.mean(helstm), np.std(helstm, ddof=1)))
    assert rows(section, "differences")[0]["AUROC"].value == pytest.approx(gbt - np.mean(helstm))
    assert "retrospective" in section.cautions[0] and not section.generated


def test_other_settings_presets_and_lakes_are_never_pooled(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, record={"settings": {"hidden": 32, "epochs": 10}})
    write_run(tmp_path / "c", seed=2, record={"preset": "paper"})
    write_run(tmp_path / "d", "gbt")
    write_run(tmp_path / "e", "gbt", seed=1, record={"lake_fingerprint": "ffffffffff"})
    for number in range(2):
        write_run(tmp_path / f"f{number}", "lstm", seed=number, record={"settings": dict.fromkeys("abcd", number)})
    assert {row["Model"] for row in rows(only_section(tmp_path), "performance")} == {
        *("helstm (hidden=64)", "helstm (hidden=32)", "helstm (paper)"),
        *("gbt (lake=01234567)", "gbt (lake=ffffffff)", "lstm (variant 1)", "lstm (variant 2)"),
    }


def test_only_the_same_task_and_samples_are_compared(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", "gbt", cohort=1)
    write_run(tmp_path / "c", "gbt", "potassium")
    sections = build_report([tmp_path]).sections
    assert list(sections) == ["overview", "death-held-out-set-1", "death-held-out-set-2", "potassium"]
    assert [len(rows(section, "performance")) for section in sections.values()] == [3, 1, 1, 1]


def test_data_sets_are_named_and_share_one_table(tmp_path):
    first = write_run(tmp_path / "a", record={"layout": "PhysioNet 2012"})
    second = write_run(tmp_path / "b", cohort=1, samples=40, record={"layout": "MIMIC-IV"})
    sections = build_report([tmp_path]).sections
    assert list(sections) == ["overview", "death-physionet-2012", "death-mimic-iv"]
    found = [(row["Data set"], row["Samples"], row["AUROC"].value) for row in rows(sections["overview"], "performance")]
    assert found == [
        ("MIMIC-IV", 40, pytest.approx(roc_auc_score(*stored(second)))),
        ("PhysioNet 2012", 200, pytest.approx(roc_auc_score(*stored(first)))),
    ]
    assert sections["overview"].parts[0].tables[0].caption.endswith("one outcome: MIMIC-IV, death.")


def test_copies_exports_drafts_and_unknown_kinds_are_left_out(tmp_path):
    for name in ("a", "copy", ".b.incomplete"):
        write_run(tmp_path / name)
    write_run(tmp_path / "other", record={"kind": "other"})
    for file in write_run(tmp_path / "exported", seed=1).glob("*.parquet"):
        file.unlink()
    report = build_report([tmp_path, tmp_path / "a"])
    assert rows(report.sections["death"], "performance")[0]["Seeds"] == 1
    assert sorted(sentence.split()[0] for sentence in report.left_out) == ["copy", "exported", "other"]
    with pytest.raises(DataError, match=r"nothing to report.*no predictions"):
        build_report([tmp_path / "exported"])


def test_curves_enclose_the_areas_in_the_table(tmp_path):
    section = only_section(write_run(tmp_path))
    (row,), (roc,), (steps,) = (
        rows(section, "performance"),
        charts(section)["roc"].lines,
        charts(section)["precision-recall"].lines,
    )
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(row["AUROC"].value)
    assert np.diff(steps.x) @ steps.y[1:] == pytest.approx(row["Average precision"].value)


def test_thresholds_come_from_the_tuning_split(tmp_path):
    found = {row["Aim in tuning"]: row for row in rows(only_section(write_run(tmp_path)), "thresholds")}
    _, sensitivity, cuts = roc_curve(*stored(tmp_path, "tuning"), drop_intermediate=False)
    precision, recall, ascending = precision_recall_curve(*stored(tmp_path, "tuning"))
    best_f1 = ascending[np.argmax(precision * recall / (precision + recall))]
    labels, probabilities = stored(tmp_path)
    for rule, cut in {"Sensitivity 90%": cuts[sensitivity >= 0.9][0], "Best F1": best_f1}.items():
        flagged = probabilities >= cut
        expected = cut, recall_score(labels, flagged), recall_score(~labels, ~flagged), precision_score(labels, flagged)
        names = "Threshold", "Sensitivity", "Specificity", "Precision"
        assert [found[rule][name].value for name in names] == pytest.approx(expected)


def test_age_and_sex_each_divide_the_samples(tmp_path):
    groups = {row["Group"]: row for row in rows(only_section(write_run(tmp_path)), "subgroups")}
    female = pq.read_table(tmp_path / "held_out.parquet")["sex"].to_numpy() == "F"
    labels, probabilities = stored(tmp_path)
    assert groups["Female"]["AUROC"].value == pytest.approx(roc_auc_score(labels[female], probabilities[female]))
    assert sum(row["Samples"] for row in groups.values()) == 2 * len(labels)


def test_influence_is_averaged_over_seeds(tmp_path):
    for seed in range(2):
        write_run(tmp_path / str(seed), seed=seed, insights=some_insights(seed))
    section = only_section(tmp_path)
    found = [(row["Event type"], row["Change in log-odds"].value) for row in rows(section, "influence helstm")]
    assert found == [("Lactate", pytest.approx(0.55)), ("CHART/2", pytest.approx(0.3))]
    assert rows(section, "filter clusters helstm") == [{"Units": 7, "Event types": "Lactate; CHART/2"}]
    assert len(charts(section)["periods_hours"].lines) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("held_out", "tuning", "sentence"),
    [
        ({"rate": 0}, {}, "Every held-out sample is negative"),
        ({"rate": 1}, {}, "Every held-out sample is positive"),
        ({"samples": 0}, {}, "has no samples"),
        ({"samples": 8}, {}, "too few for an interval"),
        ({}, {"samples": 20}, "thresholds are unreliable"),
        ({}, {"rate": 0}, "No threshold can be chosen"),
        ({}, {"samples": 0}, "No threshold can be chosen"),
    ],
)
def test_a_split_too_small_is_explained(tmp_path, monkeypatch, held_out, tuning, sentence):
    monkeypatch.setattr("hetev.reporting.charts.Chart.svg", lambda *_: "")
    for model in ("helstm", "gbt"):
        write_run(tmp_path / model, model, tuning=tuning, **held_out)
    write_ablation(tmp_path / "ablate", "length", ["a", "b"], [20], **held_out)
    html = build_report([tmp_path]).html()
    assert sentence in html
    assert "nan" not in html.lower()


def test_ablations_pair_each_series_with_the_first_at_the_same_level(tmp_path):
    section = only_section(write_ablation(tmp_path, "length", ["helstm", "lstm"], [1000, 20]))
    helstm, lstm = (np.mean([roc_auc_score(*stored(tmp_path / f"{n}-1-{s}")) for s in range(2)]) for n in range(2))
    first, _ = rows(section, "differences")
    assert (first["Events"], first["Model"], first["AUROC"].value) == ("20", "lstm", pytest.approx(lstm - helstm))
    line = charts(section)["AUROC"].lines[0]
    assert (line.x, line.y[0]) == ((20, 1000), pytest.approx(helstm))
    write_predictions(tmp_path / "1-1-1/held_out.parquet", cohort=1)
    with pytest.raises(DataError, match="different samples"):
        build_report([tmp_path])


def test_generated_patients_mark_their_section(tmp_path):
    assert only_section(write_run(tmp_path, first_subject=GENERATED_SUBJECTS.start)).generated


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", b'{"format', "run.json is damaged"),
        ("run.json", b'{"format_version": 2, "kind": "events"}', "has format 2"),
        ("run.json", b'{"format_version": 1, "kind": "events"}', "missing required field `model`"),
        ("insights.json", b"[]", "insights.json is damaged"),
        ("tuning.parquet", b"PAR1", "tuning.parquet cannot be read"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, file, content, message):
    (write_run(tmp_path) / file).write_bytes(content)
    with pytest.raises(DataError, match=message):
        build_report([tmp_path])


def test_a_prediction_that_is_no_probability_is_refused(tmp_path):
    table = pq.read_table(write_run(tmp_path) / "held_out.parquet")
    table = table.set_column(3, "predicted_boolean_probability", [np.full(len(table), np.nan)])
    pq.write_table(table, tmp_path / "held_out.parquet")
    with pytest.raises(DataError, match="from 0 to 1"):
        build_report([tmp_path])
