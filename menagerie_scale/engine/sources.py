"""A source's own partitions, for the passes that need its ids as text."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from menagerie_scale.engine.groupby import Selection
from menagerie_scale.io.model import Batch, Partition
from menagerie_scale.runtime.progress import report_rows


class SourceRows(NamedTuple):
    """Its batches are `Batch`es, each marked with its origin."""

    partitions: Sequence[Partition]

    def select(self, selection: Selection) -> list[Partition]:
        # The inputs go to the task, and must not also be pickled with its function.
        return [
            replace(each, read=partial(_read, replace(each, inputs=()))) for each in self.partitions
        ]


def _read(partition: Partition, *inputs: Any, batch_rows: int) -> Iterator[Batch]:
    # The file is closed however the reading ends.
    batches: Any = partition.read(*inputs, batch_rows=batch_rows)
    with closing(batches):
        for batch in batches:
            yield batch._replace(origin=partition.origin)
            report_rows(len(batch.score))
