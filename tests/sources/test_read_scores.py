"""Any source as a lazy Dask DataFrame: the table that an import writes."""

import gc
import io
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import menagerie_scale as ms
from benchmarks.local_cluster import local_cluster
from menagerie_scale.sources import score_frame
from tests.score_tables import PROBE, REFERENCE, trials
from tests.sources.helpers import HEADER, assert_same_audit, named_trials, refused, rows_in, write
from tests.sources.test_dask_frames import counted
from tests.sources.test_same_audit import LONG, SOURCES

VECTORS = np.random.default_rng(0).normal(size=(40, 8))
EVERY_KIND = SOURCES | {
    "embeddings": lambda _: ms.embeddings(VECTORS, np.arange(40) // 4),
    "integer ids and samples": lambda _: trials(0, rows=600, kind="float32", samples=4),
    "imported": lambda f: ms.import_scores(LONG, output=f / "first").folder,
    "dask and pandas": lambda _: [dd.from_pandas(LONG[:99], npartitions=2), LONG[99:]],
}


def made(kind, folder):
    source = EVERY_KIND[kind](folder)
    return source if isinstance(source, tuple) else (source, {})


def stream():
    return io.BytesIO(LONG.to_csv(index=False).encode())


def assert_same_rows(found, wanted):
    pd.testing.assert_frame_equal(found.reset_index(drop=True), wanted.reset_index(drop=True))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_the_rows_and_types_are_those_of_an_import(kind, tmp_path):
    source, options = made(kind, tmp_path)
    frame = ms.read_scores(source, **options)
    ms.import_scores(stream() if kind == "stream" else source, output=tmp_path / "set", **options)
    wanted = dd.read_parquet(tmp_path / "set").compute()
    assert frame.dtypes.equals(wanted.dtypes)
    assert_same_rows(frame.compute(), wanted)
    assert_same_rows(frame[["score", PROBE]].compute(), wanted[["score", PROBE]])
    assert (len(frame), frame.score.max().compute()) == (len(wanted), wanted.score.max())


UNCARRIED = {
    "npz": {"sample_ids": "separate"},
    "embeddings": {"symmetric": True, "polarity": "similarity"},
}


@pytest.mark.parametrize("kind", ["xlsx", "bob 4", "hive", "dask", *UNCARRIED])
def test_its_audit_is_that_of_the_source(kind, tmp_path):
    source, _ = made(kind, tmp_path)
    told = UNCARRIED.get(kind, {})
    assert_same_audit(ms.audit(ms.read_scores(source), **told), ms.audit(source))


def test_no_row_is_read_before_it_is_computed():
    scores = named_trials()
    scores.loc[599, PROBE] = ""
    lazy, computed = counted(scores)
    frame = ms.read_scores(lazy)
    assert not computed
    assert rows_in(frame.partitions[0].compute()) == rows_in(scores[:75])
    assert computed == {0: 1}
    with refused("partition 7, row 75", "is empty"):
        frame.compute()


def test_a_file_that_cannot_be_split_still_gives_small_partitions(tmp_path, monkeypatch):
    monkeypatch.setattr(score_frame, "_MOST_ROWS", 100)
    monkeypatch.setattr(score_frame, "BATCH_ROWS", 30)
    scores = named_trials()
    scores.to_parquet(tmp_path / "one group.parquet")
    scores.to_csv(tmp_path / "scores.csv.gz", index=False)
    for file in tmp_path.iterdir():
        frame = ms.read_scores(file)
        assert frame.map_partitions(len).compute().max() < 130
        assert rows_in(frame.compute()) == rows_in(scores)


@pytest.mark.parametrize("kind", ["stream", "xlsx", "npz", "embeddings", "staged and dask"])
def test_staged_files_last_as_long_as_what_needs_them(kind, tmp_path):
    is_mixed = kind == "staged and dask"
    source = [stream(), dd.from_pandas(LONG)] if is_mixed else made(kind, tmp_path)[0]
    scratch = tmp_path / "scratch"
    frame = ms.read_scores(source, scratch=scratch)
    wanted = frame.score.max().compute()
    derived = frame[frame[PROBE] != "nobody"].score.max()
    del frame
    gc.collect()
    assert derived.compute() == wanted
    del derived
    gc.collect()
    assert not any(scratch.iterdir())


def test_nothing_is_left_by_a_plain_file_or_by_an_error(tmp_path):
    scratch = tmp_path / "scratch"
    frame = ms.read_scores(made("csv", tmp_path)[0], scratch=scratch)
    with refused("no column 'absent'"):
        ms.read_scores(stream(), score="absent", scratch=scratch)
    assert not any(scratch.iterdir()) and len(frame) == len(LONG)


def test_staged_files_are_removed_at_exit(tmp_path):
    program = "import os, menagerie_scale as ms; frame = ms.read_scores('-', scratch='.'); "
    program += "print(len(frame), len(os.listdir()))"
    done = subprocess.run(
        [sys.executable, "-c", program], input=stream().read(), cwd=tmp_path, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"324 1\n", b"")
    assert not any(tmp_path.iterdir())


def test_staged_files_on_an_object_store(s3):
    frame = ms.read_scores(stream(), scratch="s3://bucket/scratch")
    assert len(frame) == len(LONG) and s3.find("bucket")
    del frame
    gc.collect()
    assert not s3.find("bucket")


def test_on_a_cluster(tmp_path):
    with local_cluster(1) as cluster, Client(cluster.address):
        for kind in ("embeddings", "xlsx", "parquet", "dask"):
            frame = ms.read_scores(made(kind, tmp_path)[0], scratch=tmp_path)
            wanted = frame.compute(scheduler="threads")
            assert_same_rows(frame.compute(), wanted)
            assert_same_rows(frame[[REFERENCE]].compute(), wanted[[REFERENCE]])

        # The frame is gone before the cluster reads what it staged.
        frame = ms.read_scores(stream(), scratch=tmp_path)
        cluster.kill_worker()
        persisted = frame.persist()
        del frame
        gc.collect()
        cluster.add_worker()
        assert len(persisted) == len(LONG)

        # A file that has changed gives new rows, though the cluster still holds the old.
        file = write(tmp_path / "changing.csv", HEADER + "a,a,1\n")
        old = ms.read_scores(file).persist()
        assert old.score.sum().compute() == 1
        write(file, HEADER + "a,a,2\n")
        assert ms.read_scores(file).persist().score.sum().compute() == 2
