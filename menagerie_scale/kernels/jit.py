"""The one way in which kernels are compiled.

Numba's disk cache does not notice a change in another file, so a kernel calls only kernels of
its own file and the intrinsics here.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first loading the whole compiler, as Numba's own would.

    That takes a third of a second, and the compiler loads itself if it is needed after all.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Function, *, fastmath: set[str] | bool = False) -> Function:
    """Compile on first use: serial and without the GIL, since Dask supplies the threads."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
        compiled._cache = _LeanCache(function)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add its terms in any order, and so several at a time."""
    return kernel(function, fastmath={"reassoc"})


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say once, on standard error, why a first run waits."""

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                print("Compiling for this machine. Later runs start at once.", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte_pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), byte_pointer)
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32]),
            "llvm.prefetch.p0",
        )
        builder.call(function, [address, int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return types.void(array, index), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""Inside a kernel: start loading `array[index]` of a contiguous one-dimensional array."""


def _word_at(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(data)(context, builder, arguments[0]).data
        address = builder.gep(start, [context.cast(builder, arguments[1], index, types.intp)])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, index), generate


word_at: Callable[[Any, Any], Any] = intrinsic(_word_at)
"""Inside a kernel: `data[index : index + 8]` of an array of bytes, as one unsigned word."""

Array: TypeAlias = NDArray[Any]
"""A kernel's argument. Numba compiles the kernel for each type of element that it meets."""

CACHE_LINE = 64


def aligned_zeros(rows: int, dtype: np.dtype[Any]) -> Array:
    """A table whose rows straddle no more cache lines than they must."""
    memory = np.zeros(rows * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(rows, dtype, memory, -memory.ctypes.data % CACHE_LINE)
