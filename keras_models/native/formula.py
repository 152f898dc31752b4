"""Turns an elementwise Keras function, or its gradient, into vector instructions.

TensorFlow traces and differentiates the function on scalars; each node of that graph then becomes one or two
instructions. So a cell's equations stand only in the cell, and nobody writes their derivatives.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from keras_models.native.kernel import Kernel, Vector, constant

_ARITHMETIC = {"AddV2": "fadd", "AddN": "fadd", "Sub": "fsub", "Mul": "fmul", "RealDiv": "fdiv"}
_COMPARISONS = {"Less": "<", "LessEqual": "<=", "Greater": ">", "GreaterEqual": ">="}
_INTRINSICS = {"Abs": "fabs", "Floor": "floor", "Maximum": "maxnum", "Minimum": "minnum"}
_UNCHANGED_ON_SCALARS = {"Identity", "StopGradient", "Reshape", "Sum"}

# x P(x²) / Q(x²), a minimax fit on [-8, 8]. In float32 it is within 4e-7 of tanh everywhere.
_TANH_LIMIT = 8.0
_TANH_P = (1.529244739e-08, 2.19391148e-05, 0.003574312759, 0.1344679484, 1.0)
_TANH_Q = (8.547688945e-07, 0.0003415717678, 0.02617480167, 0.4678012416, 1.0)


class Formula:
    """`function` takes and returns nests of scalars. `structure` is a tuple shaped like its arguments."""

    def __init__(self, function: Callable[..., Any], structure: tuple[Any, ...]) -> None:
        self._function, self._structure = function, structure
        scalars = tf.nest.map_structure(lambda _: tf.TensorSpec([]), structure)
        self._graph = tf.function(function, autograph=False).get_concrete_function(*scalars).graph

    def gradient(self) -> "Formula":
        """Takes (the arguments, the gradients of the results) to the gradients of the arguments."""

        def pull_back(arguments: Any, upstream: Any) -> Any:
            results, sources = tf.nest.flatten(self._function(*arguments)), tf.nest.flatten(arguments)
            gradients = tf.gradients(results, sources, tf.nest.flatten(upstream), unconnected_gradients="zero")
            return tf.nest.pack_sequence_as(arguments, gradients)

        return Formula(pull_back, (self._structure, self._graph.structured_outputs))

    def emit(self, kernel: Kernel, lanes: int, *arguments: Any) -> Any:
        known = {t.name: vector for t, vector in zip(self._graph.inputs, tf.nest.flatten(arguments), strict=True)}

        def vector_of(tensor: tf.Tensor) -> Vector:
            if tensor.name not in known:
                operation = tensor.op
                if operation.type == "Const":
                    known[tensor.name] = constant(float(tf.get_static_value(tensor)), lanes)
                elif operation.type in _UNCHANGED_ON_SCALARS:
                    known[tensor.name] = vector_of(operation.inputs[0])
                else:
                    known[tensor.name] = _instruction(kernel, operation.type, list(map(vector_of, operation.inputs)))
            return known[tensor.name]

        return tf.nest.map_structure(vector_of, self._graph.structured_outputs)


def _instruction(kernel: Kernel, operation: str, inputs: Sequence[Vector]) -> Vector:
    builder, x = kernel.builder, inputs[0]
    one = constant(1, x.type.count)
    if operation in _ARITHMETIC:
        return functools.reduce(functools.partial(getattr(builder, _ARITHMETIC[operation]), flags=["contract"]), inputs)
    if operation in _COMPARISONS:
        return builder.fcmp_ordered(_COMPARISONS[operation], *inputs)
    if operation in _INTRINSICS:
        return kernel.call(_INTRINSICS[operation], *inputs)
    match operation:
        case "Neg":
            return builder.fneg(x)
        case "Sign":  # only as the slope of Abs, where 1 serves as well as 0 at the corner
            return kernel.call("copysign", one, x)
        case "SelectV2":
            return builder.select(*inputs)
        case "Tanh":
            return _tanh(kernel, x)
        case "TanhGrad":
            return builder.fmul(inputs[1], kernel.call("fmuladd", builder.fneg(x), x, one))
    raise NotImplementedError(f"it has no instruction for TensorFlow's {operation}")


def _tanh(kernel: Kernel, x: Vector) -> Vector:
    builder, lanes = kernel.builder, x.type.count
    for comparison, bound in (">", _TANH_LIMIT), ("<", -_TANH_LIMIT):  # unlike min and max, this lets a NaN through
        x = builder.select(builder.fcmp_ordered(comparison, x, constant(bound, lanes)), constant(bound, lanes), x)
    square = builder.fmul(x, x)

    def polynomial(coefficients: Sequence[float]) -> Vector:
        terms = [constant(coefficient, lanes) for coefficient in coefficients]
        return functools.reduce(lambda total, term: kernel.call("fmuladd", total, square, term), terms)

    return builder.fdiv(builder.fmul(x, polynomial(_TANH_P)), polynomial(_TANH_Q))
