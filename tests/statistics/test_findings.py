import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.findings import DOUBTS
from tests.score_tables import (
    PROBE,
    PROBE_SAMPLE,
    REFERENCE,
    REFERENCE_SAMPLE,
    reversed_rows,
)


@pytest.fixture
def frame():
    """A sound system: 50 subjects, each with 6 probes that meet every reference."""
    probe, reference, sample = np.indices((50, 50, 6)).reshape(3, -1)
    scores = np.random.default_rng(0).normal(size=len(probe)) + 4 * (probe == reference)
    return pd.DataFrame(
        {PROBE: probe.astype(str), REFERENCE: reference.astype(str), "score": scores},
        index=sample,
    )


def genuine(frame):
    return frame[PROBE] == frame[REFERENCE]


def find(frame, kind, **options):
    """Return the finding of this kind. A doubt must stop the audit until it is accepted."""
    if kind in DOUBTS:
        with pytest.raises(ms.InputError, match=f'accept="{kind}"'):
            ms.audit(frame, **options, accept=DOUBTS.keys() - {kind})
    findings = ms.audit(frame, **options, accept=DOUBTS).findings
    assert sorted(findings, key=lambda finding: not finding.changes_answer) == list(findings)
    (finding,) = (finding for finding in findings if finding.kind == kind)
    assert finding.changes_answer == (kind in DOUBTS)
    assert all(f"'{subject}'" in finding.message for subject in finding.subject_ids)
    return finding


def test_sound_data_has_no_findings(frame):
    assert ms.audit(frame).findings == ()


def test_a_matcher_with_a_floor_is_not_taken_for_failures(frame):
    result = ms.audit(frame.assign(score=frame.score.clip(lower=2.5)))
    assert not any(finding.changes_answer for finding in result.findings)


@pytest.mark.parametrize("role", [PROBE, REFERENCE])
@pytest.mark.parametrize(("sign", "marker"), [(1, -9.5), (-1, 99), (-1, -99)])
def test_a_subject_with_one_extreme_value(frame, role, sign, marker):
    frame = frame.assign(score=(sign * frame.score).mask(frame[role] == "7", marker))
    finding = find(frame, "constant_subject")
    assert (finding.subject_ids, finding.changes_answer) == (("7",), True)
    assert f"--missing-score {marker}:" in finding.message


def test_scattered_failure_markers(frame):
    frame.iloc[::500, 2] = -9999
    assert "--missing-score -9999:" in find(frame, "outlying_score").message


@pytest.mark.parametrize(("rows", "found"), [(9, False), (10, True)])
def test_ten_genuine_scores_at_a_best_value_that_stands_apart(frame, rows, found):
    frame.iloc[np.flatnonzero(genuine(frame))[: 6 * rows : 6], 2] = 20
    kinds = [finding.kind for finding in ms.audit(frame, accept=DOUBTS).findings]
    assert kinds == (["genuine_at_best"] if found else [])


@pytest.mark.parametrize(
    ("ids", "similar"),
    [
        (("07", "7"), True),
        (("0", "000"), True),
        (("Ann", "ann"), True),
        (("ÉVA", "éva"), True),
        (("S001", "s1"), True),
        (("s100", "s10"), False),
        (("Ann", "bob"), False),
    ],
)
def test_ids_that_differ_only_by_case_or_zeros(frame, ids, similar):
    frame = frame.replace({"48": ids[0], "49": ids[1]})
    found = [finding.subject_ids for finding in ms.audit(frame, accept="similar-ids").findings]
    assert found == ([ids] if similar else [])


def test_labels_that_contradict_the_ids(frame):
    labels = genuine(frame).to_numpy().astype(int)
    labels[:4] = 0
    finding = find(frame.assign(label=labels), "label_conflicts", label="label")
    assert finding.changes_answer
    assert "4 rows" in finding.message


def test_failures_are_counted(frame):
    frame.loc[genuine(frame) & (frame[PROBE] == "9"), "score"] = np.nan
    assert "6 genuine and 0 impostor" in find(frame, "failures").message
    assert find(frame, "failed_subjects").subject_ids == ("9",)
    assert "1 of the 50" in find(frame, "one_class_only").message


def test_what_was_seen_of_sample_ids(frame):
    frame = frame.assign(**{PROBE_SAMPLE: frame.index, REFERENCE_SAMPLE: frame.index % 2 * 9})
    assert "50 genuine comparisons" in find(frame, "separate_sample_ids").message
    frame.loc[genuine(frame) & (frame.index == 0), "score"] = 20
    assert "50 comparisons" in find(frame, "self_comparisons").message


def test_pairs_stored_both_ways(frame):
    frame = pd.concat([frame, reversed_rows(frame)])
    assert "600 genuine scores come from 300" in find(frame, "pairs_both_ways").message
    assert not find(frame, "impostors_both_ways").changes_answer


def test_one_pair_a_subject_both_ways_through_a_matcher_that_is_not_symmetric(frame):
    two_each = frame[frame.index < 2]
    assert "genuine_twins" not in [finding.kind for finding in ms.audit(two_each).findings]
    one_way = frame[frame.index == 0]
    noise = np.random.default_rng(1).normal(0, 0.1, len(one_way))
    both_ways = pd.concat([one_way, reversed_rows(one_way).assign(score=one_way.score + noise)])
    assert "no test for goats" in find(both_ways, "genuine_twins").message


def test_the_wrong_polarity(frame):
    assert "--polarity similarity" in find(frame, "worse_than_chance", polarity="distance").message


@pytest.mark.parametrize(("threshold", "verb"), [(50, "rejects"), (-50, "accepts")])
def test_a_threshold_in_other_units(frame, threshold, verb):
    assert verb in find(frame, "threshold_out_of_range", threshold=threshold).message


def test_a_subject_enrolled_with_someone_elses_sample(frame):
    frame.loc[genuine(frame) & (frame[PROBE] == "3"), "score"] -= 7
    assert find(frame, "inverted_subjects").subject_ids == ("3",)


def test_a_stand_in_id(frame):
    strangers = frame[~genuine(frame)].assign(**{PROBE: "unknown"})
    assert find(pd.concat([frame, strangers]), "dominant_subject").subject_ids == ("unknown",)


def test_scores_too_coarse_to_reach_the_eer(frame):
    assert "tie at" in find(frame.assign(score=frame.score // 3), "coarse_scores").message
