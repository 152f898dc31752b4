"""Runs a loop's kernels on NumPy arrays, on every core."""

import math
from collections.abc import Callable, Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

from keras_models.layers.operands import Kind
from keras_models.layers.recurrence import Outputs, Recurrence
from keras_models.native.loop import GROUP, STEPS_PER_UPDATE, Loop
from keras_models.native.memory import copy, empty, recycled, zeros

Arrays = dict[str, Any]

CORES = cpu_count()
_THREADS = ThreadPoolExecutor(CORES)


def forward(loop: Loop, arrays: Arrays, keep_trace: bool) -> Arrays:
    """Walks a batch of sequences.

    Args:
        loop: The kernels to run.
        arrays: The padded `length`, each sequence's `lengths`, the cell's `matrix`, each operand's `NAME.values`, each
            lookup's `NAME.index`, for chosen outputs their distinct positions `at`, and optionally the
            `(batch, states, units)` `initial` states. Integers are int64 and the rest float32, all C-contiguous.
        keep_trace: Whether `backward` will follow.

    Returns:
        The `(batch, states, units)` `final` states, the `outputs`, and the `trace` that `backward` needs.
    """
    _check(loop, arrays)
    plan = _plan(arrays)
    batch = len(arrays["lengths"])
    records = plan["steps"] + 1 if keep_trace else np.full(len(plan["steps"]), 2)
    matrix = zeros(loop.xh_width, loop.z_stride)
    matrix[:, : loop.z_width] = arrays["matrix"]
    if loop.recurrence.outputs is Outputs.ALL:
        outputs = zeros(batch, plan["length"], loop.units)
    else:
        outputs = zeros(plan.get("output_count", 0), loop.units)
    results = {
        "final": copy(arrays["initial"]) if "initial" in arrays else zeros(batch, loop.state_count, loop.units),
        "outputs": outputs,
        "trace": recycled(records.sum() * GROUP * loop.record_width),
    }
    layout = {"matrix": matrix, "first_record": records.cumsum() - records, "wrap": -1 if keep_trace else 1}
    _run(loop.forward, arrays | plan | layout | results, own_memory=dict)
    return results


def backward(loop: Loop, arrays: Arrays) -> Arrays:
    """Walks the batch back.

    Args:
        loop: The kernels to run.
        arrays: What `forward` took, its `trace`, and the gradients `d_final` and `d_outputs` of its results.

    Returns:
        The gradients of `matrix`, `initial` and each `NAME.values` but the scalars, under those names.
    """
    _check(loop, arrays)
    plan = _plan(arrays)
    kinds = dict(loop.recurrence.inputs + loop.recurrence.controls)

    def zero_gradients(*wanted: Kind) -> Arrays:
        names = [name for name, kind in kinds.items() if kind in wanted]
        return {f"{name}.gradient": zeros(*arrays[f"{name}.values"].shape) for name in names}

    def own_memory() -> Arrays:
        return zero_gradients(Kind.SHARED, Kind.LOOKUP) | {
            "d_matrix": zeros(loop.xh_width, loop.z_stride),
            "d_carried": zeros(GROUP, loop.z_start),
            "d_z": empty(STEPS_PER_UPDATE * GROUP, loop.z_stride),
        }

    # No two cores share a sequence, so they can all write to these.
    common = zero_gradients(Kind.SEQUENCE) | {"d_state": copy(arrays["d_final"])}
    records = plan["steps"] + 1
    layout = {"transposed": copy(arrays["matrix"].T), "first_record": records.cumsum() - records}
    if "at" in arrays:  # a row of zeros, for the events that were not chosen
        layout["d_outputs"] = np.concatenate([arrays["d_outputs"], np.zeros((1, loop.units), np.float32)])
    totals, *other_cores = _run(loop.backward, arrays | plan | layout | common, own_memory)
    for other in other_cores:
        for name in totals.keys() - {"d_carried", "d_z"}:
            totals[name] += other[name]
    totals |= common
    found = {f"{name}.values": totals[f"{name}.gradient"] for name, kind in kinds.items() if kind is not Kind.SCALAR}
    return found | {"matrix": copy(totals["d_matrix"][:, : loop.z_width]), "initial": totals["d_state"]}


