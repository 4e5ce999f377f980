"""The one way in which kernels are compiled.

Numba's disk cache does not notice a change in another file, so a kernel calls only kernels of
its own file and the intrinsics here.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast
from uuid import uuid4

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_announcement_is_due = threading.Event()


class _ForgivingCache:
    """Numba's disk cache of one kernel, in which whatever goes wrong is only a miss.

    Numba's own methods are private. One that it renames is reached unguarded, by `__getattr__`.
    """

    def __init__(self, cache: Any) -> None:
        self._cache = cache
        # Numba numbers data files without a lock, and writes the index first. So a process could
        # be handed code for another signature, processor or source, unless no name is used twice.
        with suppress(Exception):
            files = cache._cache_file
            unique = f".{uuid4().hex[:12]}.nbc"
            files._data_name_pattern = files._data_name_pattern.replace(".nbc", unique)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, signature: Any, *arguments: Any, **keywords: Any) -> Any:
        for load in (self._load_without_compiler, self._cache.load_overload):
            with suppress(Exception):
                compiled = load(signature, *arguments, **keywords)
                if compiled is not None and compiled.signature.args == signature:
                    return compiled
        if _announcement_is_due.is_set():
            _announcement_is_due.clear()
            print("Compiling the code for this kind of input and options.", file=sys.stderr)
        return None

    def _load_without_compiler(self, signature: Any, context: Any) -> Any:
        """Numba's own way first loads the whole compiler, which takes a third of a second."""
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
        return self._cache._load_overload(signature, context)

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        try:
            self._cache.save_overload(*arguments, **keywords)
        except OSError:
            pass  # The disk is full or read-only, so the next process compiles too.
        except Exception:
            # The index is damaged, and `flush` empties it.
            with suppress(Exception):
                self._cache.flush()
                self._cache.save_overload(*arguments, **keywords)


def kernel(function: Function, *, fastmath: set[str] | bool = False) -> Function:
    """Compile on first use: serial and without the GIL, since Dask supplies the threads."""
    # No kernel is passed as a value, so none needs the time to compile a wrapper for that.
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    jit = partial(numba.njit, function, fastmath=fastmath, **settings)
    try:
        compiled = jit(cache=True)
    except (OSError, RuntimeError):  # No folder is writable: each process compiles for itself.
        compiled = jit()
    with suppress(AttributeError):
        compiled._cache = _ForgivingCache(compiled._cache)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add its terms in any order, and so several at a time."""
    return kernel(function, fastmath={"reassoc"})


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say once, on standard error, why a run waits."""
    _announcement_is_due.set()
    try:
        yield
    finally:
        _announcement_is_due.clear()


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte_pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), byte_pointer)
        prototype = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=prototype)
        # The constants ask for a read, into every level of the cache, of data.
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""Inside a kernel: start loading `array.flat[index]` of a contiguous array."""


def _word_at(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(data)(context, builder, arguments[0]).data
        address = builder.gep(start, [context.cast(builder, arguments[1], index, types.intp)])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, index), generate


word_at: Callable[[Any, Any], Any] = intrinsic(_word_at)
"""Inside a kernel: `data[index : index + 8]` of an array of bytes, as one unsigned word."""


def _add_both(typing_context: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        vector = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
        for lane, value in enumerate(arguments[2:]):
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)

    return types.void(array, types.uint64, types.float64, types.float64), generate


add_both: Callable[[Any, Any, float, float], None] = intrinsic(_add_both)
"""Inside a kernel: add two floats to a complex array's element, in one vector instruction."""

Array: TypeAlias = NDArray[Any]
"""A kernel's argument. Numba compiles the kernel for each type of element that it meets."""

CACHE_LINE = 64


def aligned_zeros(rows: int, dtype: np.dtype[Any]) -> Array:
    """A table whose rows straddle no more cache lines than they must."""
    memory = np.zeros(rows * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(rows, dtype, memory, -memory.ctypes.data % CACHE_LINE)
