"""A numba type for SIMD vectors of floats, and the means to define intrinsics on it.

LLVM splits these vectors to fit the target processor. Inside a kernel, the operators + - * / work
element by element. A scalar or a shorter vector is tiled to the length of the other operand.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

ALLOW_FMA = ("contract",)
ELEMENT_INDEX = ir.IntType(32)


class VectorType(types.Type):
    """The numba type of `length` floats."""

    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(name=f"SimdVector{length}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, _get_storage_type(numba_type.length))


def _get_storage_type(length: int) -> ir.ArrayType:
    """Split a variable into parts, because LLVM scalarises it unless its length is a power of 2."""
    part_length = length & -length
    return ir.ArrayType(ir.VectorType(ir.DoubleType(), part_length), length // part_length)


def _emit_unpacked(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Convert a variable's parts to one vector, and return a scalar unchanged."""
    if not isinstance(value.type, ir.ArrayType):
        return value
    parts = [builder.extract_value(value, index) for index in range(value.type.count)]
    return emit_concatenation(builder, parts)


def _emit_packed(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """Invert `_emit_unpacked`."""
    if not isinstance(value.type, ir.VectorType):
        return value
    packed = _get_storage_type(value.type.count)(None)
    for index, part in enumerate(emit_split(builder, value, packed.type.element.count)):
        packed = builder.insert_value(packed, part, index)
    return packed


def get_longest_type(*operands: types.Type) -> VectorType | None:
    """Return the type of the longest vector among `operands`, or None if there is no vector."""
    vectors = [operand for operand in operands if isinstance(operand, VectorType)]
    return max(vectors, key=lambda vector: vector.length, default=None)


def get_shape_sizes(shape: types.UniTuple) -> tuple[int, int]:
    """Return the lane count and the block size that the type of a `float64.BlockShape` encodes."""
    return shape.count, shape.dtype.count


def define_intrinsic(return_type: types.Type | Callable[..., Any]) -> Callable[..., Any]:
    """Return a decorator that makes an LLVM code emitter callable from kernels.

    `return_type` is a numba type, or a function of the argument types. The emitter receives the
    builder, which kernels omit. It then receives a data pointer for each array, a 64-bit value for
    each integer, and `get_shape_sizes` for a tuple.
    """

    # numba does not accept a variadic signature here.
    def infer_type(a: Any, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Any:
        return return_type if isinstance(return_type, types.Type) else return_type(a, b, c, d, e)

    def register_emitter(emit: Callable[..., Any]) -> Any:
        def lower_call(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
            operands = []
            for numba_type, value in zip(signature.args, arguments, strict=True):
                if isinstance(numba_type, types.Array):
                    value = context.make_array(numba_type)(context, builder, value).data
                elif isinstance(numba_type, types.Integer):
                    value = context.cast(builder, value, numba_type, types.int64)
                elif isinstance(numba_type, types.UniTuple):
                    value = get_shape_sizes(numba_type)
                else:
                    value = _emit_unpacked(builder, value)
                operands.append(value)
            result = emit(builder, *operands)
            return context.get_dummy_value() if result is None else _emit_packed(builder, result)

        def call_intrinsic(*arguments: object) -> None:
            raise TypeError(f"{emit.__name__} can only be called inside a compiled kernel")

        type_callable(call_intrinsic)(lambda context: infer_type)
        lower_builtin(call_intrinsic, types.VarArg(types.Any))(lower_call)
        return call_intrinsic

    return register_emitter


def emit_shuffle(builder: ir.IRBuilder, vector: ir.Value, indices: Any) -> ir.Value:
    """Return the elements of `vector` at `indices`."""
    mask = ir.Constant(ir.VectorType(ELEMENT_INDEX, len(indices)), list(indices))
    return builder.shuffle_vector(vector, vector, mask)


def emit_tiled(builder: ir.IRBuilder, value: ir.Value, length: int) -> ir.Value:
    """Repeat a scalar or a vector until it has `length` elements."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, ELEMENT_INDEX(0))
    if value.type.count == length:
        return value
    return emit_shuffle(builder, value, [index % value.type.count for index in range(length)])


def emit_broadcast(builder: ir.IRBuilder, *operands: ir.Value) -> list[ir.Value]:
    """Tile each of `operands` to the length of the longest."""
    length = max(getattr(operand.type, "count", 1) for operand in operands)
    return [emit_tiled(builder, operand, length) for operand in operands]


def emit_concatenation(builder: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    """Concatenate `vectors`, whose lengths are equal."""
    total_length = len(vectors) * vectors[0].type.count
    while len(vectors) > 1:
        length = 2 * vectors[0].type.count
        mask = ir.Constant(ir.VectorType(ELEMENT_INDEX, length), list(range(length)))
        pairs = itertools.zip_longest(vectors[::2], vectors[1::2], fillvalue=vectors[0])
        vectors = [builder.shuffle_vector(*pair, mask) for pair in pairs]
    return emit_shuffle(builder, vectors[0], range(total_length))


def emit_split(builder: ir.IRBuilder, vector: ir.Value, length: int) -> list[ir.Value]:
    """Split `vector` into consecutive vectors of `length`."""
    parts = itertools.batched(range(vector.type.count), length, strict=True)
    return [emit_shuffle(builder, vector, indices) for indices in parts]


def _define_operator(functions: list[Any], opcode: str, flags: tuple[str, ...]) -> None:
    """Implement each of the binary operators `functions` by the LLVM instruction `opcode`."""

    def emit_instruction(context: Any, builder: ir.IRBuilder, signature: Any, operands: Any) -> Any:
        vectors = emit_broadcast(builder, *(_emit_unpacked(builder, item) for item in operands))
        return _emit_packed(builder, getattr(builder, opcode)(*vectors, flags=flags))

    for function in functions:
        type_callable(function)(lambda context: lambda left, right: get_longest_type(left, right))
        lower_builtin(function, VectorType, VectorType)(emit_instruction)
        lower_builtin(function, VectorType, types.float64)(emit_instruction)
        lower_builtin(function, types.float64, VectorType)(emit_instruction)


_define_operator([operator.add, operator.iadd], "fadd", ALLOW_FMA)
_define_operator([operator.sub, operator.isub], "fsub", ALLOW_FMA)
_define_operator([operator.mul, operator.imul], "fmul", ALLOW_FMA)
_define_operator([operator.truediv], "fdiv", ())
