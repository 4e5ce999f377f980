"""Rows that the engine cannot audit, and what it decides when it is not told."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from tests.score_tables import (
    PROBE,
    PROBE_SAMPLE,
    REFERENCE,
    REFERENCE_SAMPLE,
    reversed_rows,
    trials,
)

FRAME = trials(0)
IS_GENUINE = FRAME[PROBE] == FRAME[REFERENCE]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME[IS_GENUINE], "no impostor rows"),
        (FRAME[~IS_GENUINE], "no genuine rows.*`subject_pattern`"),
        (FRAME.assign(score=FRAME.score.where(~IS_GENUINE)), "genuine scores are failures"),
        (FRAME.assign(score=np.nan), "scores are failures"),
        (FRAME.assign(score=1.0), 'polarity="similarity" or'),
        (FRAME.assign(score=np.random.default_rng(0).random(len(FRAME))), "could be chance"),
    ],
)
def test_nothing_to_audit(frame, message):
    with pytest.raises(ms.InputError, match=message):
        ms.audit(frame)


@pytest.mark.parametrize("rows_in_memory", [60, 10_000])
@pytest.mark.parametrize(("sign", "polarity"), [(1, "similarity"), (-1, "distance")])
def test_a_failure_marker_cannot_flip_the_polarity(sign, polarity, rows_in_memory, shrink_plan):
    shrink_plan(rows_in_memory)
    marked = IS_GENUINE & (np.arange(len(FRAME)) % 20 == 0)
    frame = FRAME.assign(score=sign * FRAME.score.where(~marked, -9999))
    assert ms.audit(frame, accept="outlying_score").polarity == polarity


def test_polarity_is_told_from_the_few_scores_that_are_not_ties():
    frame = FRAME.assign(score=(IS_GENUINE & (np.arange(len(FRAME)) % 25 == 0)).astype(int))
    assert ms.audit(frame).polarity == "similarity"


@pytest.mark.parametrize("kept", [1.0, 0.9])
def test_symmetric_is_refused_for_scores_stored_both_ways(kept):
    again = reversed_rows(FRAME.sample(frac=kept, random_state=0))
    with pytest.raises(ms.InputError, match="stored in both directions"):
        ms.audit(pd.concat([FRAME, again.assign(score=again.score + 0.01)]), symmetric=True)


def numbered(frame, equal):
    numbers = np.arange(len(frame)) % 3
    return frame.assign(**{PROBE_SAMPLE: numbers, REFERENCE_SAMPLE: numbers + ~equal})


def test_equal_sample_ids_with_nothing_to_judge_them_by():
    frame = numbered(FRAME, np.ones(len(FRAME), bool))
    with pytest.raises(ms.InputError, match=r'only 0 other genuine.*sample_ids="shared"'):
        ms.audit(frame)
    with pytest.raises(ms.InputError, match="every genuine row compares a sample with itself"):
        ms.audit(frame, sample_ids="shared")
    assert ms.audit(frame, sample_ids="separate").counts.genuine == IS_GENUINE.sum()


def test_equal_sample_ids_under_a_matcher_that_saturates():
    frame = numbered(FRAME.assign(score=FRAME.score.clip(upper=1)), np.arange(len(FRAME)) % 5 == 0)
    with pytest.raises(ms.InputError, match="equals the 99th percentile"):
        ms.audit(frame)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(ms.InputError, match="Did you mean symmetric"):
        ms.audit(FRAME, symetric=True)
