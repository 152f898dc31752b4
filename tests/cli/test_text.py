import json
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cli.app import app
from clinical_text.annotations import read_annotations
from clinical_text.tagging.crf import FeatureCRF
from clinical_text.words.features import has_gensim
from hetev.demo.hospital import write_hospital
from hetev.text import training as text_training
from hetev.text.taggers import load_tagger
from hetev_core.errors import DataError
from tests.marks import needs_gensim

TRAIN, TEST = "--annotations brat/train", "--annotations brat/test"
NEURAL = "bilstm-crf --networks 2 --epochs 2 --units 16 --learning-rate 0.02"
OPTIONS = {"dictionary": "dictionary", "crf": "crf --pos", "bilstm-crf": NEURAL}


def hetev(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def record(run):
    return json.loads(Path("runs", run, "run.json").read_text())


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    write_hospital(folder / "hospital", patients=130, annotations=folder / "brat")
    with chdir(folder):
        hetev("preprocess hospital --only notes")
        if has_gensim():
            hetev("train word2vec")
        for options in OPTIONS.values():
            hetev(f"train {options} {TRAIN}")
        yield


@pytest.mark.parametrize(("model", "least"), [("dictionary", 0.7), ("crf", 0.95), ("bilstm-crf", 0.9)])
def test_a_run_folder_alone_tags_unseen_documents(model, least, tmp_path):
    run = shutil.copytree(f"runs/{model}-train-0", tmp_path / "run")
    scores = json.loads(hetev(f"evaluate {run} {TEST} --json").stdout)
    assert least < scores["strict"]["f1"] <= scores["overlap"]["f1"] <= 1
    assert scores["seen_in_training"] == 0
    tagger, texts = load_tagger(run), [d.text for d in read_annotations([Path("brat/test")], Counter())[:3]]
    texts += ["", " \n", "𝛼 \0 " * 300]
    assert tagger.tag(texts) == [tagger.tag([text])[0] for text in texts]
    assert tagger.tag([]) == []


@needs_gensim
def test_word_features_come_from_the_lake_and_are_learned_once():
    fingerprint = json.loads(hetev("inspect --json").stdout)["notes"]["fingerprint"]
    for run in "crf-train-0", "bilstm-crf-train-0":
        assert "word2vec-notes-0" in record(run)["word_features"][0]
        assert record(run)["lake_fingerprint"] == fingerprint
    assert len(list(Path("runs").glob("brown-*"))) == 1
    hetev(f"train crf {TRAIN} --no-word-features --seed 1")
    assert record("crf-train-1")["word_features"] == []


def test_only_the_default_crf_sees_the_rules(monkeypatch, tmp_path):
    assert [model for model in OPTIONS if record(f"{model}-train-0")["settings"]["rules"]] == ["crf"]
    hetev(f"train crf {TEST} --preset paper --epochs 1")
    assert not record("crf-test-0")["settings"]["rules"]

    monkeypatch.chdir(tmp_path)  # away from the lake, whose word features take time
    seen, learn = [], FeatureCRF.learn
    monkeypatch.setattr(FeatureCRF, "learn", lambda job, to: seen.append(job.settings.rules) or learn(job, to))
    for kind, expected in ("Symptom", [False] * 4 + [True] * 2), ("Other", [False] * 4):
        (corpus := tmp_path / f"{kind}.tsv").write_text("".join(f"-DOCSTART-\n\n{w}\tB-{kind}\n\n" for w in "ab"))
        line = f"ablate features --annotations {corpus} --folds 2 --only crf,default-crf,rules-crf"
        assert ("no AMI type" in hetev(f"{line} --out {tmp_path / kind}").output) == (kind == "Other")
        assert seen == expected
        seen.clear()


def test_an_interrupted_run_resumes_to_the_same_networks(monkeypatch):
    def interrupt(path, history):
        if history[-1].network == 2:
            raise DataError("interrupted")
        write_json(path, history)

    write_json, line = text_training.write_json, f"train {NEURAL} {TRAIN} --out runs/again"
    with monkeypatch.context() as patch:
        patch.setattr(text_training, "write_json", interrupt)
        with pytest.raises(DataError, match="interrupted"):
            hetev(line)
    for other in ("--resume --seed 1", "--seed 1"):
        with pytest.raises(DataError, match="other settings"):
            hetev(f"{line} {other}")
    hetev(line)
    assert record("again")["checksums"] == record("bilstm-crf-train-0")["checksums"]
    assert len(record("again")["history"]) == 4


def test_scores_on_training_documents_say_so():
    assert "learned from 40 of these 40" in hetev(f"evaluate runs/dictionary-train-0 {TRAIN}").stderr


def test_a_damaged_model_is_named(tmp_path):
    run = shutil.copytree("runs/crf-train-0", tmp_path / "run")
    (run / "model.crfsuite").write_bytes((run / "model.crfsuite").read_bytes()[:200])
    with pytest.raises(DataError, match=r"model\.crfsuite is damaged"):
        load_tagger(run)


def test_damaged_word_features_are_named(tmp_path):
    run = shutil.copytree(next(Path("runs").glob("brown-*")), tmp_path / "run")
    (run / "clusters.tsv").write_text("".join((run / "clusters.tsv").read_text().splitlines(keepends=True)[:-9]))
    with pytest.raises(DataError, match=r"clusters\.tsv is damaged"):
        hetev(f"train crf {TRAIN} --clusters {run} --out {tmp_path / 'out'}")


def test_without_gensim_taggers_use_clusters_and_say_so(tmp_path, monkeypatch):
    monkeypatch.setattr("clinical_text.words.features.find_spec", lambda name: None)
    assert "need gensim" in hetev(f"train crf {TRAIN} --epochs 1 --out {tmp_path / 'run'}").stdout
    (features,) = record(tmp_path / "run")["word_features"]
    assert "clusters" in features
    with pytest.raises(DataError, match=r"Python 3\.11 to 3\.13"):
        hetev("train word2vec --seed 1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train crf", "--annotations PATH"),
        (f"train crf {TRAIN}", "--overwrite"),
        (f"train helstm {TRAIN}", "no use for --annotations"),
        ("train brown --clusters 100", "no use for --clusters.*--size"),
        (f"train dictionary {TRAIN} --lake other", "no use for --lake"),
        ("train brown --resume", "no use for --resume"),
        (f"train crf {TRAIN} --no-word-features --notes brat/train", "--notes would do nothing"),
        (f"train bilstm-crf {TRAIN} --learning-rate 0", "over 0"),
        (f"ablate features {TEST} --only crf --epochs 3", "--epochs would do nothing"),
        (f"ablate features {TEST} --only crf --general brat/train", "--general would do nothing"),
        ("train brown --size 1", "from 2 to"),
        ("train brown --lake nowhere", "no lake"),
        pytest.param(f"train crf {TRAIN} --seed 2 --vectors runs/crf-train-0", "train word2vec", marks=needs_gensim),
        pytest.param(f"evaluate runs/word2vec-notes-0 {TEST}", "holds no tagger", marks=needs_gensim),
        (f"ablate features {TEST} --only crf --folds 30", "30 folds"),
        ("agreement brat/train brat/test", "no document in common"),
        ("preprocess brat/train --task death", "are for events"),
    ],
)
def test_mistakes_are_named(line, message):
    with pytest.raises(DataError, match=message):
        hetev(line)


