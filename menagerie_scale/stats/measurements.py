"""What the engine measures, and all that the statistics may know of the scores.

Every score here is a similarity: distances are negated, so that high means more alike. Arrays
by subject follow `Measurements.subject_ids`. A rank r is (scores below - scores above) / 2N
within the score's class.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.stats.arrays import Counts, Floats

Polarity = Literal["similarity", "distance"]

QUANTILE_LEVELS = (0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999)
MOST_NEAR_MISSES = 2000


class RoleSums(NamedTuple):
    """By subject, for one role. Without scores, mean and extremes are NaN and the rest is 0."""

    n: Counts
    mean: Floats
    squared_deviations: Floats
    minimum: Floats
    maximum: Floats
    rank_sum: Floats
    """T, the sum of r."""
    partner_mask: NDArray[np.uint64]
    """Bit (index of the partner subject % 64) is set for each partner."""
    failures: Counts
    errors: Counts
    """False non-matches or false matches, at `Measurements.threshold`."""


class RankMoments(NamedTuple):
    """Of r over a whole class. Its sum is 0."""

    n: int
    sum_of_squares: float
    sum_of_fourth_powers: float
    largest_gap: float
    """Between neighbouring distinct values of r."""


class PartnerSums(NamedTuple):
    """By subject, over their impostor scores in one role, of the partner in the other role."""

    mean_rank: Floats
    """Sum of the partner's T / n."""
    reciprocal_count: Floats
    """Sum of the partner's 1 / n."""


class PairSums(NamedTuple):
    """By pair of a subject and a partner, over their impostor scores, for a sample of the pairs."""

    subjects: Counts
    partners: Counts
    n: Counts
    rank_sum: Floats
    """C, the sum of r."""
    squares: Floats
    """The sum of r squared."""
    share: float
    """The chance that a pair is in the sample."""


class DistinctPairs(NamedTuple):
    """The genuine scores ranked again, with each unordered pair of samples counted once."""

    told_by: Literal["sample ids", "scores"]
    n: Counts
    rank_sum: Floats
    moments: RankMoments


class Twins(NamedTuple):
    """What a sample of the genuine scores shows, where no sample ids can pair them up."""

    copies: float
    """How many times the average score is there, exactly, beyond what ties explain."""
    in_twos: bool
    """Whether most subjects' scores come in close couples."""


class Shape(NamedTuple):
    """The distribution of one class."""

    mean: float
    central_moments: tuple[float, float, float]
    """The second, third and fourth, each divided by N."""
    minimum: float
    maximum: float
    scores_at_maximum: int
    quantiles: Floats
    """The ceil(level * N)-th lowest score, for each of `QUANTILE_LEVELS`."""


class Histogram(NamedTuple):
    """Exact counts in equal bins [low, high), with one more bin for all beyond either end."""

    edges: Floats
    genuine: Counts
    impostor: Counts


class ErrorCounts(NamedTuple):
    """The errors at one threshold, which is an observed score or the float just past the best."""

    threshold: float
    false_matches: int
    false_non_matches: int


class SubjectErrors(NamedTuple):
    """The errors at one threshold, by subject. A false match counts for both its subjects.

    The counts have the narrowest type that holds them, so widen them before adding.
    """

    total: ErrorCounts
    false_matches: Counts
    false_non_matches: Counts


class NearMisses(NamedTuple):
    """Of each class, the 30 comparisons that one threshold most narrowly gets right.

    Those that tie with the last are included, unless that makes more than `MOST_NEAR_MISSES`:
    then the whole tie is left out. Both fields list subjects' codes.
    """

    genuine: Counts
    impostor: Counts
    """Both subjects of each comparison."""


class EqualError(NamedTuple):
    permissive: ErrorCounts
    """The last candidate threshold with FMR > FNMR."""
    strict: ErrorCounts
    """The next one, where FMR <= FNMR."""
    chosen: SubjectErrors
    """Whichever has the smaller |FMR - FNMR|; the permissive one on a tie."""


class ProbeSums(NamedTuple):
    """What searching the gallery with each probe gives."""

    extreme: tuple[Floats, Floats]
    """By subject, the genuine and impostor statistic of that name; NaN where there is none."""
    rank: tuple[Floats, Floats]
    mated: Counts
    contested: Counts
    """By subject, their probes that met their mate, and those that met anyone else."""
    searched: Counts
    """By subject, the others' probes that met them."""


