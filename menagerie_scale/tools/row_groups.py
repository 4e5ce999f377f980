"""Parquet files that are written one row group at a time, for `import_scores` and `simulate`."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq


def write_row_groups(
    stream: BinaryIO,
    schema: pa.Schema,
    groups: Iterable[pa.Table],
    footer: dict[bytes, str] | None = None,
    **settings: Any,
) -> int:
    """Write each table as a row group, and return the number of rows. The stream stays open."""
    rows = 0
    with pq.ParquetWriter(stream, schema, **settings) as writer:
        if footer:
            writer.add_key_value_metadata(footer)
        for group in groups:
            writer.write_table(group, row_group_size=group.num_rows)
            rows += group.num_rows
            del group  # Otherwise it would be held while the next is made.
    return rows
