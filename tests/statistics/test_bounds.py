"""One more error does not lower a bound, and a figure has one interval."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks.calibration import layouts, sums
from menagerie_scale.analyses.groups.rates import group_rates
from menagerie_scale.stats.concentration import chance_shares
from menagerie_scale.stats.intervals import Tally, genuine_rate, impostor_rate
from tests.presentation.systems import system
from tests.score_tables import PROBE, REFERENCE


@pytest.mark.parametrize("effects", [0, 0.5, 1])
@pytest.mark.parametrize("order", ["at random", "nearest first"])
def test_bounds_rise_with_each_error_from_none_to_past_thirty(effects, order):
    rng, k = np.random.default_rng(0), 300
    subjects, pairs = np.repeat(np.arange(k), 8), layouts.random_pairs(rng, np.full(k, 30))
    own, other = effects * rng.standard_normal((2, k))
    genuine = 40 + own[subjects] + rng.standard_normal(len(subjects))
    impostor = other[pairs].sum(axis=0) + rng.standard_normal(pairs.shape[1])
    turns = np.argsort(genuine), np.argsort(-impostor)
    if order == "at random":
        turns = map(rng.permutation, turns)
    bounds = []
    for rejected, accepted in list(zip(*turns, strict=False))[:50]:
        rejects, accepts = sums.tallies_at(20, subjects, genuine, pairs, impostor, k)
        rates = genuine_rate(rejects), impostor_rate(accepts)
        bounds.append([rate.interval()[1] for rate in rates])
        genuine[rejected] -= 40
        impostor[accepted] += 40
    assert (np.diff(bounds, axis=0) > 0).all()


def test_a_groups_bound_rises_with_each_error_however_the_systems_cluster():
    counts, none = np.full(200, 50), np.zeros(200, np.int64)
    clustered = Tally(np.repeat([20, 0], [10, 190]), counts)
    everyone = genuine_rate(clustered), impostor_rate(clustered)
    bounds = []
    for errors in range(60):
        tally = Tally(1 * (np.arange(200) < errors), counts)
        bounds.append(group_rates(tally, clustered, none, everyone, False).fnmr_interval[1])
    assert (np.diff(bounds) >= 0).all() and bounds[0] > 10 * 3.7 / counts.sum()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("levels", "passes"), [(40, True), (1, False)])
def test_no_false_match_fares_no_worse_than_one(sign, levels, passes):
    probe, reference = np.indices((70, 70)).reshape(2, -1)
    score = np.random.default_rng(0).integers(0, levels, len(probe)) + 90.0 * (probe == reference)
    found = []
    for _ in range(2):
        scores = pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": sign * score})
        result = ms.audit(scores, threshold=sign * 50, require="fmr<0.2%", accept="genuine_at_best")
        found += result.requirements
        score[1] = 60
    assert found[0].bound < found[1].bound
    assert [each.passed for each in found] == [passes, passes]


@pytest.mark.parametrize("subjects", [20, 100])
def test_the_gate_and_a_comparison_show_the_audits_interval(subjects):
    result = ms.audit(system(subjects), require="fnmr@1%<99%")
    point = result.operating_points[1]
    assert result.requirements[0].bound == point.fnmr_interval[1]
    band = ms.compare(result, result, names=["a", "b"]).systems[0].det
    place = band.target_fmr.index(0.01)
    assert (band.fnmr_low[place], band.fnmr_high[place]) == point.fnmr_interval


@pytest.mark.parametrize("rate", [0.001, 0.03, 0.5])
def test_the_chance_share_is_that_of_errors_which_fall_at_random(rate):
    rng = np.random.default_rng(0)
    counts, worst = layouts.unequal_counts(rng, 2000, 30), np.array([20, 100, 500])
    errors = np.sort(rng.binomial(counts, rate, (100, 2000)))[:, ::-1].cumsum(axis=1)
    simulated = (errors[:, worst - 1] / errors[:, -1:]).mean(axis=0)
    assert chance_shares(counts, rate, worst) == pytest.approx(simulated, rel=0.04)


@pytest.mark.parametrize("statistic", ["extreme", "rank"])
def test_unequal_scores_a_probe_make_no_corner(statistic):
    rng, k = np.random.default_rng(0), 600
    probe, turn = np.indices((k, 132)).reshape(2, -1)
    mated = turn % 11 == 0
    scores = pd.DataFrame(
        {
            PROBE: probe,
            REFERENCE: np.where(mated, probe, (probe + rng.integers(1, k, len(probe))) % k),
            "probe_sample_id": np.where(probe % 2, turn // 11, turn // 66),
            "score": 2.5 * mated + rng.standard_normal(len(probe)),
        }
    )
    groups = pd.DataFrame({"subject_id": range(k), "half": np.tile(["a", "b"], k // 2)})
    result = ms.audit(scores, statistic=statistic, groups=groups, by="half")
    corners = ("worms", "doves", "chameleons", "phantoms")
    assert not {getattr(result.quartiles, name).verdict for name in corners} & {"present", "absent"}
    verdicts = {test.verdict for test in result.groups["half"].animals["a"].values()}
    assert not verdicts & {"over", "under"}


def test_samples_that_are_mistaken_for_each_other_make_no_worms():
    rng = np.random.default_rng(2)
    owners = np.repeat(np.arange(900), rng.integers(2, 5, 900))
    vectors = rng.standard_normal((900, 32))[owners] + 0.9 * rng.standard_normal((len(owners), 32))
    worms = ms.audit(ms.embeddings(vectors, owners), statistic="rank").quartiles.worms
    assert worms.observed > worms.expected
    assert worms.verdict == "untestable" and "mistaken for each other" in worms.reason


def test_a_subject_with_most_errors_and_few_partners_is_not_cleared():
    rng, k = np.random.default_rng(0), 200
    probe, step, _ = np.indices((k, 3, 20)).reshape(3, -1)
    reference = (probe + step) % k
    lamb = (step > 0) & (reference == 7)
    score = 3.0 * (step == 0) + 1.3 * lamb + rng.standard_normal(len(probe))
    result = ms.audit(pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": score}))
    text = " ".join(str(ms.subject(result, 7)).split())
    assert "false accepts (the most of all)" in text and "none of the animals" not in text
    assert "score like a lamb, but have too few partners (about 2)" in text
