"""The difference of a figure between two audits, from the figures and subject tables of each."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

Audit = tuple[dict[str, Any], pd.DataFrame]


class Influence(NamedTuple):
    residual: pd.Series
    false_matches: pd.Series
    """Their binomial variance. Both are by subject id."""
    step: float
    """The effect of one false match."""
    largest_step: float
    subjects: int


def influence(audit: Audit, figure: str | float) -> Influence:
    """Of "fmr", "fnmr", "eer", or the FNMR at a target FMR."""
    figures, table = audit[0], audit[1].set_index("subject_id")
    suffix = "_at_eer" if figure == "eer" and "genuine_errors_at_eer" in table else ""
    if not isinstance(figure, str):
        suffix = f"_at_1_in_{1 / figure:.0f}"
    failed = 0 if figure == "eer" else table.genuine_failures
    rejects, attempts = table[f"genuine_errors{suffix}"] + failed, table.genuine_count + failed
    accepts, impostors = table[f"impostor_errors{suffix}"], table.impostor_count
    fnmr, fmr = rejects.sum() / attempts.sum(), accepts.sum() / impostors.sum()

    weights, sizes = (1.0, 0.0), [(attempts > 0).sum()]
    if figure == "fmr":
        weights, sizes = (0, 1), [(impostors > 0).sum()]
    elif figure != "fnmr":
        at = figures["eer"]["value"] if figure == "eer" else figure
        curve = pd.DataFrame(figures["det"])[::-1]
        ends = np.array([at / 1.5, at * 1.5])
        rejected = np.interp(ends, curve.target_fmr, curve.false_non_matches)
        slope = np.ptp(rejected) / attempts.sum() / np.ptp(ends)
        weights = (1 / (1 + slope), slope / (1 + slope)) if figure == "eer" else (1, slope)
        sizes.append((impostors > 0).sum())
    u, v = weights[0] / attempts.sum(), weights[1] / (impostors.sum() / 2)
    residual = u * (rejects - fnmr * attempts) + v * (accepts - fmr * impostors)
    return Influence(residual, accepts * (1 - fmr), v, max(u, v), min(sizes))


def pairing_factor(a: Influence, b: Influence) -> float:
    r, s = a.residual.align(b.residual, "inner")
    if len(r) * (r @ s) * abs(r @ s) <= 3**2 * (r @ r) * (s @ s):
        return 1
    x, y = a.false_matches.align(b.false_matches, fill_value=0)
    own = ((x * a.step**2).sum() + (y * b.step**2).sum()) / 2
    own_of_differences = own - np.minimum(x, y).sum() * a.step * b.step
    squares = (a.residual**2).sum() + (b.residual**2).sum()
    differences = (a.residual.sub(b.residual, fill_value=0) ** 2).sum()
    largest = max([a.largest_step, b.largest_step, *(a.residual - b.residual).dropna().abs()])
    paired = max(differences - own_of_differences, differences / 2) + largest**2
    return math.sqrt(min(1, paired / (max(squares - own, squares / 2) + largest**2)))


def difference(first: Audit, second: Audit, figure: str, alpha: float) -> dict[str, Any]:
    """Of "fmr", "fnmr" or "eer", where no threshold was set by a target."""

    def stated(figures: dict[str, Any]) -> list[float]:
        if figure == "eer":
            return [figures["eer"]["value"], *figures["eer"]["interval"]]
        name = "fmr" if figure == "fmr" else "fnmr_with_failures"
        return [figures["system_threshold"][name], *figures["system_threshold"][f"{name}_interval"]]

    (x, x_low, x_high), (y, y_low, y_high) = stated(first[0]), stated(second[0])
    a, b = influence(first, figure), influence(second, figure)
    scale = stats.t.isf(alpha / 2, min(a.subjects, b.subjects) - 1) / stats.norm.isf(0.025)
    scale *= pairing_factor(a, b)
    low = y - x - scale * math.hypot(y - y_low, x_high - x)
    high = y - x + scale * math.hypot(y_high - y, x - x_low)
    return {"before": x, "after": y, "interval": [low, high]}
