"""Worms, doves, chameleons and phantoms (Yager and Dunstone, 2.4)."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
from menagerie_scale.stats.measurements import Measurements, Roles, RoleSums
from menagerie_scale.text import Prose

QuartileVerdict = Literal["present", "absent", "not found", "untestable"]


@dataclass(frozen=True)
class PaperQuartileTest:
    """The binomial(n, 1/16) tail in the direction observed, as published."""

    expected: float
    log10_p: float | None
    verdict: QuartileVerdict


@dataclass(frozen=True)
class QuartileTest:
    verdict: QuartileVerdict
    reason: Prose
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
    statistic: Prose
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


# Each animal's quarter of the genuine statistic, and of the impostor statistic.
CORNERS = {
    "worm": ("low", "high"),
    "dove": ("high", "low"),
    "chameleon": ("high", "high"),
    "phantom": ("low", "low"),
}

_REASONS = {
    "present": "More subjects fall in this corner than chance explains.",
    "absent": "Fewer subjects fall in this corner than chance explains.",
    "not found": "About as many subjects fall in this corner as chance explains.",
}


class Quarter(NamedTuple):
    members: Flags
    cut: float | None
    """Midway between the members and the rest. None if there are no members."""


Quarters = dict[str, Quarter]


class _Overlap(NamedTuple):
    observed: int
    expected: float
    log10_p: float | None


def quarters(values: Floats) -> Quarters:
    """The `low` and `high` quarter by mid-rank, so that tied subjects stay together."""
    return {"low": _low_quarter(values, 1), "high": _low_quarter(-values, -1)}


def _low_quarter(values: Floats, sign: int) -> Quarter:
    """`sign` turns the cut back."""
    empty = Quarter(np.zeros(len(values), bool), None)
    if len(values) == 0:
        return empty
    # Only values that tie with the quartile are in doubt, so only their neighbours are sorted.
    quartile = np.partition(values, len(values) // 4)[len(values) // 4]
    tie = TIE_TOLERANCE * max(values.max(), -values.min())
    is_below, is_above = values < quartile - 3 * tie, values > quartile + 3 * tie
    near, below = np.sort(values[~(is_below | is_above)]), int(np.count_nonzero(is_below))

    def place(value: float) -> int:
        within = near.searchsorted(value - tie, "left") + near.searchsorted(value + tie, "right")
        return 2 * (2 * below + int(within))

    size = bisect_left(near, len(values), key=place)
    following = near[size] if size < len(near) else values[is_above].min()
    members = values < following
    if not members.any():
        return empty
    return Quarter(members, float(sign * (values[members].max() / 2 + following / 2)))


def members(animal: str, genuine: Quarters, impostor: Quarters) -> Flags:
    across, up = CORNERS[animal]
    return genuine[across].members & impostor[up].members


def count_strata(genuine_scores: Counts, impostor_scores: Counts, statistic: str) -> Counts:
    """Number the groups of subjects who have about as many scores as each other.

    Few scores make a subject extreme on both axes, which is no relation between the axes. A rate
    can take only the values that its exact count allows, so for rates the genuine count is exact.
    """
    if statistic in ("errors", "rank"):
        across = np.unique(genuine_scores).searchsorted(genuine_scores)
    else:
        across = _band(genuine_scores)
    up = _band(impostor_scores)
    return across * (int(up.max(initial=0)) + 1) + up


def _band(scores: Counts) -> NDArray[np.intp]:
    return (4 * np.log2(scores, dtype=np.float64)).astype(np.intp)


def quartile_tests(
    genuine: Quarters, impostor: Quarters, strata: Counts, alpha: float
) -> dict[str, QuartileTest]:
    sets = {
        animal: (genuine[across].members, impostor[up].members)
        for animal, (across, up) in CORNERS.items()
    }
    sizes = np.bincount(strata)
    overlaps = {animal: _overlap(a, b, strata, sizes) for animal, (a, b) in sets.items()}
    adjusted = holm({animal: overlap.log10_p for animal, overlap in overlaps.items()})
    tests = {}
    for animal, (observed, expected, _) in overlaps.items():
        log10_p = adjusted.get(animal)
        verdict = _verdict(log10_p, observed > expected, alpha)
        reason = _REASONS.get(verdict) or _why_untestable(*sets[animal])
        paper = _paper_test(*sets[animal], observed, alpha)
        tests[animal] = QuartileTest(verdict, reason, observed, expected, log10_p, paper)
    return tests


def _overlap(a: Flags, b: Flags, strata: Counts, sizes: Counts) -> _Overlap:
    """The Cochran-Mantel-Haenszel test, or Fisher's where there is one stratum."""
    observed, occupied = int(np.count_nonzero(a & b)), sizes > 0
    m = sizes[occupied].astype(np.float64)
    in_a, in_b = (np.bincount(strata[side], minlength=len(sizes))[occupied] for side in (a, b))
    means = in_a * in_b / m
    expected = float(means.sum())
    variance = float((means * (m - in_a) * (m - in_b) / (m * np.maximum(m - 1, 1))).sum())
    if variance == 0:
        return _Overlap(observed, expected, None)
    if len(m) == 1:
        margins = len(a), int(in_a[0]), int(in_b[0])
        tail = min(
            tails.hypergeometric_at_least(observed, *margins),
            tails.hypergeometric_at_most(observed, *margins),
        )
    else:
        tail = tails.normal_above(max(0, abs(observed - expected) - 0.5) / math.sqrt(variance))
    return _Overlap(observed, expected, tails.doubled(tail))


