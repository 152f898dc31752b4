"""Someone else's run folder is data. Its checksums prove nothing, as they can be written anew."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from hetev import load_tagger
from hetev_core.errors import DataError
from keras_models import load_run
from keras_models.export import export_run

STORED = Path(__file__).parent / "format-1"


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def copy(name, tmp_path, checksums=None):
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"checksums": checksums or {}}))
    return folder


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("runs/helstm", "model.keras"),
        ("runs/logistic", "coefficients.json"),
        ("notes/runs/crf", "model.crfsuite"),
        ("notes/runs/bilstm-crf", "vectors.npy"),
        ("notes/runs/bilstm-crf", "network-1.npz"),
    ],
)
def test_a_pickle_in_place_of_a_model_is_refused(tmp_path, name, file):
    folder, payload = copy(name, tmp_path), Touch(tmp_path / "ran")
    if file.endswith((".npy", ".npz")):
        (np.save if file.endswith(".npy") else np.savez)(folder / file, np.array([payload]))
    else:
        (folder / file).write_bytes(pickle.dumps(payload))
    with pytest.raises(DataError, match="train again"):
        (load_tagger if name.startswith("notes") else load_run)(folder)
    assert not payload.path.exists()


def test_the_class_that_a_keras_file_names_is_not_built(tmp_path):
    folder = copy("runs/helstm", tmp_path)
    with (
        zipfile.ZipFile(STORED / "runs/helstm/model.keras") as old,
        zipfile.ZipFile(folder / "model.keras", "w") as new,
    ):
        other = {"module": "subprocess", "class_name": "Popen", "registered_name": None}
        for name in old.namelist():
            new.writestr(name, json.dumps(json.loads(old.read(name)) | other) if "config" in name else old.read(name))
    assert type(load_run(folder).model).__name__ == "HELSTM"


def test_an_export_copies_nothing_from_outside_the_run(tmp_path):
    (tmp_path / "private").write_bytes(b"")
    with pytest.raises(DataError, match="outside its folder"):
        export_run(copy("runs/logistic", tmp_path, {"../private": 0}), tmp_path / "out", min_patients=1)
