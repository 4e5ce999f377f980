"""minDCF by trying every threshold, and minCllr by pooling adjacent violators one at a time."""

import math

import numpy as np
import pandas as pd


def detection_cost(table: pd.DataFrame, prior: float, sign: int) -> dict[str, float]:
    """`table` has the errors at every threshold."""
    costs = (prior * table.fnmr + (1 - prior) * table.fmr) / min(prior, 1 - prior)
    best = table.loc[costs.idxmin()]
    return {
        "prior": prior,
        "min_dcf": costs.min(),
        "threshold": sign * best.threshold,
        "fmr": best.fmr,
        "fnmr": best.fnmr,
        "min_cllr": min_cllr(table),
    }


def min_cllr(table: pd.DataFrame) -> float:
    pools: list[tuple[float, float]] = []
    for genuine, impostor in zip(np.diff(table.fnmr), -np.diff(table.fmr), strict=True):
        while pools and pools[-1][0] * impostor >= genuine * pools[-1][1]:
            genuine, impostor = np.add(pools.pop(), (genuine, impostor))
        pools.append((genuine, impostor))
    return sum(g * math.log2(1 + i / g) + i * math.log2(1 + g / i) for g, i in pools if g and i) / 2
