"""Ids, vectors and files that would be counted twice, and whether the advice mends them."""

import gzip
import pickle
import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import menagerie_scale as ms
from menagerie_scale.checks import false_subjects
from menagerie_scale.io.cells.spelling import loosened
from tests.sources.helpers import assert_same_audit, refused, rows_of, write


def scores(seed=0, rows=3000):
    rng = np.random.default_rng(seed)
    probe, other = rng.integers(1000, 1030, (2, rows))
    reference = np.where(rng.random(rows) < 0.2, probe, other)
    score = rng.normal(size=rows) + 3 * (probe == reference)
    return pd.DataFrame({"probe": probe, "reference": reference, "score": score})


def spelled(usual, other):
    frame = scores()
    probes = [(other if at % 2 else usual).format(n) for at, n in enumerate(frame.probe)]
    return frame.assign(probe=probes, reference=frame.reference.map(usual.format))


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("u{}", "b'u{}'"),
        ("u-{}", "u_{}"),
        ("Ann Lee {}", "AnnLee{}"),
        ("{}", "tensor([{}], device='cuda:0')"),
        ("u{}", "np.str_('u{}')"),
        ("{}", "{:,}"),
        ("{}", "{:.18e}"),
        ("{}", "{:.3E}"),
        ("{:08}-1111-2222-3333-aaaaaaaaaaaa", "{{{:08}111122223333AAAAAAAAAAAA}}"),
    ],
)
def test_loose_ids_join_two_notations(usual, other):
    with refused("loose_ids", "similar_ids"):
        ms.audit(spelled(usual, other))
    assert ms.audit(spelled(usual, other), loose_ids=True).counts == ms.audit(scores()).counts


def test_loose_ids_keep_different_ids_apart_and_are_stable():
    ids = ["1_11", "11_1", "111", "-7", "7", "7.1", "7.10", "1e2", "100", "a(2)", "b(2)", "-", "?"]
    plain = loosened(pa.array(ids))
    assert len(plain.unique()) == len(ids)
    assert loosened(plain) == plain


@pytest.mark.parametrize(("usual", "other"), [("{}", "S{}"), ("s{}", "user_{:06}"), ("{}", "{}L")])
@pytest.mark.parametrize("most_parsed", [0, 100_000])
def test_a_prefix_is_a_doubt_if_the_twins_match(usual, other, most_parsed, monkeypatch):
    monkeypatch.setattr(false_subjects, "_MOST_PARSED_IDS", most_parsed)
    with refused("score like genuine", "0*([0-9]+)", "separate", "similar_ids"):
        ms.audit(spelled(usual, other))
    found = ms.audit(spelled(usual, other), subject_pattern="0*([0-9]+)", sample_ids="separate")
    wanted = ms.audit(scores())
    assert found.counts == wanted.counts
    assert found.figures.eer == wanted.figures.eer
    assert found.figures.quartiles == wanted.figures.quartiles


def test_other_people_may_share_a_number():
    def series(name, seed):
        frame = scores(seed)
        return frame.assign(
            probe=name + frame.probe.astype(str), reference=name + frame.reference.astype(str)
        )

    impostors = series("i", 1).assign(
        reference=scores(1).reference.astype(str), score=np.random.default_rng(2).normal(size=3000)
    )
    for parts in ([series("", 0), impostors], [series("m", 0), series("f", 1)]):
        assert ms.audit(pd.concat(parts)).counts.subjects == 60
    with refused("never compared", "similar_ids"):
        ms.audit(pd.concat([series("", 0), series("S", 1)]))


@pytest.mark.parametrize(("word", "loose"), [("NULL", True), ("\\N", False), ("nan", False)])
def test_a_word_for_a_missing_id_is_left_out_as_advised(word, loose, tmp_path):
    frame = scores().astype({"probe": str, "reference": str})
    frame.loc[::20, "probe"] = frame.loc[::30, "reference"] = word
    frame.rename(columns={"probe": "query id"}).to_csv(tmp_path / "a.csv", index=False)
    with refused("missing_ids") as stop:
        ms.audit(tmp_path / "a.csv", loose_ids=loose)
    where = shlex.split(" ".join(re.findall("'[^']* != [^']*'", str(stop.value))))
    kept = frame[(frame.probe != word) & (frame.reference != word)]
    assert_same_audit(ms.audit(tmp_path / "a.csv", where=where), ms.audit(kept))