def holm(log10_ps: dict[str, float | None]) -> dict[str, float]:
    tested = sorted((p, name) for name, p in log10_ps.items() if p is not None)
    adjusted, floor = {}, -math.inf
    for place, (log10_p, name) in enumerate(tested):
        floor = max(floor, log10_p + math.log10(len(log10_ps) - place))
        adjusted[name] = min(0.0, floor)
    return adjusted


def _paper_test(a: Flags, b: Flags, observed: int, alpha: float) -> PaperQuartileTest:
    expected = len(a) / 16
    tail = tails.binomial_at_least if observed > expected else tails.binomial_at_most
    log10_p = tail(observed, len(a), 1 / 16) if a.any() and b.any() else None
    return PaperQuartileTest(expected, log10_p, _verdict(log10_p, observed > expected, alpha))


def _verdict(log10_p: float | None, excess: bool, alpha: float) -> QuartileVerdict:
    if log10_p is None:
        return "untestable"
    if log10_p >= math.log10(alpha):
        return "not found"
    return "present" if excess else "absent"


def _why_untestable(a: Flags, b: Flags) -> str:
    if len(a) < 3:
        return "Fewer than three subjects have both genuine and impostor scores."
    if not (a.any() and b.any()):
        side = "impostor" if a.any() else "genuine"
        return f"So many subjects tie on the {side} statistic that this quarter of it is empty."
    return "The subjects' numbers of scores already decide how many fall in this corner."


class Axes(NamedTuple):
    """The zoo plot's two statistics by subject, with high meaning more alike; NaN if none."""

    genuine: Floats
    impostor: Floats
    sign: int
    """Turns them into the units that are shown."""

    @property
    def placed(self) -> Flags:
        return ~(np.isnan(self.genuine) | np.isnan(self.impostor))


def zoo_axes(m: Measurements, impostor: RoleSums, statistic: str) -> Axes:
    if statistic == "mean":
        return Axes(m.genuine.mean, impostor.mean, m.sign)
    if statistic == "errors":
        fnmr = per_score(m.genuine.errors, m.genuine.n)
        return Axes(0.0 - fnmr, per_score(impostor.errors, impostor.n), 1)
    assert m.probes is not None
    return Axes(*m.probes.extreme, m.sign) if statistic == "extreme" else Axes(*m.probes.rank, 1)


def worms_doves_chameleons_phantoms(
    axes: Axes, roles: Roles, options: AnalysisOptions
) -> tuple[Quartiles, Members]:
    placed = axes.placed
    genuine = quarters(axes.genuine[placed])
    impostor = quarters(axes.impostor[placed])
    strata = count_strata(
        roles["genuine"].n[placed], roles["impostor"].n[placed], options.statistic
    )
    tests = quartile_tests(genuine, impostor, strata, options.alpha)
    corners = {animal: np.zeros_like(placed) for animal in tests}
    for animal, flags in corners.items():
        flags[placed] = members(animal, genuine, impostor)

    def cuts(axis: Quarters) -> QuartileCuts:
        low, high = axis["low"].cut, axis["high"].cut
        return QuartileCuts(*(cut and in_units(cut, axes.sign) for cut in (low, high)))

    return Quartiles(
        **{f"{animal}s": test for animal, test in tests.items()},
        statistic=options.statistic,
        top=options.top,
        subjects=len(strata),
        genuine_cuts=cuts(genuine),
        impostor_cuts=cuts(impostor),
    ), corners
