"""The papers' equations in float64 NumPy, one sequence and one event at a time. Shares no code with the product."""

import numpy as np


def sigma(x):
    return 1 / (1 + np.exp(-x))


def array(weight):
    return np.array(weight.numpy(), np.float64)


def randomise(layer, rng):
    """Equal or zero weights could hide swapped gates."""
    ranges = {"period": (1, 5), "open_ratio": (0.3, 0.9), "shift": (0, 20)}
    for weight in layer.weights:
        weight.assign(rng.uniform(*ranges.get(weight.name, (-0.7, 0.7)), weight.shape))


def lstm_step(cell, x, h, c):
    w_ix, w_fx, w_cx, w_ox = np.split(array(cell.kernel).T, 4)
    w_ih, w_fh, w_ch, w_oh = np.split(array(cell.recurrent_kernel).T, 4)
    b_i, b_f, b_c, b_o = array(cell.bias)
    w_ic, w_fc, w_oc = array(cell.peepholes)
    i = sigma(w_ix @ x + w_ih @ h + w_ic * c + b_i)
    f = sigma(w_fx @ x + w_fh @ h + w_fc * c + b_f)
    o = sigma(w_ox @ x + w_oh @ h + w_oc * c + b_o)
    c = f * c + i * np.tanh(w_cx @ x + w_ch @ h + b_c)
    return o * np.tanh(c), c


def lstm(cell, xs):
    h = c = np.zeros(cell.units)
    for x in xs:
        h, c = lstm_step(cell, x, h, c)
    return h


def event_gate(cell, s, t, alpha):
    j = np.ones(cell.units)
    if cell.filter_units:
        hidden = np.tanh(array(cell.filter_hidden.kernel).T @ s + array(cell.filter_hidden.bias))
        j *= sigma(array(cell.filter_output.kernel).T @ hidden + array(cell.filter_output.bias))
    if cell.phase_gate:
        tau, r_on = array(cell.period), array(cell.ratio)
        phi = np.mod(t - array(cell.shift), tau) / tau
        j *= np.select([phi < r_on / 2, phi < r_on], [2 * phi / r_on, 2 - 2 * phi / r_on], alpha * phi)
    return j


def helstm(cell, xs, ss, ts, alpha=0.0):
    return helstm_states(cell, xs, ss, ts, np.zeros(cell.units), np.zeros(cell.units), alpha)[0]


def helstm_states(cell, xs, ss, ts, h, c, alpha=0.0):
    for x, s, t in zip(xs, ss, ts, strict=True):
        j = event_gate(cell, s, t, alpha)
        proposed_h, proposed_c = lstm_step(cell, x, h, c)
        h, c = j * proposed_h + (1 - j) * h, j * proposed_c + (1 - j) * c
    return h, c


def clockwork(cell, xs, modules=8):
    size, h = cell.units // modules, np.zeros(cell.units)
    w_x, w_h, b = array(cell.kernel).T, array(cell.recurrent_kernel).T, array(cell.bias)[0]
    for t, x in enumerate(xs):
        before = h.copy()
        for module in range(modules):
            if t % 2**module == 0:
                own, slower = slice(module * size, (module + 1) * size), slice(module * size, None)
                h[own] = np.tanh(w_x[own] @ x + w_h[own, slower] @ before[slower] + b[own])
    return h


def gru(cell, xs):
    w_r, w_u, w_n, _ = np.split(array(cell.kernel).T, 4)
    u_r, u_u, _, u_n = np.split(array(cell.recurrent_kernel).T, 4)
    b_r, b_u, b_x, b_h = array(cell.bias)
    states = [np.zeros(cell.units)]
    for x in xs:
        h = states[-1]
        reset, update = sigma(w_r @ x + u_r @ h + b_r), sigma(w_u @ x + u_u @ h + b_u)
        states.append((1 - update) * h + update * np.tanh(w_n @ x + b_x + reset * (u_n @ h + b_h)))
    return np.array(states[1:])


def dense(layer, x):
    return x @ array(layer.kernel) + array(layer.bias)


def retain(network, xs):
    v = xs[::-1]
    scores = np.exp(dense(network.alpha, gru(network.alpha_rnn.cell, v)))
    beta = np.tanh(dense(network.beta, gru(network.beta_rnn.cell, v)))
    return (scores / scores.sum() * beta * v).sum(0)


def embed(embedding, types, categories, values):
    """Equations 1 and 2 with real one-hot vectors. Returns x and s."""
    c_type, v_c = array(embedding.type_vectors).T, array(embedding.category_vectors).T
    v_n = array(embedding.value_vectors).reshape(-1, embedding.dim).T
    xs, ss = [], []
    for event_type, category, value in zip(types, categories, values, strict=True):
        s = c_type @ np.eye(embedding.types)[event_type]
        value_c = np.eye(embedding.categories)[category].sum(0)[1:]
        value_n = np.zeros((len(value), embedding.types))
        value_n[:, event_type] = np.nan_to_num(value)
        xs.append(s + v_c @ value_c + np.tanh(v_n @ value_n.ravel()))
        ss.append(s)
    return np.array(xs), np.array(ss)
