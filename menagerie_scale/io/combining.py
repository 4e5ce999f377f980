"""Several sources as one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from menagerie_scale.errors import InputError
from menagerie_scale.io.arrow import decoded
from menagerie_scale.io.model import Batch, Origin, Source
from menagerie_scale.io.table import spanning

_SHOWN_DESCRIPTIONS = 3


def joined_ids(arrays: Sequence[pa.Array]) -> pa.Array:
    """Join arrays of clean ids, in a type that holds them all."""
    plain = [decoded(array) for array in arrays]
    kind = common_type(array.type for array in plain)
    return pa.concat_arrays([array.cast(kind) for array in plain])


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """A type that holds clean ids of all these types."""
    distinct = set(kinds)
    if len(distinct) == 1:
        return distinct.pop()
    are_integers = all(pa.types.is_integer(kind) and kind != pa.uint64() for kind in distinct)
    return pa.int64() if are_integers else pa.string()


def _widened(batches: Iterator[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield batch._replace(score=batch.score.astype(np.float64))


def _agreed(sources: Sequence[Source], origins: list[Origin], name: str, trait: str) -> Any:
    """The value on which all the sources that know one agree."""
    having = {getattr(source, name): source for source in sources}
    having.pop("auto", None)
    if len(having) > 1:
        first, second = (
            f"{origins[source.partitions[0].origin].name} ({source.description})"
            for source in having.values()
        )
        raise InputError(
            f"{first} and {second} differ in {trait}. Make them alike, or audit them one at a time."
        )
    return next(iter(having), "auto")


def combine(sources: Sequence[Source], origins: list[Origin]) -> Source:
    sources = [source for source in sources if source.partitions]
    if not sources:
        names = ", ".join(origin.name for origin in origins[:_SHOWN_DESCRIPTIONS])
        raise InputError(
            f"{names}: there are no rows of scores. Check that this is the right file."
        )
    mixed = len({source.score_type for source in sources}) > 1
    descriptions = list(dict.fromkeys(source.description for source in sources))
    others = len(descriptions) - _SHOWN_DESCRIPTIONS
    subjects = [source.subjects for source in sources if source.subjects is not None]
    set_aside: Counter[str] = Counter()
    for source in sources:
        set_aside.update(source.set_aside)
    agreed = partial(_agreed, sources, origins)
    partitions = [
        part.through(_widened) if mixed and source.score_type is np.float32 else part
        for source in sources
        for part in source.partitions
    ]
    return Source(
        partitions,
        np.float64 if mixed else sources[0].score_type,
        "; ".join(descriptions[:_SHOWN_DESCRIPTIONS]) + (f"; {others} more" if others > 0 else ""),
        origins,
        has_probe_samples=agreed("has_probe_samples", "whether probes have sample ids"),
        has_reference_samples=agreed("has_reference_samples", "whether references have sample ids"),
        polarity=agreed("polarity", "polarity"),
        named_polarity=agreed("named_polarity", "the polarity that their score columns name"),
        symmetric=agreed("symmetric", "whether each pair is stored once"),
        may_repeat_rows=len(sources) > 1 or sources[0].may_repeat_rows,
        sample_ids=agreed("sample_ids", "whether equal sample ids mean the same sample"),
        subjects=joined_ids(subjects).unique() if len(subjects) == len(sources) else None,
        set_aside=dict(set_aside),
        symmetry_is_claimed=any(source.symmetry_is_claimed for source in sources),
        uses_subject_option=any(source.uses_subject_option for source in sources),
        findings=tuple(dict.fromkeys(each for source in sources for each in source.findings)),
        tables=[table for source in sources for table in source.tables],
        cross_match=sources[0].cross_match if len(sources) == 1 else None,
        conditions=sources[0].conditions,
        further_columns={
            given: names
            for given, names in sources[0].further_columns.items()
            if all(source.further_columns.get(given) == names for source in sources)
        },
        id_bounds=spanning(source.id_bounds for source in sources),
        id_types={
            part: common_type(source.id_types[part] for source in sources)
            for part in sources[0].id_types
            if all(part in source.id_types for source in sources)
        },
    )
