"""Runs a loop's kernels on NumPy arrays, on every core."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

from keras_models.layers.operands import Kind
from keras_models.native.loop import GROUP, STEPS_PER_UPDATE, Loop
from keras_models.native.memory import copy, empty, recycled, zeros

Arrays = dict[str, Any]

CORES = cpu_count()
_THREADS = ThreadPoolExecutor(CORES)


def forward(loop: Loop, arrays: Arrays, keep_trace: bool) -> Arrays:
    """Takes `lengths`, `matrix`, and each operand's `NAME.values` and `NAME.index`."""
    plan = _plan(loop, arrays)
    batch, groups = len(arrays["lengths"]), len(plan["steps"])
    records = plan["steps"] + 1 if keep_trace else np.full(groups, 2)
    matrix = zeros(loop.joined, loop.stride)
    matrix[:, : loop.width] = arrays["matrix"]
    results = {
        "final": zeros(batch, loop.state_count, loop.units),
        "outputs": zeros(batch, plan["length"] * loop.return_sequences, loop.units),
        "trace": recycled(records.sum() * GROUP * loop.record),
    }
    layout = {"matrix": matrix, "first_record": records.cumsum() - records, "wrap": -1 if keep_trace else 1}
    _run(loop.forward, plan | layout | results, dict)
    return results


def backward(loop: Loop, arrays: Arrays) -> Arrays:
    """Takes `trace`, `d_final` and `d_outputs` too. Returns the gradients of `matrix` and the `NAME.values`."""
    plan = _plan(loop, arrays)
    kinds = dict(loop.encode_operands + loop.update_operands)

    def gradients(*wanted: Kind) -> Arrays:
        return {f"{n}.gradient": zeros(*arrays[f"{n}.values"].shape) for n, kind in kinds.items() if kind in wanted}

    def own_memory() -> Arrays:
        return gradients(Kind.SHARED, Kind.LOOKUP) | {
            "d_matrix": zeros(loop.joined, loop.stride),
            "d_carried": zeros(GROUP, loop.carried),
            "d_z": empty(STEPS_PER_UPDATE * GROUP, loop.stride),
        }

    totals = gradients(Kind.SEQUENCE)  # no two cores share a sequence
    records = plan["steps"] + 1
    layout = {"transposed": copy(arrays["matrix"].T), "first_record": records.cumsum() - records}
    first, *others = _run(loop.backward, plan | layout | totals, own_memory)
    for other in others:
        for name in first:
            first[name] += other[name]
    found = {name.replace(".gradient", ".values"): total for name, total in (totals | first).items()}
    return found | {"matrix": copy(first["d_matrix"][:, : loop.width])}


def _plan(loop: Loop, arrays: Arrays) -> Arrays:
    """Groups the sequences by length, after checking every size and index that a kernel will trust."""
    lengths, length = arrays["lengths"], int(arrays["length"])
    events = (len(lengths), length)
    _require(((lengths >= 0) & (lengths <= length)).all(), f"lengths must be from 0 to {length}")
    _require(arrays["matrix"].shape == (loop.joined, loop.width), "the cell was built for inputs of another width")
    for operands, width in (loop.encode_operands, loop.dim), (loop.update_operands, loop.units):
        for name, kind in operands:
            values = arrays[f"{name}.values"]
            shapes = {Kind.SHARED: (width,), Kind.SCALAR: events, Kind.SEQUENCE: (*events, width)}
            _require(values.shape == shapes.get(kind, (len(values), width)), f"{name} has shape {values.shape}")
            if kind is Kind.LOOKUP:
                index = arrays[f"{name}.index"]
                inside = index.shape == events and index.view(np.uint64).max(initial=0) < len(values)
                _require(inside, f"{name} needs an index from 0 to {len(values) - 1} for each event")
    order = np.argsort(-lengths, kind="stable")
    grouped = np.pad(lengths[order], (0, -len(order) % GROUP)).reshape(-1, GROUP)
    return arrays | {"order": order, "steps": grouped[:, 0].copy(), "grouped_lengths": grouped, "length": length}


def _run(kernel: Callable[[Mapping[str, Any]], None], arguments: Arrays, own: Callable[[], Arrays]) -> list[Arrays]:
    """Each group goes to the core with least work so far. That is fixed beforehand, so that sums repeat exactly."""
    steps = arguments["steps"]
    shares: list[list[int]] = [[] for _ in range(max(1, min(CORES, len(steps))))]
    work = np.zeros(len(shares))
    for group in np.flatnonzero(steps).tolist():
        core = work.argmin()
        shares[core].append(group)
        work[core] += steps[group]

    def run(share: list[int]) -> Arrays:
        memory = own()
        kernel(arguments | memory | {"groups": np.array(share, np.int64), "group_count": len(share)})
        return memory

    others = [_THREADS.submit(run, share) for share in shares[1:]]
    return [run(shares[0]), *(other.result() for other in others)]


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)
