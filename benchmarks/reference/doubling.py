"""Whether genuine pairs are stored both ways without ids to say so, and the goats if they are."""

import math

import pandas as pd

from benchmarks.reference import existence, repeats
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
    copies = 1.0
    if not data.shared_ids:
        copies = repeats.copies(data.genuine) * len(rows) / len(data.genuine)
    if not has_ids and len(rows) == len(data.genuine):
        doubled = doubled or repeats.in_twos(data.genuine)
    if doubled and n.max() == 2:
        return None, None, n.index[:0]
    if doubled:
        copies = max(2, copies) if copies > 1.5 else 2 * copies
    named = existence.named(-ranks.mean(), n // max(1, copies), alpha)
    if copies <= 1:
        return existence.plain_p(rows), existence.rank_icc(rows), named
    return *existence.discounted_test(rows, copies), named


def _is_doubled(data: Comparisons, rows: pd.DataFrame, samples: pd.Series | None) -> bool:
    n = rows.groupby("subject").size()
    if samples is not None and (n <= (samples * (samples - 1))[n.index]).mean() >= 0.8:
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
        complete = (genuine == samples * (samples - 1 + itself))[genuine > 0]
        near = [(role - others).abs() <= 0.02 * others for role in (probes, references)]
        if complete.mean() >= 0.8 and (near[0] & near[1]).mean() >= 0.8:
            return samples
    return None


def _holds_self_comparisons(genuine: pd.DataFrame, samples: pd.Series) -> bool:
    best = genuine[genuine.score == genuine.score.max()]
    complete = len(genuine) == (samples**2).sum()
    return bool(complete and len(best) == samples.sum() and best.probe.nunique() == len(samples))
