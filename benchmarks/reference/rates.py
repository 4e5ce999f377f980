"""Error rates, and intervals that treat the subject as the unit of sampling."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks.reference.comparisons import Comparisons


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


def _tally(subjects: pd.Series, wrong: np.ndarray) -> pd.DataFrame:
    codes, ids = pd.factorize(subjects, sort=True)
    errors, n = np.bincount(codes, wrong).astype(int), np.bincount(codes)
    return pd.DataFrame({"errors": errors, "n": n, "residual": errors - n * wrong.mean()}, ids)


def _rejections(genuine: pd.DataFrame, threshold: float) -> pd.DataFrame:
    return _tally(genuine.probe, ~(genuine.score.to_numpy() >= threshold))


def _acceptances(impostor: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """A false match counts for both its subjects."""
    subjects = pd.concat([impostor.probe, impostor.reference], ignore_index=True)
    return _tally(subjects, np.tile(impostor.score.to_numpy() >= threshold, 2))


def clopper_pearson(p: float, trials: float) -> list[float]:
    low = stats.beta.ppf(0.025, p * trials, (1 - p) * trials + 1) if p > 0 else 0
    high = stats.beta.ppf(0.975, p * trials + 1, (1 - p) * trials) if p < 1 else 1
    return [float(low), float(high)]


class Rate:
    """Of impostor or of genuine rows. A group's is given the `system`'s."""

    def __init__(
        self, rows: pd.DataFrame, threshold: float, impostor: bool, system: "Rate | None" = None
    ) -> None:
        self.n = len(rows)
        self.p, self.own, self.worst, self.subjects = _effects(rows, threshold, impostor)
        self.errors = round(self.p * self.n)
        looser, assumed = 1.0, 1.0
        scored = rows.dropna(subset="score")
        if system:
            worst = _effects(scored, threshold, impostor)[2] if len(scored) else 0
            assumed = 1 + (system.n / system.trials - 1) * max(1, worst / system.worst)
        else:
            looser, assumed = _from_near_misses(scored, threshold, impostor)
        effect = max(self.own, looser)
        self.few_trials = self.n / max(effect, min(assumed, self.worst))
        self.trials = self.few_trials if self.errors < 30 else self.n / effect

    def least_bound(self, p: float) -> float:
        alone = math.sqrt(p * (1 - p) * self.own / self.n)
        alone += 2 * min(p, alone) / self.subjects
        of_one_subject = clopper_pearson(alone, 1 / alone)[1] if 0 < alone < 1 else 0
        return max(of_one_subject, clopper_pearson(min(p, 30 / self.n), self.few_trials)[1])

    def interval(self) -> list[float]:
        low, high = clopper_pearson(self.p, self.trials)
        return [low, max(high, self.least_bound(self.p))]


def _from_near_misses(rows: pd.DataFrame, threshold: float, impostor: bool) -> tuple[float, float]:
    """The design effect with 30 errors more, and the one that is assumed for want of them."""
    is_correct = (rows.score < threshold) if impostor else (rows.score >= threshold)
    correct = rows.score[is_correct]
    near = correct.nlargest(30, keep="all") if impostor else correct.nsmallest(30, keep="all")
    if len(near) > 2000:
        near = near[near != near.iloc[-1]]
    if len(near):
        threshold = near.min() if impostor else np.nextafter(near.max(), np.inf)
    p, effect, worst, _ = _effects(rows, threshold, impostor)
    errors = len(rows) - len(correct)
    scale = min(1, (errors + 60) / (errors + len(near))) if len(near) and p < 1 else 0
    is_blind = (p == 1 or len(near) < 30) and errors < 1000
    return 1 + (effect - 1) * scale, worst if is_blind else 1


def _effects(
    rows: pd.DataFrame, threshold: float, impostor: bool
) -> tuple[float, float, float, int]:
    """The rate, its design effect, the worst that it could have, and the subjects."""
    tally = (_acceptances if impostor else _rejections)(rows, threshold)
    n, k, p = len(rows), len(tally), tally.errors.sum() / tally.n.sum()
    worst = max(1, n / (k // 2)) if impostor else (tally.n**2).sum() / n
    if p == 1 or k < 2:
        return p, worst, worst, k
    if p == 0:
        return p, 1, worst, k
    binomial = n * p * (1 - p)
    twice_counted = binomial if impostor else 0
    r = tally.residual.to_numpy()
    limit = math.sqrt(max((r**2).sum() - twice_counted, binomial)) / (6 if impostor else 3)
    losses = np.where(r < 0, 2 * special.huber(limit, r), r**2)
    return p, max(1, (losses.sum() - twice_counted) / binomial * k / (k - 1)), worst, k


def attempts(data: Comparisons) -> pd.DataFrame:
    failed = data.failed[data.failed.probe == data.failed.reference].assign(score=np.nan)
    return pd.concat([data.genuine, failed], ignore_index=True)


def rates_at(data: Comparisons, threshold: float) -> dict[str, Any]:
    fmr, fnmr = Rate(data.impostor, threshold, True), Rate(data.genuine, threshold, False)
    with_failures = Rate(attempts(data), threshold, False)
    return {
        "threshold": data.sign * threshold,
        "fmr": fmr.p,
        "fnmr": fnmr.p,
        "fmr_interval": fmr.interval(),
        "fnmr_interval": fnmr.interval(),
        "false_matches": fmr.errors,
        "false_non_matches": fnmr.errors,
        "fnmr_with_failures": with_failures.p,
        "fnmr_with_failures_interval": with_failures.interval(),
        "fmr_thin": fmr.errors < 30,
        "fnmr_thin": fnmr.errors < 30,
        "approximate": min(fnmr.subjects, fmr.subjects) <= 30,
    }


def operating_point(
    data: Comparisons, curve: pd.DataFrame, target: float, threshold: float
) -> dict[str, Any]:
    """The FNMR's margins grow by its change along the curve, across the FMR's margins."""
    at, tried = rates_at(data, threshold), attempts(data)
    targets = target + np.array(at["fmr_interval"]) - at["fmr"]
    rejected = np.interp(targets, curve.index[::-1], curve.false_non_matches[::-1])
    for name, n in (("fnmr", len(data.genuine)), ("fnmr_with_failures", len(tried))):
        p, (low, high) = at[name], at[f"{name}_interval"]
        if_strict, if_lenient = (rejected - at["false_non_matches"]) / n
        at[f"{name}_interval"] = [
            max(0, p - math.hypot(p - low, if_lenient)),
            min(1, p + math.hypot(high - p, if_strict)),
        ]
    return at | {"target_fmr": target, "effective_attempts": Rate(tried, threshold, False).trials}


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
    classes = Rate(data.genuine, threshold, False), Rate(data.impostor, threshold, True)
    if value in (0, 1):
        trials = min(rate.trials for rate in classes)
    elif variance > 0:
        trials = min(trials, value * (1 - value) / variance * (1 - 1 / len(residual)))
    low, high = clopper_pearson(value, trials)
    shared = ("threshold", "fmr", "fnmr", "false_matches", "false_non_matches", "approximate")
    return {
        "value": value,
        "interval": [low, max(high, *(rate.least_bound(value) for rate in classes))],
        "thin": at["fmr_thin"] or at["fnmr_thin"],
        **{key: at[key] for key in shared},
    }
