"""Plain dask.dataframe on threads. It has no rank, so scores are counted and ranks looked up."""

from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.base import compute

from benchmarks.rivals import PROBE, REFERENCE, Answer, from_rank_sums

_SUMS = {
    **{name: ("score", name) for name in ("count", "mean", "std", "min", "max")},
    "rank_sum": ("r", "sum"),
    "rank_squares": ("r2", "sum"),
}


def _ranked(scores: Any, counts: pd.Series) -> Any:
    counts = counts.sort_index()
    ranks = counts.cumsum() - (counts + counts.sum()) / 2
    # One look-up builds the hash table, which the threads then share.
    ranks.index.get_indexer(ranks.index[:1])

    def look_up(part: pd.DataFrame) -> pd.DataFrame:
        r = ranks.to_numpy()[ranks.index.get_indexer(part.score)]
        return part.assign(score=part.score.astype("float64"), r=r, r2=r * r)

    return scores.map_partitions(look_up, meta=look_up(scores._meta))


def by_groupby(files: list[str]) -> Answer:
    scores = dd.read_parquet(files)
    same = scores[PROBE] == scores[REFERENCE]
    classes = scores[same], scores[~same]
    counts = compute(*(rows.score.value_counts(sort=False, split_out=1) for rows in classes))
    genuine, impostor = map(_ranked, classes, counts)
    queries = {
        "goats": genuine.groupby(PROBE).agg(**_SUMS),
        "lambs": impostor.groupby(REFERENCE).agg(**_SUMS),
        "wolves": impostor.groupby(PROBE).agg(**_SUMS),
    }
    return from_rank_sums(dict(zip(queries, compute(*queries.values()), strict=True)))
