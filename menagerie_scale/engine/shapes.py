"""Each class's distribution: moments, quantiles, and the bins in which to count it."""

import math
from collections.abc import Sequence

import numpy as np

from menagerie_scale.engine.ordering import ByClass, Landmark
from menagerie_scale.engine.rank import Stretch, score_moments
from menagerie_scale.kernels.jit import Array
from menagerie_scale.stats.measurements import QUANTILE_LEVELS, Shape

_BINS = 200
_MOST_LATTICE_STEPS = 10**6


def shape_positions(scores: int) -> list[int]:
    """The lowest score, the quantiles and the highest."""
    quantiles = [-(-round(1000 * level) * scores // 1000) - 1 for level in QUANTILE_LEVELS]
    return [0, *quantiles, scores - 1]


def shape_of(stretches: Sequence[Stretch], marks: dict[int, Landmark], which: int) -> Shape:
    scores = sum(stretch.rows for stretch in stretches)
    lowest, *quantiles, highest = (marks[position] for position in shape_positions(scores))
    return Shape(
        *score_moments(stretches),
        minimum=lowest.score,
        maximum=highest.score,
        scores_at_maximum=scores - highest.below[which],
        quantiles=np.array([mark.score for mark in quantiles]),
    )


def histogram_edges(shapes: ByClass[Shape]) -> Array:
    """Equal bins over the scores, but not stretched to reach a far outlier."""
    inner_low = min(float(shape.quantiles[1]) for shape in shapes)
    inner_high = max(float(shape.quantiles[-2]) for shape in shapes)
    reach = (inner_high - inner_low) or math.inf
    low = max(min(shape.minimum for shape in shapes), inner_low - reach)
    high = min(max(shape.maximum for shape in shapes), inner_high + reach)
    landmarks = np.array([[s.minimum, *s.quantiles, s.maximum] for s in shapes])
    if (landmarks % 1 == 0).all() and max(-low, high) < 2**52:
        # Whole numbers of steps in a bin, or an integer matcher's histogram would be a comb.
        width = math.ceil((high - low + 1) / _BINS)
        return np.arange(math.floor(low) - 0.5, high + width, width)
    shares = np.linspace(0, 1, _BINS + 1)
    return np.unique(low * (1 - shares) + math.nextafter(high, math.inf) * shares)


def lattice_edges(impostor: Shape, sign: int) -> Array:
    """Midway between the values of the binomial with the impostor scores' mean and variance."""
    variance = impostor.central_moments[0]
    mean, ends = sign * impostor.mean, (sign * impostor.minimum, sign * impostor.maximum)
    if min(ends) < 0 or max(ends) > 1 or not variance > 0:
        return np.empty(0)
    steps = mean * (1 - mean) / variance
    steps = round(steps) if steps < _MOST_LATTICE_STEPS + 0.5 else 0
    return np.sort(sign * (np.arange(steps) + 0.5) / max(steps, 1))


def counts_between(edges: Array, counted_edges: Array, below_counted: Array, scores: int) -> Array:
    """The counts in the bins that some of the counted edges make."""
    below = below_counted[np.searchsorted(counted_edges, edges)]
    return np.diff(below, prepend=0, append=scores)
