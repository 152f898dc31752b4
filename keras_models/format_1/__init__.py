"""All that is kept of release 0.2.0's models so that its runs predict the same. Nothing here can be trained."""

import zipfile
from pathlib import Path
from typing import Any

import msgspec

from keras_models.ensemble import Ensemble
from keras_models.format_1.baselines import restore_logistic, restore_trees

_MEMBERS = (("helstm", 0.2), ("helstm", 0.2), ("helstm", 0.2), ("gbt", 0.4))


def restore(model: str, folder: Path) -> Any:
    """The model in a run folder if its files are of format 1, as they are in such a run's export too, or else None."""
    if (folder / "columns.json").exists():
        return restore_trees(folder)
    if (folder / "coefficients.json").exists():
        return restore_logistic(folder)
    if (folder / "gbt-3/columns.json").exists():
        members = [restore(name, folder / f"{name}-{number}") for number, (name, _) in enumerate(_MEMBERS)]
        return Ensemble(members, [weight for _, weight in _MEMBERS])
    if (folder / "model.keras").exists():
        with zipfile.ZipFile(folder / "model.keras") as archive:
            config = msgspec.json.decode(archive.read("config.json"))["config"]
        if "pooling" in config["settings"]:
            from keras_models.format_1.networks import restore_network  # which imports TensorFlow

            return restore_network(model, folder / "model.keras", config["sizes"], config["settings"])
    return None
