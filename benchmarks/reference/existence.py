"""Goats, lambs and wolves: whether they exist, and who they are."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from benchmarks.reference import pairs


def moments_and_h(frame: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """The paper's core and no more, for timing: each role's moments by subject, and its H."""
    same = frame.probe_subject_id == frame.reference_subject_id
    scores = frame.score.astype("float64")
    roles = {
        "goats": scores[same].groupby(frame.probe_subject_id[same]),
        "lambs": scores[~same].groupby(frame.reference_subject_id[~same]),
        "wolves": scores[~same].groupby(frame.probe_subject_id[~same]),
    }
    moments = {
        animal: groups.agg(["count", "mean", "std", "min", "max"])
        for animal, groups in roles.items()
    }
    return moments, {animal: _kruskal(groups) for animal, groups in roles.items()}


def _kruskal(groups: Any) -> float:
    return float(stats.kruskal(*(scores.to_numpy() for _, scores in groups)).statistic)


def log10(p: float) -> float:
    """SciPy's tails underflow near 1e-308, and then this is -inf."""
    return math.log10(p) if p > 0 else -math.inf


def _h(rows: pd.DataFrame) -> float | None:
    if rows.subject.nunique() < 2 or rows.score.nunique() < 2:
        return None
    return _kruskal(rows.groupby("subject").score)


def paper_test(rows: pd.DataFrame, alpha: float) -> dict[str, Any]:
    """`rows` has a `subject` column, here and below."""
    sizes, h = rows.groupby("subject").size(), _h(rows)
    if h is None:
        return {"h": None, "df": len(sizes) - 1, "log10_p": None, "verdict": "untestable"}
    p = stats.chi2.sf(h, len(sizes) - 1)
    verdict = "untestable" if sizes.median() < 5 else "present" if p < alpha else "not found"
    return {"h": h, "df": len(sizes) - 1, "log10_p": log10(p), "verdict": verdict}


def rank_icc(rows: pd.DataFrame) -> float | None:
    return _icc(_h(rows), rows.groupby("subject").size())


def impostor_icc(rows: pd.DataFrame) -> float | None:
    effect = pairs.design_effect(rows, rows.r, by_subject=True, errors=0)
    return _icc(_h(rows), rows.groupby("subject").size(), effect, pairs.mean_size(rows))


def _icc(h: float | None, n: pd.Series, effect: float = 1, size: float = 1) -> float | None:
    total, k = int(n.sum()), len(n)
    if h is None or total - size * k <= 1e-9 * total:
        return None
    between, within = h / (k - 1), (total - 1 - h) / (total - k)
    between_pairs = max(0, effect * (total - 1) - size * h) / (total - size * k)
    return float((between - between_pairs) / (between + (_typical(n) - 1) * within))


def _typical(n: pd.Series) -> float:
    return float((n.sum() - (n**2).sum() / n.sum()) / (len(n) - 1))


def _design_effect(rows: pd.DataFrame, r: pd.Series) -> float:
    return max(1, *(pairs.design_effect(rows, r, by_subject) for by_subject in (False, True)))


def independent_scores(rows: pd.DataFrame) -> pd.Series:
    effect = max(1, pairs.design_effect(rows, rows.r, by_subject=True))
    return partners(rows, "subject", "partner").clip(upper=rows.groupby("subject").size() / effect)


def _calibrated_p(
    h: float | None,
    n: pd.Series,
    r: pd.Series,
    inflation: float,
    residual_share: float = 1,
    scores: int | None = None,
) -> float | None:
    """`scores` is how many the ranks stand for, if not one each."""
    scores = scores or len(r)
    total, k = int(n.sum()), len(n)
    if h is None or k < 2 or total < 10 or total == k:
        return None
    base = 2 * (k - 1) * (total - k) / (total + 1)
    kurtosis = (scores - 1) * ((scores + 1) * stats.kurtosis(r) + 6) / ((scores - 2) * (scores - 3))
    variance = max(
        base - g * (base / total + k**2 / total - (1 / n).sum())
        for g in (kurtosis, (kurtosis + 3) / residual_share - 3)
    )
    if variance < 1e-9 * k:
        return None
    h -= (1 - 1 / scores) * np.diff(np.unique(r)).max() ** 2 / (n.median() * (r**2).mean())
    freedom = 2 * (k - 1) ** 2 / (variance * inflation)
    return float(max(stats.chi2.sf(h * f / (k - 1), f) for f in (freedom, max(freedom, 1))))


def plain_p(rows: pd.DataFrame) -> float | None:
    return _calibrated_p(_h(rows), rows.groupby("subject").size(), rows.r, 1)


