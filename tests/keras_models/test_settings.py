import numpy as np
import pytest

from hetev_core.errors import DataError
from keras_models.models import MODELS, acting_settings, settings_for, tuning_settings
from keras_models.settings import PRESETS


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
        ("helstm", {"phase_gate": "false", "open_ratio": 0.1}, "nothing unless phase_gate is on"),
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
    assert settings_for(model, preset, recorded).reach == settings.reach
    assert acting_settings(model, settings_for(model, preset, recorded)) == recorded


def test_max_events_limits_what_the_trees_read():
    assert settings_for("gbt", changes={"max_events": 20}).reach == 20


def test_further_training_inherits_the_settings_and_keeps_the_shape():
    recorded = acting_settings("helstm", settings_for("helstm", changes={"units": 8, "learning_rate": 0.3}))
    tuned = tuning_settings("helstm", recorded, {"epochs": 2})
    assert (tuned.units, tuned.epochs, tuned.learning_rate) == (8, 2, pytest.approx(0.03))
    with pytest.raises(DataError, match="units must stay 8"):
        tuning_settings("helstm", recorded, {"units": 9})
