import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from benchmarks.reference import rates
from benchmarks.reference.comparisons import classify
from menagerie_scale.cli import menagerie
from tests.presentation.systems import cross_match, system
from tests.score_tables import PROBE, REFERENCE


@pytest.fixture(scope="module")
def scores():
    return system()


def judged(scores, *require, **options):
    return ms.audit(scores, require=require, **options).requirements


def with_failures(scores, every):
    genuine = scores.index[scores[PROBE] == scores[REFERENCE]]
    return scores.assign(score=scores.score.mask(scores.index.isin(genuine[::every])))


def test_a_rate_is_judged_by_the_upper_end_of_its_interval(scores):
    eer = ms.audit(scores).eer
    high = eer.interval[1]
    limits = [f"<{eer.value / 2}", f"<{(eer.value + high) / 2}", f"<{high}", f"<={high}", "<90%"]
    found = judged(scores, *(f"eer{limit}" for limit in limits))
    assert [each.passed for each in found] == [False, False, False, True, True]
    assert {(each.value, each.bound) for each in found} == {(eer.value, high)}
    assert ["too little data" in each.reason for each in found[:2]] == [False, True]


@pytest.mark.parametrize("sign", [1, -1])
def test_any_fmr_gets_an_exact_operating_point_and_failures_are_rejections(scores, sign):
    scores = with_failures(scores, 10)
    data = classify(scores, "similarity", "auto")
    table = rates.all_thresholds(data)
    threshold = table.threshold[(table.fmr <= 5e-4).idxmax()]
    curve = rates.det_curve(table, len(data.impostor))
    right = rates.operating_point(data, curve, 5e-4, threshold)
    value, high = right["fnmr_with_failures"], right["fnmr_with_failures_interval"][1]
    assert high > rates.rates_at(data, threshold)["fnmr_with_failures_interval"][1]
    signed = scores.assign(score=sign * scores.score)
    fnmr, tmr = judged(signed, "fnmr@5e-4<0.999", f"tmr@0.05%>{1 - (value + high) / 2}")
    assert (fnmr.value, fnmr.bound) == pytest.approx((value, high))
    assert (tmr.value, tmr.bound) == pytest.approx((1 - value, 1 - high))
    assert fnmr.passed and not tmr.passed and value > right["fnmr"]


def test_a_matcher_cannot_pass_by_failing_on_its_hard_cases(scores):
    hard = (scores[PROBE] == scores[REFERENCE]) & (scores.score < 1.5)
    dodging = scores.assign(score=scores.score.mask(hard))
    result = ms.audit(dodging, require="eer<0.2")
    assert result.eer.interval[1] < 0.2
    (found,) = result.requirements
    as_rejections = ms.audit(dodging.fillna({"score": -99}), accept="constant_subject").eer
    assert not found.passed and "failed genuine comparisons" in found.reason
    assert found.value >= as_rejections.value and found.bound >= as_rejections.interval[1]
    assert judged(dodging, "eer<0.2", threshold=3) == (found,)


def test_rates_without_an_fmr_are_at_the_system_threshold(scores):
    result = ms.audit(scores, threshold=2, require=["fmr<10%", "fnmr<10%"])
    fmr, fnmr = result.requirements
    at = result.system_threshold
    assert (fmr.bound, fnmr.bound) == (at.fmr_interval[1], at.fnmr_interval[1])
    assert fmr.passed and not fnmr.passed and "given threshold (2)" in fmr.reason


def test_too_little_data_fails_with_the_reason(scores):
    (found,) = judged(scores, "fnmr@1e-6<0.999")
    assert not found.passed and found.value is None
    assert "needs about 3,000,000 impostor scores" in found.reason


def test_no_errors_among_few_subjects_show_no_small_rate():
    eer, goats, worms = judged(cross_match(8, 2, 0), "eer<1%", "goats!=present", "worms!=present")
    assert eer.value == 0 and not eer.passed
    assert not goats.passed and "no test for goats" in goats.reason
    assert not worms.passed and "no test for worms" in worms.reason


def test_two_subjects_who_happen_to_agree_show_nothing():
    probe, reference, trial = np.indices((2, 2, 1000)).reshape(3, -1)
    scores = pd.DataFrame({PROBE: probe, REFERENCE: reference})
    scores["score"] = trial + 980.0 * (probe == reference)
    found = judged(scores, "eer<5%", "fnmr<5%", "fmr<5%", "fnmr@1%<5%", "goats!=present")
    assert not any(each.passed for each in found)
    assert all("too little data" in each.reason.lower() for each in found)


def test_verdicts(scores):
    conditions = ["goats!=present", "goats==present", "goats==not found"]
    assert [each.passed for each in judged(scores, *conditions)] == [False, True, False]
    noise = np.random.default_rng(0).normal(size=len(scores))
    fair = scores.assign(score=noise + 2 * (scores[PROBE] == scores[REFERENCE]))
    assert [each.passed for each in judged(fair, *conditions)] == [True, False, True]


@pytest.mark.parametrize("flags", [[], ["--quiet"], ["--json"], ["--json", "--quiet"]])
def test_a_failure_ends_with_status_1_once_the_audit_is_saved(tmp_path, flags):
    system(30).to_parquet(tmp_path / "scores.parquet")
    command = ["audit", str(tmp_path / "scores.parquet"), "-o", str(tmp_path / "out"), *flags]
    command += ["--no-report", "--require", "eer<90%"]
    assert CliRunner().invoke(menagerie, command, catch_exceptions=False).exit_code == 0
    done = CliRunner().invoke(menagerie, [*command, "--require", "eer<1%"], catch_exceptions=False)
    met, failed = ms.load(tmp_path / "out").requirements
    assert done.exit_code == 1 and met.passed and not failed.passed
    assert f"--require 'eer<1%' failed. {failed.reason}" in done.stderr
    assert "eer<90%" not in done.stderr
    if "--json" in flags:
        assert [each["passed"] for each in json.loads(done.stdout)["requirements"]] == [True, False]