def _unadjusted_p(rows: pd.DataFrame, inflation: float) -> float | None:
    if (h := _h(rows)) is None:
        return None
    n, effect = rows.groupby("subject").size(), _design_effect(rows, rows.r)
    return _calibrated_p(h / (effect + 0.001 * _typical(n)), n, rows.r, inflation, 1 / effect)


def discounted_test(rows: pd.DataFrame, copies: float) -> tuple[float | None, float | None]:
    """The p-value and the rank ICC, with each score counted as 1 / `copies`."""
    if (h := _h(rows)) is None:
        return None, None
    n = np.ceil(rows.groupby("subject").size() / copies).astype(int)
    h *= (1 - 1 / n.sum()) / (1 - 1 / len(rows)) / copies
    return _calibrated_p(h, n, rows.r, 1, scores=int(n.sum())), _icc(h, n)


def pooled_p(rows: pd.DataFrame) -> float | None:
    if rows.subject.nunique() < 3:
        return None
    means = rows.groupby("subject").r.mean()
    residuals = rows.r - rows.subject.map(means) - rows.partner.map(means).fillna(0)
    shared = pairs.shared_variance(rows, residuals)
    return _unadjusted_p(rows, 1 + 1 / partners(rows, "subject", "partner").median() + shared)


def partners(rows: pd.DataFrame, subject: str, partner: str) -> pd.Series:
    """The product's lower bound on distinct partners: their places in id order, modulo 64."""
    return (rows[f"{partner}_place"] % 64).groupby(rows[subject]).nunique()


def mirrored_share(rows: pd.DataFrame) -> float:
    """Near 1 where subjects' ranks add up to the same in both roles."""
    signed = pd.concat([rows.r.set_axis(rows.subject), -rows.r.set_axis(rows.partner)])
    sums = signed.groupby(level=0).agg(["sum", "size"])
    return max(0.0, float(1 - (sums["sum"] ** 2 / sums["size"]).mean() / (rows.r**2).mean()))


def adjusted_p(rows: pd.DataFrame, alpha: float) -> float | None:
    """Test the ranks that remain when each partner's mean is taken away."""
    by_partner = rows.groupby("partner").r
    if by_partner.ngroups == len(rows) or _h(rows) is None:
        return _unadjusted_p(rows, 1)
    if (mirrored := mirrored_share(rows)) > 0.95:
        return pooled_p(rows)
    rows = rows.assign(
        residual=rows.r - by_partner.transform("mean"),
        freedom=1 - 1 / by_partner.transform("size"),
        n=1,
    )
    sums = rows.groupby("subject")[["residual", "freedom", "n"]].sum().query("freedom > 0")
    squares, k = (rows.residual**2).sum(), len(sums)
    if k < 2 or squares <= 1e-9 * (rows.r**2).sum():
        return None
    h = (sums.residual**2 / sums.freedom).sum() * rows.freedom.sum() / squares
    h *= 1 - min(1, mirrored + (1 - sums.freedom / sums.n).sum()) / k
    overlap = by_partner.ngroups / rows.freedom.sum()
    h /= 1 + mirrored * overlap
    effect = _design_effect(rows, rows.residual)
    h /= effect + 0.001 * _typical(sums.n)
    own_means = rows.groupby("subject").residual.transform("mean")
    inflation = 1 + overlap + min(k / 12, pairs.shared_variance(rows, rows.residual - own_means))
    p = _calibrated_p(h, sums.n, rows.r, inflation, squares / (rows.r**2).sum() / effect)
    confounded = (rows.partner.map(partners(rows, "partner", "subject")) == 1).mean() > 0.5
    return None if p is None or (confounded and p >= alpha) else p


def verdict(p: float | None, alpha: float) -> dict[str, Any]:
    if p is None:
        return {"verdict": "untestable", "log10_p": None}
    return {"verdict": "present" if p < alpha else "not found", "log10_p": log10(p)}


def named(mean_rank: pd.Series, independent_scores: pd.Series, alpha: float) -> pd.Index:
    """The subjects whose mean rank is above 1/4, and too high for chance."""
    if not (beyond := mean_rank > 0.25 + 1e-12).any():
        return mean_rank.index[:0]
    p = np.exp(-independent_scores * mean_rank.map(_rate))
    return mean_rank.index[beyond & (stats.false_discovery_control(p) <= alpha)]


def _rate(t: float) -> float:
    def loss(slope: float) -> float:
        return math.log(-math.expm1(-slope) / slope) + slope * (0.5 - t)

    if t <= 1e-9:
        return 0.0
    return max(0.0, -float(optimize.minimize_scalar(loss, bounds=(0, 2 / (0.5 - t))).fun))
