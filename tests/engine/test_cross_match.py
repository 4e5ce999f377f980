"""A cross-match, whose impostor scores are counted and computed again, against the reference."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.engine.cross_match import counting
from menagerie_scale.engine.runs import RunWriter
from menagerie_scale.findings import DOUBTS
from menagerie_scale.io.embeddings import tiles
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE
from tests.sources.helpers import assert_same_audit


def vectors_of(seed, metric, count=150, people=30, width=40):
    """Some subjects have one vector, and with an odd seed some vectors fail."""
    rng = np.random.default_rng(seed)
    subjects = np.append(rng.integers(people, size=count - 3), people + np.arange(3))
    subjects = np.sort(subjects) if seed % 3 == 0 else rng.permutation(subjects)
    vectors = rng.normal(size=(people + 3, width))[subjects] + rng.normal(size=(count, width))
    fails = rng.random(count) < 0.03 * (seed % 2)
    if metric == "hamming":
        masks = (rng.random(vectors.shape) < rng.choice([0.8, 1])) & ~fails[:, None]
        return {"vectors": vectors > 0, "subjects": subjects, "masks": masks}
    return {"vectors": (vectors * ~fails[:, None]).astype("f4"), "subjects": subjects}


def source_of(arrays, metric, has_gallery):
    if not has_gallery:
        return ms.embeddings(**arrays, metric=metric)
    probes = {name: array[::2] for name, array in arrays.items()}
    gallery = {f"gallery_{name}": array[1::2] for name, array in arrays.items()}
    return ms.embeddings(**probes, gallery=gallery.pop("gallery_vectors"), **gallery, metric=metric)


def use_tiles(monkeypatch, block, strip):
    monkeypatch.setattr(tiles, "BLOCK_VECTORS", int(block))
    monkeypatch.setattr(tiles, "_STRIP_VECTORS", int(strip))


@pytest.fixture
def products(monkeypatch):
    """Lists the size of each product that is computed."""
    sizes, compare = [], tiles.compare

    def listing(metric, left, right):
        sizes.append(len(left) * len(right))
        return compare(metric, left, right)

    monkeypatch.setattr(tiles, "compare", listing)
    return sizes


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("has_gallery", [False, True])
@pytest.mark.parametrize("metric", ["cosine", "hamming"])
@pytest.mark.sampled
def test_the_audit_is_the_references(metric, has_gallery, seed, shrink_plan, monkeypatch):
    rng = np.random.default_rng(seed)
    use_tiles(monkeypatch, rng.choice([37, 64, 2048]), rng.choice([16, 512]))
    shrink_plan(rows=int(rng.choice([60, 250, 10_000])), batch_rows=int(rng.choice([31, 10_000])))
    monkeypatch.setattr(counting, "BEST_CELLS", [20, 1000, 1 << 15][seed % 3])
    source = source_of(vectors_of(seed, metric), metric, has_gallery)
    options = [{}, {"threshold": 0.4}, {"identification": True}][seed // 2]
    result = ms.audit(source, workers=int(rng.integers(1, 4)), **options, accept=DOUBTS)
    meaning = {
        "symmetric": not has_gallery,
        "polarity": tiles.POLARITIES[metric],
        "sample_ids": "separate" if has_gallery else "shared",
    }
    frame = ms.read_scores(source).compute()
    columns = [PROBE, REFERENCE, PROBE_SAMPLE, REFERENCE_SAMPLE, "score"]
    assert_agrees(result, frame[columns].reset_index(drop=True), **meaning, **options)


@pytest.mark.parametrize("has_gallery", [False, True])
@pytest.mark.parametrize("metric", ["cosine", "hamming"])
@pytest.mark.sampled
def test_every_analysis_equals_that_of_the_stored_scores(
    metric, has_gallery, tmp_path, monkeypatch
):
    use_tiles(monkeypatch, 256, 100)
    source = source_of(vectors_of(1, metric, count=1100, people=400), metric, has_gallery)
    groups = pd.DataFrame({"subject_id": range(403), "site": np.arange(403) % 3})
    options = {
        "groups": groups,
        "by": "site",
        "identification": True,
        "sample_effects": True,
        "accept": DOUBTS,
    }
    stored = ms.import_scores(source, output=tmp_path / "scores").folder
    assert_same_audit(ms.audit(source, **options), ms.audit(stored, **options))


@pytest.mark.parametrize("has_gallery", [False, True])
def test_a_plain_audit_stores_no_impostor_score_and_makes_two_products(
    has_gallery, products, monkeypatch
):
    kinds, add = [], RunWriter.add

    def listing(writer, columns, own):
        kinds.extend(own[columns["pair"] >> 16 != columns["pair"] & 0xFFFF])
        add(writer, columns, own)

    monkeypatch.setattr(RunWriter, "add", listing)
    ms.audit(source_of(vectors_of(2, "cosine", 500, 200), "cosine", has_gallery), threshold=0.1)
    assert not kinds
    # The pilot makes one more of the first strip, which is all that there is here.
    assert products == 3 * [250 * 250 if has_gallery else 500 * 500]
    ms.audit(source_of(vectors_of(2, "cosine"), "cosine", has_gallery), identification=True)
    assert not kinds


def test_scores_that_round_differently_the_second_time_end_the_run(products, monkeypatch):
    compare = tiles.compare

    def drifting(metric, left, right):
        scores = compare(metric, left, right)
        scores[3, 70] += 2**-20 * len(products)
        return scores

    monkeypatch.setattr(tiles, "compare", drifting)
    with pytest.raises(ms.RunError, match="rounded differently"):
        ms.audit(ms.embeddings(**vectors_of(2, "cosine")))


def test_scores_lie_on_their_grids():
    cosines = ms.read_scores(ms.embeddings(**vectors_of(2, "cosine"))).compute().score
    assert (cosines * 2**20 % 1 == 0).all()
    assert (cosines * 2**19 % 1 != 0).any()
    bits = np.arange(300) < np.array([[0], [96], [100]])
    shares = ms.read_scores(ms.embeddings(bits, [1, 2, 3], metric="hamming")).compute().score
    assert shares.tolist() == [0.32, 0.333333, 0.013333]


@pytest.mark.parametrize(("subjects", "missing"), [(range(9), "genuine"), ([1] * 9, "impostor")])
def test_one_class_alone_is_refused(subjects, missing):
    vectors = np.random.default_rng(0).normal(size=(9, 4)).astype("f4")
    with pytest.raises(ms.InputError, match=f"there are no {missing} rows"):
        ms.audit(ms.embeddings(vectors, subjects))
