"""Worms, doves, chameleons and phantoms (Yager and Dunstone, 2.4)."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import (
    TIE_TOLERANCE,
    Counts,
    Flags,
    Floats,
    Members,
    in_units,
    per_score,
)
from menagerie_scale.stats.doubling import impostors_are_mirrored
from menagerie_scale.stats.measurements import Measurements, ProbeSums, RoleSums
from menagerie_scale.stats.overlap import (
    OverlapTest,
    Strata,
    bands,
    fisher_or_mantel_haenszel,
    holm,
)
from menagerie_scale.text import Prose

QuartileVerdict = Literal["present", "absent", "not found", "untestable"]

# Each animal's quarter of the genuine statistic, and of the impostor statistic.
CORNERS = {
    "worm": ("low", "high"),
    "dove": ("high", "low"),
    "chameleon": ("high", "high"),
    "phantom": ("low", "low"),
}
# These statistics are rates, not scores: they have no polarity, and few scores allow few values.
RATES = ("errors", "rank")
# Under "rank", two subjects who happen to be alike each miss their mate and are returned for the
# other's probe. This is the share by which that may move a corner, if no score serves both ways.
MUTUAL_SHARE = 0.15
_MUTUAL = (
    "Two subjects who are mistaken for each other would give this by chance under the statistic "
    '"rank". "mean" and "extreme" can test it.'
)

_REASONS = {
    "present": "More subjects fall in this corner than chance explains.",
    "absent": "Fewer subjects fall in this corner than chance explains.",
    "not found": "About as many subjects fall in this corner as chance explains.",
}


@dataclass(frozen=True)
class PaperQuartileTest:
    """The test as published, which ignores ties and unequal numbers of scores.

    Attributes
    ----------
    expected
        A sixteenth of the n subjects.
    log10_p, verdict
        From the binomial(n, 1/16) tail in the direction observed.
    """

    expected: float
    log10_p: float | None
    verdict: QuartileVerdict


@dataclass(frozen=True)
class QuartileTest:
    """Whether one corner of the zoo plot holds more subjects than chance explains, or fewer.

    Attributes
    ----------
    verdict, reason
        "present" for more and "absent" for fewer, and a sentence on why.
    observed, expected
        The subjects in the corner, and what chance gives subjects with as many scores.
    log10_p
        Two-sided, after Holm's correction over the four animals. None if untestable.
    paper
        The published test.
    """

    verdict: QuartileVerdict
    reason: Prose
    observed: int
    expected: float
    log10_p: float | None
    paper: PaperQuartileTest


@dataclass(frozen=True)
class QuartileCuts:
    """Where to draw the lines on one axis of the zoo plot.

    Attributes
    ----------
    low, high
        Midway between that quarter and the rest; None if ties leave it empty. Low means less
        alike, so for distances low > high.
    """

    low: float | None
    high: float | None


@dataclass(frozen=True)
class Quartiles:
    """The four corners of the zoo plot.

    Attributes
    ----------
    worms, doves, chameleons, phantoms
        The tests of those who match only others well, only themselves, everyone, and no one.
    statistic, top
        What the subject table's `genuine_statistic` and `impostor_statistic` hold. "mean" and
        "extreme" are scores in the input's units. "errors" is minus the FNMR, and the FMR. "rank"
        is two shares of probes, with candidate lists of length `top`.
    subjects
        How many have both statistics.
    genuine_cuts, impostor_cuts
        Where the quarters end.
    """

    worms: QuartileTest
    doves: QuartileTest
    chameleons: QuartileTest
    phantoms: QuartileTest
    statistic: Prose
    top: int
    subjects: int
    genuine_cuts: QuartileCuts
    impostor_cuts: QuartileCuts


class SearchCounts(NamedTuple):
    """By subject, what a best or worst score depends on when all subjects are alike."""

    mated: Counts
    """Their probes that met their mate."""
    others: tuple[Floats | Counts, ...]


class Axes(NamedTuple):
    """The zoo plot's two statistics by subject, with high meaning more alike; NaN if none."""

    genuine: Floats
    impostor: Floats
    sign: int
    """Turns them into the units that are shown."""
    searches: SearchCounts | None = None
    """Only for the statistics that come from searches."""
    mutual_share: float = 0
    """How far subjects who are mistaken for each other may move a corner from chance."""

    @property
    def placed(self) -> Flags:
        return ~(np.isnan(self.genuine) | np.isnan(self.impostor))


