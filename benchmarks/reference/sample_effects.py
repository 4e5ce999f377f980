"""Subject or sample? Forms every pair of a subject's scores, so it suits small tables only."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.reference import existence
from benchmarks.reference.comparisons import Comparisons, distinct_pairs
from benchmarks.reference.pairs import sampled

SIDES = ("probe", "reference")


def audit_samples(
    data: Comparisons, symmetric: bool, threshold: float, alpha: float, listed: int = 100
) -> tuple[dict[str, Any], dict[str, list[bool]]]:
    """The figures, and the subject table's further columns."""
    every_row = pd.concat([data.genuine, data.impostor, data.failed])
    sides = {side for side in SIDES if (every_row[f"{side}_sample"] != "").any()}
    sides = set() if symmetric and len(sides) < 2 else sides
    figures, columns = {}, {}
    for animal, column, own_sides in (
        ("goats", "persistent_goat", SIDES),
        ("lambs", "persistent_lamb", SIDES if symmetric else ("reference",)),
        ("wolves", "persistent_wolf", SIDES if symmetric else ("probe",)),
    ):
        is_genuine = animal == "goats"
        scored = data.genuine if is_genuine else data.impostor
        failed = data.failed[(data.failed.probe == data.failed.reference) == is_genuine]
        rows = _credited(data, scored, own_sides)
        # A genuine score is credited to two samples, but to one subject.
        once = _credited(data, scored, ["probe"]) if is_genuine else rows
        plain_p = None
        if not is_genuine:
            rows = sampled(rows, symmetric, animal, len(data.subject_ids))
            plain_p = existence.pooled_p(rows) if symmetric else existence.adjusted_p(rows, alpha)
        pairs, named = _all_pairs(once.iloc[:0].assign(x=0.0)), pd.Index([])
        doubled = is_genuine and not data.shared_ids and len(distinct_pairs(data)) < len(scored)
        if sides >= set(own_sides) and not doubled:
            pairs, named = (
                _goats(data, once, rows, alpha) if is_genuine else _impostors(rows, alpha)
            )
        rows = pd.concat([rows, _credited(data, failed.assign(score=np.nan), own_sides)])
        rows = rows[rows.side.isin(sides)]
        if data.shared_ids and len(own_sides) == 2:
            rows = rows.assign(side="either")
        figures[animal] = _test(pairs, (scored.r**2).mean(), alpha, plain_p or 0) | {
            "named": len(named),
            "worst_samples": _worst(rows, once, is_genuine, threshold, data.sign)[:listed],
        }
        columns[column] = [subject in named for subject in data.subject_ids]
    return figures, columns


def _credited(data: Comparisons, rows: pd.DataFrame, sides: Any) -> pd.DataFrame:
    """The rows once for each side, with that side's `subject` and sample (`own`)."""
    place = {subject: index for index, subject in enumerate(data.subject_ids)}

    def sample(side: str) -> pd.Series:
        return rows[side] + "\n" + rows[f"{side}_sample"] + ("" if data.shared_ids else "\n" + side)

    other = dict(zip(SIDES, SIDES[::-1], strict=True))
    credited = pd.concat(
        rows.assign(
            subject=rows[side],
            partner=rows[other[side]],
            side=side,
            sample_id=rows[f"{side}_sample"],
            own=sample(side),
            theirs=sample(other[side]),
        )
        for side in sides
    ).reset_index(drop=True)
    return credited.assign(
        subject_place=credited.subject.map(place), partner_place=credited.partner.map(place)
    )


def _all_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[["subject", "partner", "own", "theirs", "r", "x"]]
    return rows.merge(rows, on="subject", suffixes=("", "_2"))


def _busiest(rows: pd.DataFrame, by: str) -> pd.Series:
    return rows.groupby(["subject", by]).size().groupby("subject").max()


