"""Whose the errors are (Yager and Dunstone, 3.2, and beyond)."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from menagerie_scale.stats import tails
from menagerie_scale.stats.arrays import (
    TIE_TOLERANCE,
    Counts,
    Flags,
    Floats,
    Members,
    distinct_counts,
    sum_of_products,
)
from menagerie_scale.stats.measurements import Roles, RoleSums
from menagerie_scale.stats.overlap import Strata, bands
from menagerie_scale.text import Prose


@dataclass(frozen=True)
class Correlation:
    """Whether subjects' mean scores go with their numbers of errors.

    Attributes
    ----------
    r, log10_p
        Pearson's r with distances mirrored, and its two-sided test. None if a side is constant.
    """

    r: float | None
    log10_p: float | None


@dataclass(frozen=True)
class Correlations:
    """The correlations of subjects' errors with their mean scores.

    Attributes
    ----------
    false_rejects, false_accepts
        With the mean genuine score, and with the mean impostor score.
    """

    false_rejects: Correlation
    false_accepts: Correlation


@dataclass(frozen=True)
class ErrorShare:
    """The part of the system's errors that falls to one kind of animal.

    Attributes
    ----------
    subjects
        How many are that animal.
    false_rejects, false_accepts
        Their shares; None if there is no such error. A false accept falls half to each of its
        subjects, but for lambs to the reference and for wolves to the probe, unless those are
        pooled.
    genuine_comparisons, impostor_comparisons
        Their shares of the comparisons: what errors that fell at random would give them.
    """

    subjects: int
    false_rejects: float | None
    false_accepts: float | None
    genuine_comparisons: float | None = None
    impostor_comparisons: float | None = None


@dataclass(frozen=True)
class ConcentrationCurve:
    """The share of one kind of error that falls to the subjects who have most of it.

    Attributes
    ----------
    subjects, subjects_with_errors
        How many have scores of this class, and how many of them have an error.
    worst_1_percent, worst_5_percent, worst_25_percent
        The share of so many of the subjects, whose number is rounded up.
    subject_shares, error_shares
        A thinned curve from (0, 0) to (1, 1).
    chance_1_percent, chance_5_percent, chance_25_percent, chance_shares
        The same if the errors fell at random on the comparisons. Older audits lack them.
    """

    subjects: int
    subjects_with_errors: int
    worst_1_percent: float
    worst_5_percent: float
    worst_25_percent: float
    subject_shares: tuple[float, ...]
    error_shares: tuple[float, ...]
    chance_1_percent: float | None = None
    chance_5_percent: float | None = None
    chance_25_percent: float | None = None
    chance_shares: tuple[float, ...] = ()


@dataclass(frozen=True)
class Concentration:
    """Whose the errors are, at the system threshold.

    Attributes
    ----------
    animals
        By goats, lambs, wolves (those named), worms, doves, chameleons and phantoms.
    false_rejects, false_accepts
        The shares of the worst subjects. None if there is no such error.
    """

    animals: dict[Prose, ErrorShare]
    false_rejects: ConcentrationCurve | None
    false_accepts: ConcentrationCurve | None


def correlation(means: Floats, errors: Counts) -> Correlation:
    if len(means) < 2 or np.ptp(errors) == 0:
        return Correlation(None, None)
    if (spread := np.ptp(means)) <= TIE_TOLERANCE * np.abs(means).max():
        return Correlation(None, None)
    # Scaled, so that the squares of tiny or huge scores stay within range.
    x = (means - means[0]) / spread
    x -= x.mean()
    y = errors - errors.mean()
    r = sum_of_products(x, y) / math.sqrt(sum_of_products(x, x) * sum_of_products(y, y))
    r = max(-1.0, min(1.0, r))
    return Correlation(r, tails.correlation_beyond(r, len(means)))


def error_share(errors: Counts, members: Flags) -> float | None:
    total = int(errors.sum())
    return int(errors[members].sum()) / total if total else None


def chance_shares(counts: Counts, rate: float, worst: Counts) -> Floats:
    """The share of errors of so many worst subjects, if every comparison errs at the same rate."""
    counts, subjects = distinct_counts(counts)
    alike = Strata(bands(counts, per_doubling=16)).codes
    sizes = np.bincount(alike, subjects).astype(np.int64)
    n = np.round(np.bincount(alike, counts * subjects) / sizes)
    errors = chance_errors(n, sizes, rate, worst)
    return np.asarray(np.clip(errors / (rate * (n * sizes).sum()), 0, 1))


def chance_errors(n: Floats, subjects: Counts, rate: float, worst: Counts) -> Floats:
    """The errors of so many worst subjects, where `subjects[i]` have `n[i]` comparisons each.

    They have t errors each, plus all subjects' expected excess over t, where t is the least number
    of errors that no more subjects than they are expected to exceed.
    """

    def exceeding(errors: Floats, trials: Floats) -> Floats:
        """The binomial chance of more errors than these (rows), for each number of trials."""
        distinct, place = np.unique(errors, return_inverse=True)
        t = distinct[:, None]
        tail = scipy.special.betainc(np.maximum(t + 1, 1), np.maximum(trials - t, 1), rate)
        return np.asarray(np.where(t < 0, 1, np.where(t < trials, tail, 0))[place])

    low, high = np.zeros(len(worst)), np.full(len(worst), n.max())
    while (low < high).any():
        middle = (low + high) // 2
        is_enough = (exceeding(middle, n) * subjects).sum(axis=1) <= worst
        low, high = np.where(is_enough, low, middle + 1), np.where(is_enough, middle, high)
    excess = n * rate * exceeding(high - 1, n - 1) - high[:, None] * exceeding(high, n)
    return np.asarray(worst * high + (excess * subjects).sum(axis=1))


def concentration_curve(role: RoleSums) -> ConcentrationCurve | None:
    cumulative = np.append(0, np.sort(role.errors[role.errors > 0])[::-1].cumsum())
    subjects = int(np.count_nonzero(role.n))
    with_errors = len(cumulative) - 1
    if with_errors == 0:
        return None

    def share(worst: int) -> float:
        return float(cumulative[min(worst, with_errors)] / cumulative[-1])

    percents = [math.ceil(subjects * percent / 100) for percent in range(101)]
    # The curve is steepest within the first percent, so that gets points of its own.
    drawn = sorted({*percents, *(2**power for power in range(percents[1].bit_length()))})
    rate = int(cumulative[-1]) / int(role.n.sum())
    chance = dict(zip(drawn, chance_shares(role.n, rate, np.array(drawn)).tolist(), strict=True))
    return ConcentrationCurve(
        subjects=subjects,
        subjects_with_errors=with_errors,
        worst_1_percent=share(percents[1]),
        worst_5_percent=share(percents[5]),
        worst_25_percent=share(percents[25]),
        subject_shares=tuple(worst / subjects for worst in drawn),
        error_shares=tuple(map(share, drawn)),
        chance_1_percent=chance[percents[1]],
        chance_5_percent=chance[percents[5]],
        chance_25_percent=chance[percents[25]],
        chance_shares=tuple(chance.values()),
    )


def concentration(roles: Roles, named: Members, corners: Members) -> Concentration:
    def share(members: Flags, role: str = "impostor") -> ErrorShare:
        return ErrorShare(
            subjects=int(np.count_nonzero(members)),
            false_rejects=error_share(roles["genuine"].errors, members),
            false_accepts=error_share(roles[role].errors, members),
            genuine_comparisons=error_share(roles["genuine"].n, members),
            impostor_comparisons=error_share(roles[role].n, members),
        )

    return Concentration(
        animals={
            "goats": share(named["goat"]),
            "lambs": share(named["lamb"], "as_reference"),
            "wolves": share(named["wolf"], "as_probe"),
            **{f"{animal}s": share(members) for animal, members in corners.items()},
        },
        false_rejects=concentration_curve(roles["genuine"]),
        false_accepts=concentration_curve(roles["impostor"]),
    )
