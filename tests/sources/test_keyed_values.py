"""Any two columns of any table give the groups that pandas would."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import kruskal

import menagerie_scale as ms
from menagerie_scale.io.opening import open_columns
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from tests.sources.helpers import named_trials, refused, write

RANDOM = np.random.default_rng(0)
CODES = pd.Series(RANDOM.integers(4, size=60))
FRAME = pd.DataFrame(
    {"Device": CODES.map("d{}".format), "quality": RANDOM.integers(9, size=60) / 2}
)


def opened(source, value="quality", by="device", batch_rows=7, **options):
    """The source, and its rows as the engine is given them."""
    with open_runtime(RunOptions()) as runtime:
        source = open_columns([source], value, by, ReadOptions(**options), runtime)
        batches = [
            batch
            for part in source.partitions
            for batch in part.read(*(i.compute() for i in part.inputs), batch_rows=batch_rows)
        ]
    for batch in batches:
        assert batch.probe is batch.reference
        assert batch.score.dtype == source.score_type
    keys = [key for batch in batches for key in batch.probe.to_pylist()]
    assert None not in keys and "" not in keys
    values = np.concatenate([batch.score for batch in batches])
    return source, pd.DataFrame({"key": keys, "value": values})


def groups(frame, value="value", by="key"):
    return sorted(sorted(values) for _, values in frame.dropna().groupby(by, observed=True)[value])


def saved(method, name, **options):
    def save(folder):
        getattr(FRAME, method)(folder / name, index=False, **options)
        return folder / name

    return save


CONTAINERS = {
    "parquet": saved("to_parquet", "t.parquet"),
    "hive": saved("to_parquet", "t", partition_cols=["Device"]),
    "csv": saved("to_csv", "t.csv"),
    "decimal commas": saved("to_csv", "t.csv.gz", sep=";", decimal=","),
    "xlsx": saved("to_excel", "t.xlsx"),
    "pandas": lambda _: FRAME,
    "index": lambda _: FRAME.set_index("Device"),
    "polars": lambda _: pl.from_pandas(FRAME).cast({"Device": pl.Categorical}),
    "arrow": lambda _: pa.Table.from_pandas(FRAME),
    "dask": lambda _: dd.from_pandas(FRAME, npartitions=3),
    "other orders": lambda _: [FRAME[:20], FRAME.iloc[20:, ::-1]],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container(container, tmp_path):
    _, rows = opened(CONTAINERS[container](tmp_path))
    assert groups(rows) == groups(FRAME, "quality", "Device")


DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(CODES, "D")
KEYS = {
    "text": FRAME.Device,
    "categories": FRAME.Device.astype("category"),
    "integers": (CODES + 2**60).astype("Int64"),
    "integer categories": CODES.astype("category"),
    "booleans": (CODES > 1).astype("boolean"),
    "floats": CODES.map({0: 0.0, 1: -0.0, 2: 0.3, 3: 0.1 + 0.2}),
    "float32": (CODES / 3).astype("float32"),
    "times": DAYS,
    "zoned times": DAYS.dt.tz_localize("UTC"),
    "dates": DAYS.dt.date,
    "periods": DAYS.dt.to_period("D"),
    "durations": DAYS - DAYS.min(),
    "bins": pd.cut(CODES, 3),
    "decimals": CODES.map(Decimal),
}


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("kind", KEYS)
def test_every_kind_of_key(kind, has_gaps):
    # The gaps fill one batch, and part of the next.
    frame = pd.DataFrame({"device": KEYS[kind], "quality": FRAME.quality})
    frame["device"] = frame.device.mask(has_gaps & (frame.index < 10))
    _, rows = opened(frame)
    assert groups(rows) == groups(frame, "quality", "device")
    assert rows.value.isna().sum() == 10 * has_gaps


@pytest.mark.parametrize(
    "keys",
    [
        pa.array(["a", "", " ", None, "a"]),
        pa.array(["a", "", " ", "", "a"]).dictionary_encode(),
        pa.array([1.5, np.nan, None, np.nan, 1.5]),
    ],
)
def test_rows_without_a_key_count_as_missing(keys):
    _, rows = opened({"device": keys, "quality": [1, 2, 3, 4, 5]})
    assert (groups(rows), len(rows), rows.key.nunique()) == ([[1, 5]], 5, 1)


def test_na_in_text_is_a_gap_among_numbers_and_a_name_among_words(tmp_path):
    file = write(tmp_path / "t.csv", "age,land,quality\n30,NA,1\nNA,DE,2\n30,NA,3\n40,,4\n")
    assert groups(opened(file, by="age")[1]) == [[1, 3], [4]]
    assert groups(opened(file, by="land")[1]) == [[1, 3], [2]]


def test_integer_keys_have_bounds_that_hold_every_key():
    source, rows = opened({"device": [None, 5, 9], "quality": [1, 2, 3]}, batch_rows=1)
    assert source.id_bounds == (5, 9) == (rows.key.min(), rows.key.max())
    assert opened(FRAME)[0].id_bounds is None


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_infinities_are_ranked(dtype):
    values = FRAME.quality.replace({0: -np.inf, 4: np.inf}).astype(dtype)
    frame = FRAME.assign(quality=values)
    _, rows = opened(frame)
    assert np.isfinite(rows.value).all()
    assert kruskal(*groups(rows)) == kruskal(
        *groups(frame.astype({"quality": float}), "quality", "Device")
    )


def test_booleans_count_as_0_and_1(tmp_path):
    frame = FRAME.assign(quality=(FRAME.quality > 2).astype("boolean").mask(CODES.index == 3))
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, frame.astype(object), tmp_path / "t.csv"):
        assert groups(opened(source)[1]) == groups(frame, "quality", "Device")


def test_integers_that_floats_would_merge_are_refused(tmp_path):
    frame = pd.DataFrame({"device": ["a", "b"], "quality": [1, 2**53 + 1]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, frame.astype(str), tmp_path / "t.csv"):
        with refused("2^53"):
            opened(source)


def test_columns_by_number_and_one_column_for_both(tmp_path):
    file = saved("to_csv", "t.csv", header=False)(tmp_path)
    assert groups(opened(file, 2, 1)[1]) == groups(FRAME, "quality", "Device")
    for source in (file, FRAME):
        assert groups(opened(source, 2, 2)[1]) == groups(FRAME, "quality", "quality")


def test_a_wrong_name_is_explained():
    with refused("no column 'qualty' for `value`", "Did you mean 'quality'?"):
        opened(FRAME, value="qualty")
    with refused("no column 'site' for `by`", "'Device', 'quality'"):
        opened(FRAME, by="site")


def test_an_imported_dataset_must_be_whole(tmp_path):
    scores = named_trials()
    ms.import_scores(scores, output=tmp_path / "set")
    _, rows = opened(tmp_path / "set", "score", "probe_subject_id")
    assert groups(rows) == groups(scores, "score", "probe_subject_id")
    (tmp_path / "set" / "_manifest.json").unlink()
    with refused("_manifest.json is missing"):
        opened(tmp_path / "set", "score", "probe_subject_id")
