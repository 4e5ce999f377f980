from dataclasses import asdict

import numpy as np
import pytest
from scipy import stats

import menagerie_scale as ms
from benchmarks.comparing import alarms, null_system
from benchmarks.reference import comparing
from tests.presentation.systems import cross_match
from tests.score_tables import PROBE, REFERENCE, trials


def assert_within(right, found, path=""):
    if isinstance(right, dict):
        for key, value in right.items():
            assert_within(value, found[key], f"{path}.{key}")
    elif right is None:
        assert found is None, path
    else:
        np.testing.assert_allclose(found, right, rtol=1e-6, atol=1e-9, err_msg=path)


def checked(*results):
    """The comparison, once it has been found equal to the reference implementation's."""
    comparison = ms.compare(*results)
    audits = [(result.to_dict(), result.subjects.to_pandas()) for result in results]
    (pair,) = comparison.pairs
    assert_within(comparing.compare(*audits), asdict(pair))
    bands = [comparing.band(figures) for figures, _ in audits]
    for band, system in zip(bands, comparison.systems, strict=True):
        assert_within({"target_fmr": band.index, **band.to_dict("list")}, asdict(system.det))
    names = {1: pair.first, -1: pair.second, 0: None}
    for target, outcome in comparing.better(*audits).items():
        (holder,) = (r for r in pair.ranges if r.lowest_fmr / 1.01 < target < r.highest_fmr * 1.01)
        assert holder.better == names[outcome]
    return comparison


def kinds(comparison):
    return [caveat.kind for caveat in comparison.findings]


def test_a_worse_release_keeps_its_animals(old, new):
    comparison = checked(old, new)
    (pair,) = comparison.pairs
    assert {each.better for each in pair.ranges} - {None} == {"system 1"}
    assert pair.corners.verdict == pair.false_rejects.verdict == "above chance"
    assert pair.lasting[0].subject_id == "person-005" and "goat" in pair.lasting[0].animals
    assert not pair.crossings and not kinds(comparison)


@pytest.mark.parametrize("kind", ["float64", "integers"])
def test_other_people_failures_polarity_and_statistic(kind):
    first = trials(1, rows=8000, subjects=150, failures=0.02)
    second = trials(2, rows=5000, subjects=120, kind=kind)
    second = second.assign(score=-second.score, **{c: second[c] + 50 for c in (PROBE, REFERENCE)})
    comparison = checked(ms.audit(first), ms.audit(second, statistic="errors"))
    (pair,) = comparison.pairs
    assert (pair.shared_subjects, pair.only_first, pair.only_second) == (100, 50, 20)
    assert {"statistic", "failures", "population"} <= set(kinds(comparison))


def test_a_system_agrees_fully_with_its_mirror_image(scores, old):
    (pair,) = ms.compare(old, ms.audit(scores.assign(score=10 - scores.score))).pairs
    assert pair.corners.kappa == pair.false_rejects.excess == pytest.approx(1)
    assert [each.rho for each in pair.correlations.values()] == pytest.approx([1] * 4)
    assert [each.better for each in pair.ranges] == [None] and not pair.measured_curves_cross
    assert pair.false_rejects.excess >= 0.75


def test_curves_that_cross_have_a_better_system_on_each_side():
    frame, random = null_system(0), np.random.default_rng(0)
    genuine = frame[PROBE] == frame[REFERENCE]
    narrow, wide = (
        ms.audit(frame.assign(score=random.normal(genuine * mean, np.where(genuine, sd, 1))))
        for mean, sd in ((2.5, 0.5), (4, 2))
    )
    comparison = ms.compare(narrow, wide, names=["narrow", "wide"])
    (pair,) = comparison.pairs
    assert [each.better for each in pair.ranges if each.better] == ["narrow", "wide"]
    # Both reject as many where (t - 2.5) / 0.5 = (t - 4) / 2.
    ((low, high),) = pair.crossings
    assert low < stats.norm.sf(2) < high < 2 * low
    assert "The curves cross" in str(comparison)


def test_failing_on_hard_cases_does_not_make_a_system_better(scores, old):
    hard = (scores[PROBE] == scores[REFERENCE]) & (scores.score < 1.5)
    dodging = ms.audit(scores.assign(score=scores.score.mask(hard)))
    assert dodging.eer.interval[1] < old.eer.interval[0]
    comparison = ms.compare(old, dodging, names=["honest", "dodging"])
    assert {each.better for each in comparison.ranges} == {"honest", None}


def test_unequal_counts_are_not_taken_for_agreement():
    audits = [ms.audit(null_system(seed, subjects=3000, imbalance=1.2)) for seed in range(2)]
    (pair,) = ms.compare(*audits).pairs
    assert pair.corners.kappa > pair.corners.adjusted_kappa + 0.01
    assert not any(alarms(pair).values()) and pair.false_rejects.excess < 0.25
    assert pair.fusion == "unknown"


def test_three_audits_are_compared_in_pairs(scores, old, new):
    fewer = scores[(scores[PROBE] < "person-100") & (scores[REFERENCE] < "person-100")]
    comparison = ms.compare(old, new, ms.audit(fewer))
    assert [pair.shared_subjects for pair in comparison.pairs] == [120, 100, 100]
    assert comparison.pairs[0] == ms.compare(old, new).pairs[0]
    assert comparison.subjects_in_all == 100
    assert [each.better for each in comparison.ranges] == [None]


@pytest.mark.parametrize("subjects", [2, 12])
def test_audits_that_allow_no_test_say_so(subjects, tmp_path):
    tied = ms.audit(cross_match(subjects, 1, 0), polarity="similarity", accept="key_as_scores")
    comparison = ms.compare(tied, tied)
    (pair,) = comparison.pairs
    assert pair.corners.verdict == pair.false_rejects.verdict == "untestable"
    assert pair.corners.kappa is pair.correlations["genuine_mean"].rho is None
    assert pair.fusion == "unknown" and "no test" in " ".join(str(comparison).split())
    comparison.save(tmp_path)
    assert "<svg" not in (tmp_path / "report.html").read_text()


def test_shared_subjects_may_have_no_scores_of_a_kind_in_common(scores, old):
    others = scores.assign(**{c: "other " + scores[c] for c in (PROBE, REFERENCE)})
    others.loc[others.index[others[PROBE] != others[REFERENCE]][0], PROBE] = "person-007"
    comparison = ms.compare(old, ms.audit(others))
    (pair,) = comparison.pairs
    assert (pair.shared_subjects, pair.corners.subjects, pair.false_rejects.subjects) == (1, 0, 0)
    assert "share 1 subject," in str(comparison)


def test_two_face_matchers_fail_the_same_people_and_face_and_finger_do_not(shared_data):
    names = ("face-C", "face-G", "finger-left")
    face, *others = (
        ms.audit(shared_data / "bssr1" / f"{name}.csv", accept="constant_subject") for name in names
    )
    (faces,), (finger,) = (checked(face, other).pairs for other in others)
    assert faces.shared_subjects == finger.shared_subjects == 517
    assert faces.corners.verdict == faces.false_rejects.verdict == "above chance"
    assert finger.corners.verdict == finger.false_rejects.verdict == "not found"
    assert finger.false_rejects.excess < 0.25 <= faces.false_rejects.excess < 0.75
    assert faces.false_rejects.shared_errors == (9, 9)
    assert finger.ranges[0].better == "system 1" and finger.ranges[-1].better is None
