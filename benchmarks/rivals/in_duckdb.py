"""DuckDB. Each class is ranked apart, which beats a window partitioned by class."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from benchmarks.rivals import PROBE, REFERENCE, Answer, from_rank_sums

# cume_dist() is quicker than a running count(*), and shares its sort with rank().
_WINDOW = """
    SELECT *, (rank() OVER by_score - 1 + {count} * (cume_dist() OVER by_score - 1)) / 2 AS r
    FROM {scores} WINDOW by_score AS (ORDER BY score)
"""
_LEVELS = """
    CREATE TEMP TABLE {scores}_levels AS
    SELECT score, sum(n) OVER (ORDER BY score ROWS UNBOUNDED PRECEDING) - (n + {count}) / 2 AS r
    FROM (SELECT score, count(*) AS n FROM {scores} GROUP BY score)
"""
_BY_SUBJECT = """
    SELECT {keys}, count(*) AS count, avg(score) AS mean, stddev_samp(score) AS std,
        min(score) AS min, max(score) AS max, sum(r) AS rank_sum, sum(r * r) AS rank_squares
    FROM ({ranked}) GROUP BY GROUPING SETS ({keys})
"""


def by_window(files: list[str]) -> Answer:
    return _answer(files, lambda _, scores, count: _WINDOW.format(scores=scores, count=count))


def by_join(files: list[str]) -> Answer:
    def ranked(database: Any, scores: str, count: int) -> str:
        database.execute(_LEVELS.format(scores=scores, count=count))
        return f"SELECT * FROM {scores} JOIN {scores}_levels USING (score)"

    return _answer(files, ranked)


def _answer(files: list[str], ranked: Callable[[Any, str, int], str]) -> Answer:
    with TemporaryDirectory() as spill, duckdb.connect(config={"temp_directory": spill}) as db:
        db.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
        db.read_parquet(files).create_view("scores")
        db.execute(f"CREATE TEMP TABLE genuine AS FROM scores WHERE {PROBE} = {REFERENCE}")
        db.execute(f"CREATE VIEW impostor AS FROM scores WHERE {PROBE} <> {REFERENCE}")
        [(rows,), (genuine,)] = (
            db.sql(f"SELECT count(*) FROM {name}").fetchall()[0] for name in ("scores", "genuine")
        )
        goats, both = (
            db.sql(_BY_SUBJECT.format(keys=keys, ranked=ranked(db, scores, count))).fetchnumpy()
            for scores, count, keys in [
                ("genuine", genuine, PROBE),
                ("impostor", rows - genuine, f"{PROBE}, {REFERENCE}"),
            ]
        )
    lambs, wolves = (
        {name: column[both[other].mask] for name, column in both.items()}
        for other in (PROBE, REFERENCE)
    )
    return from_rank_sums({"goats": goats, "lambs": lambs, "wolves": wolves})
