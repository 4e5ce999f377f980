"""Repeated genuine scores and twins. The product samples 16,384 rows; this takes them all."""

import math
from collections import Counter

import numpy as np
import pandas as pd


def copies(rows: pd.DataFrame) -> float:
    """How many times the average score is there for its subject, beyond what ties explain."""
    cells = Counter(zip(rows.probe, rows.score.rank(method="dense").astype(int), strict=True))
    holders = Counter(value for _, value in cells)

    def tells(value: int) -> bool:
        most = min(max(2, 0.05 * len(cells)), 3 + 3 * min(holders[value - 1], holders[value + 1]))
        return 1 < value < len(holders) and holders[value] <= most

    kept = {cell: count for cell, count in cells.items() if tells(cell[1])}
    repeats = sum(count - 1 for count in kept.values())
    neighbours = sum(
        count * cells[who, value + 1]
        for (who, value), count in cells.items()
        if tells(value) or tells(value + 1)
    )
    repeated = sum(count > 1 for count in kept.values())
    owners = rows.sort_values(["score", "probe"]).probe.to_numpy()
    if 10 * (len(cells) - len(holders) + 1) < min((owners[1:] != owners[:-1]).sum(), repeated):
        neighbours = 0
    if repeats - neighbours < 5 + 3 * math.sqrt(neighbours):
        return 1.0
    return (sum(count**2 for count in kept.values()) - neighbours) / sum(kept.values())


def in_twos(rows: pd.DataFrame) -> bool:
    narrow = (rows.score.quantile(0.75) - rows.score.quantile(0.25)) / 9
    least, most = rows.score.min(), rows.score.max()
    low, high, lone = [], [], []
    for _, scores in rows.groupby("probe").score:
        gaps = np.diff(np.sort(scores))
        if len(scores) >= 4:
            low.append(gaps[1] - gaps[0])
            high.append(gaps[-2] - gaps[-1])
        elif len(scores) == 2 and least < scores.min() and scores.max() < most:
            lone.append(narrow - gaps[0])

    def votes(margins: list[float]) -> tuple[int, int]:
        return sum(m > 1e-4 * narrow for m in margins), sum(m < -1e-4 * narrow for m in margins)

    if any(ayes < 1.2 * noes for ayes, noes in (votes(low + lone), votes(high + lone))):
        return False
    ayes, noes = votes(low + high + lone)
    return bool(ayes - noes > 3 * math.sqrt(ayes + noes))
