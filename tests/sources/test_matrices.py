"""Matrices: their triangles, their diagonals and their labels."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.io.formats import parquet
from menagerie_scale.io.text import table as text
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE
from tests.sources.helpers import refused, rows_of, write

SUBJECTS = np.repeat([f"s{n}" for n in range(8)], 4)
SAMPLES = [f"{subject}/{n}" for n, subject in enumerate(SUBJECTS)]
_NOISE = np.random.default_rng(0).normal(size=(32, 32))
MIRRORED = _NOISE + _NOISE.T + 4 * np.equal.outer(SUBJECTS, SUBJECTS)
np.fill_diagonal(MIRRORED, 20)


def table_of(kept, names=range(1, 33)):
    rows, columns = np.nonzero(kept)
    ids = {PROBE: SUBJECTS[rows], REFERENCE: SUBJECTS[columns]}
    samples = {PROBE_SAMPLE: np.take(names, rows), REFERENCE_SAMPLE: np.take(names, columns)}
    return pd.DataFrame({**ids, **samples, "score": MIRRORED[kept]})


def test_the_diagonal_of_one_set_of_samples_is_set_aside():
    result = ms.audit(ms.matrix(MIRRORED, SUBJECTS))
    assert result.counts.self_comparisons == 32
    assert_agrees(result, table_of(np.ones((32, 32), bool)), sample_ids="shared")


@pytest.mark.parametrize("empty", [np.nan, 0])
@pytest.mark.parametrize(
    "kept", [np.tri(32, dtype=bool), np.tri(32, dtype=bool).T], ids=["low", "up"]
)
def test_an_empty_triangle_means_symmetric(kept, empty, tmp_path):
    source = ms.matrix(np.where(kept, MIRRORED, empty), SUBJECTS)
    for audited in (source, ms.import_scores(source, output=tmp_path / "ds").folder):
        assert_agrees(ms.audit(audited), table_of(kept), symmetric=True, sample_ids="shared")


def test_a_triangle_in_text_with_its_rows_in_another_order(tmp_path):
    kept = ~np.tri(32, dtype=bool)
    frame = pd.DataFrame(np.where(kept, MIRRORED, np.nan), SAMPLES, SAMPLES)
    file = write(tmp_path / "a.csv", frame.sample(frac=1, random_state=0).to_csv())
    result = ms.audit(file, subject_pattern="^[^/]+")
    assert_agrees(result, table_of(kept, SAMPLES), symmetric=True, sample_ids="shared")


def test_with_one_row_a_subject_the_diagonal_is_genuine():
    counts = ms.audit(ms.matrix(_NOISE + 5 * np.eye(32), range(32))).counts
    assert (counts.genuine, counts.self_comparisons) == (32, 0)


def test_a_symmetric_matrix_of_samples_needs_subjects():
    with refused("no genuine rows", "32 ids are 8 subjects"):
        ms.audit(ms.matrix(MIRRORED, SAMPLES))


def test_symmetric_is_refused_for_both_triangles():
    with refused("both directions"):
        ms.audit(ms.matrix(MIRRORED, SUBJECTS), symmetric=True)


WIDE = pd.DataFrame(
    np.random.default_rng(1).normal(size=(12, 300)).round(4),
    [f"r{n}" for n in range(12)],
    [f"r{n}" for n in range(300)],
)
WIDE_ROWS = [(*ids, score) for ids, score in WIDE.stack().items()]


@pytest.mark.parametrize(
    "content",
    [
        WIDE.to_csv(),
        WIDE.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        WIDE.to_csv(quoting=2),
        WIDE.to_csv(sep=" ", index_label=False),
        "Matcher A\n\n" + WIDE.to_csv().replace("\nr7", "\n\n# later\nr7"),
        WIDE.to_csv(index_label="probe"),
    ],
    ids=["plain", "semicolons", "quoted labels", "no corner", "notes", "named corner"],
)
def test_wide_text(content, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "RANGE_BYTES", 1)
    assert rows_of(write(tmp_path / "a.csv", content), batch_rows=250) == WIDE_ROWS


@pytest.mark.parametrize("width", [5, 300])
@pytest.mark.parametrize("note", ["# second day", "#later"])
def test_a_note_that_a_spreadsheet_has_padded_is_no_row(note, width, tmp_path):
    frame = WIDE.iloc[:, :width]
    content = frame.to_csv().replace("\nr7", f"\n{note}{',' * width}\nr7", 1)
    assert note in content
    rows = [(*ids, score) for ids, score in frame.stack().items()]
    assert rows_of(write(tmp_path / "a.csv", content), batch_rows=9999) == rows


def test_a_row_too_wide_to_inspect_is_still_checked_whole(tmp_path):
    frame = pd.DataFrame(np.eye(3, 5000) / 2).add_prefix("r").add_prefix("r", axis=0)
    assert rows_of(write(tmp_path / "a.csv", frame.to_csv()), batch_rows=9999) == [
        (*ids, score) for ids, score in frame.stack().items()
    ]
    with refused("line 2: in column 2502, 'x'"):
        rows_of(write(tmp_path / "a.csv", frame.assign(r2500="x").to_csv()))


def test_wide_parquet_is_read_in_bands(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_READER_BYTES", 70 * 4096)
    WIDE.to_parquet(tmp_path / "a.parquet", row_group_size=5)
    found = rows_of(tmp_path / "a.parquet", batch_rows=1000)
    assert found != WIDE_ROWS
    assert sorted(found) == sorted(WIDE_ROWS)


@pytest.mark.parametrize("columns", [12, 300])
@pytest.mark.parametrize(("cells", "cause"), [("r7,1,", "cells"), ("r7,x", "is not a number")])
def test_a_bad_row_is_refused_by_its_line(columns, cells, cause, tmp_path):
    content = WIDE.iloc[:, :columns].to_csv().replace("\nr7,", f"\n{cells}")
    with refused("a.csv, line 9:", cause):
        ms.audit(write(tmp_path / "a.csv", content))


@pytest.mark.parametrize("layout", ["auto", "matrix"])
@pytest.mark.parametrize("corner", ["", "probe"])
@pytest.mark.parametrize("labels", [10, 11, 13])
def test_a_header_that_does_not_fit_is_refused(labels, corner, layout, tmp_path):
    header = ",".join([corner, *WIDE.columns[:labels]])
    file = write(tmp_path / "a.csv", header + "\n" + WIDE.iloc[:, :12].to_csv(header=False))
    with refused("a.csv, line 2:", f"13 comma-separated cells, where the table has {labels + 1}"):
        ms.audit(file, format=layout)


def test_labels_that_do_not_fit_are_refused(tmp_path):
    np.save(file := tmp_path / "a.npy", MIRRORED)
    ids, few = (write(tmp_path / f"{n}.txt", "\n".join(SUBJECTS[:n])) for n in (32, 31))
    with refused("31.txt", "31 ids for the 32 rows"):
        ms.audit(file, probe_ids=few, reference_ids=ids)
    with refused("31.txt", "31 ids for the 32 columns"):
        ms.audit(file, probe_ids=ids, reference_ids=few)
    with refused("a.npy", "probe_ids=FILE and reference_ids=FILE"):
        ms.audit(file)
    with refused("31 in 'probes', 32 in 'scores'"):
        ms.matrix(MIRRORED, SUBJECTS[1:])
    with refused("a.npy", "cut short"):
        ms.audit(write(file, file.read_bytes()[:-8]), probe_ids=ids, reference_ids=ids)


def test_a_list_of_the_wrong_length_is_refused(tmp_path):
    frame = pd.DataFrame({"probe": ["a", "b"], "scores": [[1.0, 2.0], [3.0]]})
    with refused("row 2", "1 numbers, where 2"):
        ms.audit(frame, reference_ids=write(tmp_path / "ids.txt", "a\nb\n"))


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_objects_are_never_unpickled(save, tmp_path):
    with open(tmp_path / "array", "wb") as stream:
        save(stream, np.array(["a", None], object))
    with refused("Python objects", ".astype(str)"):
        ms.audit(tmp_path / "array")


def bee(path, cells, kind="S", queries="."):
    letter = "B" if cells.dtype == np.uint8 else "F"
    header = f"{kind}2\ntargets\n{queries}\nM{letter} {len(cells)} {cells.shape[1]} xV4\x12\n"
    return write(path, header.encode() + cells.tobytes())


def test_an_openbr_self_similarity_matrix_of_distances(tmp_path):
    mask = np.triu(np.where(np.equal.outer(SUBJECTS, SUBJECTS), 255, 127), 1).astype(np.uint8)
    scores = bee(tmp_path / "a.mtx", -MIRRORED.astype("<f4"), "D")
    with refused("a.mtx", "no a.mask"):
        ms.audit(scores)
    with refused("b.mask", "not a mask of shape (32, 32)"):
        ms.audit(scores, bee(tmp_path / "b.mask", mask[1:]))
    with refused("c.mask, row 1, column 2", "0xfe"):
        ms.audit(scores, bee(tmp_path / "c.mask", mask & 0xFE))
    result = ms.audit(scores, bee(tmp_path / "d.mask", mask))
    wanted = ms.audit(table_of(mask > 0), symmetric=True)
    assert (result.polarity, result.counts) == ("distance", wanted.counts)
    assert result.existence.lambs.paper.h == pytest.approx(wanted.existence.lambs.paper.h)


@pytest.mark.parametrize("side", ["row", "column"])
def test_a_spreadsheets_totals_are_not_a_subject(side, tmp_path):
    frame = WIDE.assign(Total=WIDE.sum(axis=1))
    with refused(f"the last {side} is called 'Total'"):
        ms.audit(write(tmp_path / "a.csv", (frame.T if side == "row" else frame).to_csv()))


def _with_list(folder, content):
    np.save(folder / "a.npy", MIRRORED[:4, :1])
    lists = {"probe_ids": folder / "rows", "reference_ids": write(folder / "columns", "a")}
    if isinstance(content, str):
        write(folder / "rows", content)
    else:
        with open(folder / "rows", "wb") as stream:
            np.save(stream, content)
    return [probe for probe, _, _ in rows_of(folder / "a.npy", **lists)]


@pytest.mark.parametrize(
    "content",
    [
        "user\n007\nJo Do\nd\n",
        "Subject,\r\nuser,\r\n007,\r\n,\r\nJo Do,\r\nd,\r\n",
        'Rows, March\n\nid\n"user"\n007\n# a note\n"Jo Do" \nd',
        "sep=;\nfile;Speaker ID\n1;user\n2;007\n3;Jo Do\n4;d\n",
        ",subject\n0,user\n1,007\n2,Jo Do\n3,d\n",
        np.array([["user"], ["007"], ["Jo Do"], ["d"]]),
        np.array([b"user", b"007", b"Jo Do", b"d"]),
    ],
    ids=range(7),
)
def test_lists_of_ids_as_people_save_them(content, tmp_path):
    assert _with_list(tmp_path, content) == ["user", "007", "Jo Do", "d"]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("0,a\n1,b\n2,c\n3,d\n", "has several columns"),
        ("subject\na\nb\nc\n", "3 ids for the 4 rows"),
        ("0\na\nb\nc\nd\n", "starting with '0', 'a'"),
        ('a\n"b\nc\nd\n', "line 2: its quotes"),
        ("PAR1", "neither text nor .npy"),
        (np.array([b"\xff"] * 4), "not UTF-8"),
        (np.zeros(4, complex), "complex128"),
        (np.eye(4), "no flat array"),
    ],
    ids=range(8),
)
def test_a_bad_list_of_ids_is_refused(content, phrase, tmp_path):
    with refused("rows", phrase):
        _with_list(tmp_path, content)


def test_the_short_first_rows_of_a_bare_triangle_are_no_titles(tmp_path):
    kept = np.tri(32, dtype=bool)
    content = pd.DataFrame(MIRRORED).where(kept).to_csv(header=False, index=False)
    ids = write(tmp_path / "ids.txt", "\n".join(SUBJECTS))
    found = rows_of(write(tmp_path / "a.csv", content), probe_ids=ids, reference_ids=ids)
    assert [score for _, _, score in found] == MIRRORED[kept].tolist()


def test_labels_that_pandas_has_numbered_are_refused(tmp_path):
    file = write(tmp_path / "a.csv", pd.DataFrame(MIRRORED, SUBJECTS, SUBJECTS).to_csv())
    with refused("'s0.1'", "pandas"):
        ms.audit(ms.matrix(pd.read_csv(file, index_col=0)))


def test_the_summary_says_that_whole_matrices_are_pooled(tmp_path):
    for name, scores in (("a", MIRRORED), ("b", MIRRORED + 0.01)):
        write(tmp_path / name, pd.DataFrame(scores, SUBJECTS, SUBJECTS).to_csv())
    assert "one of 2 pooled" in ms.audit(tmp_path).provenance.read_as


@pytest.mark.parametrize("option", ["score", "label", "probe", "probe_sample"])
def test_an_option_that_names_no_column_of_a_matrix_is_refused(option, tmp_path):
    bee(tmp_path / "a.mask", np.full((32, 32), 127, np.uint8))
    for source in (ms.matrix(MIRRORED, SUBJECTS), bee(tmp_path / "a.mtx", MIRRORED.astype("<f4"))):
        with refused(f"`{option}`"):
            rows_of(source, **{option: "absent"})
    with refused("Give both `probe_ids` and `reference_ids`"):
        rows_of(tmp_path / "a.mtx", probe_ids="rows.txt")


def test_references_that_can_be_no_ids_are_refused(tmp_path):
    np.savez(tmp_path / "a", scores=MIRRORED, probes=SUBJECTS, references=np.zeros(32, complex))
    with refused("'references' holds complex128"):
        rows_of(tmp_path / "a.npz")
