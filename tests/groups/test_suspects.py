"""Suspect identities. Every comparison with the reference elsewhere checks both lists too."""

import numpy as np
import pandas as pd
import pytest

import menagerie_scale as ms
from menagerie_scale.analyses.suspects import best_pairs as suspects
from menagerie_scale.analyses.suspects.worst_genuine import Shortlist
from menagerie_scale.findings import DOUBTS
from tests.agreement import assert_agrees
from tests.score_tables import PROBE, PROBE_SAMPLE, REFERENCE, REFERENCE_SAMPLE, trials


def gallery(people, labels, distance):
    """Every pair of samples once. Sample i shows `people[i]`, and is filed under `labels[i]`."""
    a, b = np.triu_indices(len(people), 1)
    scores = np.random.default_rng(0).normal(size=len(a)) + 12 * (people[a] == people[b])
    columns = {PROBE: labels[a], REFERENCE: labels[b], PROBE_SAMPLE: a, REFERENCE_SAMPLE: b}
    return pd.DataFrame(columns).assign(score=-scores if distance else scores)


@pytest.mark.parametrize("distance", [False, True])
def test_a_person_enrolled_twice_comes_first_and_differs_from_a_lucky_score(distance):
    labels = np.arange(300) // 5
    frame = gallery(np.where(labels == 41, 7, labels), labels, distance)
    lucky = frame.index[(frame[PROBE] == 3) & (frame[REFERENCE] == 4)][0]
    frame.loc[lucky, "score"] = -7 if distance else 7
    result = ms.audit(frame, symmetric=True, threshold=-6 if distance else 6)
    first, second = result.suspects.impostor_pairs[:2]
    assert (first.subject_id, first.other_subject_id, first.false_matches) == ("41", "7", 25)
    assert (second.subject_id, second.other_subject_id, second.false_matches) == ("3", "4", 1)
    assert first.false_matches_with_others == 0
    assert len(result.suspects.impostor_pairs) == 100


@pytest.mark.parametrize("distance", [False, True])
def test_swapped_labels_head_both_lists(distance):
    people = np.arange(300) // 5
    labels = people.copy()
    labels[[12, 203]] = labels[[203, 12]]
    found = ms.audit(gallery(people, labels, distance), symmetric=True).suspects
    worst = found.genuine_comparisons[:8]
    assert all({row.probe_sample_id, row.reference_sample_id} & {"12", "203"} for row in worst)
    assert all(row.rejected and row.subject_id in ("2", "40") for row in worst)
    assert (found.impostor_pairs[0].subject_id, found.impostor_pairs[0].other_subject_id) == (
        "2",
        "40",
    )


IDS = {
    "integer": lambda ids: ids,
    "text": lambda ids: "é" + ids.astype(str),
    "dictionary": lambda ids: ids.astype(str).astype("category"),
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("polarity", ["similarity", "distance"])
@pytest.mark.sampled
def test_thousands_of_ties_go_by_id_in_any_row_order(shrink_plan, ids, polarity):
    frame = trials(1, rows=16_000, subjects=25, samples=40, failures=0.01)
    frame.loc[:5000, [PROBE, REFERENCE]] = 10
    frame["score"] = np.sign(frame.score - 1)
    frame = frame.assign(**{name: IDS[ids](frame[name]) for name in frame.columns[:4]})
    options = {"polarity": polarity, "sample_ids": "separate"}
    result = ms.audit(frame, **options, accept=DOUBTS)
    assert_agrees(result, frame, **options)
    shrink_plan(rows=3000, batch_rows=2500)
    backwards = frame.sort_values(list(frame.columns[:4]), ascending=False)
    again = ms.audit(backwards, workers=2, **options, accept=DOUBTS).suspects
    for name in ("impostor_pairs", "genuine_comparisons"):
        lists = (getattr(found, name) for found in (again, result.suspects))
        pd.testing.assert_frame_equal(*map(pd.DataFrame, lists))


def test_one_pair_that_holds_the_best_ranges_does_not_crowd_out_the_rest(shrink_plan):
    frame = trials(2, rows=6000)
    frame.loc[:4000, [PROBE, REFERENCE]] = 7, 8
    frame.loc[:4000, "score"] += 20
    shrink_plan(rows=300)
    result = ms.audit(frame, polarity="similarity", accept=DOUBTS)
    assert_agrees(result, frame)
    assert len(result.suspects.impostor_pairs) == 100


@pytest.mark.parametrize("subjects", [5, 12])
def test_fewer_pairs_than_the_list_holds(subjects):
    frame = trials(3, rows=300, subjects=subjects)
    result = ms.audit(frame)
    assert_agrees(result, frame)
    assert 0 < len(result.suspects.impostor_pairs) <= subjects * (subjects - 1) / 2


def test_few_rows_are_looked_at(shrink_plan, monkeypatch):
    ranked, written = [], []
    keep, admit = suspects.keep_best_pairs, Shortlist.admit
    monkeypatch.setattr(
        suspects, "keep_best_pairs", lambda *arrays: (ranked.append(len(arrays[0])), keep(*arrays))
    )
    monkeypatch.setattr(
        Shortlist, "admit", lambda end, new: (written.append(len(new)), admit(end, new))
    )
    shrink_plan(rows=10_000, batch_rows=20_000)
    ms.audit(trials(4, rows=200_000, subjects=500), workers=1)
    assert 0 < sum(ranked) < 10_000
    assert 0 < sum(written) < 2500
