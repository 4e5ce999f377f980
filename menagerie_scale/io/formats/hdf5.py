"""The arrays of HDF5 and MATLAB files. From version 7.3, a MATLAB file is HDF5 within."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.errors import InputError, MenagerieError
from menagerie_scale.io.files import File
from menagerie_scale.runtime.outages import raise_if_outage

_MAGIC = b"\x89HDF\r\n\x1a\n"
_NO_PLAIN_ARRAY = {"MATLAB_object_decode", "MATLAB_empty", "MATLAB_sparse"}
_TEXTS_AT_ONCE = 1 << 16


class Transposed(NamedTuple):
    """A matrix whose rows are the columns of the array that is stored."""

    stored: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape[::-1])


def recognises(start: bytes) -> bool:
    return start.startswith((_MAGIC, b"MATLAB 5", b"MATLAB 7")) or start[512:520] == _MAGIC


@contextmanager
def arrays_in(file: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the kind of file, and its arrays by their paths. They can be read within the block."""
    start = file.start(16)
    is_matlab = start.startswith(b"MATLAB")
    try:
        with file.open(sequential=True) as stream:
            if start.startswith(b"MATLAB 5"):
                from scipy.io import loadmat

                yield "MATLAB array", dict(_variables(loadmat(stream, simplify_cells=True)))
            else:
                with _h5py(file.name).File(stream, "r") as root:
                    kind = "MATLAB array" if is_matlab else "HDF5 array"
                    yield kind, dict(_datasets(root, file.name, is_matlab))
    except (MenagerieError, MemoryError):
        raise
    except Exception as error:  # For a damaged file, both libraries raise errors of every kind.
        raise_if_outage(file.location, error)
        raise InputError(
            f"{file.name}: is {'a MATLAB' if is_matlab else 'an HDF5'} file that cannot be read, "
            f"and may be cut short ({error}). Copy or save it again, or move it out of the sources."
        ) from None


def _h5py(name: str) -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError(
            f"{name}: reading HDF5, or MATLAB's format 7.3, needs the hdf5 extra. Run pip install "
            "'menagerie-scale[hdf5]'."
        ) from None
    return h5py


def _variables(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the arrays of numbers or text, and those of any struct, from MATLAB's older format."""
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}/")
        elif type(value) is np.ndarray and value.size and not name.startswith("__"):
            if value.dtype == object:
                value = _cell_texts(value.ravel().tolist())
            if value is not None:
                yield prefix + name, value


def _cell_texts(cells: list[Any]) -> NDArray[np.str_] | None:
    """Return a cell array as ids, unless a cell holds more than one value."""
    if any(np.size(cell) > 1 for cell in cells):
        return None
    return np.array([str(np.ravel(cell)[0]) if np.size(cell) else "" for cell in cells])


def _datasets(root: Any, name: str, is_matlab: bool) -> Iterator[tuple[str, Any]]:
    paths: list[str] = []
    root.visit(paths.append)  # This follows no link to another file.
    for path in paths:
        if path.startswith("#"):
            continue  # MATLAB keeps the contents of cells here.
        node = root[path]
        if "pandas_type" in node.attrs:
            raise InputError(
                f"{name}: is a store of pandas, which pickles its text. Save the frame with "
                "to_parquet. Then move this file out of the sources."
            )
        if getattr(node, "size", 0) in (None, 0, 1):
            continue
        if node.external or node.is_virtual:
            raise InputError(f"{name}: {path!r} is stored in other files. Save it within this one.")
        if is_matlab:
            if (array := _from_matlab(node)) is not None:
                yield path, array
        elif node.dtype.names:
            yield from ((f"{path}/{field}", _Dataset.of(node, field)) for field in node.dtype.names)
        else:
            yield path, _Dataset.of(node)


def _from_matlab(node: Any) -> Any:
    """MATLAB stores arrays column by column, text as 16-bit codes, and cells as references."""
    if not _NO_PLAIN_ARRAY.isdisjoint([*node.attrs, *node.parent.attrs]):
        return None
    if _is_text(node):
        return np.array(_lines(node)) if node.shape[1] > 1 else None
    if node.dtype == object:
        cells = (node.file[reference] for reference in node[()].ravel())
        return _cell_texts([_lines(cell) if _is_text(cell) else _numbers(cell) for cell in cells])
    array = _Dataset.of(node)
    return Transposed(array) if len(array.shape) == 2 else array


def _is_text(node: Any) -> bool:
    return bool(node.attrs.get("MATLAB_class") == b"char")


def _lines(node: Any) -> list[str]:
    if "MATLAB_empty" in node.attrs:
        return []
    return [codes.astype("<u2").tobytes().decode("utf-16-le") for codes in node[()].T]


def _numbers(node: Any) -> Any:
    """The contents of a cell that is no text. Of a struct, its members' names stand in."""
    return node[()] if hasattr(node, "shape") else list(node)


@dataclass(frozen=True)
class _Dataset:
    """A dataset that is read by rows. A single row or column is flat, and text has one width."""

    node: Any
    field: str | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, node: Any, field: str | None = None) -> "_Dataset":
        dtype = node.dtype if field is None else node.dtype[field]
        shape = (node.size,) if node.ndim == 2 and 1 in node.shape else node.shape
        dataset = cls(node, field, (*shape, *dtype.shape), dtype.base)
        if (dtype.metadata or {}).get("vlen") not in (str, bytes):
            return dataset
        starts = range(0, shape[0], _TEXTS_AT_ONCE)
        blocks = (dataset[start : start + _TEXTS_AT_ONCE].astype(bytes) for start in starts)
        return replace(dataset, dtype=np.result_type(*{block.dtype for block in blocks}))

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        values = self.node if self.field is None else self.node.fields(self.field)
        is_one_row = self.node.shape[:-1] == (1,)
        block = values[0, rows] if is_one_row else values[rows]
        return np.asarray(block, self.dtype).reshape(-1, *self.shape[1:])
