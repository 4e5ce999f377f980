"""Under pseudonyms, the name of a group or of a condition must single no one out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from menagerie_scale.io.arrow import flags_of, from_strings, values_of
from menagerie_scale.stats.arrays import Counts

SMALLEST_GROUP = 10
POOL = "(pooled)"

_SHORTEST_INSIDE = 4
"""A shorter id is in a name by chance, unless it is a word of its own and no number."""
_IDS_AT_ONCE = 1 << 13


def people_of(instance_ids: pa.Array) -> pa.DictionaryArray:
    """Return the person of each finger or eye: 17 for 17:L."""
    return pc.replace_substring_regex(instance_ids, ":[^:]*$", "").dictionary_encode()


def people_by_group(groups: NDArray[Any], people: Counts | None) -> Counts:
    """Count the people in each group. Without `people`, each member is another person."""
    if people is None:
        return np.bincount(groups)
    count = int(groups.max(initial=0)) + 1
    return np.bincount(np.unique(people.astype(np.int64) * count + groups) % count)


def holds_id(names: Iterable[str], ids: pa.Array) -> bool:
    """Whether any name is an id or has one inside it, in any letter case."""
    lengths = values_of(pc.unique(pc.utf8_length(ids))).tolist()
    pieces = {piece for name in names for piece in _pieces(name.lower(), lengths)}
    wanted = from_strings(list(pieces)).cast(ids.type)
    return any(
        flags_of(pc.is_in(pc.utf8_lower(ids.slice(at, _IDS_AT_ONCE)), wanted)).any()
        for at in range(0, len(ids), _IDS_AT_ONCE)
    )


def _pieces(name: str, lengths: Sequence[int]) -> Iterator[str]:
    for number in re.findall(r"\d+(?:\.\d+)?", name):
        if len(number) >= _SHORTEST_INSIDE:
            yield number
    inside = [
        name[at : at + length]
        for length in lengths
        if length >= _SHORTEST_INSIDE
        for at in range(len(name) - length + 1)
    ]
    for piece in (name, *re.findall(r"[^\W_]+", name), *inside):
        if len(piece) > 1 and not piece.isdigit():
            yield piece
