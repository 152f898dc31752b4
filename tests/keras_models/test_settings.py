import numpy as np
import pytest

from hetev_core.errors import DataError
from keras_models.models import MODELS, acting_settings, settings_for
from keras_models.settings import PRESETS, read_settings


def test_text_and_numpy_values_take_their_types():
    changes = {"units": "8", "phase-gate": "TRUE", "log_period_range": "2, 3.5", "learning_rate": np.float64(0.5)}
    settings = settings_for("helstm", "paper", changes)
    assert (settings.units, settings.log_period_range, settings.learning_rate) == (8, (2.0, 3.5), 0.5)


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        ("gbt", {"epochs": 3}, "gbt has no setting epochs.*leaves"),
        ("gbt", {"learning_rate": 0.1}, "no setting learning_rate.*shrinkage"),
        ("lstm", {"open_ratio": 0.1}, "no setting open_ratio"),
        ("helstm", {"phase_gate": "false", "open_ratio": 0.1}, "nothing while phase_gate is off"),
        ("helstm", {"units": "1.5"}, "units takes a whole number from 1 to 2,048, not '1.5'"),
        ("helstm", {"learning_rate": "nan"}, "a number above 0"),
        ("helstm", {"log_period_range": "3,2"}, "two rising numbers"),
        ("gbt", {"leaves": 1}, "from 2 to"),
        ("forest", {}, "There is no model 'forest'"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(model, changes, message):
    with pytest.raises(DataError, match=message):
        settings_for(model, "default", changes)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("model", MODELS)
def test_the_recorded_settings_give_the_same_model(model, preset):
    settings = settings_for(model, preset)
    recorded = acting_settings(model, settings)
    assert read_settings(recorded).reach == settings.reach
    assert acting_settings(model, settings_for(model, preset, recorded)) == recorded


def test_max_events_limits_what_the_trees_read():
    assert settings_for("gbt", changes={"max_events": 20}).reach == 20
