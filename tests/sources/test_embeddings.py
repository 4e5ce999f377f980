"""Embeddings: each pair once, by each metric, from each container."""

from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

import menagerie_scale as ms
from menagerie_scale.io.embeddings import tiles
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, write_parts
from tests.sources.helpers import assert_same_audit, refused, rows_of, write

_RNG = np.random.default_rng(0)
SUBJECTS = np.arange(50) % 10
VECTORS = _RNG.normal(size=(10, 12))[SUBJECTS] + _RNG.normal(size=(50, 12))
BITS, VALID = _RNG.random((50, 77)) < 0.5, _RNG.random((50, 77)) < 0.8
OBVIOUSLY = {
    "cosine": lambda a, b: 1 - cdist(a, b, "cosine"),
    "dot": lambda a, b: a @ b.T,
    "euclidean": cdist,
    "manhattan": lambda a, b: cdist(a, b, "cityblock"),
}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "BLOCK_VECTORS", 21)
    monkeypatch.setattr(tiles, "_STRIP_VECTORS", 8)


def scores_of(source, shape, **options):
    """With each vector its own subject. A pair that does not come is -inf."""
    scores = np.full(shape, -np.inf)
    for probe, reference, score in rows_of(source, **options):
        assert scores[int(probe), int(reference)] == -np.inf
        scores[int(probe), int(reference)] = np.nan if score is None else score
    return scores


def upper(scores):
    return np.where(np.tri(len(scores), dtype=bool), -np.inf, scores)


@pytest.mark.parametrize("metric", OBVIOUSLY)
def test_each_pair_once(metric):
    found = scores_of(ms.embeddings(VECTORS, range(50), metric=metric), (50, 50))
    np.testing.assert_allclose(found, upper(OBVIOUSLY[metric](VECTORS, VECTORS)), 1e-10)


@pytest.mark.parametrize("metric", OBVIOUSLY)
def test_probes_against_a_gallery(metric):
    probes, gallery = VECTORS[:23].astype("f4"), VECTORS[23:].astype("f4")
    source = ms.embeddings(probes, range(23), gallery=gallery, gallery_subjects=range(27))
    wanted = OBVIOUSLY[metric](probes, gallery)
    np.testing.assert_allclose(scores_of(source, (23, 27), metric=metric), wanted, 0, 1e-5)


@pytest.mark.parametrize(("metric", "polarity"), [("dot", "similarity"), ("euclidean", "distance")])
def test_the_audit_is_the_references(metric, polarity):
    first, second = np.triu_indices(50, 1)
    ids = {PROBE: SUBJECTS[first], REFERENCE: SUBJECTS[second]}
    frame = pd.DataFrame({**ids, PROBE_SAMPLE: first + 1, REFERENCE_SAMPLE: second + 1})
    whole = np.rint(100 * VECTORS)  # Their sums are exact, however they are added up.
    frame["score"] = OBVIOUSLY[metric](whole, whole)[first, second]
    result = ms.audit(ms.embeddings(whole, SUBJECTS, metric=metric))
    assert_agrees(result, frame, symmetric=True, polarity=polarity, sample_ids="shared")


def test_near_duplicates_keep_their_distances():
    vectors = (1000 + 1e-3 * VECTORS).astype("f4")
    vectors[1] = vectors[0]
    found = scores_of(ms.embeddings(vectors, range(50), metric="euclidean"), (50, 50))
    np.testing.assert_allclose(found, upper(cdist(vectors, vectors)), 1e-12)


@pytest.mark.parametrize("metric", OBVIOUSLY)
def test_zero_and_nan_vectors_are_counted_failures(metric):
    vectors = VECTORS.copy()
    vectors[0], vectors[1, 3] = 0, np.nan
    counts = ms.audit(ms.embeddings(vectors, SUBJECTS, metric=metric)).counts
    assert (counts.rows, counts.missing_genuine, counts.missing_impostor) == (1225, 8, 89)


