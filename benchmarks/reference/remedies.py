"""Normalized and fused scores, from a score table. `halves` gives each subject's half, 0 or 1."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"
LEAST_PARTNERS = 10
RIDGE = 1e-5


def normalized(
    table: pd.DataFrame,
    method: str,
    halves: Mapping[str, int],
    bins: Mapping[str, int] | None = None,
) -> pd.Series:
    """`bins` give each sample's, if samples serve on both sides."""
    if method == "s-norm":
        return sum(normalized(table, each, halves, bins) for each in ("z-norm", "t-norm")) / 2
    owner, partner = [REFERENCE], PROBE
    if method == "t-norm":
        owner, partner, bins = [PROBE, "probe_sample_id"], REFERENCE, None
    impostors = table[table[PROBE] != table[REFERENCE]].dropna()
    scores = pd.Series(np.nan, table.index)
    for half in (0, 1):
        others = impostors[impostors[partner].map(halves) != half]
        cohorts = _cohorts(others, owner, partner, halves)
        rows = table[table[partner].map(halves) == half]
        moves = _moves(rows, others, bins) if bins else 0
        if method == "subject-thresholds":
            fitted = rows.join(offsets(cohorts), owner)
            scores[rows.index] = rows.score - (fitted.offset + fitted.share * moves).fillna(0)
            continue
        usable = cohorts[(cohorts.partners >= LEAST_PARTNERS) & (cohorts["var"] > 0)]
        fitted = rows.join(usable, owner)
        mean, variance = _population(impostors, halves)
        deviations = rows.score - (fitted["mean"] + moves).fillna(mean)
        scores[rows.index] = deviations / np.sqrt(fitted["var"].fillna(variance))
    return scores


def _moves(rows: pd.DataFrame, impostors: pd.DataFrame, bins: Mapping[str, int]) -> pd.Series:
    """How far a genuine row's reference's mean moves without the samples in its probe's bin."""
    moves, by_reference = pd.Series(0.0, rows.index), impostors.groupby(REFERENCE)
    for place, row in rows[rows[PROBE] == rows[REFERENCE]].iterrows():
        own = by_reference.get_group(row[REFERENCE])
        rest = own[own.reference_sample_id.map(bins) != bins[row.probe_sample_id]]
        if len(rest) >= 0.1 * len(own):
            moves[place] = rest.score.mean() - own.score.mean()
    return moves


def _cohorts(
    rows: pd.DataFrame, owner: list[str], partner: str, halves: Mapping[str, int]
) -> pd.DataFrame:
    """Partners are estimated from how many of 64 cells they fill, by their place among the ids."""
    cells = {subject: place % 64 for place, subject in enumerate(sorted(halves))}
    grouped = rows.assign(cell=rows[partner].map(cells)).groupby(owner)
    cohorts = grouped.score.agg(["count", "mean", "var"]).fillna(0)
    with np.errstate(divide="ignore"):
        estimate = -64 * np.log(1 - grouped.cell.nunique() / 64)
    return cohorts.assign(partners=np.minimum(cohorts["count"], estimate))


def _population(impostors: pd.DataFrame, halves: Mapping[str, int]) -> tuple[float, float]:
    references, mean = _cohorts(impostors, [REFERENCE], PROBE, halves), impostors.score.mean()
    squares = references["var"] + (references["mean"] - mean) ** 2
    return mean, np.average(squares, weights=references["count"])


def offsets(cohorts: pd.DataFrame) -> pd.DataFrame:
    deviations = cohorts["mean"] - np.average(cohorts["mean"], weights=cohorts.partners)
    noise = np.average(cohorts["var"], weights=cohorts["count"] - 1) / cohorts.partners
    real = max(0, np.average(deviations**2 - noise, weights=cohorts.partners))
    share = real / (real + noise)
    return pd.DataFrame({"offset": deviations * share, "share": share})


def fused(table: pd.DataFrame, matchers: list[str], halves: Mapping[str, int]) -> pd.Series:
    """Each of `matchers` is a column of scores, with NaN where there is none."""
    probes, references = table[PROBE].map(halves), table[REFERENCE].map(halves)
    scores = pd.Series(np.nan, table.index)
    for (half, *has), rows in table.groupby([references, *(table[m].notna() for m in matchers)]):
        if present := [
            matcher for matcher, is_there in zip(matchers, has, strict=True) if is_there
        ]:
            others = table[(probes != half) & (references != half)].dropna(
                subset=[matchers[0], *present]
            )
            intercept, *weights = logistic(others[present], others[PROBE] == others[REFERENCE])
            scores[rows.index] = intercept + rows[present] @ weights
    return scores


def logistic(scores: pd.DataFrame, is_genuine: pd.Series) -> list[float]:
    """Newton's method, with balanced classes and a slight ridge on the standardized scores."""
    mean, sd = scores.mean().to_numpy(), scores.std(ddof=0).to_numpy()
    x, y = np.c_[np.ones(len(scores)), (scores - mean) / sd], is_genuine.to_numpy()
    shares, weights = np.where(y, 0.5 / y.sum(), 0.5 / (~y).sum()), np.zeros(x.shape[1])
    for _ in range(30):
        p = special.expit(x @ weights)
        curvature = (x.T * shares * p * (1 - p)) @ x + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (shares * (p - y)) + RIDGE * weights)
    return [weights[0] - weights[1:] @ (mean / sd), *(weights[1:] / sd)]