class Quarter(NamedTuple):
    members: Flags
    cut: float | None
    """Midway between the members and the rest. None if there are no members."""


def zoo_axes(measured: Measurements, impostor: RoleSums, statistic: str) -> Axes:
    if statistic == "mean":
        return Axes(measured.genuine.mean, impostor.mean, measured.sign)
    if statistic == "errors":
        fnmr = per_score(measured.genuine.errors, measured.genuine.n)
        return Axes(0.0 - fnmr, per_score(impostor.errors, impostor.n), 1)
    assert measured.searches is not None
    counts = measured.genuine.n, measured.as_probe.n, measured.as_reference.n
    if measured.symmetric:
        counts = measured.genuine.n, impostor.n, impostor.n
    both_ways = measured.symmetric or impostors_are_mirrored(measured)
    return search_axes(measured.searches, counts, statistic, measured.sign, both_ways)


def search_axes(
    searches: ProbeSums,
    counts: tuple[Counts, Counts, Counts],
    statistic: str,
    sign: int,
    both_ways: bool,
) -> Axes:
    """`counts` are of each subject's scores: genuine, as the probe and as the reference.

    With `both_ways`, each score serves a search by either of its samples.
    """
    genuine, as_probe, as_reference = counts
    # The more scores a probe has, the better its best and the worse its worst.
    mates = genuine / np.maximum(searches.mated, 1)
    rivals = as_probe / np.maximum(searches.contested, 1)
    if statistic == "extreme":
        depths = SearchCounts(searches.mated, (mates, rivals, searches.contested))
        return Axes(*searches.extreme, sign, depths)
    # A subject with more references has more chances to be returned for another's probe.
    references = as_reference / np.maximum(searches.searched, 1)
    depths = SearchCounts(searches.mated, (mates, rivals, references, searches.searched))
    return Axes(*searches.rank, 1, depths, math.inf if both_ways else MUTUAL_SHARE)


def worms_doves_chameleons_phantoms(
    axes: Axes,
    genuine_counts: Counts,
    impostor_counts: Counts,
    options: AnalysisOptions,
    stratum: Counts | None = None,
) -> tuple[Quartiles, Members]:
    """Test the four corners, and tell who is in each. The counts are of scores, by subject.

    Each subject's `stratum`, if given, takes their place.
    """
    placed = axes.placed
    genuine = quarters(axes.genuine[placed])
    impostor = quarters(axes.impostor[placed])
    keys = zoo_keys(axes, genuine_counts, impostor_counts, options.statistic)
    if stratum is not None:
        keys = [stratum]
    strata = Strata(*(key[placed] for key in keys))
    sides = {
        animal: (genuine[across].members, impostor[up].members)
        for animal, (across, up) in CORNERS.items()
    }
    overlaps = {
        animal: fisher_or_mantel_haenszel(strata.table([across], [up]))
        for animal, (across, up) in sides.items()
    }
    tests = {}
    corners = {}
    for animal, overlap in holm(overlaps).items():
        across, up = sides[animal]
        test = _judge(overlap, across, up, options.alpha)
        if _may_be_mutual(animal, test, axes.mutual_share):
            test = replace(test, verdict="untestable", reason=_MUTUAL, log10_p=None)
        tests[f"{animal}s"] = test
        corners[animal] = np.zeros_like(placed)
        corners[animal][placed] = across & up
    quartiles = Quartiles(
        **tests,
        statistic=options.statistic,
        top=options.top,
        subjects=len(strata.codes),
        genuine_cuts=_cuts(genuine, axes.sign),
        impostor_cuts=_cuts(impostor, axes.sign),
    )
    return quartiles, corners


