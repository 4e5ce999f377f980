import numpy as np
import pytest
from scipy import stats

from menagerie_scale.options import AnalysisOptions
from menagerie_scale.stats.overlap import Strata
from menagerie_scale.stats.quartiles import (
    CORNERS,
    Axes,
    quarters,
    worms_doves_chameleons_phantoms,
    zoo_keys,
)


def run_tests(genuine, impostor, counts=None, statistic="mean"):
    counts = np.ones(len(genuine), int) if counts is None else counts
    options = AnalysisOptions(statistic=statistic)
    found, _ = worms_doves_chameleons_phantoms(Axes(genuine, impostor, 1), counts, counts, options)
    return {animal: getattr(found, f"{animal}s") for animal in CORNERS}


def test_quarters_and_their_cuts():
    found = quarters(np.array([7.0, 0, 1, 2, 3, 4, 5, 6]))
    assert np.flatnonzero(found["low"].members).tolist() == [1, 2]
    assert np.flatnonzero(found["high"].members).tolist() == [0, 7]
    assert (found["low"].cut, found["high"].cut) == (1.5, 5.5)


def test_subjects_who_differ_by_rounding_stay_together():
    values = np.array([0.3, 0.1 + 0.2, 0.3 - 5e-17, 1, 2, 3, 4, 5])
    assert quarters(values)["low"].members.sum() == 3


@pytest.mark.parametrize("step", [1, 0.4e-12, 0.7e-12])
def test_quarters_follow_the_definition_through_chains_of_near_ties(step):
    rng = np.random.default_rng(0)
    for subjects in [*range(1, 30)] * 5:
        values = 1 + step * rng.integers(0, rng.integers(1, 20), subjects)
        gaps, tie = values[:, None] - values, 1e-12 * values.max()
        place = 2 * ((gaps > tie).sum(axis=1) + (gaps >= -tie).sum(axis=1))
        found = quarters(values)
        assert np.array_equal(found["low"].members, place < subjects)
        assert np.array_equal(found["high"].members, place > 3 * subjects)


def test_a_quarter_that_ties_empty_makes_its_animals_untestable():
    tests = run_tests(np.arange(40.0), np.repeat([0.0, 1], [36, 4]))
    assert [name for name, test in tests.items() if test.verdict == "untestable"] == [
        "dove",
        "phantom",
    ]
    assert "impostor statistic" in tests["dove"].reason
    assert tests["dove"].paper.log10_p is None


@pytest.mark.parametrize("subjects", range(3))
def test_too_few_subjects_are_untestable(subjects):
    values = np.arange(subjects, dtype=float)
    tests = run_tests(values, values, statistic="errors")
    assert {test.verdict for test in tests.values()} == {"untestable"}


def test_one_stratum_is_fishers_test_with_holms_correction():
    values = np.arange(100.0)
    tests = run_tests(values, -values)
    assert [test.verdict for test in tests.values()] == ["present", "present", "absent", "absent"]
    law = stats.hypergeom(100, 25, 25)
    assert 10 ** tests["dove"].log10_p == pytest.approx(4 * 2 * law.pmf(25), rel=1e-9, abs=0)
    assert 10 ** tests["phantom"].log10_p == pytest.approx(2 * 2 * law.pmf(0))
    assert 10 ** tests["phantom"].paper.log10_p == pytest.approx((15 / 16) ** 100)


def test_subjects_with_few_scores_are_no_animals():
    rng = np.random.default_rng(0)
    counts = np.repeat([1, 400], 500)
    genuine, impostor = rng.normal(size=(2, 1000)) / np.sqrt(counts)
    for test in run_tests(genuine, impostor, counts).values():
        assert (test.paper.verdict, test.verdict) == ("present", "not found")


def test_rates_are_stratified_by_the_exact_genuine_count():
    genuine, impostor = np.array([100, 101, 10**12]), np.array([100, 101, 100])
    axes = Axes(genuine, impostor, 1)
    assert len(Strata(*zoo_keys(axes, genuine, impostor, "mean")).sizes) == 2
    assert len(Strata(*zoo_keys(axes, genuine, impostor, "errors")).sizes) == 3
