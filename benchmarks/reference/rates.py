"""Error rates, and intervals that treat the subject as the unit of sampling."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference.comparisons import Comparisons, both_ways


def all_thresholds(data: Comparisons) -> pd.DataFrame:
    """The errors at every observed score, and just past the best."""
    genuine, impostor = np.sort(data.genuine.score), np.sort(data.impostor.score)
    scores = np.union1d(genuine, impostor)
    table = pd.DataFrame({"threshold": np.append(scores, np.nextafter(scores[-1], np.inf))})
    table["false_matches"] = len(impostor) - np.searchsorted(impostor, table.threshold)
    table["false_non_matches"] = np.searchsorted(genuine, table.threshold)
    return table.assign(
        fmr=table.false_matches / len(impostor), fnmr=table.false_non_matches / len(genuine)
    )


def det_curve(table: pd.DataFrame, impostors: int) -> pd.DataFrame:
    """By target FMR, the most permissive threshold that meets it."""
    places = {}
    for step in itertools.count():
        target = 10 ** (-step / 20)
        places[target] = (table.fmr <= target).idxmax()
        if target < min(1 / impostors, 0.001):
            break
    return table.loc[list(places.values())].set_axis(list(places))


def _tally(rows: pd.DataFrame, wrong: pd.Series) -> pd.DataFrame:
    tally = wrong.groupby(rows.probe).agg(errors="sum", n="size")
    return tally.assign(residual=tally.errors - tally.n * wrong.mean())


def _rejections(genuine: pd.DataFrame, threshold: float) -> pd.DataFrame:
    return _tally(genuine, ~(genuine.score >= threshold))


def _acceptances(impostor: pd.DataFrame, threshold: float) -> pd.DataFrame:
    rows = both_ways(impostor[["probe", "reference", "score"]])
    return _tally(rows, rows.score >= threshold)


def _interval(p: float, trials: float, excess: float, k: int, fallback: float) -> list[float]:
    """Clopper-Pearson on as many independent trials as would give the variance `excess`."""
    if p in (0, 1) or k < 2:
        trials = fallback
    elif excess > 0:
        trials = min(trials, p * (1 - p) / (excess * k / (k - 1)))
    low = stats.beta.ppf(0.025, p * trials, (1 - p) * trials + 1) if p > 0 else 0
    high = stats.beta.ppf(0.975, p * trials + 1, (1 - p) * trials) if p < 1 else 1
    return [float(low), float(high)]


def _equal_subjects(tally: pd.DataFrame) -> float:
    return float(tally.n.sum() ** 2 / (tally.n**2).sum())


def _fnmr_interval(tally: pd.DataFrame) -> list[float]:
    n = tally.n.sum()
    variance = (tally.residual**2).sum() / n**2
    return _interval(tally.errors.sum() / n, n, variance, len(tally), _equal_subjects(tally))


def rates_at(data: Comparisons, threshold: float) -> dict[str, Any]:
    failed = data.failed[data.failed.probe == data.failed.reference].assign(score=np.nan)
    genuine, impostor = _rejections(data.genuine, threshold), _acceptances(data.impostor, threshold)
    with_failures = _rejections(pd.concat([data.genuine, failed]), threshold)
    matches, non_matches = int(impostor.errors.sum()) // 2, int(genuine.errors.sum())
    n, k = len(data.impostor), len(impostor)
    fmr = matches / n
    variance = ((impostor.residual**2).sum() - n * fmr * (1 - fmr)) / n**2
    return {
        "threshold": data.sign * threshold,
        "fmr": fmr,
        "fnmr": non_matches / len(data.genuine),
        "fmr_interval": _interval(fmr, n, variance, k, k // 2),
        "fnmr_interval": _fnmr_interval(genuine),
        "false_matches": matches,
        "false_non_matches": non_matches,
        "fnmr_with_failures": with_failures.errors.sum() / with_failures.n.sum(),
        "fnmr_with_failures_interval": _fnmr_interval(with_failures),
        "fmr_thin": matches < 30,
        "fnmr_thin": non_matches < 30,
        "approximate": min(len(genuine), k) <= 30,
    }


def equal_error(data: Comparisons, table: pd.DataFrame, curve: pd.DataFrame) -> dict[str, Any]:
    n_genuine, n_impostor = len(data.genuine), len(data.impostor)
    gap = table.false_matches * n_genuine - table.false_non_matches * n_impostor
    after = (gap <= 0).idxmax()
    before = after - 1
    value = np.interp(0, [gap[after], gap[before]], [table.fnmr[after], table.fnmr[before]])
    threshold = table.threshold[before if gap[before] <= -gap[after] else after]
    at = rates_at(data, threshold)

    ends = value / math.e, value * math.e
    near = curve[curve.fmr.between(*ends) & curve.fnmr.between(*ends)]
    near = pd.concat([near, table.loc[[before, after]]])
    w = np.ptp(near.fmr) / (np.ptp(near.fmr) + np.ptp(near.fnmr))
    genuine, impostor = _rejections(data.genuine, threshold), _acceptances(data.impostor, threshold)
    residual = (w * genuine.residual / n_genuine).add(
        (1 - w) * impostor.residual / n_impostor, fill_value=0
    )
    variance = (residual**2).sum() - (1 - w) ** 2 * at["fmr"] * (1 - at["fmr"]) / n_impostor
    trials = 1 / (w**2 / n_genuine + (1 - w) ** 2 / n_impostor)
    fallback = min(_equal_subjects(genuine), len(impostor) // 2)
    shared = ("threshold", "fmr", "fnmr", "false_matches", "false_non_matches", "approximate")
    return {
        "value": value,
        "interval": _interval(value, trials, variance, len(residual), fallback),
        "thin": at["fmr_thin"] or at["fnmr_thin"],
        **{key: at[key] for key in shared},
    }
