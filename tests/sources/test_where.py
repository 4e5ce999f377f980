"""--where and --instance narrow a table in the stream."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import menagerie_scale as ms
from tests.score_tables import PROBE, REFERENCE
from tests.sources.helpers import (
    HEADER,
    assert_same_audit,
    named_trials,
    refused,
    rows_in,
    rows_of,
    write,
)


@pytest.fixture(scope="module")
def frame():
    frame, rng = named_trials(), np.random.default_rng(1)
    return frame.assign(
        device=rng.choice(["a", "b", "new phone"], 600),
        quality=rng.choice([9, 40, 100, np.nan], 600),
        taken=pd.Timestamp("2024-02-27") + pd.to_timedelta(rng.integers(0, 96, 600), "h"),
        masked=rng.random(600) < 0.5,
        serial=2**60 + rng.integers(0, 2, 600),
    )


def stored(frame, container, folder):
    if container == "csv":
        frame.to_csv(folder / "s.csv", index=False)
    elif container == "decimal commas":
        frame.to_csv(folder / "s.csv.gz", index=False, sep=";", decimal=",")
    elif container == "parquet":
        frame.astype({"device": "category"}).to_parquet(folder / "s.parquet")
    elif container == "dask":
        return dd.from_pandas(frame, npartitions=3)
    elif container == "arrow":
        table = pa.table(frame)
        return table.set_column(3, "device", table["device"].cast(pa.string_view()))
    else:
        return frame
    return folder


CONDITIONS = {
    "device = a": lambda f: f.device == "a",
    "device==new phone": lambda f: f.device == "new phone",
    "4 != 'new phone'": lambda f: f.device != "new phone",
    "Device > a": lambda f: f.device > "a",
    "quality >= 40": lambda f: f.quality >= 40,
    "quality<40.5": lambda f: f.quality < 40.5,
    "quality != 9": lambda f: f.quality != 9,
    'quality == ""': lambda f: f.quality.isna(),
    "taken <= 2024-02-28": lambda f: f.taken < "2024-02-29",
    "taken > 2024-02-28T12:00": lambda f: f.taken > "2024-02-28 12:00",
    "masked == True": lambda f: f.masked,
    f"serial == {2**60 + 1}": lambda f: f.serial == 2**60 + 1,
    "score > -0.5": lambda f: f.score > -0.5,
    f"{PROBE} != s03": lambda f: f[PROBE] != "s03",
}


@pytest.mark.parametrize(
    "container", ["csv", "decimal commas", "parquet", "pandas", "dask", "arrow"]
)
def test_conditions_keep_the_rows_that_pandas_keeps(frame, container, tmp_path):
    source = stored(frame, container, tmp_path)
    for condition, keeps in CONDITIONS.items():
        assert rows_of(source, where=condition) == rows_in(frame[keeps(frame)]), condition
    both = frame[(frame.device == "a") & (frame.quality > 9)]
    assert rows_of(source, where=["device = a", "quality > 9"]) == rows_in(both)


def test_every_command_reads_the_narrower_source(frame, tmp_path):
    wanted, where = frame[frame.device != "a"], "device != a"
    result = ms.audit(frame, where=where)
    assert_same_audit(result, ms.audit(wanted))
    assert result.provenance.options["where"] == [where]
    assert ms.import_scores(frame, where=where, output=tmp_path / "set").rows == len(wanted)
    assert rows_in(ms.read_scores(frame, where=where).compute()) == rows_in(wanted)
    pd.testing.assert_frame_equal(
        ms.subject_stats(frame, where=where).compute(), ms.subject_stats(wanted).compute()
    )


def test_a_hive_key_selects_files_and_the_rest_are_not_read(frame, tmp_path):
    for year in (999, 2024):
        (tmp_path / f"year={year}").mkdir()
    frame.to_csv(tmp_path / "year=2024" / "s.csv", index=False)
    text = (tmp_path / "year=2024" / "s.csv").read_text()
    write(tmp_path / "year=999" / "s.csv", text + "a ragged row\n")
    assert rows_of(tmp_path, where="year > 1000") == rows_in(frame)
    assert rows_of(tmp_path, where="year != 999") == rows_in(frame)


@pytest.mark.parametrize("call", [ms.audit, ms.subject_stats, ms.read_scores, ms.import_scores])
def test_conditions_that_keep_nothing_show_the_values(frame, call, tmp_path):
    options = {"output": tmp_path / "set"} if call is ms.import_scores else {}
    with refused("keeps no row", "'a', 'b', 'new phone'", "values from '2024-02-27"):
        call(frame, where=["device == c", "taken > 2020-01-01"], **options)


def test_a_value_to_leave_out_that_no_row_has_is_a_doubt(frame, tmp_path):
    with refused("'device != c' leaves out no row", "'a', 'b', 'new phone'", "unmatched_values"):
        ms.audit(frame, where=["quality != 9", "device != c"])
    for source in (frame, dd.from_pandas(frame, npartitions=3)):
        with refused("'quality != 41' leaves out no row"):
            ms.read_scores(source, where="quality != 41")
    assert rows_of(frame, where="device != c", accept="unmatched_values") == rows_in(frame)
    assert rows_of(frame, where="score > -100") == rows_in(frame)
    # One row is enough, in either column and in a folder that is then not read.
    for year in range(7):
        (tmp_path / f"year={year}").mkdir()
        write(tmp_path / f"year={year}" / "s.csv", f"{HEADER}a,r{year},0.{year}\n")
    assert len(rows_of(tmp_path, where=["probe != r6", "reference != r6", "year != 5"])) == 5
    with refused("'year != 9' leaves out no row", "'0', '1'"):
        rows_of(tmp_path, where="year != 9")


@pytest.mark.parametrize("column", ["site", "device"])
def test_such_a_value_is_doubted_in_the_key_and_in_its_scores(column):
    pairs = {"probe": ["a", "a", "b"], "reference": ["a", "b", "b"]}
    key, scores = pairs | {"site": list("xxy")}, pairs | {"score": [0.9, 0.1, 0.8]}
    scores["device"] = list("xxy")
    assert len(ms.read_scores(scores, trials=key, where=f"{column} != y").compute()) == 2
    with refused("leaves out no row", "'x', 'y'"):
        ms.read_scores(scores, trials=key, where=f"{column} != z")


def test_bad_cells_count_only_in_kept_rows_and_keep_their_lines(tmp_path):
    path = write(tmp_path / "s.csv", "probe,reference,score,run\na,,1,x\na,a,2,y\nb,,3,z\n")
    assert rows_of(path, where="run = y") == [("a", "a", 2)]
    with refused("line 4", "is empty"):
        rows_of(path, where="run != x")
    with refused("line 2", "'x' in column 'run' is not a number"):
        rows_of(path, where="run > 3")


@pytest.mark.parametrize(
    ("condition", "phrase"),
    [
        ("device", "give a column, one of"),
        ("device =< 3", "give a column, one of"),
        ("device == a and quality > 3", "each condition by itself"),
        ("devise == a", "Did you mean 'device'?"),
        ("print(1) == 1", "there is no column 'print(1)'"),
    ],
)
def test_bad_conditions_are_refused(frame, condition, phrase):
    with refused(phrase):
        rows_of(frame, where=condition)


@pytest.mark.parametrize("options", [{"where": "1 > 0"}, {"instance": "eye"}])
def test_a_source_without_columns_refuses_them_even_beside_a_table(frame, options):
    matrix = ms.matrix(np.eye(2), ["a", "b"], ["a", "b"])
    with refused("have no columns for"):
        rows_of(frame, matrix, **options)


def with_eyes(frame):
    eyes = np.random.default_rng(2).choice(["L", "R"], (2, len(frame)), p=[0.7, 0.3])
    return frame.assign(probe_eye=eyes[0], reference_eye=eyes[1])


@pytest.mark.parametrize("instance", ["eye", "probe_eye", "4,5", "probe_eye, reference_eye"])
def test_each_instance_is_a_subject(instance, tmp_path):
    frame = with_eyes(named_trials())
    crossed = (frame[PROBE] == frame[REFERENCE]) & (frame.probe_eye != frame.reference_eye)
    wanted = frame[~crossed].copy()
    wanted[PROBE] += ":" + wanted.probe_eye
    wanted[REFERENCE] += ":" + wanted.reference_eye
    assert rows_of(frame, instance=instance) == rows_in(wanted)

    imported = ms.import_scores(frame, instance=instance, output=tmp_path / "set")
    assert imported.set_aside == {"other_instances": crossed.sum()}
    for result in (ms.audit(frame, instance=instance), ms.audit(imported.folder)):
        (note,) = (each for each in result.findings if each.kind == "other_instances")
        assert f"leaves out {crossed.sum()} rows" in note.message


def test_one_column_gives_the_instance_of_both_sides():
    table = {"probe": [1, 1, 1], "reference": [1, 1, 2], "score": [9, 8, 1], "finger": [2, 7, 7]}
    wanted = [("1:2", "1:2", 9), ("1:7", "1:7", 8), ("1:7", "2:7", 1)]
    assert rows_of(table, instance="finger") == wanted
