"""A thin way to write vector code for LLVM from Python.

Each Python statement runs once, while the kernel is built, and leaves instructions behind: the body of
`for i in kernel.range(n)` is the body of a native loop.
"""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import binding, ir

binding.initialize_native_target()
binding.initialize_native_asmprinter()

_CPU = binding.get_host_cpu_features()
LANES = 16 if _CPU.get("avx512f") else 8 if _CPU.get("avx") else 4
REGISTERS = 32 if _CPU.get("avx512f") or "sse" not in _CPU else 16

FLOAT, INT, _INT32 = ir.FloatType(), ir.IntType(64), ir.IntType(32)
Vector = Any


@dataclass(frozen=True)
class Integer:
    """An integer that is known only when the kernel runs."""

    builder: ir.IRBuilder
    value: ir.Value

    def __add__(self, other: "Index") -> "Integer":
        return Integer(self.builder, self.builder.add(self.value, _value(other)))

    def __sub__(self, other: "Index") -> "Integer":
        return Integer(self.builder, self.builder.sub(self.value, _value(other)))

    def __mul__(self, other: "Index") -> "Integer":
        return Integer(self.builder, self.builder.mul(self.value, _value(other)))

    def __and__(self, other: "Index") -> "Integer":
        return Integer(self.builder, self.builder.and_(self.value, _value(other)))

    def at_least(self, other: "Index") -> "Integer":
        larger = self.builder.icmp_signed(">", self.value, _value(other))
        return Integer(self.builder, self.builder.select(larger, self.value, _value(other)))

    def exceeds(self, other: "Index") -> "Integer":
        """1 or 0."""
        return Integer(self.builder, self.builder.zext(self.builder.icmp_signed(">", self.value, _value(other)), INT))

    __radd__, __rmul__ = __add__, __mul__


Index = Integer | int


def _value(index: Index) -> ir.Value:
    return index.value if isinstance(index, Integer) else INT(index)


def _call(builder: ir.IRBuilder, name: str, signature: ir.FunctionType, arguments: Sequence[ir.Value]) -> ir.Value:
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, signature, name), arguments)


def constant(value: float, lanes: int) -> Vector:
    return ir.Constant(ir.VectorType(FLOAT, lanes), [value] * lanes)


@dataclass(frozen=True)
class Floats:
    """A pointer into a float32 array."""

    builder: ir.IRBuilder
    address: ir.Value

    def __add__(self, offset: Index) -> "Floats":
        return Floats(self.builder, self.builder.gep(self.address, [_value(offset)], source_etype=FLOAT))

    def load(self, lanes: int) -> Vector:
        return self.builder.load(self.address, typ=ir.VectorType(FLOAT, lanes), align=4)

    def broadcast(self, lanes: int) -> Vector:
        first = self.load(1)
        return self.builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT32, lanes), None))

    def store(self, vector: Vector) -> None:
        self.builder.store(vector, self.address, align=4)

    def prefetch(self) -> None:
        """Starts to bring the cache line in. Any address is safe."""
        signature = ir.FunctionType(ir.VoidType(), [ir.PointerType(), _INT32, _INT32, _INT32])
        read, second_level, data = _INT32(0), _INT32(2), _INT32(1)
        _call(self.builder, "llvm.prefetch.p0", signature, [self.address, read, second_level, data])

    def accumulate(self, vector: Vector) -> None:
        self.store(self.builder.fadd(self.load(vector.type.count), vector))


class Kernel:
    """A function under construction. Its arguments come into being as they are asked for, by name."""

    def __init__(self) -> None:
        self.module = ir.Module()
        self._function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [ir.PointerType()]), "kernel")
        self._entry = ir.IRBuilder(self._function.append_basic_block())
        self.builder = ir.IRBuilder(self._function.append_basic_block())
        self._arguments: dict[str, ir.Value] = {}

    def integer(self, name: str) -> Integer:
        return Integer(self.builder, self._argument(name, INT))

    def floats(self, name: str) -> Floats:
        return Floats(self.builder, self._argument(name, ir.PointerType()))

    def item(self, name: str, index: Index) -> Integer:
        """One element of an int64 array."""
        address = self.builder.gep(self._argument(name, ir.PointerType()), [_value(index)], source_etype=INT)
        return Integer(self.builder, self.builder.load(address, typ=INT))

    def register(self, initial: Vector) -> Floats:
        """A vector variable, which LLVM keeps in a register."""
        slot = self._entry.alloca(initial.type)
        slot.type = ir.PointerType()
        variable = Floats(self.builder, slot)
        variable.store(initial)
        return variable

    def call(self, intrinsic: str, *vectors: Vector) -> Vector:
        kind = vectors[0].type
        signature = ir.FunctionType(kind, [kind] * len(vectors))
        return _call(self.builder, f"llvm.{intrinsic}.v{kind.count}f32", signature, vectors)

    def range(self, start: Index, stop: Index, step: Index = 1) -> Iterator[Integer]:
        """A negative step must be a Python integer."""
        builder, before = self.builder, self.builder.block
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        counter = builder.phi(INT)
        counter.add_incoming(_value(start), before)
        comparison = ">" if isinstance(step, int) and step < 0 else "<"
        builder.cbranch(builder.icmp_signed(comparison, counter, _value(stop)), body, after)
        builder.position_at_end(body)
        yield Integer(builder, counter)
        counter.add_incoming(builder.add(counter, _value(step)), builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    def pieces(self, total: int, size: int = LANES) -> Iterator[tuple[Index, int]]:
        """The start and size of each piece of `total` things: a loop over whole pieces, then the remainder."""
        whole = total - total % size
        if whole:
            for start in self.range(0, whole, size):
                yield start, size
        if total > whole:
            yield whole, total - whole

    def compile(self) -> Callable[[Mapping[str, Any]], None]:
        """The result takes integers and C-contiguous arrays by name, and runs without the interpreter lock."""
        self._entry.branch(self._function.blocks[1])
        self.builder.ret_void()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(), features=_CPU.flatten(), opt=2, jit=True
        )
        module = binding.parse_assembly(str(self.module))
        module.verify()
        tuning = binding.create_pipeline_tuning_options(speed_level=1)
        tuning.loop_unrolling = tuning.loop_vectorization = False
        passes = binding.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        function: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("kernel"))
        function.engine = engine  # which owns the machine code
        names = list(self._arguments)

        def run(arguments: Mapping[str, Any]) -> None:
            values = (arguments[name] for name in names)
            packed = np.array([v.ctypes.data if isinstance(v, np.ndarray) else v for v in values], np.int64)
            function(packed.ctypes.data)

        return run

    def _argument(self, name: str, kind: ir.Type) -> ir.Value:
        if name not in self._arguments:
            slot = self._entry.gep(self._function.args[0], [INT(len(self._arguments))], source_etype=INT)
            self._arguments[name] = self._entry.load(slot, typ=kind)
        return self._arguments[name]
