"""Ids of two parts: a person's finger or eye, or one of the two channels of a recording."""

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import as_strings, flags_of, from_strings, map_strings
from menagerie_scale.io.columns import has_column, named_column, simplified
from menagerie_scale.io.model import Batch
from menagerie_scale.io.table import Column, Table


def compound(first: pa.Array, second: pa.Array) -> pa.Array:
    """Join two ids of any type as `first:second`."""
    (colon,) = from_strings([":"])
    return pc.binary_join_element_wise(as_strings(first), as_strings(second), colon)


def channel_column(table: Table, samples: Column) -> dict[str, Column]:
    """Return NIST SRE's column `side` as the part "channel", if the samples are its segments."""
    if simplified(table.title(samples)) == "segmentid" and has_column(table, "side"):
        return {"channel": named_column(table, "side", "side")}
    return {}


def with_channel(segments: pa.Array, channels: pa.Array) -> pa.Array:
    """Side b of `x` is `x:b`. Side a stays `x`, as in the many lists that name no side."""
    (second,) = from_strings(["b"])
    channels = pc.utf8_lower(as_strings(channels))
    is_second = pc.equal(channels, second)
    return pc.if_else(is_second, compound(segments, channels), as_strings(segments))


def instance_name(cell: str) -> str:
    """Spell the two sides in one way, since a probe's column may differ from a reference's."""
    return {"l": "L", "left": "L", "r": "R", "right": "R"}.get(cell.lower(), cell)


def with_instances(batch: Batch, *by_side: pa.Array) -> Batch:
    """Make each finger or eye a subject, and set aside the rows across two of one person's."""
    of_probes, of_references = (map_strings(instance_name, as_strings(c)) for c in by_side)
    are_across = batch.has_equal_ids() & flags_of(pc.not_equal(of_probes, of_references))
    return batch._replace(
        probe=compound(batch.probe, of_probes),
        reference=compound(batch.reference, of_references),
        other_instances=int(are_across.sum()),
    ).filter(~are_across)
