"""The tests for the seven animals."""

from dataclasses import dataclass
from typing import Literal

ExistenceVerdict = Literal["present", "not found", "untestable"]
QuartileVerdict = Literal["present", "absent", "not found", "untestable"]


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
