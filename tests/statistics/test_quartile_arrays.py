"""`ms.quartile_test`, on arrays that the user brings."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import menagerie_scale as ms
from tests.score_tables import trials

GENUINE = [None, *range(40)]
IMPOSTOR = [0, *range(40, 0, -1)]


@pytest.mark.parametrize("polarity", ["similarity", "distance"])
@pytest.mark.parametrize("statistic", ["mean", "errors", "extreme", "rank"])
def test_the_subject_table_gives_the_audits_result(statistic, polarity):
    scores = trials(1, rows=3000, subjects=200, failures=0.05)
    scores["probe_sample_id"] = scores.index % 5
    if polarity == "distance":
        scores["score"] = -scores.score
    options = {"statistic": statistic, "polarity": polarity, "alpha": 0.3}
    result = ms.audit(scores, **options)
    table = result.subjects
    found = ms.quartile_test(
        table["genuine_statistic"],
        table["impostor_statistic"],
        genuine_count=table["genuine_count"],
        impostor_count=table["impostor_count"],
        stratum=table["stratum"] if statistic in ("extreme", "rank") else None,
        **options,
    )
    assert found.animal.tolist() == table["animal"].to_pylist()
    for name in vars(found).keys() - {"animal"}:
        assert getattr(found, name) == getattr(result.quartiles, name)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        lambda values: np.array(values, np.float32),
        lambda values: np.ma.masked_equal([-1 if v is None else v for v in values], -1),
        lambda values: [None if v is None else Decimal(v) for v in values],
        pd.Series,
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: dd.from_pandas(pd.Series(values), npartitions=3),
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values[:7], values[7:]]),
    ],
)
def test_every_kind_of_array_gives_the_same(convert):
    found = ms.quartile_test(convert(GENUINE), convert(IMPOSTOR))
    assert found.animal.tolist() == [None] + ["worm"] * 10 + [None] * 20 + ["dove"] * 10
    assert (found.subjects, found.genuine_cuts.low, found.impostor_cuts.high) == (40, 9.5, 30.5)
    assert "worms present, doves present" in repr(found)


def test_columns_of_one_dask_frame_are_computed_together():
    computed = []

    def partition(number):
        computed.append(number)
        return pd.DataFrame({"a": GENUINE, "b": IMPOSTOR})

    frame = dd.from_map(partition, range(2), meta={"a": float, "b": int})
    assert ms.quartile_test(frame.a, frame.b).subjects == 80
    assert sorted(computed) == [0, 1]


@pytest.mark.parametrize("values", [[], [None, None]])
def test_no_subjects_allow_no_test(values):
    assert ms.quartile_test(values, values).worms.verdict == "untestable"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"genuine": [1, 2, 3]}, "genuine has 3, impostor has 2"),
        ({"impostor_count": [1]}, "impostor_count has 1"),
        ({"genuine": ["1", "2"]}, "genuine must hold numbers"),
        ({"genuine": [1, "a"]}, "genuine must hold one number"),
        ({"genuine": [[1], [1, 2]]}, "genuine must hold one number"),
        ({"genuine": np.ones((2, 2))}, "genuine .* has 2 dimensions"),
        ({"genuine": pd.DataFrame({"a": [1, 2]})}, "genuine .* has 2 dimensions"),
        ({"genuine": None}, "genuine .* has 0 dimensions"),
        ({"genuine": pd.Series([1, 2], index=[1, 0])}, "indexes differ"),
        ({"genuine": [1, np.inf]}, "infinite"),
        ({"genuine_count": [1, 0]}, "genuine_count must be a whole number"),
        ({"genuine_count": [1, 2.5]}, "genuine_count must be a whole number"),
        ({"genuine_count": [1, None]}, "genuine_count must be a whole number"),
        ({"alpha": 5}, "alpha.*between 0 and 1"),
        ({"polarity": "high"}, "polarity.*choose from"),
    ],
)
def test_bad_input_says_why(given, message):
    with pytest.raises(ms.InputError, match=message):
        ms.quartile_test(**{"genuine": [1, 2], "impostor": pd.Series([1, 2]), **given})
