"""Which files are read: each once, none passed over in silence, and none that has changed."""

import bz2
import gc
import gzip
import json
import lzma
import os
import shutil

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import menagerie_scale as ms
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from tests.score_tables import PROBE, REFERENCE
from tests.sources.helpers import named_trials, refused, rows_in, rows_of, write

FRAME = named_trials()
FIRST, SECOND = FRAME[:300], FRAME[300:]
ROWS = rows_in(FRAME)
KEY = "5ecre7" * 10


def save(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        frame.to_csv(path, index=False)
    return path


def kinds(*sources, **options):
    with open_runtime(RunOptions()) as runtime:
        return [
            each.kind for each in open_source(sources, ReadOptions(**options), runtime).findings
        ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".csv.gz"])
@pytest.mark.parametrize(
    ("copy", "kind"),
    [(shutil.copy, "copied_files"), (os.link, "copied_files"), (os.symlink, "files_named_twice")],
)
def test_an_exact_copy_is_read_once(suffix, copy, kind, tmp_path):
    save(SECOND, tmp_path / f"b{suffix}")
    copy(save(FIRST, tmp_path / f"a{suffix}"), tmp_path / f"a (1){suffix}")
    assert rows_of(tmp_path) == ROWS
    assert kinds(tmp_path) == [kind]


def test_a_copied_dataset_is_read_once(tmp_path):
    ms.import_scores(FRAME, output=tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "a copy")
    assert rows_of(tmp_path) == ROWS