@pytest.mark.parametrize("form", ["booleans", "bytes", "binary"])
def test_hamming_counts_the_bits_that_both_masks_keep(form):
    valid = VALID.copy()
    valid[4] = False
    both = valid[:, None] & valid
    with np.errstate(invalid="ignore"):
        wanted = ((BITS[:, None] ^ BITS) & both).sum(2) / both.sum(2)
    codes, masks = (b if form == "booleans" else np.packbits(b, axis=1) for b in (BITS, valid))
    source = ms.embeddings(codes, range(50), masks=masks)
    if form == "binary":
        codes, masks = ([row.tobytes() for row in array] for array in (codes, masks))
        source = {"subject": list(range(50)), "code": codes, "mask": masks}
    found = scores_of(source, (50, 50), metric="hamming")
    np.testing.assert_array_equal(found, upper(wanted.round(6)))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, float])
def test_bits_that_are_not_packed_give_the_share_that_differ(dtype):
    found = scores_of(ms.embeddings(BITS.astype(dtype), range(50), metric="hamming"), (50, 50))
    np.testing.assert_allclose(found, upper(cdist(BITS, BITS, "hamming").round(6)))


def _npy(folder):
    np.save(folder / "a.npy", VECTORS)
    ids = write(folder / "ids.txt", "subject\n" + "\n".join(map(str, SUBJECTS)))
    return folder / "a.npy", {"format": "embeddings", "probe_ids": ids}


def _npz(folder):
    np.savez(folder / "a.npz", embeddings=VECTORS, labels=SUBJECTS)
    return folder / "a.npz", {}


def _csv(folder):
    frame = pd.DataFrame(VECTORS).add_prefix("f").assign(user=SUBJECTS, session=range(50), age=30)
    return write(folder / "a.csv", frame.to_csv()), {"format": "embeddings"}


def _bare_text(folder):
    content = pd.DataFrame(VECTORS, SUBJECTS).to_csv(sep=" ", header=False)
    return write(folder / "a.txt", content), {"subject": 1, "features": "2-13"}


def _parquet(folder):
    frame = pd.DataFrame({"subject_id": SUBJECTS, "embedding": list(VECTORS)})
    return write_parts(frame, folder / "parts", 4), {}


def _lists_in_text(folder):
    frame = pd.DataFrame({"subject": SUBJECTS, "age": 30, "embedding": VECTORS.tolist()})
    return write(folder / "a.csv", frame.to_csv(index=False)), {}


def _dask(folder):
    return ms.embeddings(da.from_array(VECTORS, (17, 5)), SUBJECTS), {}


@pytest.mark.parametrize("make", [_npy, _npz, _csv, _bare_text, _parquet, _lists_in_text, _dask])
def test_the_same_audit_from_each_container(make, tmp_path):
    source, options = make(tmp_path)
    wanted = ms.audit(ms.embeddings(VECTORS, SUBJECTS))
    assert_same_audit(ms.audit(source, **options), wanted)
    assert_same_audit(
        ms.audit(ms.import_scores(source, output=tmp_path / "ds", **options).folder), wanted
    )


def test_a_gallery_in_a_file(tmp_path):
    for name, rows in {"probes": np.s_[10:], "gallery": np.s_[:10]}.items():
        np.savez(tmp_path / name, vectors=VECTORS[rows], subjects=SUBJECTS[rows])
    found = ms.audit(tmp_path / "probes.npz", gallery=tmp_path / "gallery.npz")
    scores = OBVIOUSLY["cosine"](VECTORS[10:], VECTORS[:10])
    assert_same_audit(found, ms.audit(ms.matrix(scores, SUBJECTS[10:], SUBJECTS[:10])))


def test_arrays_printed_in_cells(tmp_path):
    content = 'subject,vector\na,"[1. 0.\n 2.]"\nb,"[ 3. -1.  2.]"\nc,\n'
    found = rows_of(write(tmp_path / "a.csv", content), metric="dot")
    assert found == [("a", "b", 7), ("a", "c", None), ("b", "c", None)]
    with refused("a.csv, line 6", "'...' is not a number"):
        rows_of(write(tmp_path / "a.csv", content + "d,[1. ... 2.]\n"))


