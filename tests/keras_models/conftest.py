import functools

import pytest

from keras_models.models import setting_names
from keras_models.training.recipes import make_recipe
from keras_models.training.runs import RunBuilder
from tfrecords_spec.lake import Lake

SMALL = {"embedding": 8, "units": 16, "epochs": 6, "batch_size": 48}


@pytest.fixture(scope="session")
def builder(planted):
    return RunBuilder(Lake.open(str(planted / "lake")), planted)


@pytest.fixture(scope="session")
def recipe(builder):
    """Settings that don't act on the model are passed over."""

    def make(model="helstm", preset="default", seed=0, **changes):
        settings = {name: value for name, value in (SMALL | changes).items() if name in setting_names(model)}
        return make_recipe(model, builder.lake, preset=preset, seed=seed, settings=settings)

    return make


@pytest.fixture(scope="session")
def trained(builder, recipe, planted):
    """The folder of a model's run under the default preset."""

    @functools.cache
    def train(model):
        builder.train(recipe(model), planted / "runs" / model)
        return planted / "runs" / model

    return train
