"""Tail probabilities as log10 p, finite however small.

SciPy's tails underflow near 1e-308. Past that, each is its leading factor, taken in logarithms,
times a continued fraction, which converges in a few terms so far from the centre.
"""

import itertools
import math
import sys
from collections.abc import Callable

import numpy as np
import scipy

_LN10 = math.log(10)
_UNDERFLOW = 1e-250


def chi_square_above(x: float, df: float) -> float:
    a, x = df / 2, max(x, 0) / 2
    if (p := scipy.special.gammaincc(a, x)) > _UNDERFLOW:
        return _log10(p, scipy.special.gammainc(a, x))
    # DLMF 8.9.2, contracted.
    fraction = _continued_fraction(x + 1 - a, lambda i: (i * (a - i), x + 2 * i + 1 - a))
    return (a * math.log(x) - x - math.lgamma(a) - math.log(fraction)) / _LN10


def normal_above(z: float) -> float:
    return float(scipy.special.log_ndtr(-z)) / _LN10


def binomial_at_least(count: float, trials: float, p: float) -> float:
    return _beta_below(count, trials - count + 1, p) if count > 0 else 0.0


def binomial_at_most(count: float, trials: float, p: float) -> float:
    return binomial_at_least(trials - count, trials, 1 - p)


def correlation_beyond(r: float, pairs: int) -> float:
    """Both tails of Pearson's r. A perfect r is taken to miss 1 by a rounding error."""
    if pairs <= 2:
        return 0.0
    return _beta_below((pairs - 2) / 2, 0.5, max((1 - r) * (1 + r), sys.float_info.epsilon))


def hypergeometric_at_least(count: int, population: int, a: int, b: int) -> float:
    """Of the overlap between random subsets of sizes a and b."""
    if count <= max(0, a + b - population):
        return 0.0
    if count * population <= a * b:
        rest = hypergeometric_at_most(count - 1, population, a, b)
        return math.log1p(-(10**rest)) / _LN10
    # The variance is below min(a, b) / 4, so the terms left out are over 20 deviations further.
    last = min(a, b, count + 50 + 10 * math.isqrt(min(a, b)))
    overlap = np.arange(count, last + 1)
    ways = _log_choose(a, overlap) + _log_choose(population - a, b - overlap)
    return float(scipy.special.logsumexp(ways) - _log_choose(population, np.array(b))) / _LN10


def hypergeometric_at_most(count: int, population: int, a: int, b: int) -> float:
    return hypergeometric_at_least(a - count, population, a, population - b)


def doubled(log10_p: float) -> float:
    return min(0.0, log10_p + math.log10(2))


def _log_choose(n: int, k: np.ndarray) -> np.ndarray:
    return np.asarray(
        math.lgamma(n + 1) - scipy.special.gammaln(k + 1) - scipy.special.gammaln(n - k + 1)
    )


def _beta_below(a: float, b: float, x: float) -> float:
    if (p := scipy.special.betainc(a, b, x)) > _UNDERFLOW:
        return _log10(p, scipy.special.betaincc(a, b, x))

    def term(i: int) -> tuple[float, float]:  # DLMF 8.17.22
        m = i // 2
        product = -(a + m) * (a + b + m) if i % 2 else m * (b - m)
        return product * x / ((a + i - 1) * (a + i)), 1

    leading = a * math.log(x) + b * math.log1p(-x) - math.log(a) - float(scipy.special.betaln(a, b))
    return (leading - math.log(_continued_fraction(1, term))) / _LN10


def _log10(p: float, complement: float) -> float:
    return math.log10(p) if p < 0.5 else math.log1p(-complement) / _LN10 + 0.0


def _continued_fraction(first: float, term: Callable[[int], tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)), where term(i) is (ai, bi), by Lentz's method."""
    value, forward, backward = first, first, 0.0
    for numerator, denominator in map(term, itertools.count(1)):
        forward = denominator + numerator / forward
        backward = 1 / (denominator + numerator * backward)
        value *= forward * backward
        # Written so that NaN also ends the loop.
        if not abs(forward * backward - 1) > 1e-13:
            break
    return value
