"""What the report compares, computes and refuses. Nothing here draws a figure."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import precision_recall_curve, precision_score, recall_score, roc_auc_score, roc_curve

from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev.reporting.report import build_report
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_task
from tests.reporting.run_folders import (
    FUTURE,
    charts,
    invent,
    only_section,
    rows,
    some_insights,
    stored,
    write_ablation,
    write_run,
    write_table,
)

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"


def test_seeds_are_pooled_and_every_pair_has_its_difference(tmp_path):
    helstm = [roc_auc_score(*stored(write_run(tmp_path / f"h{seed}", seed=seed))) for seed in range(3)]
    gbt = roc_auc_score(*stored(write_run(tmp_path / "g", "gbt", skill=3)))
    lstm = roc_auc_score(*stored(write_run(tmp_path / "l", "lstm", skill=0.5)))
    section = only_section(tmp_path)
    first, second, _ = rows(section, "performance")
    assert (first["Model"], first["AUROC"].spread, second["Model"], second["Seeds"]) == ("gbt", None, "helstm", 3)
    assert (second["AUROC"].value, second["AUROC"].spread) == pytest.approx((np.mean(helstm), np.std(helstm, ddof=1)))
    gaps = {(row["Model"], row["Minus"]): row["AUROC"].value for row in rows(section, "differences")}
    expected = {("gbt", "helstm"): gbt - np.mean(helstm), ("gbt", "lstm"): gbt - lstm}
    assert gaps == pytest.approx(expected | {("helstm", "lstm"): np.mean(helstm) - lstm})
    assert section.cautions == [FUTURE] and not section.generated


@pytest.mark.parametrize(
    ("skills", "samples", "words"),
    [
        ([1.5], 200, "helstm has an AUROC of 0.8"),
        (
            [1, 3, 0.5],
            200,
            r"gbt leads, .* gap to helstm, \+0.2.* is unlikely to be chance, as are",
        ),
        ([1.52, 1.5, 0.2], 200, r"leads, .* gap to (gbt|helstm), .* may be chance\.$"),
        ([0, 3], 10, "gbt leads, .* too few patients to say"),
        ([1.5, 1.5], 200, "gbt and helstm tie"),
    ],
)
def test_the_opening_sentence_says_who_leads_and_whether_that_is_chance(tmp_path, skills, samples, words):
    for model, skill in zip(["helstm", "gbt", "lstm"], skills, strict=False):
        write_run(tmp_path / model, model, skill=skill, samples=samples)
    assert re.search(words, only_section(tmp_path).answers[0])


def test_a_gap_within_the_variation_between_seeds_is_not_called_real(tmp_path):
    write_run(tmp_path / "gbt", "gbt", skill=1, samples=2000, patients=2000)
    for seed, skill in enumerate([0.5, 2.5]):
        write_run(tmp_path / str(seed), seed=seed, skill=skill, samples=2000, patients=2000)
    section = only_section(tmp_path)
    assert rows(section, "differences")[0]["AUROC"].stands_out
    assert section.answers[0].endswith("may be chance: it is within the variation between seeds.")


def test_other_settings_and_presets_are_never_pooled(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, record={"settings": {"units": 32, "epochs": 10}})
    write_run(tmp_path / "c", seed=2, record={"preset": "paper"})
    for number in range(2):
        write_run(tmp_path / f"f{number}", "MyNet", seed=number, record={"settings": dict.fromkeys("abcd", number)})
    assert {row["Model"] for row in rows(only_section(tmp_path), "performance")} == {
        *("helstm (units=64)", "helstm (units=32)", "helstm (paper)", "MyNet (variant 1)", "MyNet (variant 2)")
    }


@pytest.mark.parametrize(
    "choice",
    [{"inputs": "concepts"}, {"split": "by date"}, {"dropped_codes": ["GCS"]}, {"concepts": [{"code": "HF"}]}],
)
def test_any_other_choice_in_training_is_not_taken_for_a_seed(tmp_path, choice):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, record=choice)
    labels = [row["Model"] for row in rows(only_section(tmp_path), "performance")]
    assert len(labels) == 2 and all(label.startswith(f"helstm ({next(iter(choice))}=") for label in labels)


def test_models_from_different_lakes_are_all_labelled(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", "gbt", record={"lake_fingerprint": "ffffffffff", "lake_settings": {"lab_delay_hours": 0}})
    section = only_section(tmp_path)
    assert {row["Model"] for row in rows(section, "performance")} == {"helstm (lake 01234567)", "gbt (lake ffffffff)"}
    assert "different lakes, made with different lab_delay_hours" in section.cautions[1]


def test_text_ids_and_the_order_of_rows_change_nothing(tmp_path):
    write_run(tmp_path / "a", prefix="RX")
    write_table(write_run(tmp_path / "b", "gbt", prefix="RX") / "held_out.parquet", invent(prefix="RX")[::-1])
    section = only_section(tmp_path)
    first, second = rows(section, "performance")
    assert first["AUROC"] == second["AUROC"]
    assert first["AUROC"].value == pytest.approx(roc_auc_score(*stored(tmp_path / "a")))
    assert all(row["gbt"] == row["helstm"] for row in rows(section, "subgroup auroc"))


def test_format_1_runs_list_only_the_settings_that_act():
    settings = {row["Runs"]: row["Settings"] for row in rows(only_section(FORMAT_1 / "runs"), "runs")}
    assert "units" not in settings["gbt"] + settings["logistic"] and "epochs" not in settings["gbt"]
    assert "open_ratio" in settings["helstm"] and "open_ratio" not in settings["lstm"] + settings["retain"]


@pytest.mark.parametrize("task", ["death", "potassium"])
@pytest.mark.parametrize("run", ["runs/logistic", "ablations/ablate-gate"])
def test_format_1_runs_export_their_tasks_cautions(tmp_path, run, task):
    record = shutil.copytree(FORMAT_1 / run, tmp_path / "run") / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"task": task}))
    caution = built_in_task("death-paper" if task == "death" else task).cautions[0]
    assert all(caution in cautions for *_, cautions in build_report([tmp_path]).contents())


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
        ("PhysioNet 2012", 200, pytest.approx(roc_auc_score(*stored(first)))),
        ("MIMIC-IV", 40, pytest.approx(roc_auc_score(*stored(second)))),
    ]
    future, few = sections["overview"].cautions
    assert future == f"For death in PhysioNet 2012 and death in MIMIC-IV: {FUTURE}"
    assert few.startswith("For death in MIMIC-IV: The rarer outcome")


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
        expected += precision_score(~labels, ~flagged), flagged.mean()
        names = "Threshold", "Sensitivity", "Specificity", "Precision", "NPV", "Share flagged"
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
    assert not re.search(r"\bnan\b", html.lower())


def test_ablations_pair_each_series_with_the_first_at_the_same_level(tmp_path):
    section = only_section(write_ablation(tmp_path, "length", ["helstm", "lstm"], [1000, 20]))
    helstm, lstm = (np.mean([roc_auc_score(*stored(tmp_path / f"{n}-1-{s}")) for s in range(2)]) for n in range(2))
    first, _ = rows(section, "differences")
    assert (first["Events"], first["Model"], first["AUROC"].value) == ("20", "lstm", pytest.approx(lstm - helstm))
    line = charts(section)["AUROC"].lines[0]
    assert (list(line.x), line.y[0]) == ([20, 1000], pytest.approx(helstm))
    write_table(tmp_path / "1-1-1/held_out.parquet", invent(cohort=1))
    with pytest.raises(DataError, match="different samples"):
        build_report([tmp_path])


def test_generated_patients_mark_their_section(tmp_path):
    assert only_section(write_run(tmp_path, first_subject=GENERATED_SUBJECTS.start)).generated


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", b'{"format', "run.json is damaged"),
        ("run.json", b'{"format_version": 9, "kind": "events"}', "has format version 9"),
        ("run.json", b'{"format_version": 2, "kind": "events"}', "missing required field `model`"),
        ("insights.json", b"[]", "insights.json is damaged"),
        ("tuning.parquet", b"PAR1", "tuning.parquet is damaged or missing"),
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
