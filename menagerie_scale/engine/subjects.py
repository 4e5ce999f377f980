"""The aggregations by subject: ranks and moments, partners' ranks, errors and failures."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from menagerie_scale.engine.batches import ByClass, RankedBatch
from menagerie_scale.engine.distribution import Distribution, Positions, describe_ranges
from menagerie_scale.engine.groupby import Aggregation, Selection, Together, groupby
from menagerie_scale.engine.job import Job
from menagerie_scale.engine.pair_sample import SamplePairs
from menagerie_scale.engine.ranks import RankedScores
from menagerie_scale.kernels.jit import Array, aligned_zeros
from menagerie_scale.kernels.subject_sums import (
    SUBJECT_SUMS,
    add_partner_values,
    add_scores,
    count_pairs,
    merge_sums,
    signed_rank_sums,
)
from menagerie_scale.stats.arrays import cached_slices
from menagerie_scale.stats.measurements import PairSums, PartnerSums, RoleSums

Value = TypeVar("Value")

NO_POSITIONS: Positions = ByClass((), ())


class ByRole(NamedTuple, Generic[Value]):
    """A subject's genuine scores, and their impostor scores in each role."""

    genuine: Value
    as_reference: Value
    as_probe: Value


@dataclass
class SubjectSums(Aggregation[list[Array]]):
    """The groupby at the heart of the audit: each subject's moments and exact rank sums."""

    phase = "Ranking"
    subjects: int
    totals: ByClass[int]

    def _sizes(self) -> ByRole[int]:
        impostors = self.subjects if self.totals.impostor else 0
        return ByRole(self.subjects, impostors, impostors)

    def selection(self) -> Selection:
        return Selection(columns=("score", "pair", "rank"))

    def nbytes(self) -> int:
        return sum(self._sizes()) * SUBJECT_SUMS.itemsize

    def empty(self) -> ByRole[Array]:
        return ByRole(*(aligned_zeros(size, SUBJECT_SUMS) for size in self._sizes()))

    def chunk(self, sums: ByRole[Array], batch: RankedBatch) -> None:
        # A genuine score has one subject, so it needs no table for its probe.
        for rows, by_reference, by_probe in (
            (batch.genuine, sums.genuine, sums.genuine[:0]),
            (batch.impostor, sums.as_reference, sums.as_probe),
        ):
            ranks = rows.columns["rank"]
            add_scores(rows.scores, ranks, rows.rank_offset, rows.pairs, by_reference, by_probe)

    def combine(self, *tables: ByRole[Array]) -> ByRole[Array]:
        total = ByRole(*(sums.copy() for sums in tables[0]))
        for table in tables[1:]:
            for sums, more in zip(total, table, strict=True):
                merge_sums(sums, more)
        return total

    def finalize(self, sums: ByRole[Array]) -> list[Array]:
        return list(sums)

    def by_role(self, tables: list[Array], threads: int) -> ByRole[RoleSums]:
        """Empty the list that the pass gave, so that each table is freed once it has been read."""
        totals = self.totals.genuine, self.totals.impostor, self.totals.impostor
        return ByRole(*(_role_sums(tables.pop(0), total, threads) for total in totals))


def _role_sums(sums: Array, scores_in_class: int, threads: int) -> RoleSums:
    """Failures and errors are left at zero, for later passes to count."""
    subjects = len(sums)
    role = RoleSums(
        n=np.empty(subjects, np.int64),
        mean=np.empty(subjects),
        squared_deviations=np.empty(subjects),
        minimum=np.empty(subjects),
        maximum=np.empty(subjects),
        rank_sum=np.empty(subjects),
        partner_mask=np.empty(subjects, np.uint64),
        failures=np.zeros(subjects, np.int64),
        errors=np.zeros(subjects, np.int32),
    )

    def fill(part: slice) -> None:
        some = sums[part]
        is_empty = some["n"] == 0
        role.n[part] = some["n"]
        role.minimum[part] = np.where(is_empty, np.nan, some["minimum"])
        role.maximum[part] = np.where(is_empty, np.nan, some["maximum"])
        role.mean[part] = np.minimum(
            role.minimum[part] + some["mean_over_minimum"], some["maximum"]
        )
        role.squared_deviations[part] = some["squared_deviations"]
        role.rank_sum[part] = signed_rank_sums(some) / (2 * scores_in_class)
        role.partner_mask[part] = some["partner_mask"]

    # Each field is a pass over the records, so take no more of them than the cache holds.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, cached_slices(subjects)))
    return role


def rank_by_subject(
    job: Job,
    scores: RankedScores,
    subjects: int,
    positions: Positions = NO_POSITIONS,
    pooled: bool = False,
) -> tuple[ByRole[RoleSums], Distribution, PairSums]:
    """Sum by subject and by pair. The same pass finds the scores at `positions`, while sorted."""
    sums = SubjectSums(subjects, scores.totals)
    by_pair = SamplePairs(subjects, scores.totals.impostor, pooled)
    tables, ranges, pairs = groupby(
        job, scores, Together(sums, describe_ranges(positions), by_pair)
    )
    roles = sums.by_role(tables, job.runtime.budget.threads)
    return with_failures(job, scores, roles), Distribution.joined(ranges), pairs


