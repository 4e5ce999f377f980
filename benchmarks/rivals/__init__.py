"""Other ways to get each subject's moments and the three exact H from Parquet files.

Each is the fastest formulation that we found for its library. DuckDB and Polars keep two, since
the better one depends on how many scores are tied.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

PROBE, REFERENCE = "probe_subject_id", "reference_subject_id"


class Answer(NamedTuple):
    """Both by animal. Moments are a table with count, mean, std, min and max."""

    moments: Mapping[str, Any]
    h: Mapping[str, float]


class Rival(NamedTuple):
    label: str
    module: str
    function: str

    def run(self, folder: Path) -> Answer:
        """Import only this rival's library, so that it pays for no other."""
        function = getattr(import_module(f"{__name__}.{self.module}"), self.function)
        return Answer(*function(part_files(folder)))


RIVALS = {
    "duckdb-window": Rival("DuckDB, window ranks", "in_duckdb", "by_window"),
    "duckdb-join": Rival("DuckDB, count and join", "in_duckdb", "by_join"),
    "polars-rank": Rival("Polars, rank", "in_polars", "by_rank"),
    "polars-join": Rival("Polars, count and join", "in_polars", "by_join"),
    "dask": Rival("dask.dataframe groupbys", "in_dask", "by_groupby"),
    "reference": Rival("Reference (pandas, SciPy)", "in_pandas", "by_reference"),
}


def part_files(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("part-*.parquet")))


def from_rank_sums(tables: Mapping[str, Any]) -> Answer:
    """Finish from tables that also hold each subject's sums of centred ranks and their squares."""
    h = {}
    for animal, table in tables.items():
        count, total = table["count"], table["rank_sum"]
        between = (total * total / count).sum()
        h[animal] = float((count.sum() - 1) * between / table["rank_squares"].sum())
    return Answer(tables, h)