@pytest.fixture
def threaded_blas():
    with threadpool_limits(2, "blas"):
        yield


def test_scores_are_the_same_whichever_thread_computes_them(threaded_blas):
    vectors = np.random.default_rng(0).normal(size=(150, 40)).astype("f4")
    here = tiles.compare("cosine", vectors, vectors.copy())
    with ThreadPoolExecutor(1) as pool:
        there = pool.submit(tiles.compare, "cosine", vectors, vectors.copy()).result()
    np.testing.assert_array_equal(here, there)


def test_blas_gets_its_threads_back(threaded_blas):
    before = threadpool_info()
    rows_of(ms.embeddings(VECTORS, SUBJECTS))
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("given", "options", "phrase"),
    [
        ({"subjects": SUBJECTS[1:]}, {}, "differ in their number of rows"),
        ({"subjects": [None, *SUBJECTS[1:]]}, {}, "row 1: the id"),
        ({"vectors": VECTORS[:, 0]}, {}, "two-dimensional"),
        ({"vectors": BITS}, {}, 'metric="hamming"'),
        ({"metric": "hamming"}, {}, "is not a byte"),
        ({"masks": VALID}, {}, "Masks are for"),
        ({"gallery": VECTORS[:, 1:], "gallery_subjects": SUBJECTS}, {}, "have 11"),
        ({"metric": "dot"}, {"metric": "cosine"}, "Give one"),
        ({}, {"polarity": "distance"}, "contradicts polarity="),
    ],
)
def test_what_cannot_be_compared_is_refused(given, options, phrase):
    with refused(phrase):
        ms.audit(ms.embeddings(**{"vectors": VECTORS, "subjects": SUBJECTS} | given), **options)


TABLE = pd.DataFrame(VECTORS).add_prefix("f").assign(subject=SUBJECTS)


def test_a_gallerys_columns_are_matched_by_name(tmp_path):
    probes = write(tmp_path / "a.csv", TABLE[10:].to_csv(index=False))
    gallery = write(tmp_path / "b.csv", TABLE.iloc[:10, ::-1].to_csv(index=False))
    found = [score for _, _, score in sorted(rows_of(probes, gallery=gallery, metric="dot"))]
    assert sorted(found) == pytest.approx(np.sort(VECTORS[10:] @ VECTORS[:10].T, axis=None))
    with refused("a.csv", "both a source and in `gallery`"):
        rows_of(probes, gallery=probes)


def test_a_lone_numbered_column_is_no_feature_and_is_said_to_be_left_out():
    result = ms.audit(TABLE.assign(camera2=3, md5="ab", gap=None), format="embeddings")
    assert_same_audit(result, ms.audit(ms.embeddings(VECTORS, SUBJECTS)))
    assert "leaving out 'camera2', 'md5', 'gap'" in result.provenance.read_as


def test_row_numbers_without_a_header_are_not_taken_for_a_feature(tmp_path):
    file = write(tmp_path / "a.csv", TABLE.to_csv(header=False))
    with refused("column 1 holds whole numbers", 'features="2-13"'):
        rows_of(file, format="embeddings", subject=14)
    assert rows_of(file, subject=14, features="2-13") == rows_of(TABLE, format="embeddings")


def test_a_spreadsheets_total_is_not_a_vector():
    with refused("the last row is called 'Total'"):
        rows_of(TABLE.assign(subject=[*SUBJECTS[1:], "Total"]), format="embeddings")


@pytest.mark.parametrize("option", ["probe", "score", "reference_ids"])
def test_an_option_that_embeddings_have_no_use_for_is_refused(option):
    with refused(f"`{option}`", "eave", "out"):
        rows_of(TABLE, format="embeddings", **{option: "absent"})


def test_a_folders_key_is_no_vector(tmp_path):
    (tmp_path / "k=1").mkdir()
    with refused("`features` must name"):
        rows_of(write(tmp_path / "k=1/a.csv", TABLE.to_csv()), features="k")
