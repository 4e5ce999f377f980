"""A cell of the table: how often something happened, and whether that is acceptable."""

import zlib
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
MOST_FALSE_ALARMS = 0.06
LEAST_COVERAGE = 0.90

Promise = Literal["false alarms", "coverage", None]


class Cell(NamedTuple):
    hits: float
    runs: int
    promise: Promise = None

    @property
    def rate(self) -> float:
        return self.hits / self.runs

    @property
    def failed(self) -> bool:
        """Only when the whole 99.9% interval is on the wrong side of the promise."""
        if self.promise is None:
            return False
        low, high = stats.binomtest(int(self.hits), self.runs).proportion_ci(0.999)
        return bool(
            high < LEAST_COVERAGE if self.promise == "coverage" else low > MOST_FALSE_ALARMS
        )

    def __str__(self) -> str:
        return f"**{100 * self.rate:.1f} FAIL**" if self.failed else f"{100 * self.rate:.1f}"


Row = dict[str, Cell]


def repeat(
    trial: Callable[[np.random.Generator], Sequence[float]], seed: str, runs: int
) -> list[float]:
    """Add up each of a trial's outcomes. Seeding by name makes a row the same, run alone or not."""
    rng = np.random.default_rng(zlib.crc32(seed.encode()))
    return list(np.sum([trial(rng) for _ in range(runs)], axis=0, dtype=float))
