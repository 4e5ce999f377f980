"""Scores that depend on each other, among subjects who are all alike, show no animals."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from benchmarks.calibration import layouts
from benchmarks.reference import pairs as reference_pairs
from menagerie_scale.engine import pair_sample, row_sample
from tests.agreement import assert_agrees
from tests.score_tables import (
    PROBE,
    PROBE_SAMPLE,
    REFERENCE,
    REFERENCE_SAMPLE,
    reversed_rows,
    write_parts,
)


def vectors(subjects, samples, dimensions, seed=0):
    owners = np.repeat(np.arange(subjects), samples)
    return layouts.embeddings(np.random.default_rng(seed), owners, dimensions), owners


def trial(subjects=60, each=4, pair_effects=0.0, lambs=0):
    """Every ordered pair of subjects has so many scores."""
    rng = np.random.default_rng(0)
    probe, reference, _ = np.indices((subjects, subjects, each)).reshape(3, -1)
    shared = pair_effects * rng.normal(size=(subjects, subjects))[probe, reference]
    score = rng.normal(size=len(probe))
    score += np.where(probe == reference, 4, shared + 2 * (reference < lambs))
    return pd.DataFrame({PROBE: probe, REFERENCE: reference, "score": score})


def with_repeats(frame, share):
    return pd.concat([frame, frame.sample(frac=share, random_state=0)], ignore_index=True)


def verdicts(result):
    return [getattr(result.existence, name).verdict for name in ("goats", "lambs", "wolves")]


@pytest.mark.parametrize("shape", [(30, 4, 512), (300, 2, 64), (150, 1, 8), (12, 20, 32)])
def test_random_embeddings_have_no_lambs(shape):
    subjects, samples, dimensions = shape
    counts = np.full(subjects, samples) + (np.arange(subjects) < 3)
    found, owners = vectors(subjects, counts, dimensions)
    result = ms.audit(ms.embeddings(found, owners), sample_effects=True)
    lambs = result.existence.lambs
    assert (lambs.verdict, lambs.named) == ("not found", 0)
    assert abs(lambs.rank_icc) < 0.02
    assert result.sample_effects.lambs.verdict != "subject"


def test_vectors_near_the_mean_are_lambs():
    found, owners = vectors(100, 3, 64)
    found[:, 0] += np.where(owners < 5, 3, 0.5)
    result = ms.audit(ms.embeddings(found, owners), sample_effects=True)
    assert result.existence.lambs.verdict == "present"
    assert result.to_pandas().lamb.sum() == 5


@pytest.mark.parametrize(("lambs", "verdict"), [(0, "not found"), (3, "present")])
def test_effects_of_pairs_are_not_lambs_and_hide_none(lambs, verdict):
    frame = trial(pair_effects=1, lambs=lambs)
    result = ms.audit(frame)
    assert_agrees(result, frame)
    assert (result.existence.lambs.verdict, result.existence.lambs.named) == (verdict, lambs)
    assert (result.existence.wolves.verdict, result.existence.lambs.paper.verdict) == (
        "not found",
        "present",
    )


def test_one_busy_partner_lends_no_names():
    frame = trial(each=1)
    alike = np.random.default_rng(1).normal(0, 2, 60)
    reference = np.repeat(np.arange(60), 500)
    noise = np.random.default_rng(2).normal(size=len(reference))
    busy = pd.DataFrame({PROBE: 99, REFERENCE: reference, "score": alike[reference] + noise})
    assert ms.audit(pd.concat([frame, busy])).existence.lambs.named == 0


@pytest.mark.parametrize("symmetric", [False, True])
def test_the_sample_of_pairs_is_the_same_in_any_partitions(
    symmetric, tmp_path, shrink_plan, monkeypatch
):
    monkeypatch.setattr(pair_sample, "SAMPLED_PAIRS", 100)
    monkeypatch.setattr(reference_pairs, "SAMPLED_PAIRS", 100)
    frame = trial(subjects=40, pair_effects=1)
    frame = frame[frame[PROBE] <= frame[REFERENCE]]
    assert_agrees(ms.audit(frame, symmetric=symmetric), frame, symmetric=symmetric)
    shrink_plan(rows=500, batch_rows=200)
    folder = write_parts(frame.sort_values("score"), tmp_path / "scores", 5)
    assert_agrees(ms.audit(folder, symmetric=symmetric, workers=3), frame, symmetric=symmetric)


@pytest.mark.parametrize("share", [0.05, 1])
@pytest.mark.parametrize("shape", [(60, 4), (200, 1), (6, 3000)])
def test_repeated_rows_stop_and_fake_nothing_if_accepted(shape, share):
    frame = with_repeats(trial(*shape), share)
    with pytest.raises(ms.InputError, match=r"impostor rows repeat another.*repeated_rows"):
        ms.audit(frame)
    accepted, mended = ms.audit(frame, accept="repeated_rows"), ms.audit(frame.drop_duplicates())
    assert mended.counts.rows == len(trial(*shape))
    assert verdicts(accepted) == verdicts(mended)
    assert "present" not in verdicts(accepted)[1:]


def test_the_evidence_is_the_same_in_any_partitions(tmp_path, shrink_plan):
    frame = with_repeats(trial(100, 10), 0.1)
    assert len(frame) > 3 * row_sample.SAMPLED_ROWS
    whole = ms.audit(frame, accept="repeated_rows").findings[0]
    shrink_plan(rows=20_000, batch_rows=5000)
    folder = write_parts(frame.sort_values("score"), tmp_path / "scores", 5)
    assert ms.audit(folder, accept="repeated_rows", workers=3).findings[0] == whole


def test_sample_ids_tell_repeats_from_other_samples_that_score_the_same():
    frame = with_repeats(trial(), 0.2)
    named = frame.assign(**{PROBE_SAMPLE: frame.index, REFERENCE_SAMPLE: -1 - frame.index})
    assert ms.audit(named).counts.rows == len(frame)
    with pytest.raises(ms.InputError, match=r"genuine rows repeat another"):
        ms.audit(pd.concat([named, named[named[PROBE] == named[REFERENCE]]]))


TIES = {
    "whole numbers": np.rint,
    "two decimals": lambda scores: scores.round(2),
    "clipped": lambda scores: scores.clip(0),
    "rounded, then exponential": lambda scores: np.exp(scores.round(1)),
    "a spike in the middle": lambda scores: np.where(np.abs(scores) < 0.3, 0, scores),
    "half precision": lambda scores: scores.astype(np.float16).astype(np.float32),
}


@pytest.mark.parametrize("shape", [(60, 4), (4, 2000)])
@pytest.mark.parametrize("matcher", TIES)
def test_ties_are_not_repeats(matcher, shape):
    frame = trial(*shape, pair_effects=2)
    result = ms.audit(
        frame.assign(score=TIES[matcher](frame.score.to_numpy())), polarity="similarity"
    )
    assert not {"repeated_rows", "genuine_twins"} & {each.kind for each in result.findings}


@pytest.mark.parametrize("lost", ["failed", "missing"])
@pytest.mark.parametrize("difference", [0, 0.02, 0.15])
@pytest.mark.sampled
def test_twins_on_a_sparse_list_fake_no_goats(difference, lost):
    once = trial(100, 6)
    is_genuine = once[PROBE] == once[REFERENCE]
    twins = reversed_rows(once[is_genuine])
    twins["score"] += difference * np.random.default_rng(1).normal(size=len(twins))
    twins.loc[0, "score"] = np.nan
    frame = pd.concat([once[is_genuine | (once.index % 11 == 0)], twins])
    frame = frame.dropna() if lost == "missing" else frame
    result = ms.audit(frame)
    assert_agrees(result, frame)
    goats = result.existence.goats
    assert (goats.verdict, goats.named, goats.paper.verdict) == ("not found", 0, "present")


def test_repeated_genuine_rows_count_once():
    frame = trial(100, 6)
    frame.loc[(frame[PROBE] < 5) & (frame[PROBE] == frame[REFERENCE]), "score"] -= 2
    genuine = frame[frame[PROBE] == frame[REFERENCE]]
    repeated = pd.concat([frame, genuine, genuine])
    result, once = ms.audit(repeated), ms.audit(frame).existence.goats
    assert_agrees(result, repeated)
    assert result.existence.goats.log10_p == pytest.approx(once.log10_p, rel=0.05)
    assert result.existence.goats.named == once.named > 0


def test_a_few_huge_pairs_are_sampled_too(monkeypatch):
    frame = trial(subjects=50, each=40, pair_effects=1, lambs=3)
    whole = ms.audit(frame).existence
    monkeypatch.setattr(pair_sample, "_ENOUGH_ROWS", 1)
    sampled = ms.audit(frame).existence
    assert (sampled.lambs.verdict, sampled.wolves.verdict) == ("present", "not found")
    assert 0 < abs(sampled.lambs.rank_icc - whole.lambs.rank_icc) < 0.01
