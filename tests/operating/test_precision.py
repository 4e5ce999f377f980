"""Scores that tie at a decimal threshold are accepted, in whichever type they are stored."""

import numpy as np
import pytest

import menagerie_scale as ms
from menagerie_scale.stats.precision import least_accepted, were_float32
from tests.identification.searches import whole_scores
from tests.score_tables import PROBE, REFERENCE

SCORES = whole_scores(gallery=40, strangers=10).assign(score=lambda t: t.score.round(1))
IS_GENUINE = SCORES[PROBE] == SCORES[REFERENCE]


def stored(sign=1):
    """Return the scores as float64, as float32, and widened again."""
    double = SCORES.assign(score=sign * SCORES.score)
    single = double.astype({"score": "float32"})
    return double, single, single.astype({"score": "float64"})


def errors(result):
    return result.system_threshold.false_matches, result.system_threshold.false_non_matches


@pytest.mark.parametrize(("sign", "threshold"), [(1, 1.3), (-1, 1.4)])
def test_a_given_threshold_accepts_its_ties(sign, threshold):
    assert float(np.float32(threshold)) < threshold
    is_accepted = SCORES.score >= threshold
    right = (is_accepted & ~IS_GENUINE).sum(), (~is_accepted & IS_GENUINE).sum()
    points = []
    for frame in stored(sign):
        result = ms.audit(frame, threshold=sign * threshold)
        assert errors(result) == right and result.system_threshold.threshold == sign * threshold
        points.append(ms.identify(frame, threshold=sign * threshold).at_threshold)
    assert points[0] == points[1] == points[2] and points[0].threshold == sign * threshold
    assert len(result.errors(frame)) == sum(right)


def test_remedies_are_judged_at_the_same_false_matches():
    found = ms.improve(stored()[1], threshold=1.3)
    assert found.allowed_false_matches == (SCORES.score[~IS_GENUINE] >= 1.3).sum()


@pytest.mark.parametrize("sign", [1, -1])
def test_the_same_scores_in_another_type_are_no_change(sign):
    double, single, _ = stored(sign)
    audits = [ms.audit(frame) for frame in (double, single)]
    assert audits[0].eer.threshold != audits[1].eer.threshold
    for before, frame in zip(audits, (single, double), strict=True):
        after = ms.audit(frame, baseline=before, require="no-worse")
        assert errors(after) == errors(before) and after.requirements[0].passed
    differences = ms.compare(*audits).pairs[0].differences
    assert list(differences) == ["fmr", "fnmr", "eer"]
    assert all(each.before == each.after for each in differences.values())


def test_other_thresholds_stay_as_they_are():
    assert not were_float32([0.0, 0.5, 30.0, 0.7, 1e300]) and were_float32(np.float32([0.5, 0.7]))
    assert least_accepted(0.7, are_float32=False) == 0.7
    assert least_accepted(float(np.float32(0.3)), are_float32=False) == 0.3
    for threshold in (0.5 + 1e-9, np.nextafter(0.5, 1), 1e9 + 10, 1e6 + 0.01, 1e300):
        assert least_accepted(threshold, are_float32=True) == threshold
