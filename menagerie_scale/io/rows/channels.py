"""NIST SRE's `side`: the two channels of one segment are two people, and so two samples."""

import pyarrow as pa
import pyarrow.compute as pc

from menagerie_scale.io.arrow import decoded, from_strings
from menagerie_scale.io.columns import has_column, named_column, simplified
from menagerie_scale.io.table import Column, Table


def channel_column(table: Table, samples: Column) -> dict[str, Column]:
    """Return the column `side` as the part "channel", if the samples are NIST's segments."""
    if simplified(table.title(samples)) == "segmentid" and has_column(table, "side"):
        return {"channel": named_column(table, "side", "side")}
    return {}


def with_channel(segments: pa.Array, channels: pa.Array) -> pa.Array:
    """Side b of `x` is `x:b`. Side a stays `x`, as in the many lists that name no side."""
    segments = decoded(segments).cast(pa.string())
    channels = pc.utf8_lower(decoded(channels).cast(pa.string()))
    second, colon = from_strings(["b", ":"])
    named = pc.binary_join_element_wise(segments, second, colon)
    return pc.if_else(pc.equal(channels, second), named, segments)
