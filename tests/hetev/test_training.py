import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import hetev
from keras_models.training import giveaways
from tests.cohorts import RISK, cohort, with_rows

EVENTS, LABELS = cohort()
ILL = LABELS.boolean_value


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return hetev.preprocess(EVENTS, labels=LABELS, lake=tmp_path_factory.mktemp("training") / "lake")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def splits(run):
    table = pq.read_table(run.path / "patients.parquet").to_pandas()
    return dict(zip(table.subject_id, table.split, strict=True))


def test_each_kind_of_giveaway_is_named_and_can_be_dropped_or_allowed():
    events = with_rows(EVENTS, LABELS[ILL], "autopsy")
    events = with_rows(events, LABELS[ILL].iloc[::2], "chaplain")
    events = with_rows(events, LABELS, "went to", text_value=np.where(ILL, "mortuary", "ward"))
    events = with_rows(events, LABELS, "bill", numeric_value=1000.0 * ILL + LABELS.subject_id)
    hetev.preprocess(events, labels=LABELS)
    with pytest.raises(hetev.DataError, match=r"--drop-code autopsy.*--allow-code autopsy") as stopped:
        hetev.train("logistic")
    assert all(f"--drop-code {code}" in str(stopped.value) for code in ("chaplain", "'went to'", "bill"))
    assert "creatinine" not in str(stopped.value)
    run = hetev.train("logistic", drop_code=["autopsy", "CHAP*", "went to"], allow_code="bill")
    assert {known.code for known in run.vocabulary.types} == {"creatinine", "pulse", "noise", "bill"}


def test_a_giveaway_among_held_out_patients_alone_is_not_looked_at():
    split = pd.DataFrame({"subject_id": LABELS.subject_id, "split": np.where(LABELS.index < 150, "train", "test")})
    hetev.preprocess(with_rows(EVENTS, LABELS[ILL & (LABELS.index >= 150)], "autopsy"), labels=LABELS)
    assert hetev.train("logistic", splits=split).scores("held_out").samples == 250


@pytest.mark.parametrize("patients", [8, 20, 60, 200, 2000])
def test_neither_luck_nor_a_strong_honest_predictor_is_a_giveaway(patients):
    """Two standard deviations between the outcomes give AUROC 0.92."""
    rng, labels, fired = np.random.default_rng(0), np.arange(patients) % 4 == 0, 0
    for gap in [0, 2] * 200:
        values = rng.normal(gap * labels)
        order = np.argsort(values)
        fired += giveaways._dividing_value(values[order], labels[order], labels.sum()) is not None
    assert fired <= 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 3}, "gbt has no use for --epochs"),
        ({"annotations": "corpus"}, "no use for --annotations"),
        ({"set": "units=8"}, "gbt has no setting units"),
        ({"set": "leaves"}, "NAME=VALUE"),
        ({"set": {"min_count": 2}, "min_count": 3}, "given twice"),
        ({"drop_code": "urea"}, "no such code"),
        ({"allow_code": "urea"}, "not among the codes"),
        ({"encoding": "utf-16"}, "--splits, which is not given"),
        ({"split": "site"}, "two sites"),
        ({"split": "date:1999-01-01"}, "divides nobody"),
        ({"split": "half"}, "percentages"),
        ({"splits": {"subject_id": [1, 1], "split": ["train", "test"]}}, "subject 1 in two splits"),
        ({"splits": {"subject_id": [1], "split": ["fold 1"]}}, "A split is train"),
    ],
)
def test_an_option_acts_or_is_refused(lake, options, cause):
    with pytest.raises(hetev.DataError, match=cause):
        hetev.train("gbt", lake=lake, **options)


def test_splits_belong_to_the_run(lake):
    default, halves = hetev.train("logistic", lake=lake), hetev.train("logistic", lake=lake, out="b", split="40/10/50")
    assert 60 < default.scores("held_out").samples < 100 < 160 < halves.scores("held_out").samples < 230
    assert halves.record.cohort.splits["held_out"].patients == [*splits(halves).values()].count("held_out")
    later = hetev.train("logistic", lake=lake, out="c", split="date:2020-10-27")
    assert later.predictions("held_out")["subject_id"].to_pylist() == list(range(301, 401))


def test_listed_splits_leave_out_whom_they_do_not_name(lake):
    listed = {"subject_id": list(range(1, 301)), "split": ["Train", "train", "validation", "test"] * 75}
    run = hetev.train("logistic", lake=lake, splits=listed)
    assert run.predictions("held_out")["subject_id"].to_pylist() == list(range(4, 301, 4))
    assert "does not name them: 100" in run.remarks[0]


def test_ids_are_text():
    names = {n: ("", "00", "RX")[n % 3] + str(n // 3) for n in LABELS.subject_id}
    events, labels = (table.assign(subject_id=table.subject_id.map(names)) for table in (EVENTS, LABELS))
    run = hetev.train("logistic", lake=hetev.preprocess(events, labels=labels))
    risks = run.predict(events, at=labels[["subject_id", "prediction_time"]]).to_pandas()
    assert dict(zip(risks.subject_id, risks.split, strict=True)) == splits(run)
    assert set(risks.subject_id) == set(names.values())
    assert risks[risks.split == "held_out"][RISK].tolist() == run.predictions("held_out")[RISK].to_pylist()


def test_stays_hold_each_inputs_last_raw_value(lake):
    stays = pq.read_table(hetev.train("logistic", lake=lake).path / "stays.parquet").to_pandas()
    stays = stays.sort_values("subject_id")
    np.testing.assert_allclose(stays["input:noise"], EVENTS[EVENTS.code == "noise"].numeric_value, rtol=1e-6)
    assert stays.boolean_value.tolist() == ILL.tolist()
