"""Genuine pairs stored both ways, without sample ids, by a matcher that is not symmetric."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks.reference.auditing import audit as reference_audit
from menagerie_scale.findings import DOUBTS
from tests.score_tables import PROBE, REFERENCE


def all_with_all(samples, asymmetry=0.5, itself=None, goats=0, subjects=80):
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(subjects), np.resize(samples, subjects))
    noise = rng.normal(size=(2, len(owners), len(owners)))
    probe, reference = owners[np.indices(noise[0].shape)]
    scores = (noise[0] + noise[0].T) / np.sqrt(2) + asymmetry * noise[1]
    scores += (probe == reference) * np.where(probe < goats, 1, 4)
    np.fill_diagonal(scores, itself or 0)
    kept = ~np.eye(len(owners), dtype=bool) | (itself is not None)
    return pd.DataFrame({PROBE: probe[kept], REFERENCE: reference[kept], "score": scores[kept]})


def audited(frame):
    result = ms.audit(frame, accept=DOUBTS)
    goats, right = result.existence.goats, reference_audit(frame)[0]["existence"]["goats"]
    for name in ("verdict", "log10_p", "rank_icc", "named"):
        assert getattr(goats, name) == pytest.approx(right[name])
    kinds = {finding.kind for finding in result.findings}
    return goats, bool(kinds & {"genuine_twins", "genuine_at_best"})


@pytest.mark.parametrize(("samples", "itself"), [(2, None), (2, np.nan), (2, 20), (3, 20)])
def test_one_pair_a_subject_or_self_comparisons_allow_no_test(samples, itself):
    goats, told = audited(all_with_all(samples, itself=itself))
    assert (goats.verdict, goats.named, goats.rank_icc, told) == ("untestable", 0, None, True)


@pytest.mark.parametrize("samples", [4, [1, 2, 3, 5]])
def test_doubled_pairs_make_no_goats(samples):
    goats, told = audited(all_with_all(samples))
    assert (goats.verdict, goats.named, told) == ("not found", 0, True)
    assert goats.paper.log10_p < -2


def test_mirrored_impostors_show_it_where_counts_do_not():
    goats, told = audited(all_with_all(4, asymmetry=0.05).iloc[1:])
    assert (goats.verdict, told) == ("not found", True)


def test_real_goats_survive_the_halving():
    goats, _ = audited(all_with_all(5, goats=5))
    assert (goats.verdict, goats.named) == ("present", 5)


@pytest.mark.parametrize(("probes", "references"), [(2, 1), (2, 2), (3, 2)])
def test_separate_probes_and_references_count_in_full(probes, references):
    probe, reference = np.indices((40, 40, probes * references)).reshape(3, -1)[:2]
    scores = np.random.default_rng(0).normal(size=len(probe)) + 4 * (probe == reference)
    goats, told = audited(pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": scores}))
    assert goats.verdict == "not found" and not told


def test_self_comparisons_help_no_system_through_a_gate():
    for itself, passed in ((None, True), (20, False)):
        (found,) = ms.audit(
            all_with_all(3, itself=itself), require="eer<0.2", accept=DOUBTS
        ).requirements
        assert found.passed == passed
