from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from menagerie_scale.engine import coder
from menagerie_scale.engine.batches import ClassCounts
from menagerie_scale.engine.coder import SubjectCoder
from menagerie_scale.engine.distribution import ClassDistribution, RangeMoments
from menagerie_scale.engine.ids import hashes_of, in_order
from menagerie_scale.kernels import ranks
from menagerie_scale.kernels.keys import FAILED_KEY, keys_of, least_keys_reaching, scores_of
from menagerie_scale.kernels.sort import sort_rows
from menagerie_scale.kernels.split import assign_buckets, guide_to
from menagerie_scale.kernels.subject_sums import (
    SUBJECT_SUMS,
    add_scores,
    merge_sums,
    signed_rank_sums,
)

SCORES = st.sampled_from([np.float32, np.float64]).flatmap(
    lambda dtype: arrays(dtype, st.integers(1, 40))
)


@given(SCORES)
def test_keys_order_as_scores_do(scores):
    keys, is_finite = keys_of(scores), np.isfinite(scores)
    assert (keys[~is_finite] == FAILED_KEY).all()
    keys, scores = keys[is_finite], scores[is_finite]
    assert (keys > FAILED_KEY).all()
    assert np.array_equal(keys[:, None] < keys, scores[:, None] < scores)
    assert np.array_equal(scores_of(keys), scores)
    assert np.array_equal(scores_of(~keys), -scores)


@given(SCORES, st.lists(st.floats(allow_nan=False)))
def test_a_threshold_accepts_the_same_keys_as_scores(scores, others):
    scores = np.append(scores[np.isfinite(scores)], scores.dtype.type(0))
    keys, exact = keys_of(scores), scores.astype(float)
    with np.errstate(over="ignore"):
        near = [np.nextafter(exact, side) for side in (-np.inf, np.inf)]
    thresholds = np.concatenate([exact, -exact, *near, others])
    least = least_keys_reaching(thresholds, keys.dtype)
    assert np.array_equal(keys[:, None] >= least, exact[:, None] >= thresholds)
    assert np.array_equal(~keys[:, None] >= least, -exact[:, None] >= thresholds)


def crowded_keys(seed, rows, dtype):
    """Clusters within clusters, with ties and both ends of the type."""
    rng, bits = np.random.default_rng(seed), 8 * np.dtype(dtype).itemsize
    keys = np.zeros(rows, dtype)
    for shift in rng.integers(0, bits, rng.integers(1, 5)):
        keys += rng.integers(0, rng.integers(1, 300), rows).astype(dtype) << dtype(shift)
    return ~keys if seed % 3 == 0 else keys


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
@pytest.mark.parametrize("rows", [0, 1, 2, 33, 1000, 20_000])
def test_sorting(rows, dtype):
    for seed in range(30):
        original = crowded_keys(seed, rows, dtype)
        keys, places = original.copy(), np.arange(rows, dtype=np.uint32)
        sort_rows(keys, places)
        assert np.array_equal(keys, np.sort(original))
        assert np.array_equal(original[places], keys)
        assert len(set(places.tolist())) == rows


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
@pytest.mark.parametrize("rows", [0, 1, 33, 1000])
@pytest.mark.parametrize("least_counted", [1, 1 << 16])
def test_ranking_by_counting_and_by_sorting(rows, dtype, least_counted, monkeypatch):
    monkeypatch.setattr(ranks, "LEAST_COUNTED_ROWS", least_counted)
    for seed in range(30):
        original = crowded_keys(seed, rows, dtype)
        keys, places = original.copy(), np.arange(rows, dtype=np.uint32)
        found, signed = ranks.rank_rows(keys, places)
        distinct, counts = np.unique(original, return_counts=True)
        assert np.array_equal(original[places], keys)
        assert np.array_equal(found.keys, distinct)
        assert np.array_equal(found.cumulative, np.append(0, np.cumsum(counts)))
        assert np.array_equal(signed, (keys[:, None] > keys).sum(1) - (keys[:, None] < keys).sum(1))


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
@pytest.mark.parametrize("ranges", [1, 2, 3, 500])
def test_each_key_finds_its_range(ranges, dtype):
    for seed in range(10):
        keys = crowded_keys(seed, 2000, dtype)
        cuts = np.unique(np.maximum(keys[: ranges - 1], 1))
        buckets, sizes = np.empty(len(keys), np.uint16), np.zeros((len(cuts) + 1, 1), np.int64)
        assign_buckets(keys, np.zeros(len(keys), np.uint8), guide_to(cuts), buckets, sizes)
        assert np.array_equal(buckets, np.searchsorted(cuts, keys, "right"))
        assert np.array_equal(sizes[:, 0], np.bincount(buckets, minlength=len(sizes)))


