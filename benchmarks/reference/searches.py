"""The statistics `extreme` and `rank`: each probe searches the subjects it was compared with."""

import pandas as pd

from benchmarks.reference.comparisons import Comparisons, both_ways

PROBE = ["probe", "probe_sample"]


class Searches:
    def __init__(self, data: Comparisons, symmetric: bool, top: int) -> None:
        rows = pd.concat([data.genuine, data.impostor], ignore_index=True)
        if symmetric:
            rows = both_ways(rows)
        self.rows, self.top = rows, top
        candidates = rows.groupby([*PROBE, "reference"], as_index=False).score.max()
        scores = candidates.groupby(PROBE).score
        candidates["worst_rank"] = scores.rank(method="max", ascending=False).astype(int)
        candidates["best_rank"] = scores.rank(method="min", ascending=False)
        self.mates = candidates[candidates.probe == candidates.reference].set_index(PROBE)
        self.others = candidates[candidates.probe != candidates.reference]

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