RESAVED = {
    "b.parquet": lambda path: FRAME.to_parquet(path, compression="gzip", row_group_size=50),
    "float32.parquet": lambda path: FRAME.astype({"score": "float32"}).to_parquet(path),
    "a.csv": lambda path: FRAME.to_csv(path),
    "rounded.txt": lambda path: FRAME.round(3).to_csv(path, sep=";", decimal=",", index=False),
    "short.csv.gz": lambda path: FIRST[["score", REFERENCE, PROBE]].to_csv(path, index=False),
    "a.tsv": lambda path: FRAME.sort_values("score").round(3).to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("name", RESAVED)
def test_the_same_rows_saved_again_are_a_doubt(name, tmp_path):
    save(FRAME, tmp_path / "a.parquet")
    RESAVED[name](tmp_path / name)
    with refused("move the other", "repeated_files") as stop:
        rows_of(tmp_path)
    assert name in str(stop.value)
    assert "a.parquet" in str(stop.value)
    assert len(rows_of(tmp_path, accept="repeated_files")) > len(FRAME)


def test_files_that_are_only_alike_are_all_read(tmp_path):
    save(FRAME, tmp_path / "sessions/1.csv")
    save(FRAME.assign(score=FRAME.score + 1 / 64), tmp_path / "sessions/2.csv")
    save(FIRST, tmp_path / "halves/a.csv")
    save(SECOND, tmp_path / "halves/a.parquet")
    for probe in "ab":
        save(FIRST.drop(columns=PROBE), tmp_path / f"hive/probe={probe}/0.parquet")
        write(tmp_path / f"attempt-{probe}.csv", "probe,reference,score\nx,y,0\n")
    assert len(rows_of(tmp_path / "sessions")) == 1200
    assert rows_of(tmp_path / "halves") == ROWS
    assert len(rows_of(tmp_path / "hive")) == 600
    assert len(rows_of(tmp_path / "attempt-*")) == 2


def commit(table, number, *actions):
    (table / "_delta_log").mkdir(exist_ok=True)
    write(table / f"_delta_log/{number:020}.json", "\n".join(map(json.dumps, actions)))


@pytest.fixture
def delta(tmp_path):
    save(FIRST.assign(score=0.0), tmp_path / "t/site=a b/old.parquet")
    save(FIRST, tmp_path / "t/site=a b/new.parquet")
    save(SECOND, tmp_path / "t/site=c/0.parquet")
    old, new = {"path": "site=a%20b/old.parquet"}, {"path": "site=a%20b/new.parquet"}
    commit(tmp_path / "t", 0, {"add": old}, {"add": {"path": "site=c/0.parquet"}})
    commit(tmp_path / "t", 1, {"remove": old}, {"add": new})
    return tmp_path / "t"


def test_only_the_live_files_of_a_delta_table_are_read(delta):
    for named in ([delta], [delta.parent], [delta / "**/*.parquet"], sorted(delta.glob("s*/*"))):
        assert rows_of(*named) == ROWS
    assert rows_of(delta / "site=a b") == rows_in(FIRST)
    assert kinds(delta) == ["dead_files"]
    with refused("nothing is left", "Delta log"):
        rows_of(delta / "site=a b/old.parquet")
    (delta / "site=c/0.parquet").unlink()
    with refused("0.parquet", "has lost this file"):
        rows_of(delta)


@pytest.mark.parametrize(
    ("number", "action", "trait"),
    [
        (2, {"add": {"path": "site=c/0.parquet", "deletionVector": {"cardinality": 1}}}, "vectors"),
        (2, {"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "mapped"),
        (2, {"protocol": {"readerFeatures": ["catalogManaged"]}}, "catalogManaged"),
        (2, {"add": {"path": "/elsewhere/0.parquet"}}, "other places"),
        (5, {}, "incomplete list"),
    ],
)
def test_a_delta_table_that_is_more_than_its_files_is_refused(number, action, trait, delta):
    commit(delta, number, action)
    with refused("Delta table", trait, "Export its present rows"):
        rows_of(delta)


@pytest.mark.parametrize(
    ("mark", "kind"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a.properties", "Hudi")]
)
@pytest.mark.parametrize("named", ["", "data", "data/*/*.parquet", "data/site=a/0.parquet"])
def test_iceberg_and_hudi_tables_are_refused(mark, kind, named, tmp_path):
    save(FRAME, tmp_path / "data/site=a/0.parquet")
    (tmp_path / mark).parent.mkdir()
    write(tmp_path / mark, "{}")
    with refused(kind, "Export its present rows"):
        rows_of(tmp_path / named)


@pytest.mark.parametrize("named", ["", "site=a", "*/*.csv"])
def test_an_unfinished_spark_job_is_a_doubt(named, tmp_path):
    save(FIRST, tmp_path / "site=a/part-0.csv")
    draft = save(SECOND, tmp_path / "_temporary/0/task/part-1.csv")
    write(tmp_path / "_SUCCESS", "")
    with refused("_temporary", "unfinished_job"):
        rows_of(tmp_path / named)
    draft.unlink()
    assert kinds(tmp_path / named) == []


@pytest.mark.parametrize("name", ["_b.csv", ".b.parquet", "_late/b.csv", ".late/b.csv", "b.log"])
@pytest.mark.parametrize("named", ["", "*", "**"])
def test_scores_under_a_name_that_is_passed_over_are_a_doubt(name, named, tmp_path):
    save(FIRST, tmp_path / "a.csv")
    hidden = save(SECOND, tmp_path / name)
    with refused(name, "Name each as a further source", "unread_files"):
        rows_of(tmp_path / named)
    assert rows_of(tmp_path / named, hidden) == ROWS


@pytest.mark.parametrize("orient", ["records", "columns", "split"])
def test_scores_in_json_are_a_doubt(orient, tmp_path):
    save(FIRST, tmp_path / "a.csv")
    SECOND.to_json(tmp_path / "b.json", orient=orient)
    with refused("b.json", "CSV file"):
        rows_of(tmp_path)


def test_harmless_files_and_our_own_audits_are_quiet(tmp_path):
    save(FIRST, tmp_path / "north/a.csv")
    save(SECOND, tmp_path / "south/a.csv")
    save(FIRST, tmp_path / ".ipynb_checkpoints/a.csv")
    write(tmp_path / "north/audit.json", json.dumps({"columns": list(FRAME), "rows": 300}))
    write(tmp_path / "run.log", "12:00 started\n12:01 scored 600 pairs\n")
    write(tmp_path / ".DS_Store", b"\0\0\0\1Bud1")
    write(tmp_path / "_SUCCESS", "")
    (tmp_path / ".#lock").symlink_to("nowhere")
    (tmp_path / "north/up").symlink_to(tmp_path)
    result = ms.audit(FRAME)
    result.save(tmp_path / "audit", report=False)
    result.save(tmp_path, report=False)
    assert rows_of(tmp_path) == ROWS
    assert kinds(tmp_path) == []
    result.save(tmp_path / "south", report=False)
    with refused("south/a.csv", "unread_files"):
        rows_of(tmp_path)


@pytest.mark.parametrize("named", ["", "*/*.csv", "**/*.csv"])
def test_links_are_followed_and_broken_ones_refused(named, tmp_path):
    save(FIRST, tmp_path / "all/a/0.csv")
    (tmp_path / "all/b").symlink_to(save(SECOND, tmp_path / "mount/0.csv").parent)
    assert rows_of(tmp_path / "all" / named) == ROWS
    shutil.rmtree(tmp_path / "mount")
    with refused("all/b", "no such file"):
        rows_of(tmp_path / "all" / named)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.csv.gz", "a.npy"])
@pytest.mark.parametrize("batches_before", [0, 2])
def test_a_file_that_changes_during_the_run_is_an_error(name, batches_before, tmp_path):
    def store(frame):
        if name == "a.npy":
            np.save(tmp_path / name, frame.to_records(index=False, column_dtypes=types))
        else:
            save(frame, tmp_path / name)

    types = {PROBE: "U3", REFERENCE: "U3"}
    store(FRAME)
    before = os.stat(tmp_path / name)
    with open_runtime(RunOptions()) as runtime:
        (partition,) = open_source([tmp_path], ReadOptions(), runtime).partitions
        batches = partition.read(batch_rows=50)
        for _ in range(batches_before):
            next(batches)
        while os.stat(tmp_path / name).st_ctime_ns == before.st_ctime_ns:
            store(FRAME.rename(columns={PROBE: REFERENCE, REFERENCE: PROBE}))
            os.utime(tmp_path / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        with refused(name, "changed while it was being read"):
            list(batches)


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet"])
def test_a_reader_that_is_given_up_ends_in_silence(name, tmp_path, monkeypatch):
    ignored, path = [], tmp_path / name
    monkeypatch.setattr("sys.unraisablehook", ignored.append)
    frame = pd.concat([FRAME] * 5).assign(**{PROBE: [""] + ["a"] * 2999})
    save = frame.to_parquet if name.endswith("parquet") else frame.to_csv
    save(path, index=False)
    with open_runtime(RunOptions()) as runtime:
        (partition,) = open_source([path], ReadOptions(), runtime).partitions
        with refused("is empty") as error:
            list(partition.read(batch_rows=50))
        (partition,) = open_source(
            [path], ReadOptions(where="probe_subject_id = a"), runtime
        ).partitions
        half_read = partition.read(batch_rows=50)
        next(half_read)
    path.unlink()
    del error, half_read
    gc.collect()
    assert not ignored


def test_an_object_that_is_replaced_is_an_error(s3):
    store = fsspec.filesystem("s3")
    store.pipe_file("bucket/a.csv", FRAME.to_csv(index=False).encode())
    scores = ms.read_scores("s3://bucket/a.csv")
    assert len(scores.compute()) == 600
    store.pipe_file("bucket/a.csv", FRAME[::-1].to_csv(index=False).encode())
    with refused("a.csv", "changed while it was being read"):
        scores.compute()


def test_a_store_may_forbid_a_look_at_the_folders_above(monkeypatch):
    def exists(path):
        if not path.startswith("/data/mine"):
            raise PermissionError("Access Denied")
        return path in store.store

    store = fsspec.filesystem("memory")
    monkeypatch.setattr(type(store), "store", {})
    store.pipe_file("/data/mine/a.parquet", FRAME.to_parquet())
    monkeypatch.setattr(type(store), "exists", staticmethod(exists))
    assert rows_of("memory://data/mine") == ROWS


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_a_cached_url_is_not_a_local_path(cache, s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(FIRST, tmp_path / "bucket/scores/a.csv")
    fsspec.filesystem("s3").pipe_file("bucket/scores/a.csv", FRAME.to_csv(index=False).encode())
    assert rows_of(f"{cache}::s3://bucket/scores/a.csv") == ROWS
    assert rows_of(f"{cache}::s3://bucket/scores") == ROWS


PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda text: pa.compress(text, "zstd", asbytes=True),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_every_stream_of_a_compressed_file_is_read_and_damage_refused(packer, tmp_path):
    first = PACKERS[packer](FIRST.to_csv(index=False).encode())
    second = PACKERS[packer](SECOND.to_csv(index=False, header=False).encode())
    assert rows_of(write(tmp_path / "a", first + second)) == ROWS
    cuts = (second[:size] for size in (1, 5, 20, len(second) // 2, -1))
    for damaged in (*cuts, b"?" + second[1:], second[:8] + b"????" * 4 + second[24:]):
        with refused("may be damaged or cut short"):
            rows_of(write(tmp_path / "a", first + damaged))
    if packer == "xz":
        for padding in (bytes(4), bytes(200_000)):
            assert rows_of(write(tmp_path / "a", first + padding + second + padding)) == ROWS
    if packer == "zstd":
        skippable = b"\x50\x2a\x4d\x18\4\0\0\0size"
        assert rows_of(write(tmp_path / "a", skippable + first + skippable + second)) == ROWS


@pytest.mark.parametrize("value", ["NULL", "null", "__HIVE_DEFAULT_PARTITION__", ""])
def test_a_partition_without_an_id_is_refused(value, tmp_path):
    save(FIRST.drop(columns=PROBE), tmp_path / "probe=s01/0.parquet")
    save(SECOND.drop(columns=PROBE), tmp_path / f"probe={value}/0.parquet")
    with refused(f"probe={value}/0.parquet", "is empty"):
        rows_of(tmp_path)


@pytest.mark.parametrize("named", [[""], ["*"], ["a.csv", "secret.txt"]])
def test_the_key_is_never_read_as_scores(named, tmp_path):
    key = write(save(FRAME, tmp_path / "a.csv").with_name("secret.txt"), KEY + "\n")
    shutil.copy(key, tmp_path / "secret.bak")
    result = ms.audit([tmp_path / name for name in named], pseudonymize=key)
    assert result.counts.genuine + result.counts.impostor == 600
    assert "key_among_sources" in [finding.kind for finding in result.findings]


def test_the_key_is_never_read_as_a_side_table(tmp_path):
    key = write(tmp_path / "secret", KEY)
    np.save(tmp_path / "a.npy", np.eye(3))
    for source, options in [
        (key, {}),
        (FRAME, {"groups": key, "by": "site"}),
        (tmp_path / "a.npy", {"probe_ids": key, "reference_ids": key}),
    ]:
        with refused("nothing is left to read", "key") as stop:
            ms.audit(source, pseudonymize=key, **options)
        assert KEY[:12] not in str(stop.value)
