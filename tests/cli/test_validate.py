import csv
import json
import random

import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa as oracle_kappa
from statsmodels.stats.proportion import proportion_confint
from typer.testing import CliRunner

import hetev
from cli.app import app
from clinical_text.intervals import cohens_kappa, proportion
from hetev_core.errors import DataError

IDS = ["-1", "007", "7", "d", "e", "f"]
TEXTS = ["Discharge diagnosis: acute anterior STEMI."] * 3 + ["Knee replacement."] * 3


@pytest.fixture
def folder(tmp_path):
    return hetev.extract({"doc_id": IDS, "hadm_id": list(range(1, 7)), "text": TEXTS}, out=tmp_path / "ami").path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def counts(found):
    return found.true_positives, found.false_positives, found.false_negatives, found.true_negatives


@pytest.mark.parametrize("seed", range(10))
def test_intervals_agree_with_statsmodels(seed):
    chance = random.Random(seed)
    names = "abc"[: 2 + seed % 2]
    pairs = [(first, chance.choice(first + names)) for first in chance.choices(names, k=60)]
    expected = oracle_kappa(np.array([[pairs.count((row, column)) for column in names] for row in names]))
    found = cohens_kappa(pairs)
    assert (found.value, found.low, found.high) == pytest.approx(
        (expected.kappa, expected.kappa_low, expected.kappa_upp)
    )
    share = proportion(seed, 9)
    assert (share.low, share.high) == pytest.approx(proportion_confint(seed, 9, method="wilson"))


def test_a_few_cases_that_all_agree_leave_kappa_uncertain():
    found = cohens_kappa([("yes", "yes"), ("no", "no")] * 5)
    assert (found.value, found.high) == (1, 1)
    assert found.low < 0.5


def test_chart_review_is_scored_and_kept_for_the_report(folder, tmp_path):
    (review := tmp_path / "chart.csv").write_text("Doc ID;AMI\n-1;Yes\n007;1\n7;no\nd;TRUE\ne;0\nf;\nother;yes\n")
    result = run("validate", folder, "--against", review, "--json")
    found = json.loads(result.stdout)
    values = [found[name]["value"] for name in ("sensitivity", "specificity", "ppv", "npv", "kappa")]
    assert (found["cases"], values) == (5, pytest.approx([2 / 3, 1 / 2, 2 / 3, 1 / 2, 1 / 6]))
    assert [(row["doc_id"], row["reference"]) for row in found["disagreements"]] == [("7", "no"), ("d", "yes")]
    assert "2 of the 3 called no" in result.stderr
    assert "1 of them MI, are not in the list" in result.stderr
    assert "Disagreements (2)" in run("validate", folder, "--against", review).stdout
    hetev.report(folder, out=tmp_path / "report.html", export=tmp_path / "paper")
    assert all(words in (tmp_path / "report.html").read_text() for words in ("Case flow", "Subtypes", "0.667"))
    hetev.extract(TEXTS, out=folder, overwrite=True)  # A validation is no edit of the user's.


def test_only_codes_of_an_acute_infarct_count(folder):
    codes = [(1, "41071"), (1, "4280"), (2, "I21.A1"), (3, "410.72"), (3, "412"), (4, "I10; I22.1"), (5, "I25.2")]
    table = {"row_id": list(range(7, 14)), "hadm_id": [row[0] for row in codes], "icd9_code": [row[1] for row in codes]}
    assert counts(hetev.validate(folder, against=table)) == (2, 1, 1, 1)
    assert counts(hetev.validate(folder, against={"hadm_id": [1, 4], "code": ["410.2", "I214"]})) == (1, 2, 1, 2)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"doc_id": ["7", "7"], "ami": ["yes", "no"]}, "both yes and no"),
        ({"doc_id": ["7"], "ami": ["perhaps"]}, "neither yes nor no"),
        ({"doc_id": ["x"], "ami": ["yes"]}, "none of the 6 cases"),
        ({"doc_id": ["7"], "verdict": ["yes"]}, "--column ami=NAME"),
        ("cases.csv", "hetev's own verdicts"),
    ],
)
def test_an_unusable_reference_is_named(folder, reference, message):
    with pytest.raises(DataError, match=message):
        hetev.validate(folder, against=folder / reference if reference == "cases.csv" else reference)


def test_two_reviewers_differences_are_adjudicated_into_a_reference(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, answers in ("ann", "yyynn "), ("bo", "yynnnn"):
        rows = "".join(f"{doc_id},{answer},{name}\n" for doc_id, answer in zip(IDS, answers, strict=True))
        (tmp_path / f"{name}.csv").write_text("doc_id,reviewed_ami,reviewer\n" + rows)
    found = json.loads(run("agreement", "ann.csv", "bo.csv", "--json").stdout)
    assert (found["cases"], found["kappa"]["value"]) == (5, pytest.approx(8 / 13))
    assert [row["doc_id"] for row in found["differences"]] == ["7"]
    with pytest.raises(DataError, match="1 cases still to adjudicate"):
        hetev.validate(folder, against="adjudicate.csv")

    rows = list(csv.reader((file := tmp_path / "adjudicate.csv").read_text().splitlines()))
    rows[1][rows[0].index("ami")] = "no"
    file.write_text("\n".join(map(",".join, rows)))
    assert "left alone" in run("agreement", "ann.csv", "bo.csv").stderr
    assert counts(hetev.validate(folder, against=file)) == (2, 1, 0, 2)