def learned_names(recurrence: Recurrence, given: Container[str]) -> list[str]:
    """Which of the arrays given to `forward` have a gradient."""
    names = [f"{name}.values" for name, kind in recurrence.inputs + recurrence.controls if kind is not Kind.SCALAR]
    return [name for name in (*names, "matrix", "initial") if name in given]


def _check(loop: Loop, arrays: Arrays) -> None:
    """A kernel trusts every size and index."""
    lengths, length = arrays["lengths"], int(arrays["length"])
    events = (len(lengths), length)
    if lengths.ndim != 1 or not _all_below(lengths, length + 1):
        raise ValueError(f"each sequence needs one length, from 0 to {length}")
    if arrays["matrix"].shape != (loop.xh_width, loop.z_width):
        raise ValueError("the cell was built for inputs of another width")
    if "initial" in arrays and arrays["initial"].shape != (len(lengths), loop.state_count, loop.units):
        raise ValueError(f"each initial state needs the shape {(len(lengths), loop.units)}")
    if "at" in arrays and not _all_below(arrays["at"], math.prod(events)):
        raise ValueError(f"at needs positions from 0 to {math.prod(events) - 1}")
    for kinds, width in (loop.recurrence.inputs, loop.dim), (loop.recurrence.controls, loop.units):
        shapes = {Kind.SHARED: (width,), Kind.SCALAR: events, Kind.SEQUENCE: (*events, width)}
        for name, kind in kinds:
            values = arrays[f"{name}.values"]
            expected = (len(values), width) if kind is Kind.LOOKUP else shapes[kind]
            if values.shape != expected:
                raise ValueError(f"{name} has the shape {values.shape}, not {expected}")
            if kind is Kind.LOOKUP:
                index = arrays[f"{name}.index"]
                if index.shape != events or not _all_below(index, len(values)):
                    raise ValueError(f"{name} needs an index from 0 to {len(values) - 1} for each event")


def _all_below(integers: Any, limit: int) -> bool:
    """Whether all are from 0 to `limit` - 1. Read as unsigned, a negative number is huge, so one pass tells."""
    return not integers.size or integers.view(np.uint64).max() < limit


def _plan(arrays: Arrays) -> Arrays:
    """Sorts the sequences, longest first, into groups that take their steps together, and places any outputs."""
    lengths = arrays["lengths"]
    order = np.argsort(-lengths, kind="stable")
    grouped = np.zeros((math.ceil(len(order) / GROUP), GROUP), np.int64)
    grouped.flat[: len(order)] = lengths[order]
    plan = {"order": order, "grouped_lengths": grouped, "steps": grouped[:, 0], "length": int(arrays["length"])}
    if "at" in arrays:
        count = len(arrays["at"])
        output_rows = np.full(len(lengths) * int(arrays["length"]), count, np.int64)
        output_rows[arrays["at"]] = np.arange(count)
        plan |= {"output_count": count, "output_rows": output_rows}
    return plan


def _run(
    kernel: Callable[[Mapping[str, Any]], None], arguments: Arrays, own_memory: Callable[[], Arrays]
) -> list[Arrays]:
    """Shares the groups out among the cores, and returns what each core left in the `own_memory` made for it.

    Each group goes to the core with least work so far. That is fixed beforehand, so that sums repeat exactly.
    """
    steps = arguments["steps"].tolist()
    shares: list[list[int]] = [[] for _ in range(max(1, min(CORES, len(steps))))]
    work = [0] * len(shares)
    for group, step_count in enumerate(steps):
        if step_count:
            core = work.index(min(work))
            shares[core].append(group)
            work[core] += step_count

    def run(share: list[int]) -> Arrays:
        memory = own_memory()
        kernel(arguments | memory | {"groups": np.array(share, np.int64), "group_count": len(share)})
        return memory

    others = [_THREADS.submit(run, share) for share in shares[1:]]
    return [run(shares[0]), *(other.result() for other in others)]
