"""Two audits compared, from the figures and subject tables of each."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from benchmarks.reference.differences import Audit, difference, influence, pairing_factor
from benchmarks.reference.rates import clopper_pearson

CORNERS = ["worm", "dove", "chameleon", "phantom", "none"]
NAMED = {
    "goats": ("goat", "genuine"),
    "lambs": ("lamb", "as_reference"),
    "wolves": ("wolf", "as_probe"),
}


def _log_trials(p: float, interval: list[float]) -> float:
    width = np.ptp(interval)
    return optimize.brentq(lambda x: np.ptp(clopper_pearson(p, math.exp(x))) - width, -2, 25)


def band(figures: dict[str, Any]) -> pd.DataFrame:
    """By target FMR."""
    counts, points = figures["counts"], figures["operating_points"]
    curve = pd.DataFrame(figures["det"]).set_index("target_fmr").sort_index()
    failed = counts["missing_genuine"]
    fnmr = (curve.false_non_matches + failed) / (counts["genuine"] + failed)
    decades = [-math.log(point["target_fmr"]) for point in points]
    trials = {
        "fmr": [_log_trials(point["fmr"], point["fmr_interval"]) for point in points],
        "fnmr": [math.log(point["effective_attempts"]) for point in points],
    }
    rows = {}
    for target, p in fnmr[::-1].items():
        if target > 0.51 or target * counts["impostor"] < 3:
            continue
        n_fmr, n_fnmr = (
            math.exp(np.interp(-math.log(target), decades, x)) for x in trials.values()
        )
        low, high = clopper_pearson(p, n_fnmr)
        if_strict, if_lenient = np.interp(clopper_pearson(target, n_fmr), fnmr.index, fnmr)
        rows[target] = {
            "fnmr": p,
            "fnmr_low": max(0, p - math.hypot(p - low, p - if_lenient)),
            "fnmr_high": min(1, p + math.hypot(high - p, if_strict - p)),
        }
    for point in points:
        low, high = point["fnmr_with_failures_interval"]
        rows[point["target_fmr"]] |= {"fnmr_low": low, "fnmr_high": high}
    return pd.DataFrame.from_dict(rows, orient="index")


def better(first: Audit, second: Audit) -> pd.Series:
    """By target FMR: 1 where the first band is below the second, -1 where above, else 0.

    The bands are narrowed for the shared subjects. Fewer than three targets in a row count for
    nothing.
    """
    a, b = band(first[0]).align(band(second[0]), join="inner")
    decades = sorted(set(a.index) & {1 / 10**power for power in range(1, 13)})
    known = [pairing_factor(influence(first, at), influence(second, at)) for at in decades]
    factor = np.interp(np.log(a.index), np.log(decades), known, left=1, right=1)
    a, b = (x.sub(x.fnmr, axis=0).mul(factor, axis=0).add(x.fnmr, axis=0) for x in (a, b))
    apart = (a.fnmr_high < b.fnmr_low).astype(int) - (b.fnmr_high < a.fnmr_low)
    return apart.where(apart.groupby(apart.diff().ne(0).cumsum()).transform("size") >= 3, 0)


def _chance(a: pd.Series, b: pd.Series, strata: list[pd.Series]) -> dict[str, Any]:
    """Of equal labels, with `b` permuted within strata. A missing label equals nothing."""
    total = mean = 0.0
    free = []
    for _, rows in pd.DataFrame({"a": a, "b": b}).groupby(strata):
        same = (rows.a.to_numpy(float)[:, None] == rows.b.to_numpy(float)).astype(float)
        centred = same - same.mean(0) - same.mean(1)[:, None] + same.mean()
        moments = same.trace(), same.sum() / len(rows), (centred**2).sum() / max(len(rows) - 1, 1)
        total, mean = total + moments[0], mean + moments[1]
        if moments[2] > 1e-9:
            free.append(moments)
    log10_p = None
    if free:
        observed, expected, variance = np.sum(free, axis=0)
        trials = max(math.ceil(expected / max(1 - variance / expected, 1e-6) - 1e-6), observed)
        law = stats.binom(int(trials), expected / trials)
        log10_p = math.log10(min(1, 2 * min(law.cdf(observed), law.sf(observed - 1))))
    return {"both": int(total), "expected": mean, "log10_p": log10_p}


def _overlap(a: pd.Series, b: pd.Series, strata: list[pd.Series]) -> dict[str, Any]:
    sizes = {"subjects": len(a), "first": int(a.sum()), "second": int(b.sum())}
    return sizes | _chance(a.map({True: 1}), b.map({True: 1}), strata)


def _bands(counts: pd.Series) -> pd.Series:
    return np.floor(4 * np.log2(counts.astype(float)))


def _corners(a: pd.DataFrame, b: pd.DataFrame, statistics: list[str]) -> tuple[Any, Any]:
    axes = ["genuine_statistic", "impostor_statistic"]
    placed = a[axes].notna().all(axis=1) & b[axes].notna().all(axis=1)
    a, b, strata = a[placed], b[placed], []
    for table, statistic in zip((a, b), statistics, strict=True):
        if "stratum" in table:
            strata.append(table.stratum)
            continue
        is_rate = statistic in ("errors", "rank")
        strata.append(table.genuine_count if is_rate else _bands(table.genuine_count))
        strata.append(_bands(table.impostor_count))
    x, y = (table.animal.fillna("none") for table in (a, b))
    counts = pd.crosstab(x, y).reindex(index=CORNERS, columns=CORNERS, fill_value=0)
    shares = counts / len(x)
    by_chance = float(shares.sum(axis=1) @ shares.sum(axis=0))
    found = _chance(x.map(CORNERS.index), y.map(CORNERS.index), strata)
    corners = {
        "table": counts.to_numpy().tolist(),
        "agreeing": found.pop("both"),
        "kappa": ((x == y).mean() - by_chance) / (1 - by_chance),
        "adjusted_kappa": ((x == y).sum() - found["expected"]) / (len(x) - found["expected"]),
    }
    each = {f"{name}s": _overlap(x == name, y == name, strata) for name in CORNERS[:4]}
    return corners | found, each


def _animals(a: pd.DataFrame, b: pd.DataFrame, corners: dict[str, Any]) -> dict[str, Any]:
    animals = {}
    for name, (column, role) in NAMED.items():
        scored = (a[f"{role}_count"] > 0) & (b[f"{role}_count"] > 0)
        strata = [_bands(table[f"{role}_count"][scored]) for table in (a, b)]
        animals[name] = _overlap(a[column][scored], b[column][scored], strata)
    animals |= corners
    tested = sorted((x for x in animals.values() if x["log10_p"] is not None), key=_p)
    holm = np.maximum.accumulate([_p(x) + math.log10(7 - at) for at, x in enumerate(tested)])
    for each, log10_p in zip(tested, holm, strict=True):
        each["log10_p"] = min(0, log10_p)
    return animals


def _p(test: dict[str, Any]) -> float:
    return test["log10_p"]


def _errors(a: pd.DataFrame, b: pd.DataFrame, role: str) -> dict[str, Any]:
    def tally(table: pd.DataFrame) -> pd.DataFrame:
        failed = table.genuine_failures if role == "genuine" else 0
        return pd.DataFrame({"wrong": table[f"{role}_errors"], "n": table[f"{role}_count"]}).add(
            failed, axis=0
        )

    x, y = tally(a), tally(b)
    same_trials, scored = x.n.equals(y.n), (x.n > 0) & (y.n > 0)
    x, y = x[scored], y[scored]
    above = [t.wrong * t.n.sum() > t.wrong.sum() * t.n for t in (x, y)]
    fair = [(t.wrong.sum() * t.n // t.n.sum()).clip(upper=100) for t in (x, y)]
    weights, p, q = np.minimum(x.n, y.n), x.wrong / x.n, y.wrong / y.n
    joint, first, second = (np.average(rates, weights=weights) for rates in (p * q, p, q))
    bounds = [(x.wrong + y.wrong - x.n).clip(lower=0).sum(), np.minimum(x.wrong, y.wrong).sum()]
    return _overlap(*above, [_bands(x.n), _bands(y.n), *fair]) | {
        "joint_ratio": joint / (first * second) if first * second else None,
        "shared_errors": bounds if same_trials else None,
    }


def _spearman(x: pd.Series, y: pd.Series) -> dict[str, Any]:
    known = x.notna() & y.notna()
    x, y = x[known].round(9), y[known].round(9)
    products = (x.rank() - (len(x) + 1) / 2) * (y.rank() - (len(x) + 1) / 2)
    z = abs(products.sum()) / math.sqrt((products**2).sum())
    rho = stats.spearmanr(x, y).statistic
    return {"subjects": len(x), "rho": rho, "log10_p": math.log10(2 * stats.norm.sf(z))}


def compare(first: Audit, second: Audit) -> dict[str, Any]:
    """The numbers of one pair in comparison.json."""
    figures = first[0], second[0]
    a, b = first[1].set_index("subject_id").align(second[1].set_index("subject_id"), "inner", 0)
    signs = [1 if each["polarity"] == "similarity" else -1 for each in figures]
    corners, each_corner = _corners(a, b, [each["quartiles"]["statistic"] for each in figures])
    means = [f"{role}_mean" for role in ("genuine", "impostor", "as_reference", "as_probe")]
    return {
        "shared_subjects": len(a),
        "only_first": len(first[1]) - len(a),
        "only_second": len(second[1]) - len(a),
        "differences": {"eer": difference(first, second, "eer", 0.05 / 3)},
        "corners": corners,
        "animals": _animals(a, b, each_corner),
        "correlations": {name: _spearman(signs[0] * a[name], signs[1] * b[name]) for name in means},
        "false_rejects": _errors(a, b, "genuine"),
        "false_accepts": _errors(a, b, "impostor"),
    }
