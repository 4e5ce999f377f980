import numpy as np
import pytest
from scipy import stats

from menagerie_scale.stats.intervals import Clustering, Tally, fmr_interval, fnmr_interval


def binomial(errors, trials):
    return pytest.approx(tuple(stats.binomtest(errors, trials).proportion_ci()), rel=1e-6)


def test_evenly_spread_errors_get_the_binomial_interval_and_no_narrower():
    assert fnmr_interval(Tally(np.full(50, 2), np.full(50, 20))) == binomial(100, 1000)
    assert fmr_interval(Tally(np.full(50, 2), np.full(50, 20))) == binomial(50, 500)


def test_subjects_who_always_or_never_fail_count_once():
    errors = np.repeat([1000, 0], [10, 90])
    assert fnmr_interval(Tally(errors, np.full(100, 1000))) == pytest.approx(
        fnmr_interval(Tally(errors // 1000, np.full(100, 1)))
    )


@pytest.mark.parametrize("wrong", [0, 1])
def test_for_want_of_near_misses_the_subjects_are_the_trials(wrong):
    scores = np.append(np.full(40, 10**10), 0)
    tally = Tally(wrong * scores, scores, Clustering(assumed=np.inf))
    assert fnmr_interval(tally) == binomial(40 * wrong, 40)
    assert fmr_interval(tally) == binomial(20 * wrong, 20)


def test_one_subject_is_one_trial():
    low, high = fnmr_interval(Tally(np.array([100, 0]), np.array([1000, 0])))
    assert low < 1e-6
    assert high > 0.975
