"""Sort the rows of a score table into genuine, impostor and set aside."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

SWAP_ROLES = {
    "probe": "reference",
    "reference": "probe",
    "probe_sample": "reference_sample",
    "reference_sample": "probe_sample",
}


class Comparisons(NamedTuple):
    """Frames with the columns of `SWAP_ROLES`, `score` (a similarity) and, if scored, `r`."""

    genuine: pd.DataFrame
    impostor: pd.DataFrame
    failed: pd.DataFrame
    self_comparisons: int
    subject_ids: list[str]
    shared_ids: bool
    sign: int
    """Turns a similarity back into the input's units."""
    own_samples: pd.DataFrame
    """The rows that `self_comparisons` counts."""


def classify(frame: pd.DataFrame, polarity: str, sample_ids: str) -> Comparisons:
    sign = {"similarity": 1, "distance": -1}[polarity]
    frame = frame.reset_index(drop=True)
    rows = pd.DataFrame({"score": sign * frame["score"].astype("float64") + 0.0})
    for role in ("probe", "reference"):
        rows[role] = frame[f"{role}_subject_id"].astype(str).str.strip()
        samples = frame.get(f"{role}_sample_id")
        absent = samples is None or samples.nunique() == 1
        rows[f"{role}_sample"] = "" if absent else samples.astype(str).str.strip()

    scored, genuine = np.isfinite(rows.score), rows.probe == rows.reference
    has_ids = (rows.probe_sample != "").any() and (rows.reference_sample != "").any()
    equal = genuine & (rows.probe_sample == rows.reference_sample)
    if has_ids and sample_ids == "auto":
        sample_ids = tell_sample_ids(
            rows.score[equal & scored], rows.score[genuine & ~equal & scored]
        )
    shared = bool(has_ids) and sample_ids == "shared"
    itself = equal & shared
    return Comparisons(
        genuine=ranked(rows[genuine & scored & ~itself]),
        impostor=ranked(rows[~genuine & scored]),
        failed=rows[~scored & ~itself],
        self_comparisons=int(itself.sum()),
        subject_ids=sorted({*rows.probe, *rows.reference}),
        shared_ids=shared,
        sign=sign,
        own_samples=rows[itself],
    )


def tell_sample_ids(equal: Any, others: Any) -> str:
    """Tell from genuine scores whether equal sample ids mean the same sample."""
    if len(equal) == 0:
        return "shared"
    if len(others) >= 20:
        median, percentile = nth_lowest(equal, 0.5), nth_lowest(others, 0.99)
        if median != percentile:
            return "shared" if median > percentile else "separate"
    raise ValueError("the scores do not tell whether sample ids are shared")


def nth_lowest(scores: Any, level: float) -> float:
    return float(np.sort(scores)[math.ceil(round(level * len(scores), 6)) - 1])


def ranked(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(r=(stats.rankdata(rows.score) - (len(rows) + 1) / 2) / len(rows))


def both_ways(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([rows, rows.rename(columns=SWAP_ROLES)], ignore_index=True)


def distinct_pairs(data: Comparisons) -> pd.DataFrame:
    """The genuine rows, with each unordered pair of samples once."""
    rows = data.genuine
    if data.shared_ids:
        samples = rows[["probe_sample", "reference_sample"]]
        forward = rows.probe_sample < rows.reference_sample
        rows = rows.assign(
            first=samples.probe_sample.where(forward, samples.reference_sample),
            second=samples.reference_sample.where(forward, samples.probe_sample),
            own_units=data.sign * rows.score,
        )
        rows = rows.sort_values(["probe_sample", "own_units"])
        return ranked(rows.drop_duplicates(["probe", "first", "second"]))
    rows = rows.sort_values(["probe", "score"])
    if (rows.groupby("probe").size() % 2 == 0).all():
        gaps = rows.score.to_numpy()[1::2] - rows.score.to_numpy()[::2]
        if (gaps <= 0.001 * rows.score.std(ddof=0)).all():
            return ranked(rows.iloc[::2])
    return data.genuine
