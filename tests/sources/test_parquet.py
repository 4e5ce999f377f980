"""Parquet files, folders of them, and frames."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import menagerie_scale as ms
from menagerie_scale.io.cells import ids
from menagerie_scale.io.formats import parquet
from menagerie_scale.io.opening import open_source
from menagerie_scale.options import ReadOptions, RunOptions
from menagerie_scale.runtime.running import open_runtime
from tests.score_tables import PROBE, REFERENCE, trials, write_parts
from tests.sources.helpers import named_trials, refused, rows_in, rows_of, write

FRAME = named_trials()


def stored(path, probe, reference, score, **how):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({PROBE: probe, REFERENCE: reference, "score": score}), path, **how)
    return path


def test_parts_of_different_types_are_each_read_as_they_are(tmp_path):
    stored(tmp_path / "1.parquet", [7], [2**62 + 1], pa.array([0.5], pa.float32()))
    stored(tmp_path / "2.parquet", ["007"], [" a "], [0.1])
    stored(tmp_path / "10.parquet", [8.0], pa.array(["b"]).dictionary_encode(), [2**40 + 1])
    assert rows_of(tmp_path) == [
        ("7", str(2**62 + 1), 0.5),
        ("007", "a", 0.1),
        ("8", "b", 2**40 + 1),
    ]


def test_hive_keys_are_text(tmp_path):
    for key in ("007", "7", "a%2Fb"):
        (folder := tmp_path / f"probe={key}").mkdir()
        pq.write_table(pa.table({"reference": ["x"], "score": [1.0]}), folder / "0.parquet")
    assert sorted(row[0] for row in rows_of(tmp_path)) == ["007", "7", "a/b"]


def test_a_file_named_twice_is_read_once_and_side_files_not_at_all(tmp_path):
    folder = write_parts(FRAME, tmp_path / "parts", 3)
    for name in ("_SUCCESS", "README.md", ".part.crc"):
        write(folder / name, "no scores")
    (tmp_path / "link").symlink_to(folder)
    assert rows_of(folder, str(folder / "*.parquet"), tmp_path / "link") == rows_in(FRAME)


@pytest.mark.parametrize(
    ("probe", "score", "cause"),
    [
        (["a", None], [1.0, 2.0], "is empty"),
        ([2**60, None], [1.0, 2.0], "is empty"),
        (pa.array(["a", " "]).dictionary_encode(), [1.0, 2.0], "is empty"),
        ([1.0, 1.5], [1.0, 2.0], "store ids as integers or text"),
        (["a", "b"], ["1", "high"], "'high' is not a number"),
        (["a", "b"], [1, 2**53 + 1], "would merge different scores"),
    ],
)
def test_a_bad_cell_is_refused_by_its_row(probe, score, cause, tmp_path):
    with refused("a.parquet, row 2", cause):
        ms.audit(stored(tmp_path / "a.parquet", probe, ["x", "y"], score, row_group_size=1))


def test_a_bad_cell_among_tiny_files_is_refused_by_its_own_file(tmp_path):
    frame = FRAME.copy()
    frame.loc[453, PROBE] = None
    with refused("part-00045.parquet, row 4:"):
        ms.audit(write_parts(frame, tmp_path / "parts", 60))


@pytest.mark.parametrize("size", [0, 3, 500, -5])
def test_a_truncated_file_is_refused(size, tmp_path):
    part = write_parts(FRAME, tmp_path / "parts", 2) / "part-00001.parquet"
    write(part, part.read_bytes()[:size])
    with refused("part-00001.parquet", "cut short" if size else "empty"):
        ms.audit(tmp_path / "parts")


@pytest.mark.parametrize(
    ("name", "phrase"), [("a.csv", "no such file"), ("*.csv", "no score files")]
)
def test_a_missing_source_is_refused(name, phrase, tmp_path):
    with refused(name, phrase):
        ms.audit(tmp_path / name)


def test_a_missing_column_is_refused_even_in_a_later_part(tmp_path):
    folder = write_parts(FRAME, tmp_path / "parts", 2)
    FRAME.drop(columns="score").to_parquet(folder / "part-00002.parquet")
    with refused("part-00002.parquet", "the score"):
        ms.audit(folder)


@pytest.mark.parametrize("stored_as", ["parquet", "arrow"])
def test_a_dictionary_is_checked_once_for_all_its_batches(stored_as, tmp_path, monkeypatch):
    checked, clean = [], ids._clean
    monkeypatch.setattr(ids, "_clean", lambda a, title: checked.append(len(a)) or clean(a, title))
    frame = pd.concat([FRAME] * 30).astype({PROBE: "category", REFERENCE: "category"})
    source = pa.Table.from_pandas(frame, preserve_index=False)
    if stored_as == "parquet":
        pq.write_table(source, source := tmp_path / "a.parquet", store_schema=False)
    assert rows_of(source, batch_rows=1000) == rows_in(frame)
    assert checked == [12, 12]


def test_a_dictionary_that_outgrows_its_limit_loses_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_LARGEST_DICTIONARY", 100)
    names = [f"s{n % 9}" for n in range(17_000)] + [f"t{n}" for n in range(3000)]
    scores = np.arange(20_000.0)
    file = stored(tmp_path / "a.parquet", names, names, scores, dictionary_pagesize_limit=200)
    assert rows_of(file, batch_rows=1500) == list(zip(names, names, scores, strict=True))


def test_the_bounds_of_integer_ids_come_from_the_footers(tmp_path):
    frame = trials(0, rows=40_000)
    frame[[PROBE, REFERENCE]] += 100
    folder = write_parts(frame, tmp_path / "parts", 2)
    with open_runtime(RunOptions()) as runtime:
        assert open_source([folder], ReadOptions(), runtime).id_bounds == (100, 139)
        assert open_source([folder, FRAME], ReadOptions(), runtime).id_bounds is None


def test_mixed_objects_in_a_frame_are_the_same_ids():
    frame = pd.DataFrame(
        {"probe": [7, "7", 7.0], "reference": ["007"] * 3, "score": [1, "2", None]}
    )
    assert rows_of(frame) == [("7", "007", 1), ("7", "007", 2), ("7", "007", None)]


@pytest.mark.parametrize("pattern", [r"^[^/]+", r"^(\w+)/", r"^\w+(?=/)"])
def test_a_pattern_picks_the_subject(pattern):
    frame = pd.DataFrame({"probe": ["a/1", "b/2"], "reference": ["b/1", "b/1"], "score": [1, 2]})
    assert rows_of(frame, subject_pattern=pattern) == [("a", "b", 1), ("b", "b", 2)]
    with refused("row 2", "finds no subject in '/2'"):
        rows_of(frame.assign(probe=["a/1", "/2"]), subject_pattern=pattern)


def test_what_is_no_table_is_refused():
    with refused("ndarray", "ms.matrix"):
        ms.audit(np.eye(3))


@pytest.mark.parametrize("option", [{"gallery": "more.npz"}, {"probe_ids": "ids.txt"}])
def test_an_option_that_would_do_nothing_is_refused(option):
    with refused('format="table"', "has no use for"):
        ms.audit(FRAME, **option)


def test_a_plain_audit_loads_no_other_reader_and_no_unused_step(tmp_path):
    FRAME.to_parquet(tmp_path / "s.parquet")
    code = "import sys, menagerie_scale as ms; ms.audit(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    unused = "io.embeddings io.matrix io.text.table io.formats.frames sources.join sources.advice"
    assert "menagerie_scale.io.formats.parquet" in loaded
    assert not {f"menagerie_scale.{name}" for name in unused.split()} & set(loaded)
