"""An audit against an earlier one, and the same changes as `compare` sees them."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import menagerie_scale as ms
from benchmarks.calibration import differences as calibration
from benchmarks.reference import differences
from menagerie_scale.cli import menagerie
from menagerie_scale.results.pseudonyms import pseudonymize
from menagerie_scale.stats.differences import difference
from tests.comparison.test_figures import assert_within
from tests.presentation.conftest import keyfile as keyfile
from tests.presentation.format_fixture import FORMATS
from tests.presentation.systems import system
from tests.score_tables import PROBE, REFERENCE, trials

IDS = [f"person-{number:03}" for number in range(120)]
BY_SITE = {"groups": pd.DataFrame({"subject": IDS, "site": ["north", "south"] * 60}), "by": "site"}


@pytest.fixture(scope="module")
def scores():
    return system()


@pytest.fixture(scope="module")
def old(scores):
    return ms.audit(scores, threshold="fmr=2%", **BY_SITE)


def verdicts(result):
    return [each.verdict for each in result.baseline.overall().values()]


@pytest.mark.parametrize("offset", [0, 25, 1000])
def test_shared_partly_shared_and_disjoint_subjects_match_the_reference(offset):
    first = trials(offset, rows=4000, subjects=60, failures=0.02)
    second = first.assign(score=first.score + np.random.default_rng(0).normal(0, 0.3, 4000))
    second = second[(second[[PROBE, REFERENCE]] >= min(offset, 10)).all(axis=1)]
    second[[PROBE, REFERENCE]] += offset * (second[[PROBE, REFERENCE]] >= 40) + offset // 10
    before = ms.audit(first.assign(score=-first.score))
    after = ms.audit(second.assign(score=-second.score), baseline=before)
    assert after.system_threshold.threshold == before.eer.threshold
    audits = [(each.to_dict(), each.to_pandas()) for each in (before, after)]
    for name in ("fmr", "fnmr", "eer"):
        right = differences.difference(*audits, name, 0.05 / 3)
        assert_within(right, asdict(getattr(after.baseline, name)), name)
    tables = [table.set_index("subject_id").animal == "dove" for _, table in audits]
    was, now = tables[0].align(tables[1], "inner")
    doves = after.baseline.animals["doves"]
    assert after.baseline.shared_subjects == len(was) == {0: 60, 25: 30, 1000: 0}[offset]
    assert (doves.before, doves.after) == (tables[0].sum(), tables[1].sum())
    assert (doves.still, doves.newly) == ((was & now).sum(), (now & ~was).sum())
    assert doves.no_longer == (was & ~now).sum()


def test_the_same_scores_pass_and_a_shift_fails_the_gate(scores, old, tmp_path, monkeypatch):
    same = ms.audit(scores, baseline=old, require="no worse")
    assert verdicts(same) == ["not shown"] * 3 and same.requirements[0].passed

    monkeypatch.chdir(tmp_path)
    old.save("old", report=False)
    scores.assign(score=scores.score + 0.3).to_parquet("shifted.parquet")
    command = ["audit", "shifted.parquet", "--baseline", "old", "--require", "no-worse", "-o"]
    done = CliRunner().invoke(menagerie, [*command, "new", "--no-report"], catch_exceptions=False)
    assert done.exit_code == 1 and "the FMR rose from 2.00% to" in done.stderr
    new = ms.load("new")
    assert verdicts(new) == ["worse", "better", "not shown"]
    assert new.provenance.options["baseline"] == str(tmp_path / "old")
    comparison = ms.compare("old", "new")
    assert comparison.pairs[0].differences["fmr"] == new.baseline.fmr
    assert "new has a higher FMR and a lower FNMR" in repr(comparison)


@pytest.mark.parametrize("threshold", [None, "fmr=2%"])
def test_compare_sees_a_shift_that_the_threshold_follows(scores, threshold):
    shifted = (scores.assign(score=scores.score + by) for by in (0, 0.4))
    before, after = (ms.audit(each, threshold=threshold) for each in shifted)
    found = ms.compare(before, after).pairs[0].differences["fmr_at_first_threshold"]
    impostor = scores.score[scores[PROBE] != scores[REFERENCE]]
    assert found.verdict == "worse"
    is_accepted = impostor + 0.4 >= before.system_threshold.threshold
    assert found.after == pytest.approx(is_accepted.mean(), rel=0.02)


def test_scores_on_another_scale(scores, old):
    scaled = scores.assign(score=1e4 * scores.score - 1e6)
    new = ms.audit(scaled, baseline=old, threshold="fmr=2%")
    assert f"threshold ({old.system_threshold.threshold:.5g})" in " ".join(
        new.summary(verbose=True).split()
    )
    comparison = ms.compare(old, ms.audit(scaled))
    assert list(comparison.pairs[0].differences) == ["eer"]
    assert "does not reach the first's threshold" in " ".join(
        comparison.summary(verbose=True).split()
    )


def test_other_people_under_the_same_ids_are_not_paired():
    design, rng = calibration.Design(alike_effects=0, alike_noise=0), np.random.default_rng(0)
    for _ in range(3):
        before, after = (calibration.estimates(rows, 200)[1] for rows in design.simulate(rng))
        for first, second in zip(before, after, strict=True):
            assert difference(first, second) == difference(first, second, (slice(0), slice(0)))


def test_pairing_shows_what_the_intervals_hide(scores, old):
    worse = scores.assign(score=scores.score - 0.1 * (scores[PROBE] == scores[REFERENCE]))
    new = ms.audit(worse, baseline=old)
    assert new.eer.interval[0] < old.eer.interval[1] and new.baseline.eer.verdict == "worse"
    assert {each.better for each in ms.compare(old, new).ranges} == {"system 1", None}


def test_one_group_fails_the_gate_under_pseudonyms_too(scores, old, keyfile, tmp_path):
    is_genuine, is_north = scores[PROBE] == scores[REFERENCE], scores[PROBE].isin(IDS[::2])
    moved = scores.assign(score=scores.score + is_genuine * np.where(is_north, -0.2, 0.2))
    real = ms.audit(moved, baseline=old, require="no-worse", **BY_SITE)
    site = real.baseline.groups["site"]
    assert [site[name]["fnmr"].verdict for name in ("north", "south")] == ["worse", "better"]
    assert verdicts(real) == ["not shown"] * 3
    assert not real.requirements[0].passed and "FNMR of site north" in real.requirements[0].reason

    pseudonymize(old, keyfile).save(folder := tmp_path / "confidential", report=False)
    hidden = ms.audit(moved, baseline=folder, pseudonymize=keyfile, **BY_SITE)
    assert hidden.baseline.animals == real.baseline.animals
    assert_within(real.baseline.eer.interval, hidden.baseline.eer.interval)
    assert hidden.baseline.groups["site"]["north"]["fnmr"].verdict == "worse"
    real_counts, hidden_counts = (
        sorted(each.to_pandas().filter(regex="_count|_errors_at_").to_numpy().tolist())
        for each in (real, hidden)
    )
    assert hidden_counts == real_counts and "genuine_errors_at_1_in_100" in hidden.to_pandas()
    assert "confidential" not in str(hidden.to_dict())
    without_key = ms.audit(moved, baseline=folder)
    assert without_key.baseline.shared_subjects == 0
    assert "any key of the baseline" in " ".join(without_key.summary(verbose=True).split())


def test_one_condition_is_held_against_the_baseline(scores):
    device = np.where(np.arange(len(scores)) % 4, "old", "new")
    before = ms.audit(scores.assign(device=device), by="device")
    drifted = scores.assign(device=device, score=scores.score + (device == "new"))
    found = ms.audit(drifted, by="device", baseline=before).baseline.groups["device"]
    assert [found[name]["fmr"].verdict for name in ("new", "old")] == ["worse", "not shown"]


def test_failing_on_hard_cases_fails_the_gate(scores, old):
    hard = (scores[PROBE] == scores[REFERENCE]) & scores.score.between(2.5, 3)
    new = ms.audit(scores.assign(score=scores.score.mask(hard)), baseline=old, require="no-worse")
    assert new.baseline.fnmr.verdict == "worse" and not new.requirements[0].passed


def test_a_released_audit_and_a_threshold_of_ones_own(scores):
    released = ms.load(FORMATS / "version-1")
    options = {"threshold": "fmr=2%", "polarity": "similarity"}
    new = ms.audit(scores, baseline=FORMATS / "version-1", **options)
    assert new.baseline.threshold == released.system_threshold.threshold
    assert (new.baseline.fmr.before, new.baseline.eer.after) == (
        released.system_threshold.fmr,
        new.eer.value,
    )
    assert new.system_threshold.target_fmr == 0.02 and "before, and at" in new.summary(verbose=True)


def test_refusals_come_before_any_score_is_read(old):
    for options, message in [
        ({"require": "no-worse"}, "needs an earlier audit"),
        ({"dcf": [0.01, 0]}, "dcf.? ?=?0: no number"),
        ({"baseline": "absent"}, r"no audit\.json"),
        ({"baseline": old, "polarity": "distance"}, "threshold cannot apply"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            ms.audit("no-such-scores.csv", **options)


def test_equal_systems_raise_few_alarms():
    row = calibration.Design((60, 60), 40)("A small trial", 60)
    assert not any(cell.failed for cell in row.values()) and row["Power, EER"].hits
