"""numba decorators with the options that keep the first run's compilation short.

Kernels do not check bounds and cannot allocate: their callers pass in every array. That spares
numba its reference counting, and the compilation of NumPy's constructors.

numba's cache tracks only the file that defines a kernel. After changing code that a kernel calls in
another file, delete the `__pycache__` directories.
"""

from functools import partial
from typing import Any

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

_compile = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)

compile_kernel: Any = partial(_compile, cache=True)
"""For a function that Python calls. It accepts further options of `njit`."""

compile_subroutine: Any = partial(_compile, no_cpython_wrapper=True)
"""For a private function that only kernels may call. It is cached as a part of each of them."""

_define_intrinsic: Any = intrinsic  # its type stubs would require callers to pass a typing context


@_define_intrinsic
def store_tuple(typing_context: Any, row: types.Array, values: types.UniTuple) -> Any:
    """Write the tuple `values` to the start of a contiguous `row`, inside a kernel.

    A loop would compile to a jump table with an entry for each value.
    """

    def emit_stores(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(row)(context, builder, arguments[0]).data
        for index, value in enumerate(cgutils.unpack_tuple(builder, arguments[1])):
            element = context.cast(builder, value, values[index], row.dtype)
            builder.store(element, cgutils.gep_inbounds(builder, data, index))

    return types.none(row, values), emit_stores