def with_failures(job: Job, scores: RankedScores, roles: ByRole[RoleSums]) -> ByRole[RoleSums]:
    if not scores.count("failed_genuine", "failed_impostor"):
        return roles
    failures = groupby(job, scores, Failures(len(roles.genuine.n)))
    return ByRole(*(r._replace(failures=n) for r, n in zip(roles, failures, strict=True)))


def _zero_counts(subjects: int, dtype: type) -> ByRole[Array]:
    return ByRole(*(np.zeros(subjects, dtype) for _ in ByRole._fields))


def _count_by_role(counts: ByRole[Array], genuine_pairs: Array, impostor_pairs: Array) -> None:
    count_pairs(genuine_pairs, counts.genuine, counts.genuine[:0])
    count_pairs(impostor_pairs, counts.as_reference, counts.as_probe)


@dataclass
class Failures(Aggregation[ByRole[Array]]):
    """Each subject's failed comparisons."""

    phase = "Counting failures"
    subjects: int

    def selection(self) -> Selection:
        return Selection(("failed_genuine", "failed_impostor"), ("pair",))

    def nbytes(self) -> int:
        return 3 * 8 * self.subjects

    def empty(self) -> ByRole[Array]:
        return _zero_counts(self.subjects, np.int64)

    def chunk(self, counts: ByRole[Array], batch: RankedBatch) -> None:
        _count_by_role(counts, batch.failed_genuine.pairs, batch.failed_impostor.pairs)


@dataclass
class Accepted(Aggregation[ByRole[Array]]):
    """Each subject's comparisons that a threshold accepts. The many low ranges are never read."""

    phase = "Counting errors"
    subjects: int
    threshold: float
    dtype: type
    pooled: bool = False
    """If so, both impostor roles are counted in `as_reference`."""

    def selection(self) -> Selection:
        return Selection(columns=("pair",), least_score=self.threshold)

    def nbytes(self) -> int:
        return (2 if self.pooled else 3) * self.subjects * np.dtype(self.dtype).itemsize

    def empty(self) -> ByRole[Array]:
        counts = _zero_counts(self.subjects, self.dtype)
        return counts._replace(as_probe=np.zeros(0, self.dtype)) if self.pooled else counts

    def chunk(self, counts: ByRole[Array], batch: RankedBatch) -> None:
        if self.pooled:
            counts = counts._replace(as_probe=counts.as_reference)
        genuine, impostor = batch.genuine, batch.impostor
        _count_by_role(counts, genuine.accepted(self.threshold), impostor.accepted(self.threshold))


def count_type(genuine: RoleSums, as_reference: RoleSums, as_probe: RoleSums) -> type:
    """Return the narrower type if it holds every subject's count, as subjects may be millions."""
    most = max(genuine.n.max(), as_reference.n.max() + as_probe.n.max())
    return np.int32 if most < 1 << 31 else np.int64


@dataclass
class PartnerRanks(Aggregation[Sequence[PartnerSums]]):
    """Over each subject's impostor scores, the sum of their partners' mean ranks.

    It tells lambs from references who happened to meet wolves. The result is by reference, then
    by probe.
    """

    phase = "Summing partners"
    rank_sums: tuple[Array, Array]
    counts: tuple[Array, Array]
    """Both are as the reference, then as the probe."""
    over: str = "impostor"
    """The class of rows."""

    def selection(self) -> Selection:
        return Selection((self.over,), ("pair",))

    def nbytes(self) -> int:
        return 96 * len(self.counts[0])

    def empty(self) -> list[Array]:
        """A subject's own mean rank and 1 / n lie beside their two sums, in one cache line."""
        tables = []
        for rank_sum, n in zip(self.rank_sums, self.counts, strict=True):
            table = aligned_zeros(len(n), np.dtype((np.float64, 4)))
            np.divide(rank_sum, n, out=table[:, 0], where=n > 0)
            np.divide(1.0, n, out=table[:, 1], where=n > 0)
            tables.append(table)
        return tables

    def chunk(self, tables: list[Array], batch: RankedBatch) -> None:
        references, probes = (table.ravel().view(complex) for table in tables)
        add_partner_values(getattr(batch, self.over).pairs, references, probes)

    def close(self, tables: list[Array]) -> tuple[PartnerSums, ...]:
        return tuple(PartnerSums(table[:, 2].copy(), table[:, 3].copy()) for table in tables)

    def of_complete_design(
        self, job: Job, scores: RankedScores, vectors: tuple[Array, Array]
    ) -> list[PartnerSums]:
        """Where every probe meets every reference, only the failures need reading.

        `vectors` counts each subject's references, then their probes.
        """
        failed = groupby(job, scores, replace(self, over="failed_impostor"))
        values = [table[:, :2].T * n for table, n in zip(self.empty(), vectors, strict=True)]
        sums = []
        for own, partners, lost, n in zip(vectors, values[::-1], failed, self.counts, strict=True):
            with_others = own * (partners.sum(axis=1, keepdims=True) - partners)
            sums.append(PartnerSums(*np.where(n > 0, with_others - np.array(lost), 0)))
        return sums
