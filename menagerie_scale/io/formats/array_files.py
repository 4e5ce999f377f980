"""Files of named arrays (NumPy, HDF5, MATLAB): which is the matrix, which way up, and its ids."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.errors import InputError
from menagerie_scale.io.columns import has_usual_name, listed, simplified
from menagerie_scale.io.files import File
from menagerie_scale.io.formats import hdf5, npy
from menagerie_scale.io.formats.arrays import ArrayTable, arrow_type, to_arrow
from menagerie_scale.io.formats.hdf5 import Transposed
from menagerie_scale.io.formats.npy import StoredArray
from menagerie_scale.io.model import SIDES
from menagerie_scale.io.table import Table
from menagerie_scale.options import ReadOptions
from menagerie_scale.runtime.location import Location

_BLOCK_BYTES = 16 << 20
# BOSARIS and SIDEKIT have names of their own, and a row for each model.
_MODELS = "modelset"
_OTHER_NAMES = {_MODELS: "reference", "segset": "probe", "scoremat": "score"}
_MASKS = ("scoremask", "trialmask")
_ID_PARTS = (*SIDES, "subject", "sample", "probe_sample")


def recognises(file: File, start: bytes) -> bool:
    return npy.recognises(start) or hdf5.recognises(start)


def open_table(file: File, options: ReadOptions, scratch: Location) -> Table:
    if npy.recognises(file.start(1024)):
        return _table(file.name, "NumPy array", npy.arrays_in(file, scratch), options, scratch)
    with hdf5.arrays_in(file) as (kind, arrays):
        return _table(file.name, kind, arrays, options, scratch)


def _table(
    name: str, kind: str, arrays: dict[str, Any], options: ReadOptions, scratch: Location
) -> Table:
    arrays = _by_short_names(arrays, options)
    if not arrays:
        raise InputError(
            f"{name}: holds no array of numbers. Save a plain matrix, with its ids in arrays or "
            "cell arrays; tables, sparse matrices and string arrays are not read."
        )
    main = _main_array(name, arrays, options)
    shape = arrays[main].shape
    candidates = {part: _id_arrays(arrays, part, options) for part in _ID_PARTS}
    ids = {part: keys[0] for part, keys in candidates.items() if keys}
    references, is_turned = None, False
    if len(shape) == 2:
        ids = _settled_roles(name, main, shape, ids, options)
        for side in SIDES:
            if side in ids and len(keys := candidates[side]) > 1:
                raise InputError(
                    f"{name}: {listed(keys)} could each hold the subjects. Choose one, as in "
                    f"--{side} {keys[0]!r}."
                )
        is_turned = _is_turned(arrays, shape, ids)
        references = ids.pop("reference", None)

    def upright(key: str) -> Any:
        array = arrays[key]
        if is_turned and array.shape == shape:
            array = array.stored if isinstance(array, Transposed) else Transposed(array)
        return _in_scratch(array, f"{name}: {key!r}", scratch)

    # A workspace holds much else. Only what has a value for each row can be a column.
    column_shape = (shape[1] if is_turned else shape[0],)
    columns = {
        key: upright(key)
        for key, array in arrays.items()
        if key in (main, *ids.values())
        or (references is None and array.shape == column_shape)
        or (has_usual_name(key, "mask") and array.shape == shape)
    }
    if references is not None and "probe" in ids and options.probe is None:
        columns["probes"] = columns.pop(ids["probe"])
    mask = next((key for key in arrays if simplified(key) in _MASKS), None)
    if mask is not None and (len(shape) != 2 or arrays[mask].shape != shape or mask == main):
        raise InputError(f"{name}: {mask!r} masks no matrix of its shape. Save it with its scores.")
    return ArrayTable(
        name=name,
        kind=kind,
        arrays=columns,
        layout="matrix" if references or mask else None,
        column_ids=to_arrow(upright(references)) if references else None,
        cell_mask=upright(mask) if mask else None,
    )


def _is_turned(arrays: dict[str, Any], shape: tuple[int, ...], ids: dict[str, str]) -> bool:
    """Whether the probes, or the vectors, are the columns of the matrix."""
    if shape[0] == shape[1]:
        return simplified(ids.get("reference", "")) == _MODELS
    turned_lengths = {key: shape[0 if part == "reference" else 1] for part, key in ids.items()}
    return bool(ids) and all(arrays[key].shape == (n,) for key, n in turned_lengths.items())


def _by_short_names(arrays: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    """Leave out the groups or structs in a path, unless they tell two arrays apart.

    If an option chooses an array of one group, the other groups are left out.
    """
    chosen = options.score or options.features or ""
    if "/" in chosen and chosen in arrays:
        groups = ("", chosen.rpartition("/")[0])
        arrays = {path: each for path, each in arrays.items() if path.rpartition("/")[0] in groups}
    names = [path.rpartition("/")[2] for path in arrays]
    given = vars(options).values()
    return {
        path if path in given or names.count(name) > 1 else name: array
        for name, (path, array) in zip(names, arrays.items(), strict=True)
    }


def _plays(key: str, part: str) -> bool:
    name = simplified(key.rpartition("/")[2])
    side = re.sub("labels?$", "", name)
    return _OTHER_NAMES.get(name) == part or any(has_usual_name(n, part) for n in (name, side))


def _main_array(name: str, arrays: dict[str, Any], options: ReadOptions) -> str:
    """Return the scores or the vectors or, failing that, the longest column of a table."""
    if (chosen := options.score or options.features) in arrays:
        return str(chosen)
    named = [key for key in arrays if _plays(key, "score") or _plays(key, "vector")]
    matrices = [
        key
        for key in named or arrays
        if len(arrays[key].shape) > 1 and not simplified(key).endswith(("mask", "masks"))
    ]
    if len(matrices) > 1:
        raise InputError(
            f"{name}: holds several matrices: {listed(matrices)}. Choose the scores, as in --score "
            f"{matrices[0]!r}, or the vectors with --features."
        )
    return max(matrices or named or arrays, key=lambda key: arrays[key].shape)


def _id_arrays(arrays: dict[str, Any], part: str, options: ReadOptions) -> list[str]:
    given = getattr(options, part, None)
    flat = [key for key, array in arrays.items() if len(array.shape) == 1]
    return [key for key in flat if (key == given if given else _plays(key, part))]


def _settled_roles(
    name: str, main: str, shape: tuple[int, ...], ids: dict[str, str], options: ReadOptions
) -> dict[str, str]:
    """One list of subjects labels the rows of vectors, or both sides of a square of scores."""
    if options.format == "embeddings" or options.metric or options.features or options.gallery:
        return {part: key for part, key in ids.items() if part not in SIDES}
    if "reference" in ids:
        return {part: key for part, key in ids.items() if part not in ("subject", "sample")}
    if shape[0] != shape[1] or "probe" in ids or "subject" not in ids:
        return ids
    if options.format == "matrix" or options.score or options.diagonal or _plays(main, "score"):
        return dict.fromkeys(SIDES, ids["subject"])
    if not _plays(main, "vector"):
        raise InputError(
            f"{name}: {main!r} is square, so its rows could be scores or vectors. Give --format "
            "matrix, or --format embeddings."
        )
    return ids


def _in_scratch(array: Any, title: str, scratch: Location) -> Any:
    """Copy an array so that any task can read some of its rows, and needs no library for it."""
    stored = array.stored if isinstance(array, Transposed) else array
    arrow_type(stored, title)  # It refuses odd types.
    if isinstance(array, StoredArray):
        return array
    if isinstance(array, Transposed):
        return _Bands([npy.stored([block.T], scratch) for block in _blocks(stored)])
    return npy.stored(_blocks(stored), scratch)


def _blocks(array: Any) -> Iterator[NDArray[Any]]:
    step = max(1, _BLOCK_BYTES // (array.dtype.itemsize * math.prod(array.shape[1:])))
    for start in range(0, array.shape[0], step):
        yield np.asarray(array[start : start + step])


@dataclass(frozen=True)
class _Bands:
    """A matrix in bands of columns, which is how one is transposed in a single pass."""

    bands: list[StoredArray]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.bands[0].dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), sum(band.shape[1] for band in self.bands)

    def __len__(self) -> int:
        return len(self.bands[0])

    def __getitem__(self, rows: slice) -> "_Bands":
        return _Bands([band[rows] for band in self.bands])

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.hstack([np.asarray(band, dtype) for band in self.bands])
