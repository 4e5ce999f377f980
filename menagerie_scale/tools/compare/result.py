"""A comparison of audits, as frozen objects that mirror comparison.json."""

import math
from dataclasses import dataclass, field
from typing import Literal

from menagerie_scale.stats.differences import Difference
from menagerie_scale.stats.intervals import Interval
from menagerie_scale.text import Prose, SubjectId

ChanceVerdict = Literal["above chance", "below chance", "not found", "untestable"]


@dataclass(frozen=True)
class Band:
    """A DET curve, with failed genuine comparisons as rejections.

    Attributes
    ----------
    target_fmr, fmr, fnmr
        20 targets a decade, from 0.5 down to three expected false matches, and the rates at each.
    fnmr_low, fnmr_high
        A 95% interval that allows for the threshold's uncertainty too.
    """

    target_fmr: tuple[float, ...]
    fmr: tuple[float, ...]
    fnmr: tuple[float, ...]
    fnmr_low: tuple[float, ...]
    fnmr_high: tuple[float, ...]


@dataclass(frozen=True)
class System:
    """One of the audits.

    Attributes
    ----------
    name, polarity, statistic
        What the comparison calls it, how its scores run, and what its zoo plot shows.
    subjects, genuine, impostor, missing_genuine
        Its numbers of subjects, of scores in each class, and of failed genuine comparisons.
    eer, eer_interval, det
        Its equal error rate with a 95% interval, and its DET curve.
    threshold, fmr, fnmr_with_failures, verdicts
        Its system threshold, the rates there, and its own verdict on each animal.
    """

    name: Prose
    polarity: Prose
    statistic: Prose
    subjects: int
    genuine: int
    impostor: int
    missing_genuine: int
    eer: float
    eer_interval: Interval
    fmr: float
    fnmr_with_failures: float
    verdicts: dict[Prose, Prose]
    det: Band
    threshold: float = math.nan


@dataclass(frozen=True)
class FmrRange:
    """Neighbouring target FMRs with one outcome.

    Attributes
    ----------
    lowest_fmr, highest_fmr, better
        The ends, and the system that is shown to beat every other, if one is.
    """

    lowest_fmr: float
    highest_fmr: float
    better: Prose | None


@dataclass(frozen=True)
class Overlap:
    """A set of subjects under each of two systems, such as their goats.

    Attributes
    ----------
    subjects, first, second, both
        How many could be in either set, and how many are in the first, the second, and both.
    expected
        What chance puts in both, among subjects with as many scores.
    log10_p, verdict
        A two-sided test. For the seven animals, after Holm's correction over them.
    """

    subjects: int
    first: int
    second: int
    both: int
    expected: float
    log10_p: float | None
    verdict: ChanceVerdict


@dataclass(frozen=True)
class CornerAgreement:
    """Whether subjects keep their corner of the zoo plot.

    Attributes
    ----------
    labels, table
        The corners, and the subjects by corner in the first audit (rows) and the second (columns).
    subjects, agreeing, expected
        How many are in both plots, keep their place, and would by chance, given their counts.
    kappa, adjusted_kappa
        Cohen's, and the same against `expected`, as few scores put one in a corner in both audits.
    log10_p, verdict
        A two-sided test of `agreeing` against `expected`.
    """

    labels: tuple[Prose, ...]
    table: tuple[tuple[int, ...], ...]
    subjects: int
    agreeing: int
    expected: float
    kappa: float | None
    adjusted_kappa: float | None
    log10_p: float | None
    verdict: ChanceVerdict


@dataclass(frozen=True)
class RankCorrelation:
    """Whether two systems put the subjects in the same order, with distances mirrored.

    Attributes
    ----------
    subjects, rho, log10_p
        How many both rank, Spearman's rho, and its two-sided test. None if a side is constant.
    deciles
        Subjects by tenth of the first ranking (rows) and of the second, least alike first.
    """

    subjects: int
    rho: float | None
    log10_p: float | None
    deciles: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class ErrorOverlap(Overlap):
    """The `Overlap` of the subjects whose error rate is above that of all the shared subjects.

    Attributes
    ----------
    excess
        Where `both` stands between chance (0) and the most that it could be (1).
    first_errors, second_errors
        The errors of the shared subjects. A false accept is counted for both of its subjects.
    joint_ratio
        How many times likelier both systems are to err on one subject than if independent.
    shared_errors
        The fewest and the most errors that can be on the same comparisons. None unless each subject
        has as many comparisons in both audits.
    """

    excess: float | None
    first_errors: int
    second_errors: int
    joint_ratio: float | None
    shared_errors: tuple[int, int] | None


@dataclass(frozen=True)
class LastingAnimal:
    """A subject who is the same animal under both systems.

    Attributes
    ----------
    subject_id, animals
        Who it is, and what they are under both.
    false_rejects, false_accepts
        Their errors under the first system and the second. Failures count as rejections.
    """

    subject_id: SubjectId
    animals: tuple[Prose, ...]
    false_rejects: tuple[int, int]
    false_accepts: tuple[int, int]


@dataclass(frozen=True)
class Pair:
    """Two audits: their error rates, and the subjects whom they share.

    Attributes
    ----------
    first, second, shared_subjects, only_first, only_second
        The systems' names, and how many subjects are in both audits or in one alone.
    differences
        Of "eer"; of "fmr" and "fnmr" at thresholds that are equal or were both given; and of those
        two with "_at_first_threshold", where a threshold followed the scores.
    ranges, crossings
        Which is better, from the highest FMR down, and the FMRs between which that changes.
    measured_curves_cross
        Whether each has the lower FNMR somewhere, perhaps by chance.
    corners, animals, correlations
        Agreement on the corners, on each animal, and on the order by columns of the subject table.
    false_rejects, false_accepts
        Whether they fail the same people.
    fusion
        Always "unknown": a comparison does not measure it.
    lasting_subjects, lasting
        How many stay the same animal, other than a dove, and up to 50 by their share of the errors.
    """

    first: Prose
    second: Prose
    shared_subjects: int
    only_first: int
    only_second: int
    ranges: tuple[FmrRange, ...]
    crossings: tuple[Interval, ...]
    measured_curves_cross: bool
    corners: CornerAgreement
    animals: dict[Prose, Overlap]
    correlations: dict[Prose, RankCorrelation]
    false_rejects: ErrorOverlap
    false_accepts: ErrorOverlap
    fusion: Literal["unknown"]
    lasting_subjects: int
    lasting: tuple[LastingAnimal, ...]
    differences: dict[Prose, Difference] = field(default_factory=dict)


@dataclass(frozen=True)
class Caveat:
    """Something other than the systems that may explain a difference.

    Attributes
    ----------
    kind, message
        A fixed word for programs, such as "population", and the explanation for people.
    """

    kind: Prose
    message: Prose


@dataclass(frozen=True)
class ComparisonFigures:
    """The data of a `Comparison`, which explains the fields."""

    alpha: float
    pseudonymized: bool
    subjects_in_all: int
    systems: tuple[System, ...]
    ranges: tuple[FmrRange, ...]
    pairs: tuple[Pair, ...]
    findings: tuple[Caveat, ...]
