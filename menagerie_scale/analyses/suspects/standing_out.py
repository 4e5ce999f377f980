"""The pairs of subjects that stand out from the look-alikes, which every system has."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from menagerie_scale.analyses.suspects.result import SuspectPair
from menagerie_scale.stats.figures import Figures
from menagerie_scale.stats.measurements import QUANTILE_LEVELS

_TIMES_AS_MANY = 6
"""As many false accepts as nine in ten of the listed pairs have at most."""
_RARITY = 0.05


class StandingOut(NamedTuple):
    """Pairs whose best score is like a genuine one. Most false accepts first."""

    by_count: list[SuspectPair]
    """They match far more often than other pairs, and than one of them does with everyone else."""
    by_score: list[SuspectPair]
    """Only their best score is far beyond other pairs', as one misfiled sample's would be."""


def standing_out_in(figures: Figures, pairs: Sequence[SuspectPair]) -> StandingOut:
    genuine, impostor = figures.distributions.genuine, figures.distributions.impostor
    sign = 1 if figures.polarity == "similarity" else -1
    return standing_out(pairs, genuine.quantiles, impostor.quantiles, figures.counts.impostor, sign)


def standing_out(
    pairs: Sequence[SuspectPair],
    genuine: Sequence[float],
    impostor: Sequence[float],
    impostors: int,
    sign: int,
) -> StandingOut:
    """`genuine` and `impostor` are quantiles, and `sign` is -1 for distances."""
    found = StandingOut([], [])
    if not pairs:
        return found
    median = sign * genuine[QUANTILE_LEVELS.index(0.5)]
    high = dict(zip(QUANTILE_LEVELS, sorted(sign * score for score in impostor), strict=True))
    last, upper = np.quantile([sign * pair.score for pair in pairs], [0, 0.75])
    # Many double enrolments would stretch the tail of the list, and hardly that of all scores.
    beyond = min(
        _reach(last, upper, ratio=4, above=len(pairs) / 4),
        _reach(high[0.99], high[0.999], ratio=10, above=impostors / 1000),
    )
    many = _TIMES_AS_MANY * max(np.quantile([pair.false_matches for pair in pairs], 0.9), 1)
    for pair in sorted(pairs, key=lambda pair: -pair.false_matches):
        if sign * pair.score < median or not pair.false_matches:
            continue
        with_others = min(pair.false_matches_with_others, pair.other_false_matches_with_others)
        if pair.false_matches >= many and pair.false_matches > with_others:
            found.by_count.append(pair)
        elif sign * pair.score > beyond:
            found.by_score.append(pair)
    return found


def _reach(lower: float, upper: float, ratio: float, above: float) -> float:
    """Return what the best score seldom passes, if the tail is exponential.

    So many scores lie `above` the upper one, and `ratio` times as many above the lower.
    """
    if upper <= lower or above < 10:
        return math.inf
    return upper + (upper - lower) * math.log(above / _RARITY, ratio)
