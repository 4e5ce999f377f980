"""NumPy's .npy and .npz files, mapped a few rows at a time. Nothing is ever unpickled."""

import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.files import File, reading, spool
from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.scratch import write_scratch

MAGIC = b"\x93NUMPY"


@dataclass(frozen=True)
class StoredArray:
    """Some rows of an array in a file. Slicing reads nothing."""

    file: File
    offset: int
    stored_type: np.dtype[Any]
    stored_shape: tuple[int, ...]
    rows: range
    by_columns: bool = False
    field: str | None = None

    def __post_init__(self) -> None:
        needed = self.offset + math.prod(self.stored_shape) * self.stored_type.itemsize
        if needed > self.file.size:
            raise InputError(
                f"{self.file.name}: is cut short: an array of shape {self.stored_shape} needs "
                f"{needed:,} bytes, and there are {self.file.size:,}. Copy or write it again."
            )

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored_type if self.field is None else self.stored_type[self.field].base

    @property
    def shape(self) -> tuple[int, ...]:
        inner = () if self.field is None else self.stored_type[self.field].shape
        return len(self), *self.stored_shape[1:], *inner

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "StoredArray":
        return replace(self, rows=self.rows[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        # Writing to a mapped file can crash its reader. Nobody writes to our copies in scratch.
        is_mapped = self.file.location.is_local and (self.by_columns or not self.file.version)
        with reading(self.file.name):
            values = self._mapped() if is_mapped else self._fetched()
        return np.asarray(values if self.field is None else values[self.field], dtype)

    def _mapped(self) -> NDArray[Any]:
        """The map ends with the rows, so that its pages do not add up as resident memory."""
        order: Any = "F" if self.by_columns else "C"
        path, shape = self.file.location.path, self.stored_shape
        self.file.require_unchanged()
        whole = np.memmap(path, self.stored_type, "r", self.offset, shape, order)
        return whole[self.rows.start : self.rows.stop]

    def _fetched(self) -> NDArray[Any]:
        row_bytes = math.prod(self.stored_shape[1:]) * self.stored_type.itemsize
        with self.file.open() as stream:
            stream.seek(self.offset + self.rows.start * row_bytes)
            values = np.frombuffer(stream.read(len(self) * row_bytes), self.stored_type)
        return values.reshape(len(self), *self.stored_shape[1:])


def open_array(file: File) -> StoredArray | None:
    """Read the header of a .npy file. Return None if it holds a single value."""
    with reading(file.name), file.open() as stream:
        try:
            if npy_format.read_magic(stream) == (1, 0):
                shape, by_columns, dtype = npy_format.read_array_header_1_0(stream)
            else:
                shape, by_columns, dtype = npy_format.read_array_header_2_0(stream)
        except ValueError as error:
            raise InputError(f"{file.name}: is no NumPy array ({error}). Save it again.") from None
        offset = stream.tell()
    if dtype.hasobject:
        raise InputError(
            f"{file.name}: holds Python objects, and unpickling them could run any code. Save "
            "ids with .astype(str), and numbers with .astype(float)."
        )
    if by_columns and not file.location.is_local:
        raise InputError(
            f"{file.name}: is stored column by column, so its rows cannot be fetched. Download "
            "it, or save numpy.ascontiguousarray of it."
        )
    return StoredArray(file, offset, dtype, shape, range(shape[0]), by_columns) if shape else None


def recognises(start: bytes) -> bool:
    if not start.startswith(b"PK\x03\x04"):
        return start.startswith(MAGIC)
    # A zip archive names its first member from byte 30 on.
    return start[30 : 30 + int.from_bytes(start[26:28], "little")].endswith(b".npy")


def _members(file: File, scratch: Location) -> dict[str, File]:
    try:
        with (
            reading(file.name),
            file.open(sequential=True) as stream,
            zipfile.ZipFile(stream) as archive,
        ):
            return {
                name.removesuffix(".npy"): spool(
                    archive.open(name), f"{file.name}, {name}", scratch
                )
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name}: is damaged or cut short ({error}). Save it again."
        ) from None


def arrays_in(file: File, scratch: Location) -> dict[str, StoredArray]:
    members = {"array": file} if file.start(len(MAGIC)) == MAGIC else _members(file, scratch)
    arrays: dict[str, StoredArray] = {}
    for name, member in members.items():
        array = open_array(member)
        if array is not None and array.dtype.names:
            arrays |= {field: replace(array, field=field) for field in array.dtype.names}
        elif array is not None:
            arrays[name] = array
    return arrays


def stored(blocks: Iterable[NDArray[Any]], scratch: Location) -> StoredArray:
    """Write blocks of rows, all of one type and width, as an array in scratch."""
    dtype: np.dtype[Any] = np.dtype(np.uint8)
    shape = [0]

    def contents() -> Iterator[memoryview]:
        nonlocal dtype, shape
        for block in blocks:
            dtype, shape = block.dtype, [shape[0] + len(block), *block.shape[1:]]
            yield np.ascontiguousarray(block).reshape(-1).view(np.uint8).data

    location = scratch / write_scratch(scratch, contents())
    file = File(location, math.prod(shape) * dtype.itemsize, str(location))
    return StoredArray(file, 0, dtype, tuple(shape), range(shape[0]))
