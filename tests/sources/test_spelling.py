"""One subject under two spellings, and files in which only pairs say who is who."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from tests.score_tables import PROBE, REFERENCE, trials
from tests.sources.helpers import assert_same_audit, refused, rows_of, write

NUMBERED = trials(0, rows=600, subjects=14)


def spelled(usual, other):
    """The probes of the odd rows are written another way."""
    frame = NUMBERED.copy()
    frame[[PROBE, REFERENCE]] = frame[[PROBE, REFERENCE]].map(usual.format)
    frame.loc[1::2, PROBE] = NUMBERED[PROBE][1::2].map(other.format)
    return frame


@pytest.mark.parametrize(
    ("usual", "other", "loose"),
    [
        ("{}", "{}.0", False),
        ("Zo\u00eb{}", "Zoe\u0308{}", False),
        ("\ud55c{}", "\u1112\u1161\u11ab{}", False),
        ("a b{}", "\ufeffa\u00a0b{}\u200b", False),
        ("s{}", "'s{}'", False),
        ("0{}", '="0{}"', False),
        ("s{}", "S{:03}", True),
        ("{}", "{}.000", True),
    ],
)
@pytest.mark.parametrize("container", ["csv", "parquet"])
def test_two_spellings_are_one_subject(usual, other, loose, container, tmp_path):
    getattr(spelled(usual, other), f"to_{container}")(tmp_path / "a", index=False)
    if loose:
        with refused("loose_ids", "similar_ids"):
            ms.audit(tmp_path / "a")
    subjects = np.unique(NUMBERED[PROBE])
    groups = pd.DataFrame({"subject": map(other.format, subjects), "site": subjects % 2})
    written = list(map(usual.format, subjects))
    found = ms.audit(tmp_path / "a", loose_ids=loose, groups=groups, by="site")
    assert_same_audit(
        found, ms.audit(spelled(usual, usual), groups=groups.assign(subject=written), by="site")
    )
    assert found.to_pandas().filter(like="site").notna().all(axis=None)
    assert ms.subject(found, other.format(7)).subject_id == usual.format(7)
    assert ("float_ids" in [each.kind for each in found.findings]) == (other == "{}.0")


def test_ids_that_only_look_like_numbers_or_quotations_stay_apart():
    ids = ["7.1", "7.10", "7", "v7.0", "v7", "07.0", "O'Neil", "'t Hart'x"]
    assert [row[0] for row in rows_of({"probe": ids, "reference": ids, "score": [1.0] * 8})] == ids


def test_a_pattern_sees_an_id_before_its_decimal_is_dropped():
    table = {"probe": ["7.0"], "reference": ["7.1"], "score": [1.0]}
    assert rows_of(table, subject_pattern=r"\.(\d)") == [("0", "1", 1.0)]


@pytest.mark.parametrize("loose", [False, True])
def test_the_labels_of_a_matrix_are_respelled(loose):
    scores = np.random.default_rng(0).normal(size=(20, 20)) + 3 * np.eye(20)
    rows = [f"{n:03}" if loose else f"{n}.0" for n in range(20)]
    found = ms.audit(ms.matrix(scores, rows, np.arange(20)), loose_ids=loose)
    assert_same_audit(found, ms.audit(ms.matrix(scores, np.arange(20), np.arange(20))))


def test_true_pairs_link_a_sample_in_either_column(tmp_path):
    def files(a, b, c, d):
        pairs = write(tmp_path / "pairs", f"{a} {b}\n{b} {c}\n")
        return write(
            tmp_path / "scores", f"{a} {b} 0.9\n{b} {c} 0.8\n{c} {a} 0.7\n{a} {d} 0.1\n"
        ), pairs

    def genuine(*sources, **options):
        return [probe == reference for probe, reference, _ in rows_of(*sources, **options)]

    assert genuine(*files(*"abcd")) == [True, True, True, False]
    with refused("the same numbers", "shared", "separate"):
        rows_of(*files(1, 2, 3, 4))
    assert genuine(*files(1, 2, 3, 4), sample_ids="shared") == [True, True, True, False]
    assert genuine(*files(1, 2, 3, 4), sample_ids="separate") == [True, True, False, False]


def test_openbr_pairs_need_the_subjects_of_each_row(tmp_path):
    scores = NUMBERED.score.to_numpy("<f4")
    marks = np.where(NUMBERED[PROBE] == NUMBERED[REFERENCE], 0xFF, 0x7F).astype("u1")
    marks[:10] = 0
    header = b"S2\ntarget.xml\nquery.xml\nM%s 600 1 \x78\x56\x34\x12\n"
    matrix = write(tmp_path / "pairs.mtx", header % b"F" + scores.tobytes())
    write(tmp_path / "pairs.mask", header % b"B" + marks.tobytes())
    with refused("pairwise", "subject of every row"):
        ms.audit(matrix)
    probes, references = (
        write(tmp_path / side, "\n".join(map(str, NUMBERED[side]))) for side in (PROBE, REFERENCE)
    )
    found = ms.audit(matrix, probe_ids=probes, reference_ids=references)
    assert_same_audit(found, ms.audit(NUMBERED.assign(score=scores)[10:]))
