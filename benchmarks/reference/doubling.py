"""Whether genuine pairs are stored both ways without ids to say so, and the goats if they are."""

import math

import pandas as pd

from benchmarks.reference import existence
from benchmarks.reference.comparisons import Comparisons, distinct_pairs


def goats(
    data: Comparisons, symmetric: bool, alpha: float
) -> tuple[float | None, float | None, pd.Index]:
    """The p-value, the rank ICC and those named."""
    rows = distinct_pairs(data).rename(columns={"probe": "subject"})
    ranks = rows.groupby("subject").r
    n, stored = ranks.size(), data.genuine.groupby("probe").size()
    every_row = pd.concat([data.genuine, data.impostor, data.failed])
    has_ids = data.shared_ids or (every_row[["probe_sample", "reference_sample"]] != "").any().all()
    doubled = False
    if not has_ids and not symmetric and stored.max() > 1:
        samples = _cross_matched_samples(every_row)
        if samples is not None and _holds_self_comparisons(data.genuine, samples):
            return None, None, n.index[:0]
        doubled = len(rows) == len(data.genuine) and _is_doubled(data, rows, samples)
    if not doubled:
        named = existence.named(-ranks.mean(), n, alpha)
        return existence.plain_p(rows), existence.rank_icc(rows), named
    if n.max() == 2:
        return None, None, n.index[:0]
    return *existence.halved_test(rows), existence.named(-ranks.mean(), n // 2, alpha)


def _is_doubled(data: Comparisons, rows: pd.DataFrame, samples: pd.Series | None) -> bool:
    n = rows.groupby("subject").size()
    if samples is not None and (n <= (samples * (samples - 1))[n.index]).all():
        return True
    if len(n) < 10:
        return False
    impostor = data.impostor.rename(columns={"probe": "subject", "reference": "partner"})
    if impostor.score.nunique() > 1 and existence.mirrored_share(impostor) > 0.95:
        return True
    return bool(n.max() == 2 and (existence.rank_icc(rows) or 0) > 0.9)


def _cross_matched_samples(rows: pd.DataFrame) -> pd.Series | None:
    same = rows.probe == rows.reference
    subjects = sorted({*rows.probe, *rows.reference})
    genuine, probes, references = (
        ids.value_counts().reindex(subjects, fill_value=0)
        for ids in (rows.probe[same], rows.probe[~same], rows.reference[~same])
    )
    for itself in (0, 1):
        samples = genuine.map(math.isqrt) + 1 - itself
        others = samples * (samples.sum() - samples)
        if (
            (genuine == samples * (samples - 1 + itself)).all()
            and (probes == others).all()
            and (references == others).all()
        ):
            return samples
    return None


def _holds_self_comparisons(genuine: pd.DataFrame, samples: pd.Series) -> bool:
    best = genuine[genuine.score == genuine.score.max()]
    complete = len(genuine) == (samples**2).sum()
    return bool(complete and len(best) == samples.sum() and best.probe.nunique() == len(samples))
