import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from menagerie_scale.stats.naming import name_subjects, uniform_rate


@pytest.mark.parametrize("t", [1e-5, 0.002, 0.1, 0.25, 0.4, 0.49, 0.5 - 1e-9])
def test_the_rate_is_the_supremum(t):
    with mp.workdps(60):
        t_exact = mp.mpf(t)
        slope = mp.findroot(
            lambda s: mp.coth(s / 2) / 2 - 1 / s - t_exact,
            (t, 2 / (0.5 - t)),
            "bisect",
            maxsteps=400,
        )
        wanted = float(slope * t_exact - mp.log(mp.sinh(slope / 2) / (slope / 2)))
    assert uniform_rate(np.array([t]))[0] == pytest.approx(wanted, rel=1e-7, abs=0)


@pytest.mark.parametrize("seed", range(5))
def test_names_are_those_of_benjamini_and_hochberg_over_all_scored_subjects(seed):
    rng = np.random.default_rng(seed)
    scores, mean = rng.integers(0, 40, 500), np.tanh(rng.normal(0, 0.3, 500)) / 2
    scored = scores > 0
    p = np.exp(-scores * uniform_rate(np.maximum(mean, 0)))[scored]
    wanted = (stats.false_discovery_control(p) <= 0.05) & (mean[scored] > 0.25)
    named = name_subjects(mean * scores, scores, scores, 0.05)
    assert 0 < wanted.sum() < (mean[scored] > 0.25).sum()
    assert np.array_equal(named[scored], wanted)
    assert not named[~scored].any()


def test_a_name_needs_both_distance_and_independent_evidence():
    scores = np.full(3, 10**6)
    named = name_subjects(np.array([0.24, 0.3, 0.3]) * scores, scores, np.array([64, 64, 1]), 0.05)
    assert named.tolist() == [False, True, False]
