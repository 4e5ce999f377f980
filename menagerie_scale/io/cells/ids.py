"""Ids as the engine needs them: whole numbers or trimmed text, and never missing."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import (
    decoded,
    from_numpy,
    from_strings,
    text_buffers,
    text_bytes,
    values_of,
)
from menagerie_scale.io.cells.spelling import loosened, plain_text, whole_numbers
from menagerie_scale.io.table import BadCell

APART = "query "
"""Marks the probes where they are numbered apart."""
_PATTERN_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?!\?)", re.DOTALL)


class ByDictionary:
    """Converts the arrays of one column: each dictionary once, however many batches share it."""

    def __init__(self, convert: Callable[[pa.Array], pa.Array]) -> None:
        self._convert = convert
        self._given: pa.Array | None = None
        self._converted: pa.Array | None = None

    def __call__(self, array: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(array.type):
            return self._convert(array)
        if self._given is None or not self._given.equals(array.dictionary):
            self._given, self._converted = array.dictionary, None
            # A bad value may be unused, and if it is used the rows must say where.
            with suppress(BadCell):
                self._converted = self._convert(self._given)
        if self._converted is self._given and not array.null_count:
            return array
        if self._converted is not None and not array.null_count:
            return pa.DictionaryArray.from_arrays(array.indices, self._converted, safe=False)
        if pa.types.is_string_view(array.type.value_type):  # Arrow cannot take from views.
            array = array.cast(pa.dictionary(array.type.index_type, pa.large_string()))
        return self._convert(decoded(array))


class Speller:
    """Gives each of a task's clean ids one spelling. It comes after any --subject-pattern."""

    def __init__(self, *, loose: bool) -> None:
        self.has_seen_floats = False
        self._loose = loose
        self._columns: dict[str, ByDictionary] = {}

    def __call__(self, part: str, ids: pa.Array) -> pa.Array:
        if part not in self._columns:
            # Samples are often files, whose names must stay as they are.
            is_loose = self._loose and not part.endswith("_sample")
            self._columns[part] = ByDictionary(loosened if is_loose else self._whole_numbers)
        return self._columns[part](ids)

    def _whole_numbers(self, ids: pa.Array) -> pa.Array:
        whole = whole_numbers(ids)
        if whole is not ids and not whole.equals(ids):
            self.has_seen_floats = True
        return whole


def id_cleaner(title: str) -> ByDictionary:
    return ByDictionary(partial(_clean, title=title))


def clean_ids(array: pa.Array, title: str) -> pa.Array:
    return id_cleaner(title)(array)


def _missing(row: SupportsInt, title: str) -> BadCell:
    return BadCell(row, f"the id in {title} is empty. Fill it in, or remove the row.")


def _clean(array: pa.Array, title: str) -> pa.Array:
    if array.null_count:
        raise _missing(pc.index(array.is_null(), True).as_py(), title)
    if pa.types.is_integer(array.type):
        return array
    if pa.types.is_floating(array.type):
        return _whole_numbers(array, title)
    text = plain_text(as_text(array, title))
    ends, _ = text_buffers(text)
    if (empty := ends[1:] == ends[:-1]).any():
        raise _missing(empty.argmax(), title)
    return text


def as_text(array: pa.Array, title: str) -> pa.Array:
    """Return values of any type as trimmed strings."""
    if isinstance(array.type, pa.UuidType):
        return pa.array([str(value or "") for value in array.to_pylist()], pa.string())
    try:
        text = array if array.type == pa.string() else array.cast(pa.string(), safe=False)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise BadCell(0, f"{title} holds {array.type}. Name a column of text or numbers.") from None
    # As signed bytes, blanks and all that is not ASCII lie at or below 32.
    if text_bytes(text).view(np.int8).min(initial=127) > 32:
        return text
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:
        values = [value or b"" for value in text.view(pa.binary()).to_pylist()]
        row = next(i for i, raw in enumerate(values) if raw.decode(errors="ignore").encode() != raw)
        problem = f"{title} holds bytes that are not UTF-8 text. Store them as hexadecimal."
        raise BadCell(row, problem) from None
    return pc.utf8_trim_whitespace(text)


def _whole_numbers(array: pa.Array, title: str) -> pa.Array:
    """pandas turns integers into floats. They are sound ids until neighbours start to merge."""
    values = values_of(array)
    sound = (values == np.rint(values)) & (np.abs(values) < 2 ** (np.finfo(values.dtype).nmant + 1))
    if sound.all():
        return from_numpy(values.astype(np.int64))
    row = int(sound.argmin())
    if np.isnan(values[row]):
        raise _missing(row, title)
    raise BadCell(
        row,
        f"the id {values[row]} in {title} is a float that is fractional, or so large that it may "
        "have been rounded. Check the column, and store ids as integers or text.",
    )


def subjects_in(samples: pa.Array, pattern: str, title: str) -> pa.Array:
    """Apply --subject-pattern to clean ids, which must not be dictionary-encoded."""
    samples = samples.cast(pa.string())
    subjects = _extract_in_arrow(samples, pattern)
    if subjects is None:
        compiled = re.compile(pattern)
        matches = map(compiled.search, samples.to_pylist())
        group = 1 if compiled.groups else 0
        subjects = pa.array([match[group] if match else None for match in matches], pa.string())
    try:
        return _clean(subjects, title)
    except BadCell as bad:
        raise BadCell(
            bad.row,
            f"--subject-pattern '{pattern}' finds no subject in {samples[bad.row].as_py()!r} "
            f"({title}). Give a pattern that matches every id.",
        ) from None


def _extract_in_arrow(samples: pa.Array, pattern: str) -> pa.Array | None:
    """RE2 is faster than `re` and frees the GIL. None where it might answer differently."""
    if "{," in pattern or "[:" in pattern or text_bytes(samples).view(np.int8).min(initial=32) < 32:
        return None
    numbers = count()  # Arrow wants every group to have a name.
    named = _PATTERN_TOKEN.sub(
        lambda token: f"(?P<group{next(numbers)}>" if token[0] == "(" else token[0], pattern
    )
    try:
        groups = pc.extract_regex(samples, named if "(?P<" in named else f"(?P<all>{named})")
    except pa.ArrowInvalid:
        return None
    return groups.flatten()[0]


def first_linked(size: int, left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.intp]:
    """For each of `size` samples, the first sample to which a chain of the pairs links it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(left), np.bool_), (left, right)), shape=(size, size))
    _, groups = connected_components(links, directed=False)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    first: NDArray[np.intp] = firsts[members]
    return first


def cell_texts(cells: pa.Array, title: str) -> pa.Array:
    """Return cells of any type as trimmed text, with "" for a null."""
    text = as_text(decoded(cells), title)
    return pc.coalesce(text, from_strings([""])[0]) if text.null_count else text