@dataclass(frozen=True)
class Design:
    """What kind of trial the scores are."""

    polarity: Polarity
    symmetric: bool
    """If so, the two impostor roles say only how a pair happened to be stored: pool them."""
    sample_ids: Literal["absent", "shared", "separate"]
    equal_id_rows: int
    """Genuine rows whose two sample ids are equal, whatever was made of them."""
    self_comparisons: int
    attacks: int
    label_conflicts: int

    @property
    def sign(self) -> int:
        """Turns a score here into the input's own units."""
        return 1 if self.polarity == "similarity" else -1


@dataclass(frozen=True)
class Measurements(Design):
    subject_ids: pa.Array
    """large_string, in ascending byte order."""
    genuine: RoleSums
    as_reference: RoleSums
    as_probe: RoleSums
    genuine_ranks: RankMoments
    impostor_ranks: RankMoments
    distinct_pairs: DistinctPairs | None
    """None where no genuine pair is stored twice."""
    twins: Twins
    reference_partners: PartnerSums
    """Over each subject's scores as reference, of the probes that they met."""
    probe_partners: PartnerSums
    impostor_pairs: PairSums
    """The subject is the reference or, if the roles are pooled, either of the two."""

    genuine_shape: Shape
    impostor_shape: Shape
    histogram: Histogram
    impostor_lattice: Counts | None
    """In the input's own units: impostor scores nearest to each of 0/n, 1/n, ..., n/n, where
    n = round(p (1 - p) / variance). None unless all are within [0, 1] and 1 <= n <= 1e6."""

    equal_error: EqualError
    threshold: ErrorCounts
    """At the user's threshold, else at the EER's."""
    curve: dict[float, ErrorCounts]
    """By target FMR, 10 ** (-step / 20) from 1 down to the first below both 1 / N and 0.001:
    the most permissive threshold with FMR <= target."""
    operating_points: dict[float, SubjectErrors]
    """The decades of the curve from 0.1 down and any other target asked for, while
    target * N >= 3."""
    near_misses: dict[float, NearMisses]
    """By threshold: at `threshold`, the EER's and each operating point's."""
    searches: ProbeSums | None
    """Only where each probe was searched against the gallery."""


Roles = dict[str, RoleSums]
"""By the prefix of the subject table's columns."""


def _pool(a: RoleSums, b: RoleSums) -> RoleSums:
    scores = a.n + b.n
    # Chan's update, which subtracts no squares. A role without scores has a NaN mean.
    gap = b.mean - a.mean
    gap[np.isnan(gap)] = 0
    shift = b.n / np.maximum(scores, 1)
    shift *= gap
    mean = np.where(a.n > 0, a.mean, b.mean)
    mean += shift
    squared_deviations = gap
    squared_deviations *= shift
    squared_deviations *= a.n
    squared_deviations += a.squared_deviations
    squared_deviations += b.squared_deviations
    return RoleSums(
        n=scores,
        mean=mean,
        squared_deviations=squared_deviations,
        minimum=np.fmin(a.minimum, b.minimum),
        maximum=np.fmax(a.maximum, b.maximum),
        rank_sum=a.rank_sum + b.rank_sum,
        partner_mask=a.partner_mask | b.partner_mask,
        # Zeros that are never written take no memory.
        failures=a.failures + b.failures if a.failures.any() else np.zeros(len(scores), np.int64),
        errors=a.errors + b.errors,
    )


def pooled_roles(
    genuine: RoleSums, as_reference: RoleSums, as_probe: RoleSums, design: Design
) -> Roles:
    """Add the role "impostor", which is both the others (Yager and Dunstone, 2.1)."""
    impostor = _pool(as_reference, as_probe)
    if design.symmetric:
        as_reference = as_probe = impostor
    return {
        "genuine": genuine,
        "as_reference": as_reference,
        "as_probe": as_probe,
        "impostor": impostor,
    }


def partners(role: RoleSums) -> NDArray[np.uint8]:
    """A lower bound on each subject's distinct partners."""
    return np.bitwise_count(role.partner_mask)