def test_na_among_names_is_a_name_unless_it_is_frequent():
    names = {1000 + n: "NA" if n == 0 else chr(97 + n % 26) * (2 + n // 26) for n in range(30)}
    frame = scores().replace({"probe": names, "reference": names})
    assert ms.audit(frame).counts.subjects == 30
    frame.loc[::4, "probe"] = "NA"
    with refused("missing_ids"):
        ms.audit(frame)


@pytest.mark.parametrize("other", ["s{}_{}.npy", "gallery/s{}_{}.jpg"])
def test_a_sample_meets_itself_under_another_name_amid_saturated_scores(other):
    rng = np.random.default_rng(0)
    left, right = np.triu_indices(100)
    similarity = rng.normal(size=len(left)) + 4 * (left // 5 == right // 5)
    frame = pd.DataFrame(
        {
            "probe": [f"s{n // 5}_{n % 5}.jpg" for n in left],
            "reference": [other.format(n // 5, n % 5) for n in right],
            "score": similarity.clip(max=4.5),
        }
    )
    assert ms.audit(frame, subject_pattern=r"s\d+").counts.genuine == 300
    frame.loc[left == right, "score"] = 4.5
    with refused("folder or extension", "hidden_self_comparisons"):
        ms.audit(frame, subject_pattern=r"s\d+")


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "hamming"])
def test_equal_vectors(metric):
    rng = np.random.default_rng(0)
    subjects = np.arange(120) % 30
    vectors = rng.normal(size=(30, 256))[subjects] + rng.normal(size=(120, 256))
    vectors = (vectors > 0).astype(float) if metric == "hamming" else vectors

    def audit(rows):
        return ms.audit(ms.embeddings(vectors[rows], subjects[rows], metric=metric))

    with refused("12 of the 132", "leaves 120", "repeated_rows"):
        audit(np.arange(132) % 120)
    assert audit(np.arange(121) % 120).counts.subjects == 30
    vectors[3:9] = 1
    with refused("Vector 4", "6 times", "shared_vector"):
        audit(np.arange(120))
    vectors[3:9] = np.nan
    counts = audit(np.arange(120)).counts
    assert counts.genuine + counts.impostor == 114 * 113 // 2


@pytest.mark.parametrize("first", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("second", ["other.csv", "other.parquet"])
def test_a_sorted_and_rounded_copy_under_another_name(first, second, tmp_path):
    def save(frame, name):
        getattr(frame, f"to_{name.partition('.')[2]}")(tmp_path / name, index=False)

    frame = scores()
    save(frame, first)
    save(frame.round(2).astype({"score": "f4"}).sort_values("probe"), second)
    with refused("repeated_files"):
        rows_of(tmp_path)
    save(frame.assign(score=frame.score.to_numpy()[::-1]), second)
    assert len(rows_of(tmp_path)) == 6000


def test_a_matrix_beside_a_table_whose_columns_are_numbered(tmp_path):
    names = [f"s{n}" for n in range(10)]
    pd.DataFrame(np.eye(10), names, names).to_csv(tmp_path / "matrix.csv")
    write(tmp_path / "scores.txt", "0.5 a b\n0.7 a a\n")
    with refused("different layouts", "Name just one"):
        rows_of(tmp_path, probe="2", reference="3", score="1")


@pytest.mark.parametrize(
    ("kind", "save"),
    [
        ("JSON", lambda path: scores().to_json(path, orient="records", lines=True)),
        ("JSON", lambda path: write(path, gzip.compress(b'[{"probe": 1}]'))),
        ("Feather", lambda path: scores().to_feather(path)),
        ("pickle", lambda path: write(path, pickle.dumps([1]))),
        ("HDF5", lambda path: write(path, b"\x89HDF\r\n\x1a\n\0")),
        ("MATLAB", lambda path: write(path, b"MATLAB 5.0 MAT-file\0")),
        ("archive", lambda path: scores().to_csv(path, compression="tar")),
    ],
)
def test_another_format_is_named(kind, save, tmp_path):
    scores().to_csv(tmp_path / "a.csv", index=False)
    save(tmp_path / "b")
    with refused(kind, "out of the sources"):
        rows_of(tmp_path)
