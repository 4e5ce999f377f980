"""The figures of an audit, as frozen objects that mirror audit.json.

Scores and thresholds are in the input's own units; "high" and "best" always mean more alike.
Rates and shares run from 0 to 1. What cannot be computed is None, never NaN or infinite.
Subject ids appear only in fields named `subject_id` or `subject_ids`, and in findings' messages.
"""

from dataclasses import dataclass
from typing import Literal

Interval = tuple[float, float]
"""Low and high end, at 95% confidence."""
ExistenceVerdict = Literal["present", "not found", "untestable"]
QuartileVerdict = Literal["present", "absent", "not found", "untestable"]


@dataclass(frozen=True)
class RowCounts:
    rows: int
    """The sum of the next six."""
    genuine: int
    impostor: int
    missing_genuine: int
    missing_impostor: int
    self_comparisons: int
    attacks: int
    subjects: int
    subjects_with_both: int


@dataclass(frozen=True)
class PaperExistenceTest:
    """Kruskal-Wallis against the chi-square law, as published."""

    h: float | None
    df: int
    log10_p: float | None
    verdict: ExistenceVerdict


@dataclass(frozen=True)
class ExistenceTest:
    verdict: ExistenceVerdict
    reason: str
    """One or two plain sentences, whatever the verdict."""
    log10_p: float | None
    rank_icc: float | None
    """The share of the variance of ranks that lies between subjects. Near 0 it may be negative."""
    subjects: int
    """Those with scores in this role."""
    named: int
    """Subjects marked as this animal in the subject table."""
    paper: PaperExistenceTest


@dataclass(frozen=True)
class Existence:
    goats: ExistenceTest
    lambs: ExistenceTest
    wolves: ExistenceTest
    pooled: bool
    """Each pair counts for both its subjects, so lambs and wolves are one test."""


@dataclass(frozen=True)
class PaperQuartileTest:
    """The binomial(n, 1/16) tail in the direction observed, as published."""

    expected: float
    log10_p: float | None
    verdict: QuartileVerdict


@dataclass(frozen=True)
class QuartileTest:
    verdict: QuartileVerdict
    reason: str
    observed: int
    expected: float
    log10_p: float | None
    """Two-sided, after Holm's correction over the four animals."""
    paper: PaperQuartileTest


@dataclass(frozen=True)
class QuartileCuts:
    """Where to draw the lines on one axis: midway between a quarter and the rest.

    None where ties leave that quarter empty. For distances in their own units, low > high.
    """

    low: float | None
    high: float | None


@dataclass(frozen=True)
class Quartiles:
    worms: QuartileTest
    doves: QuartileTest
    chameleons: QuartileTest
    phantoms: QuartileTest
    statistic: str
    """What the subject table's `genuine_statistic` and `impostor_statistic` hold.

    `mean` and `extreme` are scores in the input's own units. `errors` is minus the FNMR, and
    the FMR; `rank` is two shares of probes. Those two are never mirrored for distances.
    """
    top: int
    """The length of the candidate list, for `rank`."""
    subjects: int
    """Those who have both statistics."""
    genuine_cuts: QuartileCuts
    impostor_cuts: QuartileCuts


@dataclass(frozen=True)
class EqualErrorRate:
    value: float
    interval: Interval
    threshold: float
    fmr: float
    fnmr: float
    false_matches: int
    false_non_matches: int
    thin: bool
    """Either rate rests on fewer than 30 errors."""
    approximate: bool
    """The interval rests on 30 subjects or fewer."""


@dataclass(frozen=True)
class ErrorRates:
    threshold: float
    fmr: float
    fnmr: float
    fmr_interval: Interval
    fnmr_interval: Interval
    false_matches: int
    false_non_matches: int
    fnmr_with_failures: float
    """With each failed genuine comparison counted as a rejection."""
    fnmr_with_failures_interval: Interval
    fmr_thin: bool
    """It rests on fewer than 30 errors."""
    fnmr_thin: bool
    approximate: bool
    """An interval rests on 30 subjects or fewer."""


@dataclass(frozen=True)
class OperatingPoint(ErrorRates):
    """At the most permissive threshold whose FMR is at most the target."""

    target_fmr: float


@dataclass(frozen=True)
class SystemThreshold(ErrorRates):
    """Where each subject's errors are counted."""

    source: Literal["eer", "given"]


@dataclass(frozen=True)
class DetCurve:
    """Operating points at 20 targets a decade, from 1 down. Neighbours may coincide.

    Divide the errors by `counts.impostor` and `counts.genuine` for the rates.
    """

    target_fmr: tuple[float, ...]
    thresholds: tuple[float, ...]
    false_matches: tuple[int, ...]
    false_non_matches: tuple[int, ...]


@dataclass(frozen=True)
class Correlation:
    """Pearson's r over subjects, with distances mirrored. None if either side is constant."""

    r: float | None
    log10_p: float | None


@dataclass(frozen=True)
class Correlations:
    false_rejects: Correlation
    """With the mean genuine score."""
    false_accepts: Correlation
    """With the mean impostor score."""