def _goats(
    data: Comparisons, once: pd.DataFrame, twice: pd.DataFrame, alpha: float
) -> tuple[pd.DataFrame, pd.Index]:
    p = _all_pairs(once.assign(x=once.r))
    apart = (p.own != p.own_2) & (p.own != p.theirs_2)
    apart &= (p.theirs != p.own_2) & (p.theirs != p.theirs_2)
    ranks = distinct_pairs(data).groupby("probe").r
    bounds = [
        once.groupby("subject").size() / _busiest(twice, "own"),
        twice.groupby("subject").own.nunique() // 2,
        ranks.size(),
    ]
    return p[apart], existence.named(-ranks.mean(), pd.concat(bounds, axis=1).min(axis=1), alpha)


def _impostors(rows: pd.DataFrame, alpha: float) -> tuple[pd.DataFrame, pd.Index]:
    by_sample, by_partner = rows.groupby("theirs"), rows.groupby("partner")
    baseline = np.select(
        [
            by_sample.subject.transform("nunique") > 1,
            rows.partner.map(existence.partners(rows, "partner", "subject")) > 1,
        ],
        [by_sample.r.transform("mean"), by_partner.r.transform("mean")],
    )
    p = _all_pairs(rows.assign(x=rows.r - baseline))
    ranks = rows.groupby("subject").r
    bounds = [ranks.size() / _busiest(rows, by) for by in ("own", "partner")]
    bounds.append(existence.independent_scores(rows))
    named = existence.named(ranks.mean(), pd.concat(bounds, axis=1).min(axis=1), alpha)
    return p[(p.own != p.own_2) & (p.partner != p.partner_2)], named


def _test(pairs: pd.DataFrame, variance: float, alpha: float, p: float) -> dict[str, Any]:
    """On the ranks `r` and on the residuals `x`, keeping the largest of their p and that given."""
    k, covariances = pairs.subject.nunique(), {}
    for name in ("r", "x"):
        means = pairs.groupby("subject")[name].mean()
        first, second = pairs[name] - means.mean(), pairs[f"{name}_2"] - means.mean()
        products = (first * second).groupby(pairs.subject).mean()
        if k < 10 or products.std() <= 1e-12:
            return {"verdict": "untestable", "log10_p": None, "subject_share": None, "subjects": k}
        covariances[name] = products.mean() + means.var() / k
        p = max(p, stats.norm.sf(covariances[name] / products.sem()))
    return {
        "verdict": "subject" if p < alpha else "not shown",
        "log10_p": existence.log10(p),
        "subject_share": float(covariances["r"] / variance),
        "subjects": k,
    }


def _worst(
    rows: pd.DataFrame, once: pd.DataFrame, is_genuine: bool, threshold: float, sign: int
) -> list[dict[str, Any]]:
    wrong = rows.score < threshold if is_genuine else rows.score >= threshold
    groups = rows.assign(wrong=wrong).groupby(["subject", "sample_id", "side"])
    table = groups.agg(
        scores=("score", "count"),
        rows=("score", "size"),
        errors=("wrong", "sum"),
        mean=("score", "mean"),
        r=("r", "mean"),
        rank_sum=("r", "sum"),
    ).reset_index()
    table["failures"] = table.rows - table.scores
    table = table if is_genuine else table[table.scores > 0]
    whole = once.groupby("subject").r
    others = whole.size().reindex(table.subject).to_numpy() - table.scores
    others_r = (whole.sum().reindex(table.subject).to_numpy() - table.rank_sum) / others.where(
        others > 0
    )
    table = table.assign(
        subject_id=table.subject,
        mean=sign * table["mean"],
        mean_percentile=100 * (table.r + 0.5),
        others_mean_percentile=100 * (others_r + 0.5),
        blame=-table.errors - is_genuine * table.failures,
        goodness=(table.r.fillna(-1) if is_genuine else -table.r).round(12),
    ).sort_values(["blame", "goodness", "subject", "sample_id", "side"])
    names = ["subject_id", "sample_id", "side", "scores", "failures", "errors", "mean"]
    table = table[[*names, "mean_percentile", "others_mean_percentile"]].astype(object)
    return list(table.where(table.notna(), None).to_dict("records"))
