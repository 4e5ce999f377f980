import itertools

import numpy as np
import pytest
from scipy import stats

from menagerie_scale.stats import overlap
from menagerie_scale.stats.overlap import OverlapTable, OverlapTest, Strata

RULES = [overlap.fisher_or_mantel_haenszel, overlap.binomial_bound, overlap.matched_binomial]


@pytest.mark.parametrize("scale", [1, 10**12])
def test_strata_number_the_combinations_that_occur(scale):
    strata = Strata(scale * np.array([5, -4, 5, 5]), np.array([255, 0, 0, 255], np.uint8))
    assert (strata.codes.tolist(), strata.sizes.tolist()) == ([2, 0, 1, 2], [1, 1, 2])


def test_chance_is_the_mean_and_variance_over_all_shuffles_within_strata():
    a, b = np.array([0, 0, 1, 2, 1, 0, 1]), np.array([0, 1, 1, 0, 1, 2, 1])
    shuffles = itertools.product(itertools.permutations(b[:4]), itertools.permutations(b[4:]))
    agreeing = [np.sum(a == [*head, *tail]) for head, tail in shuffles]
    table = Strata(np.arange(7) // 4).table(*([x == code for code in range(3)] for x in (a, b)))
    assert overlap.matched_binomial(table)[:2] == pytest.approx((4, np.mean(agreeing)))
    assert table.variances.sum() == pytest.approx(np.var(agreeing))


def test_one_rare_animal_in_common_is_as_surprising_as_fisher_says():
    a, b = np.isin(np.arange(1000), [0, 1]), np.isin(np.arange(1000), [0, 2, 3])
    found = overlap.matched_binomial(Strata(np.zeros(1000, int)).table([a], [b]))
    assert 10**found.log10_p == pytest.approx(2 * stats.hypergeom.sf(0, 1000, 2, 3), rel=0.01)


@pytest.mark.parametrize("rule", RULES)
def test_a_set_that_fills_a_huge_stratum_allows_no_test(rule):
    everyone, some = np.array([[98_765_431.0]]), np.array([[76_543_211.0]])
    found = rule(OverlapTable(everyone[0].astype(int), everyone, some, some))
    assert found.verdict(0.05, "more", "fewer") == "untestable"


def test_holms_correction_keeps_the_order_of_the_p_values():
    family = {p: OverlapTest(0, 1, p and np.log10(p)) for p in (0.011, None, 0.6, 0.01)}
    corrected = [test.log10_p for test in overlap.holm(family).values()]
    assert corrected == pytest.approx([np.log10(0.04), None, 0, np.log10(0.04)])