@given(
    st.lists(
        st.one_of(
            st.lists(st.integers(-(2**63), 2**63 - 1)).map(lambda ids: pa.array(ids, pa.int64())),
            st.lists(st.integers(-600, 1500)).map(lambda ids: pa.array(ids, pa.int64())),
            st.lists(st.integers(0, 2**64 - 1)).map(lambda ids: pa.array(ids, pa.uint64())),
            st.lists(st.text("07-1é", min_size=1, max_size=20)).map(
                lambda ids: pa.array(ids, pa.string())
            ),
        ).flatmap(lambda ids: st.sampled_from([ids, ids[1:], ids.dictionary_encode()[1:]]))
    )
)
def test_ids_share_a_code_just_if_they_are_the_same_text(columns):
    coder = SubjectCoder()
    codes = [code for column in columns for code in coder.codes(column)]
    texts = [str(value) for column in columns for value in column.to_pylist()]
    known = coder.ids().to_pylist()
    assert [known[code] for code in codes] == texts
    assert sorted(known) == sorted(set(texts))


def test_threads_that_share_a_coder_agree_on_every_id():
    first = SubjectCoder(pa.array(["5", "unused"]))
    numbers = np.random.default_rng(0).integers(200_000, size=(200, 3000))
    columns = [pa.array(row).cast(pa.string()) for row in numbers]
    with ThreadPoolExecutor(4) as pool:
        codes = np.concatenate(list(pool.map(lambda ids: first.fork().codes(ids), columns)))
    assert first.ids().take(codes).to_pylist() == list(map(str, numbers.ravel()))
    assert first.size == len(np.union1d(numbers, [5])) + 1


@given(st.sampled_from(["", "subject é"]), st.sets(st.text("ab\0é", max_size=12)))
def test_ids_are_ordered_by_their_bytes(prefix, endings):
    ids = [prefix + ending for ending in sorted(endings, key=lambda ending: ending[::-1])]
    assert in_order(pa.array(ids, pa.large_string())).to_pylist() == sorted(ids, key=str.encode)


def test_rank_sums_are_exact_at_a_trillion_scores():
    """Three tied values of 1000 * 2**k rows each, far past int64, made by doubling the sums."""
    doublings = {0.0: 29, 1.0: 27, 2.0: 29}
    counts = [1000 << k for k in doublings.values()]
    total = sum(counts)
    assert total > 1e12
    signed = [sum(counts[:i]) - sum(counts[i + 1 :]) for i in range(3)]
    shares_of_subject_0 = [500, 3, 501]
    sums, ranges = np.zeros(2, SUBJECT_SUMS), []
    for i, (score, k) in enumerate(doublings.items()):
        part, pairs = (
            np.zeros(2, SUBJECT_SUMS),
            np.uint32(np.arange(1000) >= shares_of_subject_0[i]),
        )
        add_scores(np.full(1000, score), np.zeros(1000, np.int32), signed[i], pairs, part, part[:0])
        for _ in range(k):
            merge_sums(part, part.copy())
        merge_sums(sums, part)
        tied = ClassCounts(np.array([score]), np.array([0, counts[i]]), sum(counts[:i]), total)
        ranges.append(RangeMoments.of(tied))

    own = [count * share // 1000 for count, share in zip(counts, shares_of_subject_0, strict=True)]
    rank_sum = sum(rows * rank for rows, rank in zip(own, signed, strict=True))
    assert abs(own[0] * signed[0]) > 2**63
    assert sums["n"].tolist() == [sum(own), total - sum(own)]
    assert signed_rank_sums(sums).tolist() == [float(rank_sum), float(-rank_sum)]
    moments = ClassDistribution(ranges, {}).rank_moments()
    for power, found in ((2, moments.sum_of_squares), (4, moments.sum_of_fourth_powers)):
        exact = sum(count * rank**power for count, rank in zip(counts, signed, strict=True))
        assert found == pytest.approx(exact / (2 * total) ** power, rel=1e-12)
    assert moments.largest_gap == (counts[0] + counts[1]) / (2 * total)


@pytest.mark.parametrize("all_collide", [False, True])
def test_ids_that_differ_in_one_byte_anywhere_stay_apart(monkeypatch, all_collide):
    texts = ["a" * at + "b" + "a" * (n - at - 1) for n in range(1, 27) for at in range(n)]
    texts += ["a" * n for n in range(1, 27)]
    assert len(set(hashes_of(pa.array(texts)))) == len(texts)
    if all_collide:
        monkeypatch.setattr(coder, "hashes_of", lambda ids: np.ones(len(ids), np.uint64))
    order = np.random.default_rng(0).permutation(len(texts))
    codes = coder.SubjectCoder(pa.array(texts)).codes(pa.array(texts).take(order))
    assert codes.tolist() == order.tolist()


def test_colliding_ids_of_one_length_stay_apart_before_and_after_others_come(monkeypatch):
    monkeypatch.setattr(coder, "hashes_of", lambda ids: np.ones(len(ids), np.uint64))
    table = coder.SubjectCoder(pa.array(["ab", "cd"]))
    assert table.codes(pa.array(["cd", "ab", "ef"])).tolist() == [1, 0, 2]
    assert table.codes(pa.array(["a", "abc", "ab"])).tolist() == [3, 4, 0]
    assert table.codes(pa.array(["gh"])).tolist() == [5]
    assert table.codes(pa.array(["gh", "abc", "a", "ef"])).tolist() == [5, 4, 3, 2]
