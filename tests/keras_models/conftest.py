import functools

import pytest
from rich.progress import Progress

from keras_models.run_folder import Recipe
from keras_models.settings import choose_settings
from keras_models.training.runs import Workshop
from tfrecords_spec.lake import Lake


@pytest.fixture(scope="session")
def workshop(planted):
    return Workshop(Lake.open(str(planted / "lake")), planted, Progress(disable=True))


@pytest.fixture(scope="session")
def recipe(workshop):
    def make(model="helstm", preset="default", seed=0, **changes):
        settings = choose_settings(preset, **{"embedding": 8, "units": 16, "epochs": 6, "batch_size": 48} | changes)
        return Recipe(model, preset, "labels", seed, settings, workshop.lake.events.fingerprint)

    return make


@pytest.fixture(scope="session")
def trained(workshop, recipe, planted):
    """The folder of a model's run under the default preset."""

    @functools.cache
    def train(model):
        workshop.train(recipe(model), planted / "runs" / model)
        return planted / "runs" / model

    return train
