"""The Kruskal-Wallis test, from sums of ranks by group. `scipy.stats.kruskal` gives the same H.

A rank r is (values below - values above) / 2N, so ranks sum to 0 and ties need no correction.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import (
    Counts,
    Floats,
    cached_slices,
    median_count,
    sum_of_products,
)
from menagerie_scale.stats.measurements import RankMoments

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RankSums:
    """Each group's count and sum of r, with the moments of r over all. Groups may be empty."""

    n: Counts
    rank_sum: Floats
    moments: RankMoments

    @property
    def sizes(self) -> Counts:
        """The counts of the groups that are not empty."""
        return self.n[self.n > 0]

    @cached_property
    def df(self) -> int:
        return int(np.count_nonzero(self.n)) - 1

    @cached_property
    def between_groups(self) -> float:
        return sum_of_squares_between(self.rank_sum, self.n)


def sum_of_squares_between(sums: Floats, sizes: Counts | Floats) -> float:
    parts = ((sums[part], sizes[part]) for part in cached_slices(len(sums)))
    return sum(sum_of_products(own, own / np.where(n > 0, n, 1)) for own, n in parts)


def kruskal_h(ranks: RankSums) -> float | None:
    """The H statistic. None if there is only one group, or all values are equal."""
    if ranks.df < 1 or ranks.moments.sum_of_squares == 0:
        return None
    return (ranks.moments.n - 1) * ranks.between_groups / ranks.moments.sum_of_squares


def typical_size(sizes: Counts) -> float:
    """The n0 of the analysis of variance, for two or more groups. It is their size, if equal."""
    total = int(sizes.sum())
    return (total - sum_of_products(sizes, sizes) / total) / (len(sizes) - 1)


def rank_icc(ranks: RankSums, design_effect: float = 1, cluster_size: float = 1) -> float | None:
    """The intraclass correlation: the share of the ranks' variance between groups.

    If each group's values come in clusters, the share that those explain is left out, as in a
    nested analysis of variance.
    """
    h, sizes = kruskal_h(ranks), ranks.sizes
    total, k = ranks.moments.n, len(sizes)
    if h is None or total - cluster_size * k <= 1e-9 * total:
        return None
    between = h / (k - 1)
    within = max(0, total - 1 - h) / (total - k)
    clusters = max(0, design_effect * (total - 1) - cluster_size * h) / (total - cluster_size * k)
    return (between - clusters) / (between + (typical_size(sizes) - 1) * within)


def chi2_log10_pvalue(ranks: RankSums) -> float | None:
    """Refer H to the chi-square law, as `scipy.stats.kruskal` does. None where there is no H."""
    h = kruskal_h(ranks)
    return None if h is None else tails.chi_square_above(h, ranks.df)


def permutation_log10_pvalue(
    h: float, sizes: Counts, moments: RankMoments, inflation: float = 1, residual_share: float = 1
) -> float | None:
    """Refer H to the scaled chi-square law that has its mean and variance under permutation.

    `inflation` multiplies that variance, for groups whose sums covary. `residual_share` is the
    share of the ranks' sum of squares that H rests on. None if no permutation changes H.
    """
    k = len(sizes)
    variance = permutation_variance(sizes, moments, residual_share)
    if variance < 1e-9 * k:
        return None
    # With rare values H moves in steps; this is the correction for continuity.
    step = (moments.n - 1) * moments.largest_gap**2 / moments.sum_of_squares
    h -= step / median_count(sizes)
    df = 2 * (k - 1) ** 2 / (variance * inflation)
    # Far below one degree of freedom the law is a spike at zero, and any H looks extreme.
    return max(tails.chi_square_above(h * f / (k - 1), f) for f in {df, max(df, 1)})


def permutation_variance(sizes: Counts, moments: RankMoments, residual_share: float = 1) -> float:
    """The variance of H over all ways to deal four or more values to groups of these sizes."""
    n = moments.n
    plain_kurtosis = n * moments.sum_of_fourth_powers / moments.sum_of_squares**2 - 3
    kurtosis = (n - 1) * ((n + 1) * plain_kurtosis + 6) / ((n - 2) * (n - 3))
    # Residuals may have longer tails: as if a share of the ranks stayed and the rest became zero.
    residual_kurtosis = (kurtosis + 3) / residual_share - 3
    total, k = int(sizes.sum()), len(sizes)
    if_normal = 2 * (k - 1) * (total - k) / (total + 1)
    imbalance = float((1 / sizes).sum()) - k**2 / total - if_normal / total
    return if_normal + max(kurtosis * imbalance, residual_kurtosis * imbalance)


@dataclass(frozen=True)
class KruskalResult:
    """The Kruskal-Wallis H test of one column by another.

    Attributes
    ----------
    h : float or None
        The statistic, corrected for ties. None if there is one group, or all values are equal.
    df : int
        The number of groups, less one.
    log10_p : float or None
        Of H under the chi-square law. It stays finite however small p is.
    rank_icc : float or None
        The effect size: the share of the ranks' variance that lies between the groups.
    n, missing : int
        The rows that were ranked, and those that were left out.
    groups : pandas.DataFrame
        Each group's `count` and `mean_rank` (from 1, as `scipy.stats.rankdata` ranks), indexed by
        its key: as text, if files disagree on its type.
    """

    h: float | None
    df: int
    log10_p: float | None
    rank_icc: float | None
    n: int
    missing: int
    groups: "pd.DataFrame" = field(repr=False, compare=False)

    @classmethod
    def of(cls, ranks: RankSums, keys: pa.Array, missing: int) -> "KruskalResult":
        n, has_values = ranks.moments.n, ranks.n > 0
        mean_rank = n * ranks.rank_sum[has_values] / ranks.sizes + (n + 1) / 2
        table = {"group": keys.filter(has_values), "count": ranks.sizes, "mean_rank": mean_rank}
        groups = pa.table(table).to_pandas().set_index("group").sort_index()
        h, log10_p = kruskal_h(ranks), chi2_log10_pvalue(ranks)
        return cls(h, ranks.df, log10_p, rank_icc(ranks), n, missing, groups)
