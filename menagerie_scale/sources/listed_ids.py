"""Whether the ids that --exclude and --merge name are in the scores."""

from collections.abc import Collection, Iterator, Mapping
from itertools import compress

from menagerie_scale.engine.groupby import Aggregation, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.sources import SourceRows
from menagerie_scale.errors import InputError
from menagerie_scale.findings import Finding, settled
from menagerie_scale.io.columns import listed
from menagerie_scale.io.model import Batch, Source, add_met_ids
from menagerie_scale.kernels.jit import Array

MetIds = dict[str, Array]


def unmatched_ids(source: Source, met_ids: Mapping[str, Array]) -> Iterator[Finding]:
    """Doubt the ids that no row has. Refuse one that could mean a subject or a sample."""
    for option, met in met_ids.items():
        ids = source.listed_ids[option]
        if twice := list(compress(ids, met.sum(axis=0) > 1)):
            raise InputError(
                f"{source.name}: {option} lists {listed(twice)}, which may mean a subject or a "
                "sample, as there are both. Add a header that says 'subject' or 'sample'."
            )
        if absent := list(compress(ids, met.sum(axis=0) == 0)):
            message = (
                f"No row has {len(absent):,} of the {len(ids):,} ids that {option} names: "
                f"{listed(absent)}. Ids are text, so 007 is not 7. Correct or remove them."
            )
            yield Finding.of("unmatched_ids", message)


def require_listed_ids(job: Job, source: Source, accepted: Collection[str]) -> None:
    """Look for them in a pass of its own, for a command that makes no scan."""
    if source.listed_ids:
        met_ids = groupby(job, SourceRows(source.partitions), _FindListedIds())
        settled(unmatched_ids(source, met_ids), accepted, source.name)


class _FindListedIds(Aggregation[MetIds]):
    phase = "Finding ids"

    def empty(self) -> MetIds:
        return {}

    def chunk(self, total: MetIds, batch: Batch) -> None:
        add_met_ids(total, batch.met_ids)

    def combine(self, *tables: MetIds) -> MetIds:
        total = self.empty()
        for met_ids in tables:
            add_met_ids(total, met_ids)
        return total
