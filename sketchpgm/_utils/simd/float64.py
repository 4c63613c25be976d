"""The SIMD intrinsics that kernels call. `float64_type.py` defines their type and its operators.

Arrays must be C-contiguous, offsets are flat, and there are no bounds checks.
After changing this file, delete numba's cache, as `_utils/kernels.py` explains.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sketchpgm._utils.kernels import compile_subroutine
from sketchpgm._utils.simd.float64_type import (
    ALLOW_FMA,
    ELEMENT_INDEX,
    VectorType,
    define_intrinsic,
    emit_broadcast,
    emit_concatenation,
    emit_shuffle,
    emit_split,
    emit_tiled,
    get_longest_type,
    get_shape_sizes,
)

type Vector = Any
type Offsets = Any
"""The result of `allocate_offsets`."""
type BlockShape = tuple[tuple[int, ...], ...]
"""L tuples of B zeros. Their lengths are part of the type, so a kernel is compiled for each shape.

A *lane vector* has one value for each of L independent lanes. A *block* is B lane vectors.
"""

compile_inline = compile_subroutine(forceinline=True)

_INTEGER = ir.IntType(64)


def create_block_shape(lane_count: int, block_size: int) -> BlockShape:
    """Return the shape of blocks of `block_size` lane vectors.

    `lane_count` must be a power of 2, and `block_size` a power of 2 or three times one.
    """
    return ((0,) * block_size,) * lane_count


def _get_lanes_type(shape: types.UniTuple, *_: object) -> VectorType:
    return VectorType(get_shape_sizes(shape)[0])


def _get_block_type(shape: types.UniTuple, *_: object) -> VectorType:
    return VectorType(math.prod(get_shape_sizes(shape)))


def _emit_element(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value, shift: int) -> ir.Value:
    """Return `array[offset + shift]`. An unsigned 32-bit index is extended to 64 bits."""
    element = builder.load(builder.gep(builder.gep(array, [offset]), [_INTEGER(shift)]))
    return builder.zext(element, _INTEGER) if element.type == ELEMENT_INDEX else element


def _emit_load(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value, length: int) -> ir.Value:
    pointer_type = ir.VectorType(ir.DoubleType(), length).as_pointer()
    return builder.load(builder.bitcast(builder.gep(array, [offset]), pointer_type), align=8)


def _emit_maximum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _emit_fold(
    builder: ir.IRBuilder, vector: ir.Value, length: int, combine: Callable[..., ir.Value]
) -> ir.Value:
    """Shorten `vector` to `length` elements by repeatedly combining its thirds or its halves."""
    while (count := vector.type.count) > length:
        parts = emit_split(builder, vector, count // (2 if count % 3 else 3))
        vector = functools.reduce(combine, parts)
    return vector


def _emit_constant(like: ir.Value, value: float) -> ir.Value:
    return like.type([value] * like.type.count)


def _emit_polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    """Evaluate a polynomial, constant term first, by Horner's scheme."""
    total = _emit_constant(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(total, x, flags=ALLOW_FMA)
        total = builder.fadd(product, _emit_constant(x, coefficient), flags=ALLOW_FMA)
    return total


@define_intrinsic(lambda array, *_: types.float64 if array.dtype == types.float64 else types.int64)
def get_element(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value) -> ir.Value:
    """Return `array.flat[offset]`, without numba's check for a negative index."""
    return _emit_element(builder, array, offset, 0)


@compile_inline
def get_range(offsets: np.ndarray, index: int) -> range:
    """Return `range(offsets[index], offsets[index + 1])`."""
    return range(get_element(offsets, index), get_element(offsets, index + 1))


@define_intrinsic(types.CPointer(types.int64))
def allocate_offsets(builder: ir.IRBuilder, shape: Any) -> ir.Value:
    """Return L uninitialised integers on the stack of the calling function."""
    return cgutils.alloca_once(builder, _INTEGER, shape[0])


@define_intrinsic(_get_lanes_type)
def fill_lanes(builder: ir.IRBuilder, shape: Any, value: ir.Value) -> ir.Value:
    """Return a lane vector with the scalar `value` in every lane."""
    return emit_tiled(builder, value, shape[0])


@define_intrinsic(_get_block_type)
def fill_block(builder: ir.IRBuilder, shape: Any, value: ir.Value) -> ir.Value:
    """Return a block with the scalar `value` in every element."""
    return emit_tiled(builder, value, math.prod(shape))


@define_intrinsic(_get_lanes_type)
def load_lanes(builder: ir.IRBuilder, shape: Any, array: ir.Value, offset: ir.Value) -> ir.Value:
    """Return the lane vector that starts at `array[offset]`."""
    return _emit_load(builder, array, offset, shape[0])


@define_intrinsic(_get_block_type)
def load_block(builder: ir.IRBuilder, shape: Any, array: ir.Value, offset: ir.Value) -> ir.Value:
    """Return the block that starts at `array[offset]`."""
    return _emit_load(builder, array, offset, math.prod(shape))


@define_intrinsic(_get_block_type)
def load_repeated(builder: ir.IRBuilder, shape: Any, array: ir.Value, offset: ir.Value) -> ir.Value:
    """Return the block that has `array[offset : offset + B]` in every lane."""
    lane_count, block_size = shape
    if lane_count == 1:
        return _emit_load(builder, array, offset, block_size)
    elements = [_emit_element(builder, array, offset, index) for index in range(block_size)]
    return emit_concatenation(builder, [emit_tiled(builder, item, lane_count) for item in elements])


@define_intrinsic(_get_lanes_type)
def gather_lanes(
    builder: ir.IRBuilder, shape: Any, array: ir.Value, base: ir.Value, offsets: ir.Value
) -> ir.Value:
    """Return the lane vector `array[base + offsets[:L]]`."""
    row, vector = builder.gep(array, [base]), ir.VectorType(ir.DoubleType(), shape[0])(None)
    for lane in range(shape[0]):
        element = _emit_element(builder, row, _emit_element(builder, offsets, _INTEGER(0), lane), 0)
        vector = builder.insert_element(vector, element, ELEMENT_INDEX(lane))
    return vector


@define_intrinsic(_get_block_type)
def gather_block(
    builder: ir.IRBuilder, shape: Any, array: ir.Value, base: ir.Value, indices: Any, start: Any
) -> ir.Value:
    """Return the block of the lane vectors `indices[start : start + B]` of `array[base:]`."""
    (lane_count, block_size), row = shape, builder.gep(array, [base])
    positions = [_emit_element(builder, indices, start, index) for index in range(block_size)]
    offsets = [builder.mul(position, _INTEGER(lane_count)) for position in positions]
    vectors = [_emit_load(builder, row, offset, lane_count) for offset in offsets]
    return emit_concatenation(builder, vectors)


@define_intrinsic(types.none)
def store_vector(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value, vector: Any) -> None:
    """Write `vector` to consecutive elements, from `array[offset]`."""
    pointer = builder.bitcast(builder.gep(array, [offset]), vector.type.as_pointer())
    builder.store(vector, pointer, align=8)


@define_intrinsic(types.none)
def scatter_lanes(
    builder: ir.IRBuilder, array: ir.Value, base: ir.Value, offsets: ir.Value, vector: ir.Value
) -> None:
    """Write the lane vector `vector` to `array[base + offsets[:L]]`."""
    row = builder.gep(array, [base])
    for lane in range(vector.type.count):
        pointer = builder.gep(row, [_emit_element(builder, offsets, _INTEGER(0), lane)])
        builder.store(builder.extract_element(vector, ELEMENT_INDEX(lane)), pointer)


@define_intrinsic(types.none)
def store_strided(
    builder: ir.IRBuilder, array: ir.Value, offset: ir.Value, stride: ir.Value, vector: ir.Value
) -> None:
    """Write `vector` to `array[offset::stride]`."""
    pointer = builder.gep(array, [offset])
    for lane in range(vector.type.count):
        builder.store(builder.extract_element(vector, ELEMENT_INDEX(lane)), pointer)
        pointer = builder.gep(pointer, [stride])


@define_intrinsic(get_longest_type)
def select_greater(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
    """Return `np.where(a > b, c, d)` for the operands a, b, c and d."""
    left, right, if_greater, otherwise = emit_broadcast(builder, *operands)
    return builder.select(builder.fcmp_ordered(">", left, right), if_greater, otherwise)


@define_intrinsic(get_longest_type)
def compute_maximum(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """Return the element-wise maximum."""
    return _emit_maximum(builder, *emit_broadcast(builder, left, right))


@define_intrinsic(get_longest_type)
def replace_nan(builder: ir.IRBuilder, vector: ir.Value, replacement: ir.Value) -> ir.Value:
    """Return `vector`, with `replacement` for each NaN."""
    is_number = builder.fcmp_ordered("ord", vector, vector)
    return builder.select(is_number, *emit_broadcast(builder, vector, replacement))


@define_intrinsic(get_longest_type)
def compute_vector_exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Return exp(max(x, -700)) for x <= 0, as 2**k * exp(r) with a Taylor series in r."""
    x = _emit_maximum(builder, x, _emit_constant(x, -700.0))
    # Adding this constant rounds to an integer, and leaves the biased exponent in the low bits.
    rounding_bias = 1.5 * 2**52 + 1023
    biased = _emit_polynomial(builder, x, [rounding_bias, 1 / math.log(2)])
    k = builder.fsub(biased, _emit_constant(x, rounding_bias))
    log_power = builder.fmul(k, _emit_constant(x, math.log(2)), flags=ALLOW_FMA)
    r = builder.fsub(x, log_power, flags=ALLOW_FMA)
    # Separate series for the even and the odd powers halve the chain of dependent operations.
    square, terms = builder.fmul(r, r), [1 / math.factorial(power) for power in range(13)]
    even, odd = (_emit_polynomial(builder, square, terms[start::2]) for start in (0, 1))
    series = builder.fadd(even, builder.fmul(odd, r, flags=ALLOW_FMA), flags=ALLOW_FMA)
    bits = builder.bitcast(biased, ir.VectorType(_INTEGER, x.type.count))
    power = builder.bitcast(builder.shl(bits, _emit_constant(bits, 52)), x.type)
    return builder.fmul(series, power)


@define_intrinsic(get_longest_type)
def compute_vector_log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Return log(x) for x = 2**k * m >= 1e-307, as k * log(2) + 2 * atanh((m - 1) / (m + 1))."""
    bits, one = builder.bitcast(x, ir.VectorType(_INTEGER, x.type.count)), _emit_constant(x, 1.0)
    sqrt_half_bits = builder.bitcast(_emit_constant(x, math.sqrt(0.5)), bits.type)
    k = builder.ashr(builder.sub(bits, sqrt_half_bits), _emit_constant(bits, 52))
    m = builder.bitcast(builder.sub(bits, builder.shl(k, _emit_constant(bits, 52))), x.type)
    ratio = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
    series = _emit_polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in range(1, 21, 2)])
    # AVX2 converts only 32-bit integers to floats.
    exponent = builder.sitofp(builder.trunc(k, ir.VectorType(ELEMENT_INDEX, x.type.count)), x.type)
    log_power = builder.fmul(exponent, _emit_constant(x, math.log(2)))
    return builder.fadd(log_power, builder.fmul(ratio, series))


@define_intrinsic(_get_lanes_type)
def sum_block(builder: ir.IRBuilder, shape: Any, block: ir.Value) -> ir.Value:
    """Return the sum of the lane vectors of `block`."""
    return _emit_fold(builder, block, shape[0], builder.fadd)


@define_intrinsic(types.none)
def add_lane_sums(
    builder: ir.IRBuilder, shape: Any, array: ir.Value, offset: ir.Value, block: ir.Value
) -> None:
    """Add the sum of each of the B lane vectors of `block` to `array[offset : offset + B]`."""
    while (length := block.type.count) > shape[1]:
        block = builder.fadd(*(emit_shuffle(builder, block, range(i, length, 2)) for i in (0, 1)))
    pointer = builder.bitcast(builder.gep(array, [offset]), block.type.as_pointer())
    builder.store(builder.fadd(builder.load(pointer, align=8), block), pointer, align=8)


@define_intrinsic(types.float64)
def reduce_max(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    """Return the maximum of the elements."""
    maximum = _emit_fold(builder, vector, 1, functools.partial(_emit_maximum, builder))
    return builder.extract_element(maximum, ELEMENT_INDEX(0))
