"""Normalized and fused scores, from a score table. `halves` gives each subject's half, 0 or 1."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"
LEAST_PARTNERS = 10
RIDGE = 1e-5


def normalized(table: pd.DataFrame, method: str, halves: Mapping[str, int]) -> pd.Series:
    if method == "s-norm":
        return (normalized(table, "z-norm", halves) + normalized(table, "t-norm", halves)) / 2
    owner, partner = [REFERENCE], PROBE
    if method == "t-norm":
        owner, partner = [PROBE, "probe_sample_id"], REFERENCE
    impostors = table[table[PROBE] != table[REFERENCE]].dropna()
    scores = pd.Series(np.nan, table.index)
    for half in (0, 1):
        cohorts = _cohorts(
            impostors[impostors[partner].map(halves) != half], owner, partner, halves
        )
        rows = table[table[partner].map(halves) == half]
        if method == "subject-thresholds":
            scores[rows.index] = rows.score - rows.join(offsets(cohorts), owner).offset.fillna(0)
            continue
        usable = cohorts[(cohorts.partners >= LEAST_PARTNERS) & (cohorts["var"] > 0)]
        fitted = rows.join(usable, owner)
        mean, variance = _population(impostors, halves)
        deviations = rows.score - fitted["mean"].fillna(mean)
        scores[rows.index] = deviations / np.sqrt(fitted["var"].fillna(variance))
    return scores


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


def offsets(cohorts: pd.DataFrame) -> pd.Series:
    deviations = cohorts["mean"] - np.average(cohorts["mean"], weights=cohorts.partners)
    noise = np.average(cohorts["var"], weights=cohorts["count"] - 1) / cohorts.partners
    real = max(0, np.average(deviations**2 - noise, weights=cohorts.partners))
    return (deviations * real / (real + noise)).rename("offset")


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