@needs_gensim
def test_experiments_split_by_patient_and_reach_the_report():
    hetev(f"ablate features {TEST} --folds 2 --general brat/train --only dictionary,crf,brown-100,general-brown-100")
    hetev(f"ablate learning-curve {TEST} --folds 2 --row dictionary")
    hetev(f"evaluate runs/crf-train-0 {TEST}")
    arms = record("ablate-features-test")["arms"]
    assert len(arms) == 4
    assert all(group.startswith("patient ") for group in arms[0]["results"]["groups"])
    sizes = sorted(
        record(run.relative_to("runs"))["notes"] for run in Path("runs/ablate-features-test").glob("brown-*")
    )
    assert sizes[0] == 40
    assert sizes[1] <= record("word2vec-notes-0")["notes"] - 20  # without the scored patients' notes
    assert [arm["trained_on"] for arm in record("ablate-learning-curve-test")["arms"]] == [1, 2, 4, 6, 8, 10]
    hetev("report --export paper")
    page = Path("report.html").read_text()
    assert all(
        words in page for words in ["Wrong boundary", "100 general clusters", "Scores on test", "Generated data"]
    )
    rows = Path("paper/test-taggers-and-features-overall.csv").read_text().splitlines()
    (row,) = [line for line in rows if line.startswith("Dict")]
    counts = [c for group in arms[0]["results"]["groups"].values() for c in group.values()]
    assert float(row.split(",")[1]) == pytest.approx(
        sum(c["exact"] for c in counts) / sum(c["predicted"] for c in counts)
    )


def test_agreement_with_itself():
    found = json.loads(hetev("agreement brat/test brat/test --json").stdout)
    assert found["types"]["All"]["strict_kappa"] == found["types"]["Lab"]["unstrict_f1"] == 1
