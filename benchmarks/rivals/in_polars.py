"""Polars, on its streaming engine. String ids are quicker as they are than as categoricals."""

from collections.abc import Callable

import polars as pl

from benchmarks.rivals import PROBE, REFERENCE, Answer, from_rank_sums

_SCORE, _RANK = pl.col("score"), pl.col("r")
_SUMS = {
    "count": pl.len(),
    "mean": _SCORE.cast(pl.Float64).mean(),
    "std": _SCORE.cast(pl.Float64).std(),
    "min": _SCORE.min(),
    "max": _SCORE.max(),
    "rank_sum": _RANK.sum(),
    "rank_squares": (_RANK * _RANK).sum(),
}


def by_rank(files: list[str]) -> Answer:
    return _answer(files, lambda scores: scores.with_columns(r=_SCORE.rank() - (pl.len() + 1) / 2))


def by_join(files: list[str]) -> Answer:
    def ranked(scores: pl.LazyFrame) -> pl.LazyFrame:
        count = pl.col("len").cast(pl.Float64)
        levels = scores.group_by("score").len().sort("score")
        levels = levels.select(_SCORE, r=count.cum_sum() - (count + count.sum()) / 2)
        return scores.join(levels.collect(engine="streaming").lazy(), on="score")

    return _answer(files, ranked)


def _answer(files: list[str], ranked: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Answer:
    scores, same = pl.scan_parquet(files), pl.col(PROBE) == pl.col(REFERENCE)
    genuine, impostor = ranked(scores.filter(same)), ranked(scores.filter(~same))
    queries = {
        "goats": genuine.group_by(PROBE).agg(**_SUMS),
        "lambs": impostor.group_by(REFERENCE).agg(**_SUMS),
        "wolves": impostor.group_by(PROBE).agg(**_SUMS),
    }
    tables = pl.collect_all(queries.values(), engine="streaming")
    return from_rank_sums(dict(zip(queries, tables, strict=True)))
