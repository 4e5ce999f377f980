"""What pairs of subjects add to the spread of the subjects' sums of impostor ranks."""

import math

import numpy as np
import pandas as pd

SAMPLED_PAIRS = 1 << 14


def _odd_hash(places: np.ndarray) -> np.ndarray:
    word = places.astype(np.uint32) + np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        word = (word ^ word >> shift) * np.uint32(factor)
    return word | 1


def sampled(rows: pd.DataFrame, symmetric: bool, animal: str, subjects: int) -> pd.DataFrame:
    """Flag the rows of the pairs with the lowest hashes, and give the `share` that those are."""
    probe, reference = ("partner", "subject") if animal == "lambs" else ("subject", "partner")
    places = rows[[f"{probe}_place", f"{reference}_place"]].to_numpy(np.uint64)
    first, second = (np.sort(places) if symmetric else places).T
    word = first << 32 | second
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        word = (word ^ word >> shift) * np.uint64(factor)
    product = _odd_hash(first) * _odd_hash(second if symmetric else ~second)
    word = product.astype(np.uint64) << 32 | word >> 32
    lowest = np.unique(word)[:SAMPLED_PAIRS]
    share = float(lowest[-1]) / 2**64 if len(lowest) == SAMPLED_PAIRS else 1.0
    scores = len(rows) // 2 if symmetric else len(rows)
    largest = max(2**18 / scores, 16 / subjects)
    chosen = (word <= lowest[-1]) & (word / 2**64 <= largest)
    return rows.assign(sampled=chosen, share=min(share, largest))


def _by_pair(rows: pd.DataFrame, r: pd.Series) -> pd.DataFrame:
    weight = 1 / rows.groupby("subject").r.transform("size")
    terms = pd.DataFrame({"c": r, "squares": r**2, "n": 1, "weight": weight})[rows.sampled]
    pairs = terms.groupby(
        [rows.subject_place[rows.sampled], rows.partner_place[rows.sampled]]
    ).sum()
    return pairs.assign(weight=pairs.weight / pairs.n)


def design_effect(rows: pd.DataFrame, r: pd.Series, by_subject: bool, errors: int = 2) -> float:
    pairs = _by_pair(rows, r)
    weight = pairs.weight if by_subject else 1
    top, bottom = weight * pairs.c**2, weight * pairs.squares
    if bottom.sum() <= 1e-12:
        return 1.0
    ratio = top.sum() / bottom.sum()
    variance = (1 - rows.share.iloc[0]) * ((top - ratio * bottom) ** 2).sum()
    return float(ratio + errors * math.sqrt(variance) / bottom.sum())


def mean_size(rows: pd.DataFrame) -> float:
    pairs = _by_pair(rows, rows.r)
    return float((pairs.weight * pairs.n**2).sum() / (pairs.weight * pairs.n).sum())


def shared_variance(rows: pd.DataFrame, r: pd.Series) -> float:
    """`r` is free of the effects of both subjects."""
    sums = _by_pair(rows, r).c.reset_index()
    first = (sums[["subject_place", "partner_place"]].rank(method="dense") <= 512).all(axis=1)
    if not first.any():
        return 0.0
    matrix = sums[first].pivot_table("c", "subject_place", "partner_place", fill_value=0).to_numpy()
    lengths = np.sqrt((matrix**2).sum(axis=1))
    matrix = matrix[lengths > 1e-9] / lengths[lengths > 1e-9, None]

    def cycles(m: np.ndarray) -> float:
        by_two_subjects = (m @ m.T) ** 2 - m**2 @ (m**2).T
        return float(by_two_subjects.sum() - by_two_subjects.trace())

    excess = cycles(matrix) - 3 * math.sqrt(8 * max(0, cycles(matrix**2)))
    if excess <= 1e-6:
        return 0.0
    return float(excess * rows.subject.nunique() / (len(lengths) * rows.share.iloc[0]) ** 2)
