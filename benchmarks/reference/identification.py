"""The exact figures of identification, from every score of every search."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.reference.comparisons import Comparisons, both_ways

SEARCH = ["probe", "probe_sample"]


class Identification:
    """Unless `is_whole`, a probe is searched only among the subjects that it was compared with."""

    def __init__(self, data: Comparisons, symmetric: bool, top: int, is_whole: bool = True) -> None:
        rows = pd.concat([data.genuine, data.impostor, data.failed.assign(score=-np.inf)])
        rows = both_ways(rows) if symmetric else rows
        candidates = rows.groupby([*SEARCH, "reference"], as_index=False).score.max()
        is_mate = candidates.probe == candidates.reference
        rows = pd.concat([rows, data.own_samples])
        searches = rows[SEARCH].drop_duplicates().set_index(SEARCH)
        searches["mate"] = candidates[is_mate].set_index(SEARCH).score
        self.rivals = candidates[~is_mate].join(searches, on=SEARCH)
        searches["best"] = self.rivals.groupby(SEARCH).score.max()
        searches["rank"] = 1 + self._count(self.rivals.score >= self.rivals.mate, searches)
        in_gallery = searches.index.get_level_values("probe").isin(rows.reference)
        goes_by_rows = not is_whole or symmetric or data.self_comparisons
        searches["mated"] = searches.mate.notna() if goes_by_rows else in_gallery
        searches = searches.fillna(-np.inf)
        searches["rank"] = searches["rank"].where(searches.mate > -np.inf, np.inf)
        self.searches, self.mated = searches, searches[searches.mated]
        self.withheld = is_whole and bool(searches.mated.all())
        self.open = searches if self.withheld else searches[~searches.mated]
        self.found = self.mated.mate.where(self.mated["rank"] <= top, -np.inf)
        self.gallery_size = rows.reference.nunique() if is_whole else None
        self.top, self.sign = top, data.sign

    def _count(self, flags: pd.Series, searches: pd.DataFrame) -> pd.Series:
        by_search = self.rivals.assign(flag=flags).groupby(SEARCH).flag.sum()
        return by_search.reindex(searches.index, fill_value=0)

    def false_candidates(self, threshold: float) -> pd.Series:
        return self._count(self.rivals.score >= threshold, self.open)

    def point(self, threshold: float) -> dict[str, Any]:
        positive, negative = self.open.best >= threshold, self.found < threshold
        return {
            "threshold": self.sign * threshold + 0.0,
            "false_positives": int(positive.sum()),
            "false_negatives": int(negative.sum()),
            "fpir": positive.mean() if len(positive) else None,
            "fnir": negative.mean() if len(negative) else None,
        }

    def rates(self, threshold: float, target: float | None = None) -> dict[str, Any]:
        selectivity = self.false_candidates(threshold).mean() if len(self.open) else None
        return {**self.point(threshold), "selectivity": selectivity, "target_fpir": target}

    def threshold_allowing(self, false_positives: int) -> float | None:
        if (self.open.best > -np.inf).sum() <= false_positives:
            return None
        tried = sorted([*self.open.best, *self.found])
        tried.append(math.nextafter(tried[-1], math.inf))
        return float(next(t for t in tried if (self.open.best >= t).sum() <= false_positives))

    def fpir_in(self, size: int, threshold: float) -> float:
        """In a part of the gallery: 1 - C(N - c, n) / C(N, n)."""
        others = self.gallery_size - self.withheld
        missing = [math.comb(others - c, size) for c in self.false_candidates(threshold)]
        return float(1 - Fraction(sum(missing), len(missing) * math.comb(others, size)))

    def figures(self, threshold: float | None) -> dict[str, Any]:
        ranks, n = self.mated["rank"], len(self.open)
        last = int(ranks[ranks < np.inf].max()) if (ranks < np.inf).any() else min(1, len(ranks))
        decades = [(10.0**-k, n // 10**k) for k in range(1, 12) if n >= 3 * 10**k]
        by_target = [(self.threshold_allowing(allowed), target) for target, allowed in decades]
        steps = range(1, 10 * len(str(n)) + 1)
        curve = {self.threshold_allowing(int(n / 10 ** (step / 10))) for step in steps} - {None}
        is_empty = (self.searches.mate == -np.inf) & (self.searches.best == -np.inf)
        return {
            "gallery_size": self.gallery_size,
            "mated_searches": len(self.mated),
            "unmated_searches": len(self.searches) - len(self.mated),
            "failed_searches": int(is_empty.sum()),
            "mates_withheld": self.withheld,
            "top": self.top,
            "cmc": [(ranks <= rank).mean() for rank in range(1, last + 1)],
            "at_threshold": None if threshold is None else self.rates(threshold),
            "operating_points": [self.rates(*each) for each in by_target if each[0] is not None],
            "open_set": [self.point(each) for each in sorted(curve)],
        }