def zoo_keys(
    axes: Axes, genuine: Counts, impostor: Counts, statistic: str, per_doubling: int = 4
) -> list[Counts]:
    """Subjects who agree in all of these are equally likely to fall in a corner by chance."""
    trials, others = axes.searches or (genuine, (impostor,))
    across = trials if statistic in RATES else bands(trials, per_doubling)
    return [across, *(bands(counts, per_doubling) for counts in others)]


def quarters(values: Floats) -> dict[str, Quarter]:
    """The `low` and `high` quarter by mid-rank, so that tied subjects stay together."""
    return {"low": _low_quarter(values, 1), "high": _low_quarter(-values, -1)}


def _low_quarter(values: Floats, sign: int) -> Quarter:
    """`sign` turns the cut back, where the values were negated."""
    empty = Quarter(np.zeros(len(values), bool), None)
    if len(values) == 0:
        return empty
    # Only values that tie with the quartile are in doubt, so only their neighbours are sorted.
    quartile = np.partition(values, len(values) // 4)[len(values) // 4]
    tie = TIE_TOLERANCE * max(values.max(), -values.min())
    is_below = values < quartile - 3 * tie
    is_above = values > quartile + 3 * tie
    near = np.sort(values[~(is_below | is_above)])
    below = int(np.count_nonzero(is_below))

    def mid_rank(value: float) -> float:
        within = near.searchsorted(value - tie, "left") + near.searchsorted(value + tie, "right")
        return below + int(within) / 2

    size = bisect_left(near, len(values) / 4, key=mid_rank)
    following = near[size] if size < len(near) else values[is_above].min()
    members = values < following
    if not members.any():
        return empty
    return Quarter(members, float(sign * (values[members].max() / 2 + following / 2)))


def _cuts(axis: dict[str, Quarter], sign: int) -> QuartileCuts:
    cuts = {end: None if cut is None else in_units(cut, sign) for end, (_, cut) in axis.items()}
    return QuartileCuts(**cuts)


def _judge(overlap: OverlapTest, across: Flags, up: Flags, alpha: float) -> QuartileTest:
    """`across` and `up` are the corner's quarters of the genuine and the impostor statistic."""
    verdict: QuartileVerdict = overlap.verdict(alpha, "present", "absent")
    reason = _why_untestable(across, up) if verdict == "untestable" else _REASONS[verdict]
    return QuartileTest(verdict, reason, *overlap, _paper_test(overlap.observed, across, up, alpha))


def _may_be_mutual(animal: str, test: QuartileTest, share: float) -> bool:
    faked = "present" if animal in ("worm", "dove") else "absent"
    return test.verdict == faked and abs(test.observed - test.expected) < share * test.expected


def _paper_test(observed: int, across: Flags, up: Flags, alpha: float) -> PaperQuartileTest:
    expected = len(across) / 16
    tail = tails.binomial_at_least if observed > expected else tails.binomial_at_most
    log10_p = tail(observed, len(across), 1 / 16) if across.any() and up.any() else None
    test = OverlapTest(observed, expected, log10_p)
    return PaperQuartileTest(expected, log10_p, test.verdict(alpha, "present", "absent"))


def _why_untestable(across: Flags, up: Flags) -> str:
    if len(across) < 3:
        return "Fewer than three subjects have both genuine and impostor scores."
    if not (across.any() and up.any()):
        side = "impostor" if across.any() else "genuine"
        return f"So many subjects tie on the {side} statistic that this quarter of it is empty."
    return "The subjects' numbers of scores already decide how many fall in this corner."
