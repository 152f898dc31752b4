"""A user's own cell or network is trained, reloaded, predicted with and reported, with no edit to the package."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from keras import ops

import hetev
from hetev_core.errors import DataError
from keras_models import LSTM, Cell
from keras_models.models import OWN_NETWORKS

RISK = "predicted_boolean_probability"


class DampedCell(Cell):
    def advance(self, given, z, state, training):
        return (0.8 * state[0] + 0.2 * ops.tanh(z[0]),)


class Damped(LSTM):
    def make_cell(self):
        return DampedCell(self.settings.units)


class LastState(LSTM):
    def represent(self, batch, training):
        states, _ = self.walk(self.rnn, batch, training)
        return states[1]


@pytest.mark.parametrize(("network", "one_pass"), [(Damped, True), (LastState, False)])
def test_an_own_network_does_all_that_a_built_in_one_does(network, one_pass, planted, tmp_path, monkeypatch):
    small = {"units": 16, "embedding": 8, "epochs": 2}
    held_out = hetev.train(network, lake=planted / "lake", out=tmp_path / "run", set=small).predictions("held_out")
    run = hetev.load_run(tmp_path / "run")
    assert run.model.one_pass is one_pass
    risks = run.predict(
        pq.read_table(planted / "events.parquet"), at=held_out.select(["subject_id", "prediction_time"])
    )
    np.testing.assert_array_equal(risks[RISK], held_out[RISK])

    monkeypatch.delitem(OWN_NETWORKS, network.__name__)  # as in another program
    hetev.report(tmp_path / "run", out=tmp_path / "report.html")
    assert network.__name__ in (tmp_path / "report.html").read_text()
    with pytest.raises(DataError, match="defining or importing its class"):
        hetev.load_run(tmp_path / "run")
