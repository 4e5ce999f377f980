"""What the engine measures by sample. A sample is a subject with one of their sample ids."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from menagerie_scale.analyses.sample_effects.result import Side


class PairAverages(NamedTuple):
    """For each subject who has disjoint pairs, the averages over those pairs."""

    products: NDArray[np.float64]
    means: NDArray[np.float64]


class DisjointPairs(NamedTuple):
    """The ordered pairs of one subject's scores that share no sample and no partner."""

    versions: tuple[PairAverages, ...]
    """Of the ranks r and, for impostor scores, of their residuals.

    A residual is r less the mean r of the partner's sample, if that meets another subject too; or
    else of the partner, if they do.
    """
    independent_scores: NDArray[np.float64]
    """For every subject, how many of their scores can be had without using anything twice."""

    @property
    def subjects(self) -> int:
        return len(self.versions[0].means)


class SampleRecord(NamedTuple):
    """One sample's comparisons in one role."""

    subject: int
    """Index into the subject ids."""
    sample_id: str
    side: Side
    scores: int
    failures: int
    errors: int
    score_sum: float
    rank_sum: float


class RoleSamples(NamedTuple):
    disjoint: DisjointPairs | None
    """None without the sample ids that this role needs."""
    worst: tuple[SampleRecord, ...]
