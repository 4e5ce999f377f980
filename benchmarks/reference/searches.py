"""Identification: each probe searches the gallery of the subjects that it was compared with."""

from typing import Any

import pandas as pd

from benchmarks.reference.comparisons import Comparisons, both_ways

PROBE = ["probe", "probe_sample"]


class Searches:
    def __init__(self, data: Comparisons, symmetric: bool, top: int) -> None:
        rows, failed = pd.concat([data.genuine, data.impostor], ignore_index=True), data.failed
        if symmetric:
            rows, failed = both_ways(rows), both_ways(failed)
        self.rows, self.top, self.sign = rows, top, data.sign
        candidates = rows.groupby([*PROBE, "reference"], as_index=False).score.max()
        scores = candidates.groupby(PROBE).score
        candidates["worst_rank"] = scores.rank(method="max", ascending=False).astype(int)
        candidates["best_rank"] = scores.rank(method="min", ascending=False)
        self.mates = candidates[candidates.probe == candidates.reference].set_index(PROBE)
        self.others = candidates[candidates.probe != candidates.reference]
        failed_mates = failed[failed.probe == failed.reference].set_index(PROBE).index.unique()
        self.failed = failed_mates.difference(self.mates.index)
        best = scores.max()
        self.unmated = best[~best.index.isin(self.mates.index) & ~best.index.isin(self.failed)]

    def extreme(self) -> tuple[pd.Series, pd.Series]:
        worst = self.rows[self.rows.probe == self.rows.reference].groupby(PROBE).score.min()
        best = self.others.groupby(PROBE).score.max()
        return worst.groupby("probe").mean(), best.groupby("probe").mean()

    def rank(self) -> tuple[pd.Series, pd.Series]:
        found, returned = self.mates.worst_rank <= self.top, self.others.best_rank <= self.top
        return found.groupby("probe").mean(), returned.groupby(self.others.reference).mean()

    def counts(self, statistic: str, subjects: pd.DataFrame) -> list[pd.Series]:
        """By subject: the mated probes, then the other counts that the statistic depends on."""
        mated, contested, searched = (
            rows.groupby(subject).size().reindex(subjects.index, fill_value=0)
            for rows, subject in (
                (self.mates, "probe"),
                (self.others.drop_duplicates(PROBE), "probe"),
                (self.others, "reference"),
            )
        )
        a_probe = [
            subjects.genuine_count / mated.clip(lower=1),
            subjects.as_probe_count / contested.clip(lower=1),
        ]
        if statistic == "extreme":
            return [mated, *a_probe, contested]
        return [mated, *a_probe, subjects.as_reference_count / searched.clip(lower=1), searched]

    def _at(self, threshold: float) -> dict[str, Any]:
        positive = self.unmated >= threshold
        negative = (self.mates.score < threshold) | (self.mates.worst_rank > self.top)
        return {
            "threshold": self.sign * threshold,
            "false_positives": int(positive.sum()),
            "false_negatives": int(negative.sum()),
            "fpir": positive.mean() if len(positive) else None,
            "fnir": negative.mean() if len(negative) else None,
        }

    def figures(self, curve: pd.Series, threshold: float) -> dict[str, Any]:
        ranks = self.mates.worst_rank
        return {
            "cmc": [(ranks <= rank).mean() for rank in range(1, ranks.max() + 1)],
            "mated_probes": len(self.mates),
            "unmated_probes": len(self.unmated),
            "failed_probes": len(self.failed),
            "top": self.top,
            "at_threshold": self._at(threshold),
            "open_set": [self._at(point) for point in sorted(set(curve))],
        }