@dataclass(frozen=True)
class ErrorShare:
    """Of the system's errors, the part that falls to some subjects. None if there are none.

    A false accept falls half to each of its two subjects, so that shares add up to 1. For lambs it
    falls wholly to the reference, and for wolves to the probe, unless the roles are pooled.
    """

    subjects: int
    false_rejects: float | None
    false_accepts: float | None


@dataclass(frozen=True)
class ConcentrationCurve:
    """The share of one kind of error that falls to the subjects who have most of it."""

    subjects: int
    """Those with scores of this class."""
    subjects_with_errors: int
    worst_1_percent: float
    """The number of subjects is rounded up."""
    worst_5_percent: float
    worst_25_percent: float
    subject_shares: tuple[float, ...]
    """A thinned curve from (0, 0) to (1, 1), with `error_shares`."""
    error_shares: tuple[float, ...]


@dataclass(frozen=True)
class Concentration:
    animals: dict[str, ErrorShare]
    """By goats, lambs, wolves (those named), worms, doves, chameleons and phantoms."""
    false_rejects: ConcentrationCurve | None
    """None if there is no such error."""
    false_accepts: ConcentrationCurve | None


@dataclass(frozen=True)
class WatchedSubject:
    subject_id: str
    named: bool
    """Whether the subject also passed the test for being named as this animal."""
    scores: int
    failures: int
    mean: float | None
    """None, as is the percentile, where every comparison failed."""
    mean_percentile: float | None
    errors: int
    error_share: float | None
    """Of all false rejects (goats) or of all false accepts (lambs, wolves)."""


@dataclass(frozen=True)
class WatchList:
    """The worst subjects in each role, worst first. A ranking, not a test: someone always heads it.

    Most errors come first, then the worst mean rank; before all, goats whose every genuine
    comparison failed.
    """

    goats: tuple[WatchedSubject, ...]
    lambs: tuple[WatchedSubject, ...]
    wolves: tuple[WatchedSubject, ...]


@dataclass(frozen=True)
class Separation:
    """Single numbers. None of them ranks systems whose distributions differ in shape."""

    fisher_ratio: float | None
    d_prime: float | None
    divergence: float | None


@dataclass(frozen=True)
class TailRatio:
    """Impostor scores at least as alike as `score`, where the model first expects <= `level`."""

    level: float
    score: float
    observed: int
    expected: float
    ratio: float


@dataclass(frozen=True)
class BinomialFit:
    """The impostor scores, each moved to the nearest multiple of 1 / trials, against the model."""

    trials: int
    largest_gap: float
    """Between the observed and the model's mid-distribution functions."""
    tail: tuple[TailRatio, ...]
    scores: tuple[float, ...]
    """A thinned curve of the model, ascending, with `density`."""
    density: tuple[float, ...]
    """Probability for each unit of score."""


@dataclass(frozen=True)
class DegreesOfFreedom:
    n: float
    p: float
    fit: BinomialFit | None
    """None unless n rounds to between 1 and a million."""


@dataclass(frozen=True)
class ClassShape:
    mean: float
    sd: float
    """Of the population: the variance is divided by N."""
    skewness: float | None
    excess_kurtosis: float | None
    min: float
    max: float
    quantile_levels: tuple[float, ...]
    quantiles: tuple[float, ...]
    """Observed scores, ascending."""


@dataclass(frozen=True)
class ScoreHistogram:
    """Exact counts in equal bins. A score on an edge belongs to the bin on its more alike side."""

    edges: tuple[float, ...]
    """Ascending. The counts have one more entry: the first and last are all beyond the ends."""
    genuine: tuple[int, ...]
    impostor: tuple[int, ...]


@dataclass(frozen=True)
class Distributions:
    genuine: ClassShape
    impostor: ClassShape
    histogram: ScoreHistogram


@dataclass(frozen=True)
class OpenSetPoint:
    threshold: float
    false_positives: int
    false_negatives: int
    fpir: float | None
    """None without unmated probes."""
    fnir: float | None
    """None without mated probes."""


@dataclass(frozen=True)
class Identification:
    cmc: tuple[float, ...]
    """The share of mated probes whose mate is within rank 1, 2, ..., until it reaches 1."""
    mated_probes: int
    unmated_probes: int
    failed_probes: int
    """Every comparison with their mate failed. They count in no rate."""
    top: int
    at_threshold: OpenSetPoint
    """At the system threshold."""
    open_set: tuple[OpenSetPoint, ...]
    """From the most permissive threshold to the strictest."""


@dataclass(frozen=True)
class Finding:
    """Something odd about the data."""

    kind: str
    message: str
    """Each of `subject_ids` stands in it as it is, between single quotes, and no other id does."""
    changes_answer: bool
    """If so, read it before any figure. These findings come first."""
    subject_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Figures:
    polarity: Literal["similarity", "distance"]
    alpha: float
    counts: RowCounts
    existence: Existence
    quartiles: Quartiles
    eer: EqualErrorRate
    system_threshold: SystemThreshold
    operating_points: tuple[OperatingPoint, ...]
    det: DetCurve
    correlation: Correlations
    concentration: Concentration
    watch_list: WatchList
    separation: Separation
    degrees_of_freedom: DegreesOfFreedom | None
    """None unless the impostor scores vary and lie within [0, 1]."""
    distributions: Distributions
    identification: Identification | None
    findings: tuple[Finding, ...]
