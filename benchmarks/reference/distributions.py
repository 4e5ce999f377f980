"""The shapes of the two classes, and the single numbers of the second paper."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference.comparisons import nth_lowest

LEVELS = [0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999]


def _variance(scores: pd.Series) -> float:
    return float((scores - scores.iloc[0]).var(ddof=0))


def shape(similarities: pd.Series, sign: int) -> dict[str, Any]:
    scores = sign * similarities
    shifted, varies = scores - scores.iloc[0], _variance(scores) > 0
    return {
        "mean": scores.mean(),
        "sd": _variance(scores) ** 0.5,
        "skewness": stats.skew(shifted) if varies else None,
        "excess_kurtosis": stats.kurtosis(shifted) if varies else None,
        "min": scores.min(),
        "max": scores.max(),
        "quantile_levels": LEVELS,
        "quantiles": sorted(sign * nth_lowest(similarities, level) for level in LEVELS),
    }


def histogram(similarities: pd.Series, edges: Any, sign: int) -> list[int]:
    """Counts in the bins of any ascending edges, given in the input's units."""
    bins = np.digitize(sign * similarities, edges, right=sign < 0)
    return [int(count) for count in np.bincount(bins, minlength=len(edges) + 1)]


def separation(genuine: pd.Series, impostor: pd.Series) -> dict[str, Any]:
    d, vg, vi = genuine.mean() - impostor.mean(), _variance(genuine), _variance(impostor)
    return {
        "fisher_ratio": d**2 / (vg + vi) if vg + vi else None,
        "d_prime": abs(d) / ((vg + vi) / 2) ** 0.5 if vg + vi else None,
        "divergence": (vg / vi + vi / vg - 2 + d**2 * (1 / vg + 1 / vi)) / 2 if vg * vi else None,
    }


def degrees_of_freedom(similarities: pd.Series, sign: int) -> dict[str, Any] | None:
    scores = sign * similarities
    if not scores.between(0, 1).all() or _variance(scores) == 0:
        return None
    p = scores.mean()
    n = p * (1 - p) / _variance(scores)
    return {"n": n, "p": p, "fit": _fit(scores, round(n), p, sign) if round(n) <= 1e6 else None}


def _fit(scores: pd.Series, trials: int, p: float, sign: int) -> dict[str, Any]:
    grid = np.arange(trials + 1)
    observed = np.array(histogram(sign * scores, (grid[:-1] + 0.5) / trials, sign))
    model = stats.binom.pmf(grid, trials, p)
    excess = observed / len(scores) - model
    from_alike_end = pd.DataFrame({"observed": observed, "model": model}).iloc[::-sign].cumsum()
    tail = []
    for level in (10.0**-power for power in itertools.count(1)):
        within = from_alike_end[from_alike_end.model.between(0, level, inclusive="right")]
        if level * len(scores) < 3 or within.empty:
            break
        count, expected = int(within.observed.iloc[-1]), within.model.iloc[-1] * len(scores)
        tail.append(
            {
                "level": level,
                "score": within.index[-1] / trials,
                "observed": count,
                "expected": expected,
                "ratio": count / expected,
            }
        )
    drawn = grid[model >= 0.001 / len(scores) * model.max()]
    drawn = drawn[:: len(drawn) // 400 + 1]
    return {
        "trials": trials,
        "largest_gap": np.abs(excess.cumsum() - excess / 2).max(),
        "tail": tail,
        "scores": list(drawn / trials),
        "density": list(model[drawn] * trials),
    }
