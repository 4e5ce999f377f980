"""Under pseudonyms, the name of a group or of a condition must single no one out."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import flags_of, from_strings, values_of

SMALLEST_GROUP = 10
POOL = "(pooled)"

_SHORTEST_INSIDE = 4
"""A shorter id is in a name by chance, unless it is a word of its own and no number."""
_IDS_AT_ONCE = 1 << 13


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
