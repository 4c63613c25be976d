"""A numba type for a vector of `LANE_COUNT` single-precision floats, and its intrinsics.

numba vectorises only long loops, and the rows of a layer are short. LLVM splits these vectors to
fit the processor. Inside a kernel, the operators + - * work lane by lane.

Matrices must have contiguous rows, and there are no bounds checks.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANE_COUNT = 16

_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_ZEROS = _LLVM_VECTOR([0.0] * LANE_COUNT)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Float32Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR)
)


def _define_operator(function: Callable[..., Any], opcode: str) -> None:
    """Implement a binary operator by an LLVM instruction, which may be fused with the next."""
    type_callable(function)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(function, _VectorType, _VectorType)(
        lambda context, builder, signature, operands: getattr(builder, opcode)(
            *operands, flags=("contract",)
        )
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _define_intrinsic(emit: Callable[..., Any]) -> Any:
    """Make an LLVM code emitter callable from kernels, without its first argument.

    A kernel's leading arguments `matrix, row, column` reach the emitter as one pointer.
    """

    def lower_call(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        if isinstance(matrix_type := signature.args[0], types.Array):
            matrix = context.make_array(matrix_type)(context, builder, arguments[0])
            pointer = cgutils.get_item_pointer(
                context, builder, matrix_type, matrix, arguments[1:3]
            )
            arguments = [pointer, *arguments[3:]]
        return emit(builder, *arguments)

    type_callable(emit)(lambda _: lambda a, b=None, c=None, d=None: _VECTOR)
    lower_builtin(emit, types.VarArg(types.Any))(lower_call)
    return emit


@_define_intrinsic
def load_vector(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    """Return `matrix[row, column : column + LANE_COUNT]`."""
    return builder.load(builder.bitcast(pointer, _LLVM_VECTOR.as_pointer()), align=4)


@_define_intrinsic
def store_vector(builder: ir.IRBuilder, pointer: ir.Value, vector: ir.Value) -> ir.Value:
    """Write `vector` to `matrix[row, column : column + LANE_COUNT]`, and return it."""
    builder.store(vector, builder.bitcast(pointer, _LLVM_VECTOR.as_pointer()), align=4)
    return vector


@_define_intrinsic
def broadcast_scalar(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    """Return a vector with a float32 `scalar` in every lane."""
    index_type = ir.IntType(32)
    vector = builder.insert_element(_ZEROS, scalar, index_type(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(index_type, LANE_COUNT)(None))


@_define_intrinsic
def broadcast_element(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    """Return a vector with `matrix[row, column]` in every lane. Any strides are allowed."""
    return broadcast_scalar(builder, builder.load(pointer))


@_define_intrinsic
def compute_maximum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """Return the lane-wise maximum, or `right` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_define_intrinsic
def zero_unless_greater(
    builder: ir.IRBuilder, vector: ir.Value, left: ir.Value, right: ir.Value
) -> ir.Value:
    """Return `vector` in the lanes where `left > right`, and 0 in the others."""
    return builder.select(builder.fcmp_ordered(">", left, right), vector, _ZEROS)
