"""A threshold that meets a target FMR, and the least detection costs."""

from dataclasses import asdict

import numpy as np
import pytest

import menagerie_scale as ms
from benchmarks.reference import costs, rates
from benchmarks.reference.comparisons import classify
from menagerie_scale.analyses.detection_cost import analysis
from menagerie_scale.findings import DOUBTS
from tests.engine.test_cross_match import vectors_of
from tests.score_tables import trials

PRIORS = [0.0123, 0.4321, 0.9876]


def assert_right_costs(result, frame):
    data = classify(frame, result.polarity, "auto")
    table = rates.all_thresholds(data)
    for prior, found in zip(PRIORS, result.detection_cost, strict=True):
        assert asdict(found) == pytest.approx(costs.detection_cost(table, prior, data.sign))


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["float64", "heavy ties", "all equal", "float32", "integers"]))
)
def test_the_hulls_of_many_ranges_merge(seed, kind, shrink_plan, monkeypatch):
    shrink_plan(rows=250)
    monkeypatch.setattr(analysis, "_POINTS_AT_ONCE", 7)
    frame, sign = trials(seed, kind=kind, failures=0.02), (-1) ** seed
    frame["score"] *= sign
    polarity = "similarity" if sign > 0 else "distance"
    assert_right_costs(ms.audit(frame, dcf=PRIORS, polarity=polarity, accept=DOUBTS), frame)


@pytest.mark.parametrize("metric", ["cosine", "hamming"])
def test_a_cross_match_gives_what_its_stored_scores_give(metric):
    source = ms.embeddings(**vectors_of(2, metric), metric=metric)
    result = ms.audit(source, dcf=PRIORS, threshold="fmr=2%", accept=DOUBTS)
    frame = ms.read_scores(source).compute()
    assert_right_costs(result, frame)
    stored = ms.audit(frame, threshold="fmr=2%", accept=DOUBTS)
    assert result.system_threshold == stored.system_threshold


def test_classes_that_lie_apart_cost_nothing():
    ids = list("abcdef")
    scores = ms.matrix(9 * np.eye(6) + np.random.default_rng(0).random((6, 6)), ids, ids)
    result = ms.audit(scores, dcf="1%", accept=DOUBTS)
    assert result.detection_cost[0].min_dcf == result.min_cllr == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_is_met_by_the_most_permissive_threshold(sign, tmp_path):
    frame = trials(0, rows=4000)
    frame["score"] *= sign
    result = ms.audit(frame, threshold="FMR = 0.7 %", dcf=0.05)
    system = result.system_threshold
    table = rates.all_thresholds(classify(frame, result.polarity, "auto"))
    assert system.threshold == sign * table.threshold[table.fmr <= 0.007].min()
    (point,) = (each for each in result.operating_points if each.target_fmr == 0.007)
    assert (system.target_fmr, system.fnmr_interval) == (0.007, point.fnmr_interval)
    assert result.subjects == ms.audit(frame, threshold=system.threshold).subjects
    assert result.provenance.options == {"threshold": "fmr=0.007", "dcf": [0.05]}
    assert "At the threshold for an FMR of 0.70%" in result.summary(verbose=True)
    assert "minCllr" in str(result)
    result.save(tmp_path, report=False)
    assert ms.load(tmp_path) == result and result.to_dict()["min_cllr"] == result.min_cllr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": "fmr=1 in 1,000"}, "too small .* at least 3,000 impostor scores"),
        ({"threshold": "fmr=5"}, "write 5%"),
        ({"threshold": "fnmr=0.1"}, "a target such as fmr=1e-3"),
        ({"dcf": 1}, "between 0 and 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.audit(trials(0), **options)
