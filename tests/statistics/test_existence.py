import itertools

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import layouts, sums
from menagerie_scale.stats import existence, kruskal
from menagerie_scale.stats.arrays import median_count
from menagerie_scale.stats.kruskal import RankSums
from menagerie_scale.stats.measurements import RankMoments


def ranked(sizes, scores):
    subjects = layouts.owners(np.array(sizes))
    return sums.rank_sums(subjects, *sums.ranks(np.array(scores, float)), len(sizes))


def roles(pairs, scores):
    return sums.impostor_roles(pairs, *sums.ranks(scores), pairs.max() + 1)


def test_h_is_scipys_with_ties_and_empty_subjects():
    scores = np.random.default_rng(0).integers(0, 5, 40)
    test = existence.paper_test(ranked([10, 0, 25, 5], scores), 0.05)
    wanted = stats.kruskal(scores[:10], scores[10:35], scores[35:])
    assert (test.h, test.df, 10**test.log10_p) == pytest.approx((wanted[0], 2, wanted[1]))


@pytest.mark.parametrize("scores", [range(7), [0, 0, 0, 0, 0, 1, 1], [0, 1, 1, 1, 2, 5, 5]])
def test_the_variance_is_that_over_all_permutations(scores):
    sizes = np.array([1, 2, 4])
    every = [kruskal.kruskal_h(ranked(sizes, s)) for s in set(itertools.permutations(scores))]
    variance = kruskal.permutation_variance(sizes, ranked(sizes, scores).moments, 1)
    assert (np.mean(every), np.var(every)) == pytest.approx((2, variance))


@pytest.mark.parametrize(
    ("sizes", "scores", "reason"),
    [
        ([12, 0], range(12), "Only one subject"),
        ([6, 6], [1] * 12, "are equal"),
        ([1] * 12, range(12), "only one score"),
        ([4, 5], range(9), "fewer than 10"),
        ([6, 6], [1] + [0] * 11, "Too few scores differ"),
    ],
)
def test_untestable_designs_say_why(sizes, scores, reason):
    verdict = existence.independent_test(ranked(sizes, scores), 0.05)
    assert (verdict.verdict, verdict.log10_p) == ("untestable", None)
    assert reason in verdict.reason


def test_two_scores_a_subject_are_too_few_for_the_paper_only():
    ranks = ranked([2] * 30, range(60))
    assert existence.paper_test(ranks, 0.05).verdict == "untestable"
    verdict = existence.independent_test(ranks, 0.05)
    assert verdict.verdict == "present"
    assert "the subject or their samples" in verdict.reason


@pytest.mark.parametrize("counts", [[3], [1, 2], [1, 1, 3, 4], [2, 1, 3], [1, 10**12, 5, 2]])
def test_the_median_count(counts):
    assert median_count(np.array(counts)) == np.median(counts)


def test_rank_icc_runs_from_zero_to_one():
    assert kruskal.rank_icc(ranked([5] * 4, np.repeat(range(4), 5))) == pytest.approx(1)
    noise = np.random.default_rng(0).random(50_000)
    assert kruskal.rank_icc(ranked([5] * 10_000, noise)) == pytest.approx(0, abs=0.01)


def test_a_million_million_scores_overflow_nothing():
    n = 10**12
    moments = RankMoments(n, n / 12, n / 80, 1 / n)
    ranks = RankSums(np.array([n // 2, n // 2]), np.array([-n / 8, n / 8]), moments)
    assert kruskal.kruskal_h(ranks) == pytest.approx(0.75 * n)
    assert kruskal.rank_icc(ranks) == pytest.approx(6 / 7)
    assert existence.independent_test(ranks, 0.05).log10_p == pytest.approx(-0.375 * n / np.log(10))


def test_wolves_do_not_pass_for_lambs():
    rng = np.random.default_rng(0)
    pairs = layouts.random_pairs(rng, np.full(200, 5)).repeat(4, axis=1)
    probes, references = roles(
        pairs, rng.normal(size=200)[pairs[0]] + rng.normal(size=len(pairs.T))
    )
    assert existence.paper_test(references.ranks, 0.05).verdict == "present"
    assert existence.role_test(probes, references, 0.05).verdict == "present"
    lambs = existence.role_test(references, probes, 0.05)
    assert lambs.verdict == "not found"
    assert "only a large effect could show" in lambs.reason


def test_subjects_who_meet_only_each_other_cannot_be_told_apart():
    pairs = np.arange(40).reshape(-1, 2).T.repeat(10, axis=1)
    verdict = existence.role_test(*roles(pairs, pairs[0] + np.linspace(0, 1, 200)), 0.05)
    assert verdict.verdict == "untestable"


def test_pairs_stored_both_ways_get_the_pooled_test():
    pairs = layouts.every_pair(12)
    scores = np.tile(np.random.default_rng(0).random(66), 2)
    probes, references = roles(layouts.both_ways(pairs), scores)
    pooled = existence.pooled_test(probes, 0.05)
    assert existence.role_test(references, probes, 0.05) == pytest.approx(pooled)
